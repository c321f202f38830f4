"""Deformable convolution."""

from __future__ import annotations

from typing import Any, Sequence

from torch import Tensor

from rtdet import _conv, _native
from rtdet._libraries import Library, given
from rtdet._torch.operator import TORCH, Operator, is_autocasting, is_deterministic, require_tensors


def _forward(library: Library, *arguments: Any) -> Any:
    input, offset, weight, bias, mask, geometry, _ = arguments
    return _conv.run_conv(
        library, input, offset, weight, bias, mask, geometry, TORCH.allows_tf32(input)
    )


def _backward(
    grad: Tensor,
    gradients: Sequence[Tensor | None],
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    mask: Tensor | None,
    geometry: Sequence[int],
    flat_at_edge: bool,
) -> None:
    by_input, by_offset, by_weight, by_bias, by_mask = gradients
    TORCH.call(
        _native.deform_conv_backward,
        (grad, input, offset, mask, weight, by_input, by_offset, by_mask, by_weight, by_bias),
        (*geometry, TORCH.allows_tf32(input), flat_at_edge, is_deterministic()),
    )


_CONV = Operator(
    "deform_conv2d(Tensor input, Tensor offset, Tensor weight, Tensor? bias, Tensor? mask,"
    " int[] geometry, bool flat_at_edge) -> Tensor",
    _forward,
    _conv.new_output,
)
_CONV.add_backward(5, _backward)


def deform_conv2d(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Sequence[int] = (1, 1),
    padding: int | Sequence[int] = (0, 0),
    dilation: int | Sequence[int] = (1, 1),
    mask: Tensor | None = None,
    *,
    flat_at_edge: bool = False,
) -> Tensor:
    """A convolution whose taps `offset` moves and `mask` weighs.

    With `flat_at_edge`, a tap at a coordinate of exactly -1 gives its offset no gradient, as in
    mmcv. TF32 follows `torch.backends.cuda.matmul.allow_tf32`.
    """
    require_tensors(
        "deform_conv", input=input, offset=offset, weight=weight, **given(bias=bias, mask=mask)
    )
    if weight.dtype != input.dtype and is_autocasting(input):
        weight = weight.to(input.dtype)
    geometry = list(_conv.conv_options(stride, padding, dilation))
    output: Tensor = _CONV(input, offset, weight, bias, mask, geometry, bool(flat_at_edge))
    return output

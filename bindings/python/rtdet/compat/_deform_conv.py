"""The five entries of deformable convolution that four code bases share, under mmcv's keywords.

Those of v1 give each pair of sizes width first, and those of v2 height first.
"""

from __future__ import annotations

from typing import Any, Callable, Dict, Sequence

from rtdet._generated.entries import deform_conv_backward, deform_conv_forward
from rtdet.compat._bridge import Tensor, returning_1

Geometry = Dict[str, Any]


def geometry_of(*pairs: int) -> Geometry:
    """Strides, paddings and dilations, each height first."""
    return {
        name: (pairs[2 * at], pairs[2 * at + 1])
        for at, name in enumerate(("stride", "padding", "dilation"))
    }


def expect_groups(
    input: Tensor, offset: Tensor, weight: Tensor, groups: int, offset_groups: int
) -> None:
    """The C API takes both counts from the shapes, where a mismatch would go unseen."""
    if input.dim() != 4 or offset.dim() != 4 or weight.dim() != 4:
        return
    for name, found, expected in (
        ("input", input.shape[1], groups * weight.shape[1]),
        ("offset", offset.shape[1], 2 * offset_groups * weight.shape[2] * weight.shape[3]),
    ):
        if found != expected:
            raise RuntimeError(
                f"deform_conv: {name} has {found} channels, but must have {expected}, for a weight "
                f"of shape {list(weight.shape)}, {groups} groups and {offset_groups} offset groups"
            )


def _v1_geometry(
    tensors: Sequence[Tensor],
    kW: int,
    kH: int,
    dW: int,
    dH: int,
    padW: int,
    padH: int,
    dilationW: int,
    dilationH: int,
    group: int,
    deformable_group: int,
    im2col_step: int,
) -> Geometry:
    input, offset, weight = tensors
    expect_groups(input, offset, weight, group, deformable_group)
    return geometry_of(dH, dW, padH, padW, dilationH, dilationW)


def _v2_geometry(
    kernel_h: int,
    kernel_w: int,
    stride_h: int,
    stride_w: int,
    pad_h: int,
    pad_w: int,
    dilation_h: int,
    dilation_w: int,
    group: int,
    deformable_group: int,
    with_bias: bool,
) -> tuple[Geometry, int, int, int, bool]:
    """The geometry, both counts of groups, the channels of the mask, and whether there is a bias."""
    geometry = geometry_of(stride_h, stride_w, pad_h, pad_w, dilation_h, dilation_w)
    return geometry, group, deformable_group, deformable_group * kernel_h * kernel_w, with_bias


def v1_forward(
    input: Tensor,
    weight: Tensor,
    offset: Tensor,
    output: Tensor,
    columns: Tensor,
    ones: Tensor,
    *sizes: int,
    **named: int,
) -> None:
    geometry = _v1_geometry((input, offset, weight), *sizes, **named)
    deform_conv_forward(input, offset, None, weight, None, output, **geometry)


def v1_backward_input(
    input: Tensor,
    offset: Tensor,
    grad: Tensor,
    grad_input: Tensor,
    grad_offset: Tensor,
    weight: Tensor,
    columns: Tensor,
    *sizes: int,
    **named: int,
) -> None:
    geometry = _v1_geometry((input, offset, weight), *sizes, **named)
    deform_conv_backward(
        grad, input, offset, None, weight, grad_input, grad_offset, flat_at_edge=True, **geometry
    )


def v1_backward_weight(
    input: Tensor,
    offset: Tensor,
    grad: Tensor,
    grad_weight: Tensor,
    columns: Tensor,
    ones: Tensor,
    *sizes: int,
    **named: int,
) -> None:
    scale = named.pop("scale") if "scale" in named else sizes[10]
    geometry = _v1_geometry((input, offset, grad_weight), *sizes[:10], *sizes[11:], **named)
    gradient = grad_weight.new_empty(grad_weight.shape)
    # This gradient does not read the weight, so grad_weight serves for its shape.
    deform_conv_backward(grad, input, offset, None, grad_weight, grad_weight=gradient, **geometry)
    grad_weight.add_(gradient, alpha=scale)


def _flat_prefix(name: str, tensor: Tensor, channels: int, output: Tensor) -> Tensor:
    """Each image's first elements, taken for the shape that the output needs.

    Kernels that never check this shape read a larger tensor so, and DyHead's weights depend on it.
    """
    shape = (output.shape[0], channels, *output.shape[2:])
    if tensor.shape == shape or tensor.dim() != 4 or tensor.shape[0] != shape[0]:
        return tensor
    rows, count = tensor.flatten(1), channels * shape[2] * shape[3]
    if rows.shape[1] < count:
        raise RuntimeError(
            f"deform_conv: {name} has shape {list(tensor.shape)}, but must have at least the "
            f"elements of {list(shape)}"
        )
    return rows[:, :count].view(shape)


def _unchanged(name: str, tensor: Tensor, channels: int, output: Tensor) -> Tensor:
    return tensor


def v2_entries(takes_oversized: bool) -> tuple[Callable[..., None], Callable[..., None]]:
    """Forward and backward. With `takes_oversized`, offsets and masks may be too large."""
    fit = _flat_prefix if takes_oversized else _unchanged

    def v2_forward(
        input: Tensor,
        weight: Tensor,
        bias: Tensor,
        ones: Tensor,
        offset: Tensor,
        mask: Tensor,
        output: Tensor,
        columns: Tensor,
        *sizes: Any,
        **named: Any,
    ) -> None:
        geometry, groups, offset_groups, taps, with_bias = _v2_geometry(*sizes, **named)
        offset, mask = fit("offset", offset, 2 * taps, output), fit("mask", mask, taps, output)
        expect_groups(input, offset, weight, groups, offset_groups)
        deform_conv_forward(
            input, offset, mask, weight, bias if with_bias else None, output, **geometry
        )

    def v2_backward(
        input: Tensor,
        weight: Tensor,
        bias: Tensor,
        ones: Tensor,
        offset: Tensor,
        mask: Tensor,
        columns: Tensor,
        grad_input: Tensor,
        grad_weight: Tensor,
        grad_bias: Tensor,
        grad_offset: Tensor,
        grad_mask: Tensor,
        grad: Tensor,
        *sizes: Any,
        **named: Any,
    ) -> None:
        geometry, groups, offset_groups, taps, with_bias = _v2_geometry(*sizes, **named)
        offset, mask = fit("offset", offset, 2 * taps, grad), fit("mask", mask, taps, grad)
        expect_groups(input, offset, weight, groups, offset_groups)
        # Only a contiguous tensor's prefix is a view of it.
        by_offset = grad_offset if grad_offset.shape == offset.shape else grad_offset.contiguous()
        by_mask = grad_mask if grad_mask.shape == mask.shape else grad_mask.contiguous()
        gradients = (
            grad_input,
            fit("grad_offset", by_offset, 2 * taps, grad),
            fit("grad_mask", by_mask, taps, grad),
            grad_weight,
            grad_bias if with_bias else None,
        )
        deform_conv_backward(
            grad, input, offset, mask, weight, *gradients, flat_at_edge=True, **geometry
        )
        for given, written in ((grad_offset, by_offset), (grad_mask, by_mask)):
            if given.data_ptr() != written.data_ptr():
                given.copy_(written)

    return v2_forward, v2_backward


lenient_v2_forward, lenient_v2_backward = v2_entries(takes_oversized=True)


def _entries_for(device: str) -> dict[str, Any]:
    """Under the names of mmdet 1.0, which many have copied."""
    return {
        f"deform_conv_forward_{device}": returning_1(v1_forward),
        f"deform_conv_backward_input_{device}": returning_1(v1_backward_input),
        f"deform_conv_backward_parameters_{device}": returning_1(v1_backward_weight),
        f"modulated_deform_conv_{device}_forward": lenient_v2_forward,
        f"modulated_deform_conv_{device}_backward": lenient_v2_backward,
    }


CUDA, CPU = _entries_for("cuda"), _entries_for("cpu")

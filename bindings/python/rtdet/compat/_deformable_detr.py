"""The attention extension of Deformable DETR, which Mask2Former and GroundingDINO share."""

from __future__ import annotations

from rtdet import _attention, _native
from rtdet.compat._bridge import Tensor, call, call_backward, library


def forward(
    value: Tensor,
    shapes: Tensor,
    starts: Tensor,
    locations: Tensor,
    weights: Tensor,
    im2col_step: int,
) -> Tensor:
    output = _attention.new_output(library(), value, locations)
    call(_native.ms_deform_attn_forward, (value, shapes, starts, locations, weights, output), False)
    return output


def _backward(
    value: Tensor,
    shapes: Tensor,
    starts: Tensor,
    locations: Tensor,
    weights: Tensor,
    grad: Tensor,
    im2col_step: int,
) -> list[Tensor]:
    gradients = [library().empty_like(tensor) for tensor in (value, locations, weights)]
    tensors = (grad, value, shapes, starts, locations, weights, *gradients)
    call_backward(_native.ms_deform_attn_backward, tensors)
    return gradients


ATTENTION = {"ms_deform_attn_forward": forward, "ms_deform_attn_backward": _backward}

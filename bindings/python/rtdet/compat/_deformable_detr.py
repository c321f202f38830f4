"""The attention extension of Deformable DETR, which Mask2Former and GroundingDINO share."""

from __future__ import annotations

from rtdet.compat._bridge import Tensor, run


def forward(
    value: Tensor,
    shapes: Tensor,
    starts: Tensor,
    locations: Tensor,
    weights: Tensor,
    im2col_step: int,
) -> Tensor:
    return run("ms_deform_attn", value, locations, weights, shapes, starts)


def _backward(
    value: Tensor,
    shapes: Tensor,
    starts: Tensor,
    locations: Tensor,
    weights: Tensor,
    grad: Tensor,
    im2col_step: int,
) -> list[Tensor]:
    tensors = (grad, value, locations, weights, shapes, starts)
    return list(run("ms_deform_attn_backward", *tensors, (True, True, True)))


ATTENTION = {"ms_deform_attn_forward": forward, "ms_deform_attn_backward": _backward}

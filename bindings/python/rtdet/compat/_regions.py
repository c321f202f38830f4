"""RoIAlign and RoIPool, in the forms that several code bases share."""

from __future__ import annotations

from rtdet._generated.constants import ROI_POOL_ROUNDED
from rtdet._wrappers import convention_of
from rtdet.compat._bridge import Tensor, run


def roi_align_forward(
    input: Tensor,
    rois: Tensor,
    scale: float,
    height: int,
    width: int,
    ratio: int,
    aligned: bool = False,
) -> Tensor:
    return run(
        "roi_align", input, rois, height, width, scale, ratio, convention_of("roi_align", aligned)
    )


def roi_align_backward(
    grad: Tensor,
    rois: Tensor,
    scale: float,
    pooled_height: int,
    pooled_width: int,
    batch: int,
    channels: int,
    height: int,
    width: int,
    ratio: int,
    aligned: bool = False,
) -> Tensor:
    shape, convention = (batch, channels, height, width), convention_of("roi_align", aligned)
    return run("roi_align_backward", grad, rois, None, shape, False, scale, ratio, convention)


def roi_pool_forward(
    input: Tensor, rois: Tensor, scale: float, height: int, width: int
) -> tuple[Tensor, Tensor]:
    output, argmax = run("roi_pool", input, rois, height, width, scale, ROI_POOL_ROUNDED)
    return output, argmax


def roi_pool_backward(
    grad: Tensor,
    rois: Tensor,
    argmax: Tensor,
    scale: float,
    height: int,
    width: int,
    *input_shape: int,
) -> Tensor:
    return run("roi_pool_backward", grad, rois, argmax, input_shape, False, scale, ROI_POOL_ROUNDED)

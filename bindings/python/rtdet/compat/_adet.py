"""AdelaiDet's `adet._C`."""

from __future__ import annotations

from typing import Any

import torch

from rtdet._generated import entries
from rtdet.compat import _boxes
from rtdet.compat._bridge import Tensor, run, widened


def _bezier_forward(
    input: Tensor, rois: Tensor, scale: float, height: int, width: int, ratio: int, aligned: bool
) -> Tensor:
    return run("bezier_align", input, rois, height, width, scale, ratio, aligned)


def _bezier_backward(grad: Tensor, rois: Tensor, scale: float, *numbers: Any) -> Tensor:
    _, _, *input_shape, ratio, aligned = numbers
    return run("bezier_align_backward", grad, rois, input_shape, False, scale, ratio, aligned)


def _as_aligned(rois: Tensor, scale: float, aligned: bool) -> Tensor:
    """An unaligned box lies half a pixel further on, and has sides of at least one."""
    if aligned:
        return rois
    rois = widened(rois)
    start, sides = rois[:, 1:3] + 0.5 / scale, (rois[:, 3:] - rois[:, 1:3]).clamp(min=1 / scale)
    return torch.cat([rois[:, :1], start, start + sides], 1)


def _deformed_forward(
    input: Tensor, rois: Tensor, offsets: Tensor, scale: float, height: int, width: int, ratio: int,
    spread: float, aligned: bool,
) -> Tensor:  # fmt: skip
    rois = _as_aligned(rois, scale, aligned)
    return run("deform_roi_pool", input, offsets, rois, height, width, scale, spread, 0, ratio)


def _deformed_backward(
    input: Tensor, grad: Tensor, rois: Tensor, offsets: Tensor, by_offsets: Tensor, scale: float,
    *numbers: Any,
) -> Tensor:  # fmt: skip
    (ratio, spread, aligned), by_input = numbers[6:], torch.empty_like(input)
    entries.deform_roi_pool_backward(
        grad, input, _as_aligned(rois, scale, aligned), offsets, by_input, by_offsets,
        spatial_scale=scale, offset_scale=spread, sampling_ratio=ratio,
    )  # fmt: skip
    return by_input


EXTENSION = {
    "bezier_align_forward": _bezier_forward,
    "bezier_align_backward": _bezier_backward,
    "def_roi_align_forward": _deformed_forward,
    "def_roi_align_backward": _deformed_backward,
    "ml_nms": _boxes.ascending_nms_by_label,
}

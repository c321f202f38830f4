"""rtdet's operators for PyTorch, under torchvision's names and with its arguments and results.

They work with autograd, autocast, `torch.compile`, `torch.export` and CUDA graphs. The functions of
the same names in `rtdet` describe the further options.
"""

from __future__ import annotations

from typing import Sequence

import torch
from torch import Tensor

from rtdet import _calls, _torch_ops

__all__ = ["batched_nms", "nms", "nms_padded", "roi_align"]


def _require_tensor(operator: str, name: str, value: object) -> None:
    # A tracer's stand-in for a tensor is no Tensor, but has __torch_function__.
    if not isinstance(value, Tensor) and not hasattr(value, "__torch_function__"):
        raise TypeError(f"{operator}: {name} is a {type(value).__name__}, but must be a tensor")


def _require_candidates(boxes: object, scores: object) -> None:
    _require_tensor("nms", "boxes", boxes)
    _require_tensor("nms", "scores", scores)


def _as_labels(idxs: Tensor) -> Tensor:
    _require_tensor("nms", "idxs", idxs)
    if idxs.dtype in (torch.int32, torch.int64):
        return idxs
    if idxs.is_floating_point():
        # Equal numbers have equal bits, once adding 0 has turned -0 into 0.
        return (idxs.detach().double() + 0.0).view(torch.int64)
    return idxs.long()


def nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    *,
    offset: int = 0,
    score_threshold: float | None = None,
) -> Tensor:
    """The indices of the boxes that greedy NMS keeps, by falling score."""
    _require_candidates(boxes, scores)
    options = _calls.nms_options(iou_threshold, offset, score_threshold)
    keep: Tensor = _torch_ops.nms(boxes, scores, None, *options)
    return keep


def batched_nms(
    boxes: Tensor,
    scores: Tensor,
    idxs: Tensor,
    iou_threshold: float,
    *,
    offset: int = 0,
    score_threshold: float | None = None,
) -> Tensor:
    """As `nms`, but only boxes with equal `idxs` suppress each other."""
    _require_candidates(boxes, scores)
    options = _calls.nms_options(iou_threshold, offset, score_threshold)
    keep: Tensor = _torch_ops.nms(boxes, scores, _as_labels(idxs), *options)
    return keep


def nms_padded(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    max_output: int,
    idxs: Tensor | None = None,
    *,
    offset: int = 0,
    score_threshold: float | None = None,
) -> tuple[Tensor, Tensor]:
    """NMS of each image in a batch: indices padded with -1, and counts.

    The shapes are fixed and the host never waits, so this is the form for a CUDA graph, and for
    `torch.compile` without a graph break.
    """
    _require_candidates(boxes, scores)
    labels = None if idxs is None else _as_labels(idxs)
    options = _calls.nms_options(iou_threshold, offset, score_threshold)
    keep, counts = _torch_ops.nms_padded(
        boxes, scores, labels, _calls.output_limit(max_output), *options
    )
    return keep, counts


def _as_rois(input: Tensor, boxes: Sequence[Tensor]) -> Tensor:
    # At least float32, in which every image index is exact.
    rois = [input.new_empty((0, 5), dtype=torch.float32)]
    for index, corners in enumerate(boxes):
        _require_tensor("roi_align", "an item of boxes", corners)
        if corners.ndim != 2 or corners.shape[1] != 4:
            raise ValueError(
                f"roi_align: boxes[{index}] has shape {list(corners.shape)}, but must be [k, 4]"
            )
        wide = corners.to(torch.promote_types(corners.dtype, torch.float32))
        rois.append(torch.nn.functional.pad(wide, (1, 0), value=index))
    return torch.cat(rois[1:] or rois)


def roi_align(
    input: Tensor,
    boxes: Tensor | Sequence[Tensor],
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    mode: str = "avg",
    plus_one: bool = False,
) -> Tensor:
    """Pools regions of `input` [n, c, h, w] into [k, c, *output_size].

    `boxes` is [k, 5] (image index, x1, y1, x2, y2), or a list with one [*, 4] for each image.
    """
    _require_tensor("roi_align", "input", input)
    rois = _as_rois(input, boxes) if isinstance(boxes, (list, tuple)) else boxes
    _require_tensor("roi_align", "boxes", rois)
    options = _calls.pooling_options(output_size, spatial_scale, sampling_ratio, aligned, plus_one)
    if _calls.pool_of(mode) == _calls.MAX:
        output: Tensor = _torch_ops.roi_align_max(input, rois, *options)[0]
    else:
        output = _torch_ops.roi_align(input, rois, *options)
    return output

"""The operators on rotated boxes."""

from __future__ import annotations

from typing import Any, Sequence

from torch import Tensor

from rtdet import _iou, _native, _roi, _rotated
from rtdet._arguments import as_count
from rtdet._torch.iou import over_batches
from rtdet._torch.nms import CANDIDATES, as_labels, fake_keep, fake_padded
from rtdet._torch.operator import TORCH, Operator, is_deterministic, require_tensors
from rtdet._torch.pooling import POOLING, add_pooling_backward, as_rois

_IOU = Operator(
    "box_iou_rotated(Tensor boxes1, Tensor boxes2, int mode, bool aligned, int angle) -> Tensor",
    _rotated.run_iou,
    _iou.new_iou,
)
_IOU.refuse_gradient(2, "box_iou_rotated has no gradient; detach the boxes")


def box_iou_rotated(
    boxes1: Tensor, boxes2: Tensor, *, angle: str, mode: str = "iou", aligned: bool = False
) -> Tensor:
    """As `box_iou`, for boxes (centre x, centre y, width, height, angle). It has no gradient."""
    require_tensors("box_iou_rotated", boxes1=boxes1, boxes2=boxes2)
    return over_batches(_IOU, boxes1, boxes2, *_rotated.iou_options(angle, mode, aligned))


_GREEDY = "float iou_threshold, int angle, float? score_threshold"
_NMS = Operator(
    f"nms_rotated({CANDIDATES}, {_GREEDY}) -> Tensor",
    _rotated.run_nms,
    lambda library, boxes, *_: fake_keep("nms_rotated", boxes, 5),
)
_NMS_PADDED = Operator(
    f"nms_rotated_padded({CANDIDATES}, SymInt max_output, {_GREEDY}) -> (Tensor, Tensor)",
    _rotated.run_padded,
    fake_padded,
)


def nms_rotated(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    *,
    angle: str,
    idxs: Tensor | None = None,
    score_threshold: float | None = None,
) -> Tensor:
    """As `nms`, or with `idxs` as `batched_nms`, for boxes [n, 5]."""
    require_tensors("nms_rotated", boxes=boxes, scores=scores)
    options = _rotated.nms_options(iou_threshold, angle, score_threshold)
    keep: Tensor = _NMS(boxes, scores, as_labels("nms_rotated", idxs), *options)
    return keep


def nms_rotated_padded(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    max_output: int,
    *,
    angle: str,
    idxs: Tensor | None = None,
    score_threshold: float | None = None,
) -> tuple[Tensor, Tensor]:
    """As `nms_padded`, for boxes [b, n, 5]."""
    require_tensors("nms_rotated", boxes=boxes, scores=scores)
    limit, labels = as_count("nms_rotated: max_output", max_output), as_labels("nms_rotated", idxs)
    keep, counts = _NMS_PADDED(
        boxes, scores, labels, limit, *_rotated.nms_options(iou_threshold, angle, score_threshold)
    )
    return keep, counts


def _align_backward(
    grad: Tensor, rois: Tensor, _: None, grad_input: Tensor, *sampling: Any
) -> None:
    TORCH.call(
        _native.roi_align_rotated_backward,
        (grad, rois, grad_input),
        (*sampling, is_deterministic()),
    )


_ALIGN = Operator(
    f"roi_align_rotated({POOLING}, float spatial_scale, int sampling_ratio, bool aligned, int angle) -> Tensor",
    _rotated.run_align,
    _roi.new_pooled,
)
add_pooling_backward(_align_backward, _ALIGN)


def roi_align_rotated(
    input: Tensor,
    rois: Tensor | Sequence[Tensor],
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = True,
    *,
    angle: str,
) -> Tensor:
    """As `roi_align`, for `rois` [k, 6], or a list with one [*, 5] for each image."""
    options = _rotated.align_options(output_size, spatial_scale, sampling_ratio, aligned, angle)
    output: Tensor = _ALIGN(input, as_rois("roi_align_rotated", input, rois, 5), *options)
    return output

"""ultralytics' anchors, assignment, IoU, NMS and masks."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

import rtdet.torch as ops
from rtdet._generated import constants
from rtdet._torch.binding import BINDING
from rtdet.compat._boxes import as_torchvision_compares
from rtdet.compat._fingerprints import look_up
from rtdet.compat._routines.replacing import original_of, relying_on
from rtdet.compat._routines.tensors import (
    as_classes,
    cut,
    kept,
    require,
    require_constant,
    require_wide,
    rounded,
    rows_at,
    table,
)

# It keeps classes apart by shifting each so far. We compare their labels.
_USUAL_SHIFT = 7680


def _anchors_for(
    device: torch.device, dtype: torch.dtype, sizes: Any, strides: Any, offset: float
) -> Any:
    maps = [torch.empty(0, 0, *size, dtype=dtype, device=device) for size in sizes]
    return original_of("ultralytics.utils.tal:make_anchors")(maps, strides, offset)


def anchors(feats: Any, strides: Any, grid_cell_offset: float = 0.5) -> tuple[Tensor, ...]:
    """They depend on shapes alone, so the original's are kept."""
    require(isinstance(feats, list), "a list of maps")
    sizes = tuple(level.shape[2:] for level in feats)
    strides = tuple(strides.tolist() if torch.is_tensor(strides) else strides)
    made = kept(_anchors_for, feats[0].device, feats[0].dtype, sizes, strides, grid_cell_offset)
    return tuple(each.clone() for each in made)


@relying_on(
    "bbox_iou xywh2xyxy xyxy2xywh",
    self=" ".join(
        f"TaskAlignedAssigner.{name}"
        for name in (
            "get_pos_mask",
            "get_box_metrics",
            "pair_overlaps",
            "iou_calculation",
            "get_targets",
            "select_topk_candidates",
            "select_candidates_in_gts",
            "select_highest_overlaps",
        )
    ),
)
def assign(
    self: Any, pd_scores: Tensor, pd_bboxes: Tensor, anc_points: Tensor, gt_labels: Tensor,
    gt_bboxes: Tensor, mask_gt: Tensor,
) -> tuple[Tensor, ...]:  # fmt: skip
    require_wide(pd_bboxes, gt_bboxes)
    require(max(self.topk, self.topk2) <= len(anc_points), "enough anchors")
    classes = as_classes(gt_labels[..., 0].long(), pd_scores.shape[2])
    matches, weights = ops.task_aligned_assignment(
        pd_scores, pd_bboxes, anc_points, classes.masked_fill(mask_gt[..., 0] == 0, -1), gt_bboxes,
        top_k=self.topk, final_top_k=self.topk2 * (self.topk2 != self.topk), alpha=self.alpha,
        beta=self.beta, min_side=self.stride_val, eps=self.eps,
    )  # fmt: skip
    owners = matches.clamp(min=0)
    labels = classes.gather(1, owners)
    scores = weights.new_zeros(*labels.shape, self.num_classes)
    scores.scatter_(2, labels[..., None], weights[..., None])
    return labels, rows_at(gt_bboxes, owners), scores, matches >= 0, owners


def paired_iou(box1: Tensor, box2: Tensor, xywh: bool = True, *flags: bool, **named: Any) -> Tensor:
    """The flags are GIoU, DIoU and CIoU, of which the last that is set counts; then comes eps."""
    options = {"GIoU": False, "DIoU": False, "CIoU": False, "eps": 1e-7}
    require(named.keys() <= set([*options][len(flags) :]) and len(flags) <= 4, "known arguments")
    *wanted, eps = {**options, **dict(zip(options, flags)), **named}.values()
    penalty = max(constants.PENALTY_AREA + at if flag else 0 for at, flag in enumerate(wanted))
    require(
        torch.promote_types(box1.dtype, box2.dtype) in (torch.float32, torch.float64), "wide boxes"
    )
    first, second = torch.broadcast_tensors(box1, box2)
    format, height_eps = (constants.BOX_CXCYWH, 0.0) if xywh else (constants.BOX_XYXY, eps)
    pairs = (each[None].flatten(0, -2) for each in (first, second))
    iou = BINDING.run("penalized_iou", *pairs, penalty, True, False, format, eps, height_eps)
    return iou.view(*first.shape[:-1], 1)  # type: ignore[no-any-return]


@relying_on("xywh2xyxy TorchNMS.nms")
def detect(
    prediction: Any, conf_thres: float = 0.25, iou_thres: float = 0.45, classes: Any = None,
    agnostic: bool = False, multi_label: bool = False, max_det: int = 300, nc: int = 0,
    max_time_img: float = 0.05, max_nms: int = 30000, max_wh: int = _USUAL_SHIFT, rotated: bool = False,
    end2end: bool = False, return_idxs: bool = False,
) -> Any:  # fmt: skip
    rows = (prediction[0] if isinstance(prediction, (list, tuple)) else prediction).mT
    require(not (rotated or end2end or rows.shape[1] == 6), "upright boxes that need NMS")
    require(classes is None and max_wh >= _USUAL_SHIFT and max_nms > 0, "all classes, kept apart")
    require(0 <= conf_thres <= 1 and 0 <= iou_thres <= 1, "thresholds from 0 to 1")
    require_constant(rows)
    end = 4 + nc if nc else rows.shape[2]
    scores = rows[..., 4:end]
    boxes, scores, labels, places, counts = ops.select_detections(
        rows[..., :4], scores, as_torchvision_compares(iou_thres, rows), min(max_det, scores[0].numel()),
        score_threshold=rounded(conf_thres, rows.dtype), top_k=max_nms, best_class=not multi_label,
        within="image" if agnostic else "class", fmt="cxcywh",
    )  # fmt: skip
    extras = [rows_at(rows[..., end:], places.clamp(min=0))] if end < rows.shape[2] else []
    found = torch.cat([boxes, scores[..., None], labels[..., None], *extras], 2)
    lengths = counts.tolist()
    if not return_idxs:
        return cut(found, lengths)
    return cut(found, lengths), [
        own if len(own) else found.new_zeros(0, 1) for own in cut(places, lengths)
    ]


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    require_wide(boxes)
    return ops.nms(boxes, scores, iou_threshold)


@relying_on("batch_probiou ultralytics.utils.metrics:_get_covariance_matrix")
def fast_nms(
    boxes: Tensor, scores: Tensor, iou_threshold: float, use_triu: bool = True, iou_func: Any = None,
    exit_early: bool = True,
) -> Tensor:  # fmt: skip
    require(use_triu and iou_func is look_up("ultralytics.utils.nms:batch_probiou"), "ProbIoU")
    require(iou_threshold >= 0, "a threshold that 0 passes")
    require_wide(boxes)
    keep, count = ops.fast_nms_rotated(boxes, scores, iou_threshold, len(boxes), angle="radians_cw")
    return keep[: int(count)]


@relying_on("crop_mask")
def masks(
    protos: Tensor, masks_in: Tensor, bboxes: Tensor, shape: Any, upsample: bool = False
) -> Tensor:
    require_wide(bboxes)
    size = protos.shape[1:]
    logits = (masks_in.detach() @ protos.detach().float().flatten(1)).unflatten(1, size)
    if not upsample:
        ratios = [size[1] / shape[1], size[0] / shape[0]] * 2
        bboxes = bboxes * table(ratios, bboxes.device, torch.float32)
    images = ops.paste_masks(
        logits, bboxes.detach(), shape if upsample else size, threshold=0, placement="cropped"
    )
    return images.view(torch.uint8)

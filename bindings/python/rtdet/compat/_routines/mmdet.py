"""mmdet 3's proposals, its assigner by IoU, and its pasting of masks."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

import rtdet.torch as ops
from rtdet.compat._fingerprints import look_up
from rtdet.compat._routines.replacing import relying_on
from rtdet.compat._routines.tensors import (
    next_float32,
    require,
    require_constant,
    require_wide,
    table,
)

_ASSIGNERS = "mmdet.models.task_modules.assigners"
_CODER = "mmdet.models.task_modules.coders.delta_xywh_bbox_coder"
_MOST_LOG_SCALE = math.log(1000 / 16)


def paste_masks(
    masks: Tensor, boxes: Tensor, img_h: int, img_w: int, skip_empty: bool = True
) -> Any:
    require(not skip_empty, "whole images")
    require_constant(masks, boxes)
    require(boxes.dtype == torch.float32, "float32")
    # It stretches the mask of an empty box over the whole image.
    require((boxes[:, 2:] > boxes[:, :2]).all(), "boxes that are not empty")
    return ops.paste_masks(masks[:, 0].float(), boxes, (img_h, img_w), placement="exact"), ()


@relying_on(
    f"batched_nms get_box_wh {_CODER}:delta2bbox",
    self="RPNHead._bbox_post_process",
    bbox_coder=f"{_CODER}:DeltaXYWHBBoxCoder.decode",
)
def propose(
    self: Any, cls_score_list: list[Tensor], bbox_pred_list: list[Tensor], score_factor_list: Any,
    mlvl_priors: list[Tensor], img_meta: Any, cfg: Any, rescale: bool = False, with_nms: bool = True,
) -> Any:  # fmt: skip
    coder, cfg = self.bbox_coder, self.test_cfg if cfg is None else cfg
    require(self.use_sigmoid_cls and self.cls_out_channels == 1 and not rescale, "plain objectness")
    require(not (any(coder.means) or coder.add_ctr_clamp or coder.use_box_type), "the usual coder")
    rule = {"type": "nms", **cfg.nms}
    require(rule.keys() == {"type", "iou_threshold"} and rule["type"] == "nms", "plain NMS")
    logits, deltas = (
        torch.cat([level.permute(1, 2, 0).reshape(-1, columns) for level in levels])
        for levels, columns in ((cls_score_list, 1), (bbox_pred_list, 4))
    )
    anchors, least = torch.cat(mlvl_priors), cfg.get("min_bbox_size", -1)
    require_constant(logits, deltas)
    require(anchors.dtype == torch.float32, "float32 anchors")
    boxes, scores, _, _, count = ops.select_detections(
        deltas, logits, rule["iou_threshold"], min(cfg.max_per_img, len(logits)), sigmoid=True,
        top_k=max(cfg.get("nms_pre", -1), 0), within="level", anchors=anchors,
        weights=[1 / deviation for deviation in coder.stds], min_log_scale=-_MOST_LOG_SCALE,
        max_log_scale=_MOST_LOG_SCALE, min_size=next_float32(least, 1) if least >= 0 else None,
        image_sizes=table(img_meta["img_shape"][:2], logits.device) if coder.clip_border else None,
        level_sizes=table([len(level) for level in mlvl_priors], logits.device),
    )  # fmt: skip
    length = int(count)
    require(length, "a proposal")
    labels = torch.zeros(length, dtype=torch.int64, device=boxes.device)
    results = look_up("mmdet.models.dense_heads.rpn_head:InstanceData")
    return results(bboxes=boxes[:length], scores=scores[:length], labels=labels)


@relying_on(
    f"{_ASSIGNERS}.iou2d_calculator:bbox_overlaps",
    self="MaxIoUAssigner.assign_wrt_overlaps",
    iou_calculator=f"{_ASSIGNERS}.iou2d_calculator:BboxOverlaps2D.__call__",
)
def assign(
    self: Any, pred_instances: Any, gt_instances: Any, gt_instances_ignore: Any = None, **_: Any
) -> Any:
    anchors, boxes, labels = (
        getattr(pred_instances.priors, "tensor", pred_instances.priors),
        getattr(gt_instances.bboxes, "tensor", gt_instances.bboxes),
        gt_instances.labels,
    )
    ignores = (
        self.ignore_iof_thr > 0 and gt_instances_ignore is not None and len(gt_instances_ignore)
    )
    require(not (ignores or self.perm_repeat_gt_cfg or self.iou_calculator.dtype), "plain IoUs")
    require(isinstance(self.neg_iou_thr, float) and self.gt_max_assign_all, "the usual rule")
    require(len(boxes) and labels.dtype == torch.int64, "targets")
    require_wide(anchors, boxes)
    require_constant(anchors, boxes)
    matches, ious = ops.match_boxes(
        anchors, boxes, self.pos_iou_thr, self.neg_iou_thr, min_iou=self.min_pos_iou,
        rescue="last" if self.match_low_quality else "none",
    )  # fmt: skip
    labels = labels[matches.clamp(min=0)].masked_fill_(matches < 0, -1)
    result = look_up(f"{_ASSIGNERS}.max_iou_assigner:AssignResult")
    return result(num_gts=len(boxes), gt_inds=matches + 1, max_overlaps=ious, labels=labels)

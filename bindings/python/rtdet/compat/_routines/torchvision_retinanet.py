"""The losses and the detections of torchvision's RetinaNet."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor
from torch.nn import functional

import rtdet.torch as ops
from rtdet.compat._routines import torchvision_heads as heads
from rtdet.compat._routines.replacing import relying_on
from rtdet.compat._routines.tensors import (
    as_classes,
    cut,
    loss_type,
    padded,
    padded_boxes,
    require,
    table,
)


def _mean_over_images(sums: Tensor, matches: Tensor) -> Tensor:
    return (sums / (matches >= 0).sum(1).clamp(min=1)).mean()


@relying_on(heads.IOU, proposal_matcher=heads.MATCHER)
def losses(self: Any, targets: Any, head_outputs: Any, anchors: list[Tensor]) -> Any:
    boxes, counts = padded_boxes([each["boxes"] for each in targets])
    matches = heads.match(self.proposal_matcher, torch.stack(anchors), boxes, counts)
    return self.head.compute_loss(targets, head_outputs, anchors, list(matches))


@relying_on("sigmoid_focal_loss _sum")
def class_loss(self: Any, targets: Any, head_outputs: Any, matched_idxs: list[Tensor]) -> Tensor:
    logits, matches = head_outputs["cls_logits"], torch.stack(matched_idxs)
    require(self.BETWEEN_THRESHOLDS == -2 and len(targets) == len(logits), "the usual batch")
    loss_type(logits)
    background = logits.shape[2]
    labels = padded([each["labels"] for each in targets]).gather(1, matches.clamp(min=0))
    labels = as_classes(labels * (matches >= 0), background)
    labels = labels.masked_fill_(matches < 0, background).masked_fill_(matches == -2, -1)
    sums = [ops.sigmoid_focal_loss(*pair, reduction="sum") for pair in zip(logits, labels)]
    return _mean_over_images(torch.stack(sums), matches)


@relying_on(f"_box_loss _sum {heads.ENCODING}", box_coder=heads.ENCODER)
def box_loss(
    self: Any, targets: Any, head_outputs: Any, anchors: list[Tensor], matched_idxs: list[Tensor]
) -> Tensor:
    require(self._loss_type in ("l1", "smooth_l1"), "a loss on the deltas")
    deltas, matches = head_outputs["bbox_regression"], torch.stack(matched_idxs)
    loss_type(deltas)
    boxes, _ = padded_boxes([each["boxes"] for each in targets])
    wanted = ops.encode_boxes(torch.stack(anchors), boxes, matches, self.box_coder.weights)
    distance = functional.l1_loss if self._loss_type == "l1" else functional.smooth_l1_loss
    errors = distance(torch.where((matches >= 0)[..., None], deltas, 0), wanted, reduction="none")
    return _mean_over_images(errors.sum((1, 2)), matches)


@relying_on(f"{heads.SELECTING} {heads.TOP_K}", box_coder=heads.DECODER)
def detect(
    self: Any, head_outputs: Any, anchors: list[list[Tensor]], image_shapes: Sequence[Any]
) -> list[dict[str, Tensor]]:
    logits, deltas = (torch.cat(head_outputs[key], 1) for key in ("cls_logits", "bbox_regression"))
    joined = torch.cat([level for image in anchors for level in image]).view(deltas.shape)
    level_sizes = table([len(level) for level in anchors[0]], logits.device)
    *found, counts = heads.select(
        self.box_coder, deltas, logits, joined, image_shapes, self.nms_thresh, self.detections_per_img,
        top_k=self.topk_candidates, sigmoid=True, score_threshold=self.score_thresh,
        level_sizes=level_sizes,
    )  # fmt: skip
    lengths = counts.tolist()
    columns = (cut(each, lengths) for each in found)
    return [dict(zip(("boxes", "scores", "labels"), own)) for own in zip(*columns)]

"""detectron2's proposals, its matching of anchors, and its pasting of masks."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

import rtdet.torch as ops
from rtdet.compat._boxes import as_torchvision_compares
from rtdet.compat._fingerprints import look_up
from rtdet.compat._routines.replacing import relying_on
from rtdet.compat._routines.tensors import (
    cut,
    next_float32,
    on_host,
    padded_boxes,
    require,
    require_wide,
    rows_at,
    table,
)

_RPN, _BOXES = "detectron2.modeling.proposal_generator.rpn", "detectron2.structures.boxes"


@relying_on("_do_paste_mask")
def paste_masks(masks: Tensor, boxes: Any, image_shape: Any, threshold: float = 0.5) -> Tensor:
    boxes = boxes if torch.is_tensor(boxes) else boxes.tensor
    require(len(masks) and masks.shape[-1] == masks.shape[-2], "square masks")
    # On the host it cuts off a mask's fading edge, where it is under 0.5.
    require(threshold > 0 if masks.is_cuda else threshold >= 0.5, "a usual threshold")
    require_wide(boxes)
    least = next_float32(threshold, -1)
    return ops.paste_masks(
        masks.detach(), boxes.detach(), image_shape, threshold=least, placement="exact"
    )


@relying_on(
    f"find_top_rpn_proposals {_BOXES}:Boxes.clip {_BOXES}:Boxes.nonempty "
    "detectron2.modeling.proposal_generator.proposal_utils:batched_nms",
    self="RPN._decode_proposals",
    box2box_transform="Box2BoxTransform.apply_deltas",
)
@torch.no_grad()
def propose(
    self: Any, anchors: Any, pred_objectness_logits: list[Tensor], pred_anchor_deltas: list[Tensor],
    image_sizes: Any,
) -> list[Any]:  # fmt: skip
    logits, deltas = torch.cat(pred_objectness_logits, 1), torch.cat(pred_anchor_deltas, 1)
    coder, top_k = self.box2box_transform, self.pre_nms_topk[self.training]
    require(top_k > 0 and self.min_box_size >= 0, "candidates of some size")
    require(deltas.dtype != torch.float64, "float32 or narrower")
    boxes, scores, _, _, counts = ops.select_detections(
        deltas, logits[..., None], as_torchvision_compares(self.nms_thresh, deltas),
        min(self.post_nms_topk[self.training], logits.shape[1]), top_k=top_k, within="level",
        anchors=torch.cat([level.tensor for level in anchors]).expand_as(deltas), weights=coder.weights,
        max_log_scale=coder.scale_clamp, image_sizes=table(image_sizes, logits.device),
        min_size=next_float32(self.min_box_size, 1),
        level_sizes=table([len(level) for level in anchors], logits.device),
    )  # fmt: skip
    counts, is_finite = on_host(counts, logits.isfinite().all() & deltas.isfinite().all())
    require(is_finite, "finite predictions")
    instances, as_boxes, lengths = (
        look_up(f"{_RPN}:Instances"),
        look_up(f"{_RPN}:Boxes"),
        counts.tolist(),
    )
    return [
        instances(size, proposal_boxes=as_boxes(own), objectness_logits=own_scores)
        for size, own, own_scores in zip(
            image_sizes, cut(boxes, lengths), cut(scores.to(logits.dtype), lengths)
        )
    ]


@relying_on(
    f"pairwise_iou subsample_labels {_BOXES}:pairwise_intersection {_BOXES}:Boxes.area",
    self="RPN._subsample_labels",
    anchor_matcher="Matcher.__call__ Matcher.set_low_quality_matches_",
)
def label_anchors(self: Any, anchors: Any, gt_instances: Any) -> tuple[list[Tensor], list[Tensor]]:
    matcher = self.anchor_matcher
    require(
        list(matcher.labels) == [0, -1, 1] and self.anchor_boundary_thresh < 0, "the usual rule"
    )
    boxes, counts = padded_boxes([each.gt_boxes.tensor for each in gt_instances])
    joined = torch.cat([level.tensor for level in anchors]).expand(len(boxes), -1, -1)
    _, low, high, _ = matcher.thresholds
    rescue = "own_best" if matcher.allow_low_quality_matches else "none"
    matches = ops.match_boxes(joined, boxes, high, low, counts, rescue=rescue)[0]
    noise, size = torch.rand(matches.shape, device=matches.device), self.batch_size_per_image
    samples = ops.sample_matches(matches, noise, size, int(size * self.positive_fraction))[0]
    # Unused samples go to a spare first column.
    labels = matches.new_full((len(boxes), 1 + joined.shape[1]), -1, dtype=torch.int8)
    labels.scatter_(1, samples + 1, (matches.gather(1, samples.clamp(min=0)) >= 0).to(torch.int8))
    nearest = ops.match_boxes(joined, boxes, 0, 0, counts)[0]
    return list(labels[:, 1:]), list(rows_at(boxes, nearest.clamp(min=0)))

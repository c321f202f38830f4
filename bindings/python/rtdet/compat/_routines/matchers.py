"""The Hungarian matchers of DETR and its kin.

They return indices on the host, and so wait once. Where a cost is not finite, the original decides.
"""

from __future__ import annotations

from typing import Any, List, Sequence, Tuple

import torch
from torch import Tensor

import rtdet.torch as ops
from rtdet.compat._fingerprints import look_up
from rtdet.compat._routines.replacing import relying_on
from rtdet.compat._routines.tensors import on_host, padded, require, table

# For each image, the matched queries in rising order, and their targets.
Pairs = List[Tuple[Tensor, Tensor]]
GIOU = " ".join(
    f"transformers.loss.loss_for_object_detection:{name}"
    for name in ("box_iou", "box_area", "_upcast")
)
COST_HELPERS = (
    f"linear_sum_assignment generalized_box_iou center_to_corners_format {GIOU} "
    "transformers.image_transforms:_center_to_corners_format_torch"
)


class Targets:
    def __init__(self, labels: Sequence[Tensor], boxes: Sequence[Tensor]) -> None:
        self.lengths = [len(each) for each in boxes]
        require(self.lengths == [len(each) for each in labels], "a label for each box")
        self.labels = padded([each.long() for each in labels])
        self.boxes = padded([each.reshape(len(each), 4) for each in boxes])
        self.counts = table(self.lengths, self.boxes.device)

    @classmethod
    def of(cls, targets: Any, key: str = "class_labels") -> Targets:
        return cls([each[key] for each in targets], [each["boxes"] for each in targets])

    def cost(self, logits: Tensor, boxes: Tensor, **options: Any) -> Tensor:
        """Of several layers."""
        logits, boxes = logits.detach(), boxes.detach()
        if options.get("class_cost") == "negated":
            logits = logits.softmax(-1, dtype=torch.promote_types(logits.dtype, torch.float32))
        return ops.detr_matching_cost(
            logits, boxes, self.labels, self.boxes.detach(), self.counts, **options
        )


def pairs_of(cost: Tensor, counts: Tensor, groups: int = 1) -> list[Pairs]:
    """For each layer of `cost`. Each of `groups` equal runs of queries is matched by itself."""
    grouped = cost.unflatten(3, (groups, -1)).transpose(2, 3)
    matches = ops.linear_sum_assignment(grouped, counts[:, None], by_column=True).flatten(2)
    matches, is_finite = on_host(matches, cost.isfinite().all())
    require(is_finite, "finite costs")
    is_matched = matches >= 0
    lengths = is_matched.sum(2).flatten().tolist()
    queries = is_matched.nonzero()[:, 2].contiguous()
    pairs = list(zip(queries.split(lengths), matches[is_matched].split(lengths)))
    return [pairs[first : first + len(counts)] for first in range(0, len(pairs), len(counts))]


def weights_of(matcher: Any) -> dict[str, Any]:
    """Of one of transformers."""
    names = {"class_weight": "class_cost", "l1_weight": "bbox_cost", "giou_weight": "giou_cost"}
    return {ours: getattr(matcher, theirs) for ours, theirs in names.items()}


def options_of_rt_detr(matcher: Any) -> dict[str, Any]:
    kind = "focal" if matcher.use_focal_loss else "negated"
    return {
        **weights_of(matcher),
        "class_cost": kind,
        "alpha": matcher.alpha,
        "gamma": matcher.gamma,
    }


def _match(outputs: Any, targets: Any, groups: int = 1, **options: Any) -> Pairs:
    wanted = Targets.of(targets)
    cost = wanted.cost(outputs["logits"][None], outputs["pred_boxes"][None], **options)
    return pairs_of(cost, wanted.counts, groups)[0]


@relying_on(COST_HELPERS)
def of_detr(self: Any, outputs: Any, targets: Any) -> Pairs:
    return _match(outputs, targets, class_cost="negated", **weights_of(self))


@relying_on(COST_HELPERS)
def of_deformable_detr(self: Any, outputs: Any, targets: Any) -> Pairs:
    return _match(outputs, targets, **weights_of(self))


@relying_on(COST_HELPERS)
def of_lw_detr(self: Any, outputs: Any, targets: Any, group_detr: int) -> Pairs:
    return _match(outputs, targets, group_detr, **weights_of(self))


@relying_on(COST_HELPERS)
def of_rt_detr(self: Any, outputs: Any, targets: Any) -> Pairs:
    return _match(outputs, targets, **options_of_rt_detr(self))


@relying_on(COST_HELPERS)
def of_grounding_dino(self: Any, outputs: Any, targets: Any) -> Pairs:
    """A target's class cost is the mean over its phrase's tokens."""
    wanted, logits = Targets.of(targets), outputs["logits"]
    tokens = padded(
        [phrases[each["class_labels"]] for phrases, each in zip(outputs["label_maps"], targets)]
    )
    is_used = torch.arange(tokens.shape[1], device=tokens.device) < wanted.counts[:, None]
    shares = tokens / torch.where(is_used, tokens.sum(2), 1)[..., None]
    yes = logits.sigmoid()
    by_token = 0.75 * yes**2 * (1 - yes + 1e-8).log() - 0.25 * (1 - yes) ** 2 * (yes + 1e-8).log()
    of_boxes = ops.detr_matching_cost(
        logits.new_zeros(1, *logits.shape[:2], 1), outputs["pred_boxes"][None],
        torch.zeros_like(wanted.labels), wanted.boxes, wanted.counts,
        **{**weights_of(self), "class_weight": 0},
    )  # fmt: skip
    return pairs_of(of_boxes + self.class_cost * (shares @ by_token.mT), wanted.counts)[0]


@relying_on("linear_sum_assignment bbox_iou")
def of_ultralytics(
    self: Any, pred_bboxes: Tensor, pred_scores: Tensor, gt_bboxes: Tensor, gt_cls: Tensor,
    gt_groups: list[int],
) -> Pairs:  # fmt: skip
    """Its targets are numbered through the batch."""
    wanted, gains = Targets(gt_cls.split(gt_groups), gt_bboxes.split(gt_groups)), self.cost_gain
    cost = wanted.cost(
        pred_scores[None], pred_bboxes[None], class_cost="focal" if self.use_fl else "negated",
        class_weight=gains["class"], l1_weight=gains["bbox"], giou_weight=gains["giou"],
        alpha=self.alpha, gamma=self.gamma, iou_eps=1e-7,
    )  # fmt: skip
    pairs = pairs_of(cost, wanted.counts)[0]
    return [(queries, own + sum(gt_groups[:image])) for image, (queries, own) in enumerate(pairs)]


_with_rfdetrs_cost = relying_on(
    "box_cxcywh_to_xyxy generalized_box_iou pairwise_box_l1_cost rfdetr.utilities.box_ops:box_iou",
    self="HungarianMatcher._focal_classification_cost HungarianMatcher._resolve_l1_cost "
    "HungarianMatcher._compute_compact_detection_cost_matrix",
)


@_with_rfdetrs_cost
def of_rfdetrs_layers(
    self: Any, outputs_list: Any, targets: Any, group_detr: int = 1, target_side_safety: Any = None
) -> list[Pairs]:
    require(not targets[0].keys() & {"masks", "keypoints", "valid"}, "targets that are plain boxes")
    wanted = Targets.of(targets, "labels")
    cost = wanted.cost(
        *(torch.stack([each[key] for each in outputs_list]) for key in ("pred_logits", "pred_boxes")),
        class_weight=self.cost_class, l1_weight=self.cost_bbox, giou_weight=self.cost_giou,
        alpha=self.focal_alpha, gamma=look_up("rfdetr.models.matcher:_FOCAL_LOSS_GAMMA"), log_eps=0,
    )  # fmt: skip
    return pairs_of(cost, wanted.counts, group_detr)


@_with_rfdetrs_cost
def of_rfdetr(
    self: Any, outputs: Any, targets: Any, group_detr: int = 1, target_side_safety: Any = None
) -> Pairs:
    return of_rfdetrs_layers(self, [outputs], targets, group_detr)[0]

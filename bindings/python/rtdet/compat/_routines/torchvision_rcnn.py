"""The proposals, the sampling and the detections of torchvision's R-CNNs."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor
from torch.nn import functional

import rtdet.torch as ops
from rtdet.compat._routines import torchvision_heads as heads
from rtdet.compat._routines.replacing import relying_on
from rtdet.compat._routines.tensors import (
    cut,
    loss_type,
    padded,
    padded_boxes,
    require,
    rounded,
    rows_at,
    table,
)

_RPN, _ROI = "RegionProposalNetwork", "RoIHeads"
# Beyond this many candidates to an image, a wait to count them costs less than NMS's empty slots.
_ROOM_THAT_IS_CHEAP = 200_000


def _box_loss(deltas: Tensor, wanted: Tensor, is_positive: Tensor) -> Tensor:
    """What the others hold may be infinite."""
    deltas, wanted = (torch.where(is_positive[..., None], each, 0) for each in (deltas, wanted))
    return functional.smooth_l1_loss(deltas, wanted, beta=1 / 9, reduction="sum")


def _proposal_losses(
    rpn: Any, logits: Tensor, deltas: Tensor, anchors: Tensor, targets: Any
) -> dict[str, Tensor]:
    boxes, counts = padded_boxes([each["boxes"] for each in targets])
    matches = heads.match(rpn.proposal_matcher, anchors, boxes, counts)
    samples, counts = heads.sample(rpn.fg_bg_sampler, matches)
    places, is_used = samples.clamp(min=0), samples >= 0
    matches = matches.gather(1, places)
    is_positive, real = is_used & (matches >= 0), loss_type(logits)
    wanted = ops.encode_boxes(rows_at(anchors, places), boxes, matches, rpn.box_coder.weights)
    entropy = functional.binary_cross_entropy_with_logits(
        logits.gather(1, places), is_positive.to(real), is_used.to(real), reduction="sum"
    )
    total = counts.sum()
    of_boxes = _box_loss(rows_at(deltas, places), wanted, is_positive)
    return {"loss_objectness": entropy / total, "loss_rpn_box_reg": of_boxes / total}


@relying_on(
    f"{heads.SELECTING} {heads.TOP_K} {heads.ENCODING} {heads.IOU} concat_box_prediction_layers permute_and_flatten",
    self=f"{_RPN}.filter_proposals {_RPN}._get_top_n_idx {_RPN}.assign_targets_to_anchors {_RPN}.compute_loss",
    box_coder=f"{heads.DECODER} {heads.ENCODER}",
    box_similarity="torchvision.ops.boxes:box_iou",
    proposal_matcher=heads.MATCHER,
    fg_bg_sampler=heads.SAMPLER,
)
def propose(self: Any, images: Any, features: Any, targets: Any = None) -> tuple[Any, Any]:
    # Once the head has run, the original would run it again.
    maps = list(features.values())
    require(self.pre_nms_top_n() > 0, "candidates")
    require(maps[0].device.type in ("cpu", "cuda"), "the host or an NVIDIA GPU")
    if self.training:
        require(not any(each["boxes"].requires_grad for each in targets), "constant targets")
        loss_type(maps[0])
    logits, deltas = self.head(maps)
    anchors = torch.stack(self.anchor_generator(images, maps))
    level_sizes = table([level.shape[1:].numel() for level in logits], anchors.device)
    logits, deltas = (
        torch.cat([level.flatten(2) for level in levels], 2).mT.reshape(shape)
        for levels, shape in ((logits, anchors.shape[:2]), (deltas, anchors.shape))
    )
    boxes, _, _, counts = heads.select(
        self.box_coder, deltas.detach(), logits.detach()[..., None], anchors, images.image_sizes,
        self.nms_thresh, self.post_nms_top_n(), top_k=self.pre_nms_top_n(), sigmoid=True,
        score_threshold=self.score_thresh, within="level", level_sizes=level_sizes, min_size=self.min_size,
    )  # fmt: skip
    losses = _proposal_losses(self, logits, deltas, anchors, targets) if self.training else {}
    return cut(boxes, counts.tolist()), losses


@relying_on(
    f"{heads.IOU} {heads.ENCODING}",
    self=f"{_ROI}.add_gt_proposals {_ROI}.assign_targets_to_proposals {_ROI}.subsample",
    box_coder=heads.ENCODER,
    proposal_matcher=heads.MATCHER,
    fg_bg_sampler=heads.SAMPLER,
)
def sample_rois(self: Any, proposals: list[Tensor], targets: Any) -> tuple[Any, ...]:
    self.check_targets(targets)
    truths = [each["boxes"].to(proposals[0].dtype) for each in targets]
    require(len(truths) == len(proposals), "targets for each image")
    require(
        [len(each["labels"]) for each in targets] == [*map(len, truths)], "a label for each box"
    )
    rois, roi_counts = padded_boxes([torch.cat(pair) for pair in zip(proposals, truths)])
    boxes, counts = padded_boxes(truths)
    matches = heads.match(self.proposal_matcher, rois, boxes, counts, roi_counts)
    owners = matches.clamp(min=0)
    labels = padded([each["labels"] for each in targets]).long().gather(1, owners)
    # A target of class 0 is background too.
    labels = torch.where(matches < 0, matches + 1, labels)
    samples, counts = heads.sample(self.fg_bg_sampler, labels - 1)
    places = samples.clamp(min=0)
    rois, owners, labels = rows_at(rois, places), owners.gather(1, places), labels.gather(1, places)
    deltas = ops.encode_boxes(rois, boxes, owners, self.box_coder.weights).to(rois.dtype)
    lengths = counts.tolist()
    return (*(cut(each, lengths) for each in (rois, owners, labels)), tuple(cut(deltas, lengths)))


def box_head_losses(
    class_logits: Tensor,
    box_regression: Tensor,
    labels: list[Tensor],
    regression_targets: list[Tensor],
) -> tuple[Tensor, Tensor]:
    classes = torch.cat(labels)
    deltas = rows_at(box_regression.unflatten(1, (-1, 4)), classes.clamp(min=0)[:, None])[:, 0]
    of_boxes = _box_loss(deltas, torch.cat(regression_targets), classes > 0)
    return functional.cross_entropy(class_logits, classes), of_boxes / len(classes)


@relying_on(heads.SELECTING, box_coder=heads.DECODER)
def detect(
    self: Any, class_logits: Tensor, box_regression: Tensor, proposals: list[Tensor],
    image_shapes: Sequence[Any],
) -> tuple[list[Tensor], ...]:  # fmt: skip
    lengths = [len(each) for each in proposals]
    require(box_regression.shape[1] == 4 * class_logits.shape[1], "a box for each class")
    scores, deltas = (
        each.unflatten(0, (len(lengths), -1))
        if len(set(lengths)) == 1
        else padded(each.split_with_sizes(lengths))
        for each in (class_logits.softmax(-1), box_regression)
    )
    rois, counts = padded_boxes(proposals)
    scores, threshold = scores[..., 1:], rounded(self.score_thresh, scores.dtype)
    # The scores of an RoI sum to 1, so only so many can pass.
    room = rois.shape[1] * min(scores.shape[2], int(1.05 / max(threshold, 1e-9)))
    if room > _ROOM_THAT_IS_CHEAP:
        room = max(int((scores > threshold).sum((1, 2)).max()), 1)
    boxes, scores, classes, counts = heads.select(
        self.box_coder, deltas[..., 4:], scores, rois, image_shapes, self.nms_thresh,
        self.detections_per_img, top_k=room, min_size=1e-2, counts=counts,
        score_threshold=threshold,
    )  # fmt: skip
    classes, lengths = classes + 1, counts.tolist()
    return tuple(cut(each, lengths) for each in (boxes, scores, classes))

"""transformers' Mask2Former: its matcher, its loss, and its instance segmentation.

Random points are drawn in the original's order, so a seed gives the same ones.
"""

from __future__ import annotations

import sys
from typing import Any, NamedTuple, Sequence

import torch
from torch import Tensor
from torch.nn import functional

import rtdet.torch as ops
from rtdet.compat._fingerprints import fingerprint, look_up
from rtdet.compat._routines.matchers import Pairs, pairs_of
from rtdet.compat._routines.replacing import relying_on
from rtdet.compat._routines.set_losses import is_distributed, named
from rtdet.compat._routines.tensors import as_classes, loss_type, on_host, padded, require, table

_MODELING = "transformers.models.mask2former.modeling_mask2former"
_PROCESSING = "transformers.models.mask2former.image_processing_mask2former"
_COST_HELPERS = (
    "sample_point pair_wise_dice_loss pair_wise_sigmoid_cross_entropy_loss linear_sum_assignment"
)
# The matcher of transformers up to 5.17 takes a NaN cost for 0. Later ones avoid such a pair.
_TAKES_NAN_FOR_ZERO = "0ceee20b40f6"
# Layers go together until they have this many matched masks, whose points take 1 MB each.
_MASKS_AT_ONCE = 200
_PROCESSED_SIZE = (384, 384)


class _Targets(NamedTuple):
    masks: Tensor
    labels: Tensor
    counts: Tensor


def _targets_of(masks: Sequence[Tensor], labels: Sequence[Tensor], classes: int) -> _Targets:
    require(
        [len(each) for each in masks] == [len(each) for each in labels], "a label for each mask"
    )
    require(len({each.shape[1:] for each in masks}) == 1, "masks of one size")
    counts = table([len(each) for each in labels], labels[0].device)
    return _Targets(padded(masks), as_classes(padded(labels), classes), counts)


def _matching_points(matcher: Any, masks: Tensor) -> Tensor:
    return torch.cat(
        [torch.rand(1, matcher.num_points, 2, device=masks.device) for _ in range(len(masks))]
    )


@torch.no_grad()
def _cost(
    matcher: Any,
    masks: Sequence[Tensor],
    logits: Tensor,
    points: Sequence[Tensor],
    wanted: _Targets,
) -> Tensor:
    """[layers, images, targets, queries]"""
    weights = {"entropy_weight": matcher.cost_mask, "dice_weight": matcher.cost_dice}
    of_masks = [
        ops.mask_matching_cost(own, wanted.masks, at, wanted.counts, **weights)
        for own, at in zip(masks, points)
    ]
    chances = logits.softmax(3, dtype=loss_type(logits)).mT
    chances = chances.gather(
        2, wanted.labels[..., None].expand(len(logits), -1, -1, logits.shape[2])
    )
    cost = torch.stack(of_masks).sub_(chances, alpha=matcher.cost_class).clamp_(-1e10, 1e10)
    known = fingerprint(look_up(f"{_MODELING}:Mask2FormerHungarianMatcher.forward"))
    return cost.nan_to_num_(0 if known == _TAKES_NAN_FOR_ZERO else 1e10)


@relying_on(_COST_HELPERS)
def match(
    self: Any, masks_queries_logits: Tensor, class_queries_logits: Tensor,
    mask_labels: Sequence[Tensor], class_labels: Sequence[Tensor],
) -> Pairs:  # fmt: skip
    wanted = _targets_of(mask_labels, class_labels, class_queries_logits.shape[2])
    points = _matching_points(self, masks_queries_logits)
    cost = _cost(self, [masks_queries_logits], class_queries_logits[None], [points], wanted)
    return pairs_of(cost, wanted.counts)[0]


def _sampled(masks: Tensor, grid: Tensor) -> Tensor:
    return functional.grid_sample(masks[:, None], grid[:, :, None], align_corners=False)[:, 0, :, 0]


def _mask_losses(
    loss: Any, masks: Sequence[Tensor], matches: Tensor, draws: list[list[Tensor]], wanted: _Targets
) -> tuple[Tensor, Tensor]:
    """Each layer's summed cross entropy, and dice loss."""
    candidates, fillers = (2 * torch.cat(kind) - 1 for kind in list(zip(*draws))[1:])
    layers, _, queries = matches.shape
    by_layer = matches.flatten(1)
    matched = (by_layer < 0).sort(stable=True).indices[:, : len(candidates) // layers]
    targets = by_layer.gather(1, matched) + matched // queries * wanted.masks.shape[1]
    own = torch.cat([each.flatten(0, 1).index_select(0, at) for each, at in zip(masks, matched)])
    with torch.no_grad():
        doubtful = _sampled(own, candidates).abs_()
        doubtful = doubtful.topk(
            loss.num_points - fillers.shape[1], largest=False, sorted=False
        ).indices
        grid = torch.cat([candidates.gather(1, doubtful[..., None].expand(-1, -1, 2)), fillers], 1)
        truths = wanted.masks.flatten(0, 1)
        truth = torch.cat(
            [
                _sampled(truths.index_select(0, at), part)
                for at, part in zip(targets, grid.chunk(layers))
            ]
        )
    logits = _sampled(own, grid)
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none").mean(1)
    chances = logits.sigmoid()
    dice = 1 - (2 * (chances * truth).sum(1) + 1) / (chances.sum(1) + truth.sum(1) + 1)
    return entropy.view(layers, -1).sum(1), dice.view(layers, -1).sum(1)


def _losses(
    loss: Any, masks: Sequence[Tensor], logits: Tensor, wanted: _Targets, pairs: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Those of `_mask_losses`, and each layer's mean class loss."""
    total = loss.num_points
    sizes = int(total * loss.oversample_ratio), total - int(loss.importance_sample_ratio * total)
    draws = [
        [
            _matching_points(loss.matcher, each),
            *(torch.rand(pairs, size, 2, device=each.device) for size in sizes),
        ]
        for each in masks
    ]
    cost = _cost(loss.matcher, masks, logits, [each[0] for each in draws], wanted)
    matches = ops.linear_sum_assignment(cost, wanted.counts, by_column=True)
    labels = wanted.labels.expand(len(logits), -1, -1).gather(2, matches.clamp(min=0))
    labels = labels.masked_fill_(matches < 0, loss.num_labels).flatten(1)
    entropy = functional.cross_entropy(
        logits.flatten(0, 2), labels.flatten(), loss.empty_weight, reduction="none"
    )
    of_classes = entropy.view_as(labels).sum(1) / loss.empty_weight[labels].sum(1)
    return (*_mask_losses(loss, masks, matches, draws, wanted), of_classes)


@relying_on(
    f"{_COST_HELPERS} dice_loss sigmoid_cross_entropy_loss",
    self=" ".join(
        f"Mask2FormerLoss.{name}"
        for name in (
            "loss_labels",
            "loss_masks",
            "get_num_masks",
            "calculate_uncertainty",
            "sample_points_using_uncertainty",
            "_pad_images_to_max_in_batch",
            "_get_predictions_permutation_indices",
            "_get_targets_permutation_indices",
        )
    ),
    matcher="Mask2FormerHungarianMatcher.forward",
)
def loss(
    self: Any, masks_queries_logits: Tensor, class_queries_logits: Tensor,
    mask_labels: Sequence[Tensor], class_labels: Sequence[Tensor], auxiliary_predictions: Any = None,
) -> dict[str, Tensor]:  # fmt: skip
    earlier = auxiliary_predictions or []
    # The original calls its own forward for each earlier layer.
    own_forward = getattr(self.forward, "__func__", None)
    require(own_forward is look_up(f"{_MODELING}:Mask2FormerLoss.forward"), "the usual forward")
    masks = [masks_queries_logits, *(each["masks_queries_logits"] for each in earlier)]
    logits = torch.stack(
        [class_queries_logits, *(each["class_queries_logits"] for each in earlier)]
    )
    pairs = sum(min(len(each), logits.shape[2]) for each in class_labels)
    require(pairs, "an object")
    loss_type(masks_queries_logits)
    wanted = _targets_of(mask_labels, class_labels, logits.shape[3])
    step = max(_MASKS_AT_ONCE // pairs, 1)
    parts = [
        _losses(self, masks[first : first + step], logits[first : first + step], wanted, pairs)
        for first in range(0, len(masks), step)
    ]
    entropy, dice, of_classes = map(torch.cat, zip(*parts))
    divisor: Any = sum(map(len, class_labels))
    # Nothing may hand the call over after this: every process must reduce once for each layer.
    if is_distributed(sys.modules[_MODELING]):
        divisor = torch.stack([self.get_num_masks(class_labels, logits.device) for _ in masks])
    losses = torch.stack([entropy / divisor, dice / divisor, of_classes], 1)
    suffixes = ["", *(f"_{at}" for at in range(len(earlier)))]
    return named(losses, ("loss_mask", "loss_dice", "loss_cross_entropy"), suffixes)


def _segmented(
    masks: Tensor, logits: Tensor, ratings: Tensor, threshold: float, size: Any
) -> tuple[Tensor, ...]:
    """One image's map of segment numbers from 1; each candidate's number, score and label; its mask."""
    queries, classes = logits.shape[0], logits.shape[1] - 1
    # Later segments paint over earlier ones, so this is the very call that the original makes.
    scores, places = logits.softmax(-1)[:, :-1].flatten().topk(queries, sorted=False)
    owners = places // classes
    scores = scores * ratings[owners]
    shapes = ops.paste_masks(masks[owners], None, _PROCESSED_SIZE, threshold=0).view(torch.uint8)
    if size is not None:
        shapes = functional.interpolate(shapes[None], tuple(size), mode="nearest")[0]
    is_shown = (shapes.flatten(1).amax(1) > 0) & (scores.double() >= threshold)
    numbers = (is_shown.cumsum(0) * is_shown).to(torch.uint8 if queries < 256 else torch.int32)
    return (shapes * numbers[:, None, None]).amax(0), numbers, scores, places % classes, shapes


def instances(
    self: Any, outputs: Any, threshold: float = 0.5, mask_threshold: float = 0.5,
    overlap_mask_area_threshold: float = 0.8, target_sizes: Any = None,
    return_coco_annotation: bool = False, return_binary_maps: bool = False,
) -> list[dict[str, Any]]:  # fmt: skip
    require(not (return_coco_annotation and return_binary_maps), "one form of result")
    masks, logits = outputs.masks_queries_logits.detach(), outputs.class_queries_logits.detach()
    loss_type(masks)
    ratings = ops.mask_scores(masks.flatten(0, 1), _PROCESSED_SIZE)[0].view(masks.shape[:2])
    found, shapes = [], []
    for image in range(len(logits)):
        size = None if target_sizes is None else target_sizes[image]
        *small, resized = _segmented(masks[image], logits[image], ratings[image], threshold, size)
        found += small
        shapes.append(resized if return_binary_maps else None)
    found, results = on_host(*found), []
    for image, own in enumerate(shapes):
        numbered, numbers, scores, labels = found[4 * image : 4 * image + 4]
        shown = numbers.nonzero()[:, 0].tolist()
        segmentation = numbered.to(torch.get_default_device(), torch.get_default_dtype()) - 1
        if return_coco_annotation:
            segmentation = look_up(f"{_PROCESSING}:convert_segmentation_to_rle")(segmentation)
        elif own is not None and shown:
            segmentation = own[table(shown, own.device)].float()
        segments = [
            {
                "id": number,
                "label_id": int(labels[at]),
                "was_fused": False,
                "score": round(float(scores[at]), 6),
            }
            for number, at in enumerate(shown)
        ]
        results.append({"segmentation": segmentation, "segments_info": segments})
    return results

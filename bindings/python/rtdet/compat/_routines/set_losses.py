"""The box losses of transformers' detectors: all decoder layers at once, with no wait.

Where the original's matcher would raise, as on a NaN, the losses and their gradients are NaN.
"""

from __future__ import annotations

import itertools
import sys
from typing import Any, Sequence

import torch
from torch import Tensor

import rtdet.torch as ops
from rtdet.compat._routines.matchers import (
    COST_HELPERS,
    GIOU,
    Targets,
    options_of_rt_detr,
    weights_of,
)
from rtdet.compat._routines.replacing import relying_on
from rtdet.compat._routines.tensors import loss_type, require, require_constant, require_wide, table

_SHARED = "transformers.loss.loss_for_object_detection"


def _stacked(layers: Sequence[Any]) -> list[tuple[Tensor, Tensor]]:
    """The logits and boxes of each run of layers that have the same shapes."""
    stacks = []
    for _, run in itertools.groupby(layers, lambda layer: layer["logits"].shape):
        logits, boxes = zip(*((layer["logits"], layer["pred_boxes"]) for layer in run))
        loss_type(logits[0])
        stacks.append((torch.stack(logits), torch.stack(boxes)))
    return stacks


def _matched_losses(
    stacks: list[tuple[Tensor, Tensor]], wanted: Targets, matching: dict[str, Any], **options: Any
) -> Tensor:
    """[layers, 3]"""
    require_constant(wanted.boxes)
    require_wide(wanted.boxes)
    losses = []
    for logits, boxes in stacks:
        cost = wanted.cost(logits, boxes, **matching)
        matches = ops.linear_sum_assignment(cost, wanted.counts, by_column=True)
        own = ops.detr_set_loss(logits, boxes, wanted.labels, wanted.boxes, matches, **options)
        # 1, or NaN if a cost is not finite.
        losses.append(own * (cost.mul_(0).sum() + 1))
    return torch.cat(losses)


def named(losses: Tensor, names: Sequence[str], suffixes: Sequence[str]) -> dict[str, Tensor]:
    keys = [name + suffix for suffix in suffixes for name in names]
    # Copies, which a program may change in place.
    return dict(zip(keys, torch.ops.aten.unbind_copy(losses.flatten())))


def _denoising_matches(meta: Any, lengths: list[int], logits: Tensor) -> Tensor:
    """Each group has a noisy copy of each target in turn."""
    layers, images, queries, _ = logits.shape
    places, groups = meta["dn_positive_idx"], meta["dn_num_group"]
    require([len(each) for each in places] == [groups * n for n in lengths], "whole groups")
    rows = [(image, target) for image, n in enumerate(lengths) for target in [*range(n)] * groups]
    owners, targets = table(rows, logits.device).view(-1, 2).T
    matches = torch.full((images, queries), -1, device=logits.device)
    matches[owners, torch.cat(places)] = targets
    return matches.expand(layers, -1, -1)


@relying_on(
    f"{COST_HELPERS} box_iou",
    self="RTDetrLoss.get_loss RTDetrLoss.loss_labels_vfl RTDetrLoss.loss_boxes "
    "RTDetrLoss._get_source_permutation_idx RTDetrLoss.get_cdn_matched_indices",
    matcher="RTDetrHungarianMatcher.forward",
)
def of_rt_detr(self: Any, outputs: Any, targets: Any) -> dict[str, Tensor]:
    require(self.losses == ["vfl", "boxes"], "the usual losses")
    names = "loss_vfl", "loss_bbox", "loss_giou"
    earlier, denoised = (
        outputs.get("auxiliary_outputs", []),
        outputs.get("dn_auxiliary_outputs", []),
    )
    wanted = Targets.of(targets)
    options = {"class_loss": "varifocal", "alpha": self.alpha, "gamma": self.gamma}
    matching = options_of_rt_detr(self.matcher)
    losses = [_matched_losses(_stacked([outputs, *earlier]), wanted, matching, **options)]
    divisors = [max(sum(wanted.lengths), 1)] * (1 + len(earlier))
    for logits, boxes in _stacked(denoised):
        meta = outputs["denoising_meta_values"]
        matches = _denoising_matches(meta, wanted.lengths, logits)
        losses.append(
            ops.detr_set_loss(logits, boxes, wanted.labels, wanted.boxes, matches, **options)
        )
        divisors += [divisors[0] * meta["dn_num_group"]] * len(logits)
    scales = [[self.weight_dict[name] / divisor for name in names] for divisor in divisors]
    suffixes = [f"_aux_{at}" for at in range(len(earlier))] + [
        f"_dn_{at}" for at in range(len(denoised))
    ]
    scaled = torch.cat(losses) * table(scales, wanted.boxes.device, losses[0].dtype)
    return named(scaled, names, ["", *suffixes])


def is_distributed(module: Any) -> bool:
    """Whether a loss of this module of transformers is normalised across processes."""
    return bool(module.is_accelerate_available() and module.PartialState._shared_state)


@relying_on(
    f"{COST_HELPERS} sigmoid_focal_loss",
    self=" ".join(
        f"DeformableDetrImageLoss.{name}"
        for name in (
            "get_loss",
            "loss_labels",
            "loss_boxes",
            "loss_cardinality",
            "_get_source_permutation_idx",
        )
    ),
    matcher="DeformableDetrHungarianMatcher.forward",
)
def of_deformable_detr(self: Any, outputs: Any, targets: Any) -> dict[str, Tensor]:
    require(self.losses == ["labels", "boxes", "cardinality"], "the usual losses")
    earlier, wanted = outputs.get("auxiliary_outputs", []), Targets.of(targets)
    stacks = _stacked([outputs, *earlier])
    losses = _matched_losses(stacks, wanted, weights_of(self.matcher), alpha=self.focal_alpha)
    found = torch.cat([(logits.detach().amax(3).sigmoid() > 0.5).sum(2) for logits, _ in stacks])
    errors = (found - wanted.counts).abs().float().mean(1)
    boxes, module = wanted.counts.sum().float(), sys.modules[_SHARED]
    # Nothing may hand the call over after this: every process must reduce exactly once.
    if is_distributed(module):
        boxes = module.reduce(boxes[None])[0] / module.PartialState().num_processes
    suffixes = ["", *(f"_{at}" for at in range(len(earlier)))]
    names = "loss_ce", "loss_bbox", "loss_giou"
    values = named(losses / boxes.clamp(min=1), names, suffixes)
    values.update(named(errors, ["cardinality_error"], suffixes))
    return {
        name + suffix: values[name + suffix]
        for suffix in suffixes
        for name in (*names, "cardinality_error")
    }


@relying_on(GIOU)
def generalized_box_iou(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """For the losses that are not replaced whole. It refuses inverted boxes, which takes a wait."""
    both = torch.cat([boxes1.detach(), boxes2.detach()])
    require_wide(both)
    require((both[:, 2:] >= both[:, :2]).all(), "corners in order")
    return ops.generalized_box_iou(boxes1, boxes2)

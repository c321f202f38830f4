"""What the heads of torchvision's detectors share: matching, sampling and selecting detections."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor

import rtdet.torch as ops
from rtdet.compat._boxes import as_torchvision_compares
from rtdet.compat._routines.tensors import exp_type, require, require_constant, table


def _names(module: str, names: str) -> str:
    return " ".join(f"torchvision.{module}:{name}" for name in names.split())


_UTILS = "models.detection._utils"
IOU = _names("ops.boxes", "box_iou _box_inter_union box_area")
SELECTING = _names("ops.boxes", "clip_boxes_to_image remove_small_boxes batched_nms nms")
TOP_K = _names(_UTILS, "_topk_min")
ENCODING = _names(_UTILS, "encode_boxes")
MATCHER = _names(_UTILS, "Matcher.__call__ Matcher.set_low_quality_matches_")
SAMPLER = _names(_UTILS, "BalancedPositiveNegativeSampler.__call__")
DECODER = _names(_UTILS, "BoxCoder.decode BoxCoder.decode_single")
ENCODER = _names(_UTILS, "BoxCoder.encode BoxCoder.encode_single")


def match(
    matcher: Any,
    anchors: Tensor,
    targets: Tensor,
    counts: Tensor,
    anchor_counts: Tensor | None = None,
) -> Tensor:
    require(
        (matcher.BELOW_LOW_THRESHOLD, matcher.BETWEEN_THRESHOLDS) == (-1, -2), "the usual marks"
    )
    require_constant(anchors)
    return ops.match_boxes(
        anchors, targets, matcher.high_threshold, matcher.low_threshold, counts,
        rescue="own_best" if matcher.allow_low_quality_matches else "none", anchor_counts=anchor_counts,
    )[0]  # fmt: skip


def sample(sampler: Any, matches: Tensor) -> tuple[Tensor, Tensor]:
    """Indices, and how many each image has."""
    noise = torch.rand(matches.shape, dtype=torch.float32, device=matches.device)
    size = sampler.batch_size_per_image
    samples, counts = ops.sample_matches(
        matches, noise, min(size, matches.shape[1]), int(size * sampler.positive_fraction)
    )
    return samples, counts.sum(1)


def select(
    coder: Any, deltas: Tensor, scores: Tensor, anchors: Tensor, image_sizes: Sequence[Any],
    iou_threshold: float, most: int, **options: Any,
) -> tuple[Tensor, ...]:  # fmt: skip
    """The boxes, scores and classes, in the types that torchvision gives them, and the counts."""
    require_constant(deltas, scores, anchors)
    require(options["top_k"] > 0, "candidates")
    boxes, kept_scores, classes, _, counts = ops.select_detections(
        deltas, scores, as_torchvision_compares(iou_threshold, deltas), min(most, scores[0].numel()),
        anchors=anchors, weights=coder.weights, max_log_scale=coder.bbox_xform_clip,
        image_sizes=table(image_sizes, deltas.device), **options,
    )  # fmt: skip
    return boxes.to(exp_type(deltas)), kept_scores.to(scores.dtype), classes, counts

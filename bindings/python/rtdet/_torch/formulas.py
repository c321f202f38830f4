"""IoU and the focal losses from torch's own operations, with the arguments of their forms.

The kernels have one derivative. These serve for all others: second ones, forward mode, torch.func,
and learned options.
"""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor
from torch.nn import functional

from rtdet._generated import constants


def _real_type(*tensors: Tensor) -> torch.dtype:
    return torch.float64 if any(t.dtype == torch.float64 for t in tensors) else torch.float32


def _corners(boxes: Tensor, format: int) -> tuple[Tensor, Tensor]:
    first, second = boxes[..., :2], boxes[..., 2:]
    if format == constants.BOX_CXCYWH:
        return first - second / 2, first + second / 2
    return first, first + second if format == constants.BOX_XYWH else second


def _box_iou(
    boxes1: Tensor, boxes2: Tensor, mode: int, aligned: bool, offset: int, format: int
) -> Tensor:
    real = _real_type(boxes1, boxes2)
    wide = real if boxes1.is_floating_point() and boxes2.is_floating_point() else torch.float64
    if not aligned:
        boxes1, boxes2 = boxes1.unsqueeze(-2), boxes2.unsqueeze(-3)
    (start1, end1), (start2, end2) = (
        _corners(boxes1.to(wide), format),
        _corners(boxes2.to(wide), format),
    )

    def area(sides: Tensor) -> Tensor:
        return sides[..., 0] * sides[..., 1]

    shared = area((torch.minimum(end1, end2) - torch.maximum(start1, start2) + offset).clamp(min=0))
    whole = area(end1 - start1 + offset)
    if mode == constants.OVER_UNION:
        whole = whole + area(end2 - start2 + offset) - shared
    return (shared / torch.where((shared == 0) & (whole <= 0), 1, whole.clamp(min=offset))).to(real)


def _labelled(
    labels: Tensor, logits: Tensor, weight: Tensor | None, first_label: int
) -> tuple[Tensor, Tensor]:
    """Which column each label names, and its row's weight."""
    labels = labels.detach().unsqueeze(-1)
    is_named = labels.double() - first_label == torch.arange(logits.shape[-1], device=labels.device)
    weights = torch.ones_like(labels, dtype=logits.dtype)
    if weight is not None:
        own = torch.where(is_named, weight.to(logits.dtype), 0).sum(-1, keepdim=True)
        weights = torch.where(is_named.any(-1, keepdim=True), own, 1)
    if labels.is_floating_point():
        weights = torch.where(labels == labels.floor(), weights, torch.nan)
    return is_named, weights


def _focus(miss: Tensor, gamma: Any) -> Tensor:
    """miss ** gamma, whose derivatives would be NaN at 0."""
    return torch.where(miss > 0, torch.where(miss > 0, miss, 1) ** gamma, 1.0 * (gamma == 0))


def _reduced(loss: Tensor, reduction: int, dtype: torch.dtype) -> Tensor:
    if reduction == constants.REDUCE_NONE:
        return loss.to(dtype)
    return loss.sum() if reduction == constants.REDUCE_SUM else loss.mean()


def _sigmoid_focal_loss(
    logits: Tensor, targets: Tensor, weight: Tensor | None, alpha: Any, gamma: Any, reduction: int,
    first_label: int, negative_is_background: bool,
) -> Tensor:  # fmt: skip
    x, weights = logits.to(_real_type(logits)), None
    if targets.ndim < x.ndim:
        is_named, weights = _labelled(targets, x, weight, first_label)
        if not negative_is_background:
            weights = torch.where(targets.unsqueeze(-1).double() < 0, 0, weights)
        x, targets = torch.where(weights == 0, 0, x) if weight is None else x, is_named
    targets = targets.to(x.dtype)
    entropy = -targets * functional.logsigmoid(x) - (1 - targets) * functional.logsigmoid(-x)
    loss = entropy * _focus(targets * torch.sigmoid(-x) + (1 - targets) * torch.sigmoid(x), gamma)
    if alpha >= 0:
        loss = loss * (alpha * targets + (1 - alpha) * (1 - targets))
    return _reduced(loss if weights is None else loss * weights, reduction, logits.dtype)


def _softmax_focal_loss(
    logits: Tensor, targets: Tensor, weight: Tensor | None, alpha: Any, gamma: Any, reduction: int,
    first_label: int,
) -> Tensor:  # fmt: skip
    x = logits.to(_real_type(logits))
    is_named, weights = _labelled(targets, x, weight, first_label)
    log_p = torch.where(is_named, x.log_softmax(-1), 0).sum(-1)
    loss = -weights[:, 0] * (alpha if alpha >= 0 else 1) * _focus(-log_p.expm1(), gamma) * log_p
    return _reduced(loss, reduction, logits.dtype)


FORMULAS: dict[str, Callable[..., Tensor]] = {
    "box_iou": _box_iou,
    "sigmoid_focal_loss": _sigmoid_focal_loss,
    "softmax_focal_loss": _softmax_focal_loss,
}

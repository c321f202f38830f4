"""The IoUs and the focal losses from torch's own operations, with the arguments of their forms.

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


def _paired(boxes1: Tensor, boxes2: Tensor, aligned: bool, format: int) -> tuple[Any, Any, Any]:
    """The result's type, and the corners of both sets, which broadcast to the pairs."""
    real = _real_type(boxes1, boxes2)
    wide = real if boxes1.is_floating_point() and boxes2.is_floating_point() else torch.float64
    if not aligned:
        boxes1, boxes2 = boxes1.unsqueeze(-2), boxes2.unsqueeze(-3)
    return real, _corners(boxes1.to(wide), format), _corners(boxes2.to(wide), format)


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def _box_iou(
    boxes1: Tensor, boxes2: Tensor, mode: int, aligned: bool, offset: int, format: int
) -> Tensor:
    real, (start1, end1), (start2, end2) = _paired(boxes1, boxes2, aligned, format)
    shared = _area(
        (torch.minimum(end1, end2) - torch.maximum(start1, start2) + offset).clamp(min=0)
    )
    whole = _area(end1 - start1 + offset)
    if mode == constants.OVER_UNION:
        whole = whole + _area(end2 - start2 + offset) - shared
    return (shared / torch.where((shared == 0) & (whole <= 0), 1, whole.clamp(min=offset))).to(real)


def _penalized_iou(
    boxes1: Tensor, boxes2: Tensor, penalty: int, aligned: bool, is_loss: bool, format: int,
    eps: float, height_eps: float,
) -> Tensor:  # fmt: skip
    real, (start1, end1), (start2, end2) = _paired(boxes1, boxes2, aligned, format)
    heightening = torch.arange(2, device=start1.device, dtype=start1.dtype) * height_eps
    sides1, sides2 = end1 - start1 + heightening, end2 - start2 + heightening
    common = torch.minimum(end1, end2) - torch.maximum(start1, start2)
    outer = torch.maximum(end1, end2) - torch.minimum(start1, start2)
    shared = torch.where((common > 0).all(-1), _area(common), 0)
    either = _area(sides1) + _area(sides2) - shared
    value = iou = shared / (either + eps)
    if penalty == constants.PENALTY_AREA:
        value = iou - (_area(outer) - either) / (_area(outer) + eps)
    elif penalty != constants.PENALTY_NONE:
        apart = (start1 + end1 - start2 - end2) / 2
        value = iou - apart.square().sum(-1) / (outer.square().sum(-1) + eps)
    if penalty == constants.PENALTY_SHAPE:
        slants = [(sides[..., 0] / sides[..., 1]).atan() for sides in (sides1, sides2)]
        mismatch = ((slants[1] - slants[0]) * (2 / torch.pi)).square()
        value = value - (mismatch / (1 - iou + mismatch + eps)).detach() * mismatch
    return (1 - value if is_loss else value).to(real)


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
    "penalized_iou": _penalized_iou,
    "sigmoid_focal_loss": _sigmoid_focal_loss,
    "softmax_focal_loss": _softmax_focal_loss,
}

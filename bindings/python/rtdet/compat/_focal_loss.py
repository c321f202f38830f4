"""maskrcnn-benchmark's focal loss, which SOLO and DynamicHead share. Label 0 is background."""

from __future__ import annotations

from typing import Any

from rtdet._generated import entries
from rtdet.compat._bridge import Tensor


def _options(logits: Tensor, num_classes: int, gamma: float, alpha: float) -> dict[str, Any]:
    if logits.shape[1:] != (num_classes,):
        raise RuntimeError(
            f"sigmoid_focal_loss: logits has shape {list(logits.shape)}, but must be "
            f"[n, {num_classes}]"
        )
    return {"alpha": alpha, "gamma": gamma, "first_label": 1}


def forward(logits: Tensor, targets: Tensor, *options: Any) -> Tensor:
    losses = logits.new_empty(logits.shape)
    entries.sigmoid_focal_loss_forward(logits, targets, None, losses, **_options(logits, *options))
    return losses


def backward(logits: Tensor, targets: Tensor, grad: Tensor, *options: Any) -> Tensor:
    grad_logits = logits.new_empty(logits.shape)
    entries.sigmoid_focal_loss_backward(
        grad, logits, targets, None, grad_logits, **_options(logits, *options)
    )
    return grad_logits

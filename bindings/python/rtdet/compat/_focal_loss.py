"""maskrcnn-benchmark's focal loss, which SOLO and DynamicHead share. Label 0 is background."""

from __future__ import annotations

from typing import Any

from rtdet import _native
from rtdet._focal import NOT_REDUCED
from rtdet.compat._bridge import Tensor, call


def _options(logits: Tensor, num_classes: int, gamma: float, alpha: float) -> tuple[Any, ...]:
    if logits.shape[1:] != (num_classes,):
        raise RuntimeError(
            f"sigmoid_focal_loss: logits has shape {list(logits.shape)}, but must be "
            f"[n, {num_classes}]"
        )
    return alpha, gamma, NOT_REDUCED, 1, False, False


def forward(logits: Tensor, targets: Tensor, *options: Any) -> Tensor:
    losses = logits.new_empty(logits.shape)
    tensors = (logits, targets, None, losses)
    call(_native.sigmoid_focal_loss_forward, tensors, *_options(logits, *options))
    return losses


def backward(logits: Tensor, targets: Tensor, grad: Tensor, *options: Any) -> Tensor:
    grad_logits = logits.new_empty(logits.shape)
    tensors = (grad, logits, targets, None, grad_logits, None)
    call(_native.sigmoid_focal_loss_backward, tensors, *_options(logits, *options))
    return grad_logits

"""The focal losses."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor

from rtdet import _focal, _native
from rtdet._libraries import given
from rtdet._torch.operator import TORCH, Operator, is_autocasting, require_tensors

_MOST_DIMENSIONS = 5  # that the C API takes
_LOSS = "Tensor logits, Tensor targets, Tensor? weight, float alpha, float gamma, int reduction, int first_label"


def _sigmoid_backward(grad: Tensor, gradients: Sequence[Tensor | None], *arguments: Any) -> None:
    # The C API always makes the gradient of the logits.
    grad_logits = torch.empty_like(arguments[0]) if gradients[0] is None else gradients[0]
    tensors = (grad, *arguments[:3], grad_logits, gradients[1])
    TORCH.call(_native.sigmoid_focal_loss_backward, tensors, (*arguments[3:], False))


def _softmax_backward(grad: Tensor, gradients: Sequence[Tensor | None], *arguments: Any) -> None:
    tensors = (grad, *arguments[:3], gradients[0])
    TORCH.call(_native.softmax_focal_loss_backward, tensors, (*arguments[3:], False, False))


_SIGMOID = Operator(
    f"sigmoid_focal_loss({_LOSS}, bool negative_is_background) -> Tensor",
    _focal.run_sigmoid,
    _focal.new_sigmoid_loss,
)
_SIGMOID.add_backward(2, _sigmoid_backward)
_SOFTMAX = Operator(
    f"softmax_focal_loss({_LOSS}) -> Tensor", _focal.run_softmax, _focal.new_softmax_loss
)
_SOFTMAX.add_backward(2, _softmax_backward)


def _prepare(
    name: str, inputs: Tensor, targets: Tensor, weight: Tensor | None, reduction: str
) -> tuple[Tensor, Tensor, Tensor | None]:
    require_tensors(name, inputs=inputs, targets=targets, **given(weight=weight))
    # Autocast wants losses in float32. A reduced one is that already.
    if (
        reduction == "none"
        and inputs.dtype in (torch.float16, torch.bfloat16)
        and is_autocasting(inputs)
    ):
        inputs = inputs.float()
    if not targets.is_floating_point():
        if (
            targets.ndim == inputs.ndim
            and name == "sigmoid_focal_loss"
            and inputs.is_floating_point()
        ):
            targets = targets.to(inputs.dtype)
        elif targets.dtype not in (torch.int32, torch.int64):
            targets = targets.long()
    if weight is not None and weight.requires_grad and torch.is_grad_enabled():
        raise TypeError(f"{name}: weight asks for a derivative, but is a constant here; detach it")
    return inputs, targets, weight


def sigmoid_focal_loss(
    inputs: Tensor,
    targets: Tensor,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "none",
    *,
    weight: Tensor | None = None,
    first_label: int = 0,
    ignore_negative: bool = True,
) -> Tensor:
    """The focal loss of each logit, for dense `targets` or an integer label for each row."""
    options = _focal.focal_options("sigmoid_focal_loss", alpha, gamma, reduction, first_label)
    tensors = _prepare("sigmoid_focal_loss", inputs, targets, weight, reduction)
    excess = inputs.ndim - _MOST_DIMENSIONS
    if excess > 0 and targets.shape in (inputs.shape, inputs.shape[:-1]):
        merged = (tensor.flatten(0, excess) for tensor in tensors[:2] if tensor is not None)
        loss: Tensor = _SIGMOID(*merged, weight, *options, not ignore_negative)
        return loss.reshape(inputs.shape) if reduction == "none" else loss
    whole: Tensor = _SIGMOID(*tensors, *options, not ignore_negative)
    return whole


def softmax_focal_loss(
    inputs: Tensor,
    targets: Tensor,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "none",
    *,
    weight: Tensor | None = None,
    first_label: int = 0,
) -> Tensor:
    """The focal loss of each row of logits, for an integer label each."""
    options = _focal.focal_options("softmax_focal_loss", alpha, gamma, reduction, first_label)
    loss: Tensor = _SOFTMAX(
        *_prepare("softmax_focal_loss", inputs, targets, weight, reduction), *options
    )
    return loss

"""What the operators on RoIs share: lists of boxes, and a gradient that needs no input."""

from __future__ import annotations

from typing import Any, Callable, Sequence

import torch
from torch import Tensor

from rtdet._libraries import Library
from rtdet._torch.operator import TORCH, Operator, is_plain_backward, require_tensors

POOLING = "Tensor input, Tensor rois, SymInt height, SymInt width"
_GRADIENT = "Tensor grad, Tensor rois, Tensor? argmax, SymInt[] input_shape, bool channels_last"


def as_rois(name: str, input: Tensor, boxes: Tensor | Sequence[Tensor], columns: int = 4) -> Tensor:
    """Checks that both are tensors. A list of boxes gets a column of image indices."""
    if isinstance(input, Tensor) and isinstance(boxes, Tensor):
        return boxes
    if not isinstance(boxes, (list, tuple)):
        require_tensors(name, input=input, boxes=boxes)
        return boxes  # type: ignore[return-value]
    require_tensors(name, input=input)
    # At least float32, in which every image index is exact.
    rois = [input.new_empty((0, columns + 1), dtype=torch.float32)]
    for index, corners in enumerate(boxes):
        require_tensors(name, **{"an item of boxes": corners})
        if corners.ndim != 2 or corners.shape[1] != columns:
            raise ValueError(
                f"{name}: boxes[{index}] has shape {list(corners.shape)}, but must be [k, {columns}]"
            )
        wide = corners.to(torch.promote_types(corners.dtype, torch.float32))
        rois.append(torch.nn.functional.pad(wide, (1, 0), value=index))
    return torch.cat(rois[1:] or rois)


def new_grad_input(grad: Tensor, shape: Sequence[int], channels_last: bool) -> Tensor:
    if not channels_last:
        return grad.new_empty(*shape)
    return torch.empty(
        shape, dtype=grad.dtype, device=grad.device, memory_format=torch.channels_last
    )


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    input, rois = inputs[:2]
    argmax = output[1] if isinstance(output, tuple) else None
    if argmax is not None:
        ctx.mark_non_differentiable(argmax)
        # Else autograd would fill a tensor of zeros for the gradient of argmax.
        ctx.set_materialize_grads(False)
    ctx.save_for_backward(rois, argmax)
    ctx.options = (tuple(input.shape), input.stride()[1] == 1, *inputs[4:])


def add_pooling_backward(fill: Callable[..., None], *forms: Operator) -> None:
    """Registers NAME_backward for the forms of one operator, which take POOLING and then options.

    fill(grad, rois, argmax, grad_input, *options) writes the gradient. A form with two results
    gives the argmax.
    """
    name, options = forms[0].name, forms[0].parameters[len(POOLING) :]

    def kernel(
        _: Library,
        grad: Tensor,
        rois: Tensor,
        argmax: Tensor | None,
        shape: Sequence[int],
        channels_last: bool,
        *options: Any,
    ) -> Tensor:
        grad_input = new_grad_input(grad, shape, channels_last)
        fill(grad, rois, argmax, grad_input, *options)
        return grad_input

    backward = Operator(
        f"{name}_backward({_GRADIENT}{options}) -> Tensor",
        kernel,
        lambda library, grad, rois, argmax, shape, channels_last, *_: new_grad_input(
            grad, shape, channels_last
        ),
    )

    def gradient(ctx: Any, grad: Tensor | None, *_: object) -> tuple[Tensor | None]:
        if grad is None:
            return (None,)
        # A small call is bound by the host, so it takes the shortest way.
        if is_plain_backward(ctx, grad):
            return (kernel(TORCH, grad, *ctx.saved_tensors, *ctx.options),)
        return (backward(grad, *ctx.saved_tensors, *ctx.options),)

    def remember_backward(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        grad, rois, argmax, _, _, *sampling = inputs
        ctx.is_max = argmax is not None
        ctx.save_for_backward(rois)
        ctx.options = (*grad.shape[2:], *sampling)

    def second_gradient(ctx: Any, grad: Tensor) -> tuple[Tensor]:
        if ctx.is_max:
            raise NotImplementedError(f"{name} has no second derivative in mode 'max'")
        # Averaging is linear, so the transpose of its transpose is the operator itself.
        return (forms[0](grad, *ctx.saved_tensors, *ctx.options),)

    for form in forms:
        form.set_gradient(gradient, _remember)
    backward.set_gradient(second_gradient, remember_backward)

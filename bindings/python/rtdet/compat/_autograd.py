"""Gradients for the stand-ins that replace an autograd Function too."""

from __future__ import annotations

from typing import Any, Callable

import torch

from rtdet import _derivatives


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Any:
        *inputs, (ctx.title, run, ctx.pull_back) = arguments
        results, kept = run(*inputs)
        # Saved so, a tensor that is changed in place makes the backward pass raise.
        ctx.places = [at for at, value in enumerate(kept) if isinstance(value, torch.Tensor)]
        ctx.save_for_backward(*(kept[at] for at in ctx.places))
        ctx.constants = [None if at in ctx.places else value for at, value in enumerate(kept)]
        if isinstance(results, tuple):
            ctx.mark_non_differentiable(*results[1:])
        return results

    @staticmethod
    def backward(ctx: Any, grad: Any, *_: object) -> Any:
        _derivatives.refuse_tangents(ctx.title, [grad])
        kept = list(ctx.constants)
        for at, tensor in zip(ctx.places, ctx.saved_tensors):
            kept[at] = tensor
        with torch.no_grad():
            found = ctx.pull_back(grad, *kept)
        gradients = found if isinstance(found, tuple) else (found,)
        if torch.is_grad_enabled():
            message = f"{ctx.title} has no second derivative"
            gradients = tuple(
                _derivatives.refusing_gradient(each, [grad, *kept], message) for each in gradients
            )
        return (*gradients, *[None] * (len(ctx.needs_input_grad) - len(gradients)))


def record(
    name: str, run: Callable[..., Any], pull_back: Callable[..., Any], *arguments: Any
) -> Any:
    """run(*arguments) returns its results, and `kept`. Neither function may hold a tensor.

    pull_back(grad, *kept) takes the first result's gradient, and returns the first arguments'.
    """
    return _Recorded.apply(*arguments, (name, run, pull_back))  # type: ignore[no-untyped-call]

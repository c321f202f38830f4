"""The one way in which torch's autograd records a call, of rtdet.torch or a stand-in. From torch 1.4."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import torch


class Gradient(NamedTuple):
    name: str
    # keep(results, *arguments) gives (tensors, constants); or None, if there is no gradient.
    keep: Callable[..., Any]
    # pull_back(wanted, grads, *tensors, *constants) gives a gradient for each leaf.
    pull_back: Callable[..., Any]
    refusal: str = ""
    has_spare_results: bool = False  # all but the first


def _steps(gradient: Gradient) -> tuple[Callable[..., None], Callable[..., Any]]:
    _, keep, pull_back, refusal, has_spare_results = gradient

    def remember(ctx: Any, arguments: tuple[Any, ...], results: Any) -> None:
        tensors, ctx.constants = keep(results, *arguments) or ((), None)
        # Saved so, a tensor that is changed in place makes the backward pass raise.
        ctx.save_for_backward(*tensors)
        if has_spare_results:
            ctx.mark_non_differentiable(*results[1:])
            # Else autograd would fill tensors of zeros for their gradients.
            getattr(ctx, "set_materialize_grads", bool)(False)

    def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        if ctx.constants is None:
            raise NotImplementedError(refusal)
        if grads[0] is None:
            return (None,) * len(ctx.needs_input_grad)
        wanted = ctx.needs_input_grad[:-1]
        return (*pull_back(wanted, grads, *ctx.saved_tensors, *ctx.constants), None)

    return remember, backward


def _function(name: str, **methods: Callable[..., Any]) -> Any:
    members = {key: staticmethod(method) for key, method in methods.items()}
    return type(f"rtdet_{name}", (torch.autograd.Function,), members)


def recording(gradient: Gradient, run: Callable[..., Any]) -> Any:
    """A Function whose apply(*leaves, arguments) gives run(*arguments).

    As one tuple, the arguments cost autograd nothing. The leaves are those that it is to follow.
    torch.jit.trace would take that tuple for a constant, so apply(*arguments, ()) works too.
    """
    remember, backward = _steps(gradient)

    def forward(ctx: Any, *inputs: Any) -> Any:
        arguments = inputs[-1] or inputs[:-1]
        results = run(*arguments)
        remember(ctx, arguments, results)
        return results

    return _function(gradient.name, forward=forward, backward=backward)


def recording_for_transforms(
    gradient: Gradient, run: Callable[..., Any], vmap: Callable[..., Any]
) -> Any:
    """The same as torch.func needs it, which takes several times as long to apply."""
    remember, backward = _steps(gradient)

    def jvp(*_: object) -> None:
        raise NotImplementedError(
            f"{gradient.name} has no forward-mode derivative; use reverse mode"
        )

    return _function(
        gradient.name,
        forward=lambda *inputs: run(*inputs[-1]),
        setup_context=lambda ctx, inputs, results: remember(ctx, inputs[-1], results),
        backward=backward,
        jvp=jvp,
        vmap=vmap,
    )

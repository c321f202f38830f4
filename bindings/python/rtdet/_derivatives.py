"""Refuses the derivatives that torch would otherwise take for zero. From torch 1.4."""

from __future__ import annotations

from typing import Any, Iterable

import torch

# Whose level is -1 outside torch.func.jvp and forward_ad.dual_level.
_forward_mode: Any = getattr(torch.autograd, "forward_ad", None)


def is_in_forward_mode() -> bool:
    return _forward_mode is not None and bool(_forward_mode._current_level >= 0)


def _floats_among(values: Iterable[Any]) -> list[Any]:
    flat = [one for value in values for one in (value if type(value) is list else [value])]
    return [one for one in flat if isinstance(one, torch.Tensor) and one.is_floating_point()]


def has_tangent(values: Iterable[Any]) -> bool:
    return is_in_forward_mode() and any(
        _forward_mode.unpack_dual(tensor).tangent is not None for tensor in _floats_among(values)
    )


def needs_gradient(values: Iterable[Any]) -> bool:
    return torch.is_grad_enabled() and any(t.requires_grad for t in _floats_among(values))


def refuse_tangents(name: str, values: Iterable[Any]) -> None:
    if has_tangent(values):
        raise NotImplementedError(
            f"{name} has no forward-mode derivative; use reverse mode, or detach its inputs"
        )


class _Refusal(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, message: str, box: list[Any], *inputs: Any) -> Any:
        ctx.message = message
        return box[0]

    @staticmethod
    def backward(ctx: Any, grad: Any) -> Any:
        raise NotImplementedError(ctx.message)


def refusing_gradient(result: Any, inputs: Iterable[Any], message: str) -> Any:
    """The new tensor `result`, through which a backward pass to `inputs` raises."""
    inputs = _floats_among(inputs)
    if not (result.is_floating_point() and needs_gradient(inputs)):
        return result
    # In a list, since an argument that is returned would become a view.
    return _Refusal.apply(message, [result], *inputs)  # type: ignore[no-untyped-call]

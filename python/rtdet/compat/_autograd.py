"""Gradients for the stand-ins that replace an autograd Function too."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch.autograd.function import once_differentiable

from rtdet.compat._bridge import Tensor


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, run: Callable[[], Any], *trainable: Tensor) -> Any:
        results, ctx.pull_back = run()
        if isinstance(results, tuple):
            ctx.mark_non_differentiable(*results[1:])
        return results

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor, *_: object) -> Any:
        return (None, *ctx.pull_back(grad))


def record(run: Callable[[], Any], *trainable: Tensor) -> Any:
    """run() returns its results, and a function from the first one's gradient to the trainable's."""
    return _Recorded.apply(run, *trainable)  # type: ignore[no-untyped-call]

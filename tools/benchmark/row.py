"""What a row of the benchmark is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Iterator, Sequence

import torch
import torchvision
from torch import Tensor

import rtdet.torch

Call = Callable[[], Any]
OPS: dict[str, Any] = {"rtdet": rtdet.torch, "torchvision": torchvision.ops}


@dataclass
class Row:
    name: str
    # Given a library's name and a device, returns the call to time.
    prepare: Callable[[str, str], Call]
    must: float = 1
    goal: float | None = None
    # Microseconds that stand in for torchvision's on an H100: a peer's known time, or a limit.
    fixed_peer: tuple[str, float] | None = None
    runs_in_torchvision: bool = True
    runs_in_deformops: bool = False
    on_host_too: bool = False
    allows_tf32: bool = False
    # Its gradient is also timed in deterministic mode.
    may_vary: bool = False


@dataclass
class Case:
    """An operator's call, and the tensors that it has gradients for."""

    forward: Call
    leaves: Sequence[Tensor]
    # Turn a peer's result into our layout, and back. They are not timed.
    to_ours: Callable[[Tensor], Tensor] = lambda result: result
    to_theirs: Callable[[Tensor], Tensor] = lambda result: result

    def timed(self, is_backward: bool) -> Call:
        if not is_backward:
            return lambda: (self.forward(), self.to_ours)
        for leaf in self.leaves:
            leaf.requires_grad_()
        output = self.forward()
        generator = torch.Generator(output.device).manual_seed(0)
        grad = torch.randn(self.to_ours(output).shape, generator=generator, device=output.device)
        grad = self.to_theirs(grad).to(output.dtype).contiguous()
        return lambda: torch.autograd.grad(output, self.leaves, grad, retain_graph=True)[0]


def both_ways(
    name: str,
    case: Callable[[str, str], Case],
    must: tuple[float, float] = (1, 1),
    goal: tuple[float | None, float | None] = (None, None),
    fixed_peers: tuple[tuple[str, float] | None, ...] = (None, None),
    may_vary: bool = False,
    **traits: Any,
) -> Iterator[Row]:
    for way, word in enumerate(("forward", "backward")):

        def prepare(library: str, device: str, is_backward: bool = bool(way)) -> Call:
            return case(library, device).timed(is_backward)

        yield Row(
            f"{name}, {word}",
            prepare,
            must[way],
            goal[way],
            fixed_peers[way],
            may_vary=may_vary and bool(way),
            **traits,
        )

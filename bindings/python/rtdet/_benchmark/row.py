"""What a row of the benchmark is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Iterator, Sequence

import torch
from torch import Tensor

Call = Callable[[], Any]

# What an H100 reaches, a microsecond: a copy's bytes, and a float16 matrix product's operations.
BYTES_RATE, HALF_RATE = 3.0e6, 790e6


def size_of(*tensors: Tensor) -> int:
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors)


@dataclass
class Work:
    """A call to time, and the least that it must do: each input read and each output written once."""

    call: Call
    moved_bytes: float
    half_operations: float = 0  # on tensor cores; a slower type counts several times

    @property
    def floor(self) -> float:
        return max(self.moved_bytes / BYTES_RATE, self.half_operations / HALF_RATE)


@dataclass
class Row:
    name: str
    # Given a library's name and a device, returns the work to time.
    prepare: Callable[[str, str], Work]
    must: float = 1
    goal: float | None = None
    # What the speed-up is over, if not the first peer: microseconds on an H100, known or a limit.
    fixed_peer: tuple[str, float] | None = None
    peers: tuple[str, ...] = ("torchvision",)
    on_host_too: bool = False
    host_must: float = 1  # on one thread
    allows_tf32: bool = False
    # Its gradient is also timed in deterministic mode.
    may_vary: bool = False


@dataclass
class Case:
    """An operator's call, and the tensors that it has gradients for."""

    forward: Call
    leaves: Sequence[Tensor]
    # Of a linear operator: how much of its leaves it reads. Its gradient reads none of them.
    share_read: float | None = None
    half_operations: float = 0  # forward; the gradients take twice as many
    # Turn a peer's result into our layout, and back. They are not timed.
    to_ours: Callable[[Tensor], Tensor] = lambda result: result
    to_theirs: Callable[[Tensor], Tensor] = lambda result: result

    def timed(self, is_backward: bool) -> Work:
        for leaf in self.leaves:
            leaf.requires_grad_(is_backward)
        output, leaves = self.forward(), size_of(*self.leaves)
        if not is_backward:
            moved = size_of(output) + leaves * (self.share_read or 1)
            return Work(lambda: (self.forward(), self.to_ours), moved, self.half_operations)
        generator = torch.Generator(output.device).manual_seed(0)
        grad = torch.randn(self.to_ours(output).shape, generator=generator, device=output.device)
        grad = self.to_theirs(grad).to(output.dtype).contiguous()
        return Work(
            lambda: torch.autograd.grad(output, self.leaves, grad, retain_graph=True)[0],
            size_of(output) + leaves * (2 if self.share_read is None else 1),
            2 * self.half_operations,
        )


def both_ways(
    name: str,
    case: Callable[[str, str], Case],
    must: tuple[float, float] = (1, 1),
    goal: tuple[float | None, float | None] = (None, None),
    fixed_peers: tuple[tuple[str, float] | None, ...] = (None, None),
    may_vary: bool = False,
    host_must: tuple[float, float] = (1, 1),
    **traits: Any,
) -> Iterator[Row]:
    for way, word in enumerate(("forward", "backward")):

        def prepare(library: str, device: str, is_backward: bool = bool(way)) -> Work:
            return case(library, device).timed(is_backward)

        yield Row(
            f"{name}, {word}",
            prepare,
            must[way],
            goal[way],
            fixed_peers[way],
            host_must=host_must[way],
            may_vary=may_vary and bool(way),
            **traits,
        )

"""Times a row in each library that has it, and judges it."""

from __future__ import annotations

import statistics
import timeit
from dataclasses import dataclass, replace
from typing import Any, Iterator

import torch
from torch import Tensor

from rtdet._benchmark.libraries import WIDENED, is_installed
from rtdet._benchmark.row import Call, Row

MOST_COST_OF_REPEATING = 2.5


@dataclass(frozen=True)
class Timing:
    """Times are in microseconds."""

    row: Row
    ours: float
    floor: float
    peers: dict[str, float]
    is_right: bool = True
    # The most memory that the call takes, results included: ours and torchvision's.
    megabytes: tuple[float, float] = (0, 0)

    @property
    def reference(self) -> tuple[str, float]:
        """What the speed-up is over: a peer's time in this run if there is one, or else a fixed time."""
        name, fixed = self.row.fixed_peer or (self.row.peers[0], 0)
        return (name, self.peers[name]) if name in self.peers else (f"{name}, fixed", fixed)

    @property
    def best_peer(self) -> tuple[str, float] | None:
        return min(self.peers.items(), key=lambda peer: peer[1], default=None)

    @property
    def speed_up(self) -> float:
        return self.reference[1] / self.ours

    @property
    def verdict(self) -> str:
        is_fastest = all(self.ours <= time for time in self.peers.values())
        is_fast = self.speed_up >= self.row.must and (is_fastest or not self.row.goal)
        return "DIFFERS" if not self.is_right else "met" if is_fast else "MISSED"


def microseconds(call: Call, device: str = "cuda") -> float:
    if device == "cpu":
        return 1e6 * statistics.median(timeit.repeat(call, number=1, repeat=7))
    from triton.testing import do_bench

    # It clears the L2 cache before each call.
    return 1e3 * float(do_bench(call, return_mode="median"))


def repeatable_microseconds(call: Call) -> float:
    torch.use_deterministic_algorithms(True)
    time = microseconds(call)
    torch.use_deterministic_algorithms(False)
    return time


def gain_of_two_threads(call: Call) -> float:
    """In turns, since a shared host's speed drifts."""

    def seconds(threads: int) -> float:
        torch.set_num_threads(threads)
        return min(timeit.repeat(call, number=1, repeat=2))

    return statistics.median(1 / seconds(2) * seconds(1) for _ in range(7))


def result_of(call: Call) -> Tensor:
    """In our layout."""
    result: Any = call()
    laid_out: Tensor = result[1](result[0]) if isinstance(result, tuple) else result
    return laid_out


def _megabytes(call: Call) -> float:
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return (torch.cuda.max_memory_allocated() - before) / 1e6


def is_right(row: Row, ours: Tensor, theirs: Tensor, device: str) -> bool:
    """`theirs` is torchvision's result."""
    if ours.dtype == torch.float16:
        theirs = result_of(row.prepare(WIDENED, device).call)
    if not ours.is_floating_point():
        return torch.equal(ours, theirs)
    tolerance = 2e-3 if ours.dtype == torch.float16 or row.allows_tf32 else 1e-4
    return bool((ours.float() - theirs.float()).norm() <= tolerance * theirs.float().norm())


def measure(row: Row, device: str) -> Iterator[Timing]:
    """The row's timing, and that of its deterministic form if it has one."""
    torch.backends.cuda.matmul.allow_tf32 = row.allows_tf32
    on_gpu = device == "cuda"
    if not on_gpu:
        row = replace(row, must=row.host_must, goal=None, fixed_peer=None, peers=("torchvision",))
    work = row.prepare("rtdet", device)
    timing = Timing(row, microseconds(work.call, device), work.floor, {})
    for library in filter(is_installed, row.peers):
        theirs = row.prepare(library, device).call
        timing.peers[library] = microseconds(theirs, device)
        if library == "torchvision":
            agrees = is_right(row, result_of(work.call), result_of(theirs), device)
            sizes = (_megabytes(work.call), _megabytes(theirs)) if on_gpu else (0, 0)
            timing = replace(timing, is_right=agrees, megabytes=sizes)
    yield timing
    if row.may_vary and on_gpu:
        must = round(timing.speed_up / MOST_COST_OF_REPEATING, 2)
        row = replace(row, name=f"{row.name}, repeatable", must=must, goal=None)
        yield replace(timing, row=row, ours=repeatable_microseconds(work.call))

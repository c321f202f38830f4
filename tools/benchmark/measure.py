"""Times a row in each library that has it, and judges it."""

from __future__ import annotations

import statistics
import timeit
from dataclasses import dataclass, replace
from typing import Any, Iterator

import torch
from libraries import WIDENED, is_installed
from row import Call, Row
from torch import Tensor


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


def gain_of_two_threads(call: Call) -> float:
    """In turns, since a shared host's speed drifts."""

    def seconds(threads: int) -> float:
        torch.set_num_threads(threads)
        return min(timeit.repeat(call, number=1, repeat=2))

    return statistics.median(1 / seconds(2) * seconds(1) for _ in range(7))


def _result_and_megabytes(call: Call, device: str) -> tuple[Tensor, float]:
    megabytes = 0.0
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        megabytes -= torch.cuda.memory_allocated() / 1e6
    result: Any = call()
    if device == "cuda":
        megabytes += torch.cuda.max_memory_allocated() / 1e6
    return result[1](result[0]) if isinstance(result, tuple) else result, megabytes


def _agree(ours: Tensor, theirs: Tensor, allows_tf32: bool) -> bool:
    if not ours.is_floating_point():
        return torch.equal(ours, theirs)
    tolerance = 2e-3 if ours.dtype == torch.float16 or allows_tf32 else 1e-4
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
            (ours, expected), sizes = zip(
                *(_result_and_megabytes(c, device) for c in (work.call, theirs))
            )
            if ours.dtype == torch.float16:
                expected = _result_and_megabytes(row.prepare(WIDENED, device).call, device)[0]
            is_right = _agree(ours, expected, row.allows_tf32)
            timing = replace(timing, is_right=is_right, megabytes=sizes)
    yield timing
    if row.may_vary and on_gpu:
        torch.use_deterministic_algorithms(True)
        time = microseconds(work.call)
        torch.use_deterministic_algorithms(False)
        row = replace(row, name=f"{row.name}, repeatable", must=row.must / 2, goal=None)
        yield replace(timing, row=row, ours=time)

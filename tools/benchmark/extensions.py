"""Times code bases with their own compiled extensions, and under `python -m rtdet run`."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterator, NamedTuple

import extension_calls
import torch
from torch import Tensor


class Timing(NamedTuple):
    name: str
    must: float = 0
    goal: float = 0
    ours: float | None = None  # microseconds
    theirs: float | None = None
    is_right: bool = False
    absent: str = ""  # why a side did not run


def _results(only: str, *launcher: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "results"
        program = [sys.executable, extension_calls.__file__, only, str(file)]
        subprocess.run([*launcher, *program], check=True, stdout=sys.stderr)
        return dict(torch.load(file))


def _agree(ours: Tensor, theirs: Tensor) -> bool:
    if ours.shape != theirs.shape or not ours.is_floating_point():
        return torch.equal(ours, theirs)
    tolerance = 2e-2 if ours.dtype == torch.float16 else 1e-3
    return bool((ours.float() - theirs.float()).norm() <= tolerance * theirs.float().norm())


def measurements(only: str) -> Iterator[Timing]:
    served, compiled = _results(only, sys.executable, "-m", "rtdet", "run"), _results(only)
    for workload in extension_calls.WORKLOADS:
        ours, theirs = served.get(workload.name, []), compiled.get(workload.name, [])
        if isinstance(ours, str):
            yield Timing(workload.name, absent=ours)
            continue
        for way, (time, results) in enumerate(ours):
            name = workload.name + (", forward", ", backward")[way] * (len(ours) > 1)
            timing = Timing(name, workload.musts[way], workload.goals[way], time)
            if isinstance(theirs, str):
                yield timing._replace(absent=theirs)
            else:
                is_right = all(map(_agree, results, theirs[way][1]))
                yield timing._replace(theirs=theirs[way][0], is_right=is_right)

"""Times whole detectors with and without `python -m rtdet run`. Needs transformers and ultralytics."""

from __future__ import annotations

import contextlib
import json
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from detectors import WORKLOADS

KINDS = ("inference", "training")
# Processes differ by up to 14%, and a host drifts. So several of each side take turns.
PROCESSES, ROUNDS = 2, 10


class Result(NamedTuple):
    """Each pair is without rtdet and with it."""

    model: str
    kind: str
    milliseconds: list[float]
    megabytes: list[float]
    launches: list[int]
    waits: list[int]

    @property
    def speed_up(self) -> float:
        return self.milliseconds[0] / self.milliseconds[1]


def _ask(workers: list[Any], *words: str) -> list[Any]:
    """All of them at once."""
    for worker in workers:
        print(*words, sep="\t", file=worker.stdin, flush=True)
    answers = [worker.stdout.readline() for worker in workers]
    if not all(answers):
        raise RuntimeError(f"a process failed at: {' '.join(words)}")
    return list(map(json.loads, answers))


def _timed(workers: list[Any], model: str, kind: str) -> Result:
    megabytes = _ask(workers, "prepare", model, kind)[:2]
    # The first step after another process's has cold caches.
    times = [
        [_ask([worker], "time", model, kind)[0] for _ in range(2)][-1]
        for _ in range(ROUNDS)
        for worker in workers
    ]
    _ask(workers, "rest", model, kind)
    return Result(
        model, kind, [statistics.median(times[side::2]) for side in (0, 1)], megabytes, [], []
    )


def measurements(only: str) -> list[Result]:
    program = [sys.executable, str(Path(__file__).with_name("detector_steps.py"))]
    commands = [program, [sys.executable, "-m", "rtdet", "run", *program]] * PROCESSES
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(
                subprocess.Popen(each, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            )
            for each in commands
        ]
        results = [
            _timed(workers, name, kind)
            for name in WORKLOADS
            if re.search(only, name)
            for kind in KINDS
        ]
        for result in results:
            for launches, waits in _ask(workers[:2], "count", result.model, result.kind):
                result.launches.append(launches)
                result.waits.append(waits)
            _ask(workers[:2], "rest", result.model, result.kind)
    return results

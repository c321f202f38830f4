"""Kernels compiled at run time, against the embedded cubins. Each source takes a process.

It counts the kernels' own time, since the host's share would both dilute and blur a difference.
"""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
from typing import Iterator

import torch
from torch.profiler import ProfilerActivity, profile

from rtdet._benchmark.row import Row
from rtdet._benchmark.target_rows import ROWS

LIMIT = 1.05
CALLS = 15


def _kernel_microseconds(row: Row) -> float:
    torch.backends.cuda.matmul.allow_tf32 = row.allows_tf32
    call = row.prepare("rtdet", "cuda").call
    call()
    cache_filler = torch.empty(256 << 20, dtype=torch.int8, device="cuda")
    with profile(activities=[ProfilerActivity.CUDA], acc_events=True) as trace:
        for _ in range(CALLS):
            cache_filler.zero_()
            call()
        torch.cuda.synchronize()
    events = sorted(trace.events(), key=lambda event: event.time_range.start)
    # Our kernels' names end in their tier.
    times = [event.device_time_total for event in events if re.search(r"_t\d+$", event.name)]
    launches = len(times) // CALLS
    return float(sum(statistics.median(times[i::launches]) for i in range(launches)))


def _times_from(source: str, only: str) -> dict[str, float]:
    environment = {**os.environ, "RTDET_IMAGES": source}
    output = subprocess.check_output([sys.executable, __file__, only], env=environment)
    return dict(json.loads(output))


def measurements(only: str) -> Iterator[tuple[str, dict[str, float]]]:
    """A source, and each row's time from it over that from a cubin."""
    embedded = _times_from("cubin", only)
    for source in ("nvrtc", "ptx"):
        yield source, {row: t / embedded[row] for row, t in _times_from(source, only).items()}


if __name__ == "__main__":
    rows = [row for row in ROWS if row.goal and re.search(sys.argv[1], row.name)]
    print(json.dumps({row.name: _kernel_microseconds(row) for row in rows}))

"""Times rtdet beside torchvision in one run, and prints a Markdown table.

Exits with 1 if a row misses its required speed-up, or if the two libraries' results differ.
"""

from __future__ import annotations

import argparse
import re
import statistics
import sys
import timeit
from typing import Callable

import overheads
import torch
import torchvision
from rows import ROWS, Row
from torch import Tensor

import rtdet.torch

# On the host we promise at most twice torchvision's time.
HOST_MUST = 0.5


def microseconds(call: Callable[[], Tensor], device: str) -> float:
    if device == "cpu":
        return 1e6 * statistics.median(timeit.repeat(call, number=1, repeat=3))
    from triton.testing import do_bench

    # It clears the L2 cache before each call.
    return 1e3 * float(do_bench(call, return_mode="median"))


def agree(ours: Tensor, theirs: Tensor) -> bool:
    if not ours.is_floating_point():
        return torch.equal(ours, theirs)
    # In float16 torchvision rounds its coordinates and sums too.
    tolerance = 0.3 if ours.dtype == torch.float16 else 1e-4
    return bool((ours.float() - theirs.float()).norm() <= tolerance * theirs.float().norm())


def measure(row: Row, device: str) -> tuple[list[str], bool]:
    ours = row.prepare(rtdet.torch, device)
    time, their_time, is_right = microseconds(ours, device), None, True
    if row.runs_in_torchvision:
        theirs = row.prepare(torchvision.ops, device)
        their_time, is_right = microseconds(theirs, device), agree(ours(), theirs())

    on_gpu = device == "cuda"
    must, goal = (row.must, row.goal) if on_gpu else (HOST_MUST, None)
    peer, peer_time = row.fixed_peer if row.fixed_peer and on_gpu else ("", their_time or 0)
    speed_up = peer_time / time
    verdict = "DIFFERS" if not is_right else "MISSED" if speed_up < must else "met"
    cells = [
        row.name,
        f"{time:,.0f}",
        f"{their_time:,.0f}" if their_time else "",
        f"{peer} {peer_time:,.0f}" if peer else "",
        f"{speed_up:.1f}",
        f"{must:g} {verdict}",
        f"{goal:g} {'met' if speed_up >= goal else 'not met'}" if goal else "",
    ]
    return cells, verdict == "met"


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmark", description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="time only the matching rows")
    parser.add_argument(
        "--overheads", action="store_true", help="time first calls and host costs instead"
    )
    parser.add_argument(
        "--host", action="store_true", help="time the host operators, on one thread"
    )
    arguments = parser.parse_args()
    rows = [row for row in ROWS if re.search(arguments.only, row.name)]
    if arguments.host:
        torch.set_num_threads(1)
        rows = [row for row in rows if row.on_host_too]
    elif not torch.cuda.is_available():
        parser.error("torch sees no GPU; --host times the host operators")
    if not rows:
        parser.error(f"no row matches {arguments.only!r}")

    machine = "one host thread" if arguments.host else torch.cuda.get_device_name()
    print(f"{machine}, torch {torch.__version__}, torchvision {torchvision.__version__}\n")
    if arguments.overheads:
        return 0 if overheads.report() else 1
    print("| Workload | rtdet, µs | torchvision, µs | Fixed peer, µs | Speed-up | Must | Goal |")
    print("|---|--:|--:|--:|--:|---|---|")
    all_met = True
    for row in rows:
        cells, met = measure(row, "cpu" if arguments.host else "cuda")
        print(f"| {' | '.join(cells)} |", flush=True)
        all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())

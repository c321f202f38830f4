"""Times rtdet beside torchvision, and deformops if that is installed,, and prints a Markdown table.

Exits with 1 if a row misses its required speed-up, or if our result differs from torchvision's.
"""

from __future__ import annotations

import argparse
import importlib.util
import re
import statistics
import sys
import timeit
from typing import Any, Iterator

import box_rows
import deformable_rows
import loss_rows
import overheads
import roi_rows
import torch
import torchvision
from row import Call, Row
from torch import Tensor

# The losses come last: torch.compile leaves workers behind, which could slow the host.
ROWS = roi_rows.ROWS + box_rows.ROWS + deformable_rows.ROWS + loss_rows.ROWS
# On the host we promise at most twice torchvision's time.
HOST_MUST = 0.5


def microseconds(call: Call, device: str) -> float:
    if device == "cpu":
        return 1e6 * statistics.median(timeit.repeat(call, number=1, repeat=3))
    from triton.testing import do_bench

    # It clears the L2 cache before each call.
    return 1e3 * float(do_bench(call, return_mode="median"))


def in_our_layout(result: Any) -> Tensor:
    tensor: Tensor = result[1](result[0]) if isinstance(result, tuple) else result
    return tensor


def agree(ours: Tensor, theirs: Tensor, allows_tf32: bool) -> bool:
    if not ours.is_floating_point():
        return torch.equal(ours, theirs)
    # In float16 torchvision rounds its coordinates and sums too.
    tolerance = 0.3 if ours.dtype == torch.float16 else 2e-3 if allows_tf32 else 1e-4
    return bool((ours.float() - theirs.float()).norm() <= tolerance * theirs.float().norm())


def measure(row: Row, device: str) -> Iterator[tuple[list[str], bool]]:
    """The cells of a row, and of its deterministic form, and whether each meets its target."""
    torch.backends.cuda.matmul.allow_tf32 = row.allows_tf32
    on_gpu = device == "cuda"
    ours = row.prepare("rtdet", device)
    time, their_time, rival_time, is_right = microseconds(ours, device), None, None, True
    if row.runs_in_torchvision:
        theirs = row.prepare("torchvision", device)
        their_time = microseconds(theirs, device)
        is_right = agree(in_our_layout(ours()), in_our_layout(theirs()), row.allows_tf32)
    if row.runs_in_deformops and on_gpu and importlib.util.find_spec("deformops"):
        rival_time = microseconds(row.prepare("deformops", device), device)
    peer, peer_time = row.fixed_peer if row.fixed_peer and on_gpu else ("", their_time or 0)

    def judge(
        name: str, time: float, must: float, goal: float | None, rival: float | None
    ) -> tuple[list[str], bool]:
        speed_up = peer_time / time
        is_fast = speed_up >= must and (rival is None or time < rival)
        verdict = "DIFFERS" if not is_right else "met" if is_fast else "MISSED"
        cells = [
            name,
            *(f"{value:,.0f}" if value else "" for value in (time, their_time, rival)),
            f"{peer} {peer_time:,.0f}" if peer else "",
            f"{speed_up:.1f}",
            f"{must:g} {verdict}",
            f"{goal:g} {'met' if speed_up >= goal else 'not met'}" if goal else "",
        ]
        return cells, verdict == "met"

    yield judge(
        row.name, time, *((row.must, row.goal) if on_gpu else (HOST_MUST, None)), rival_time
    )
    if row.may_vary and on_gpu:
        torch.use_deterministic_algorithms(True)
        time = microseconds(ours, device)
        torch.use_deterministic_algorithms(False)
        yield judge(f"{row.name}, repeatable", time, row.must / 2, None, None)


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
    print(
        "| Workload | rtdet, µs | torchvision, µs | deformops, µs | Fixed peer, µs | Speed-up | Must | Goal |"
    )
    print("|---|--:|--:|--:|--:|--:|---|---|")
    all_met = True
    for row in rows:
        for cells, met in measure(row, "cpu" if arguments.host else "cuda"):
            print(f"| {' | '.join(cells)} |", flush=True)
            all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())

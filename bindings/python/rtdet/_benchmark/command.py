"""`python -m rtdet benchmark`: checks and times this machine's GPU against torchvision."""

from __future__ import annotations

import contextlib
import json
import sys
from dataclasses import asdict, dataclass
from typing import Iterator, Sequence

import torch
import torchvision
from torch.utils.benchmark import Timer

import rtdet
from rtdet import compat
from rtdet._benchmark import target_rows
from rtdet._benchmark.measure import is_right, result_of
from rtdet._benchmark.row import Call, Row

ROWS = [row for row in target_rows.ROWS if row.goal and "torchvision" in row.peers]


@dataclass
class Outcome:
    name: str
    rtdet_microseconds: float | None = None
    torchvision_microseconds: float | None = None
    result: str = "unchecked"  # or "same", "differs" or "failed"
    reason: str | None = None


def _microseconds(call: Call) -> float:
    """By torch's own timer, since Triton's needs a recent GPU and Linux."""
    timer = Timer("call()", globals={"call": call})
    return 1e6 * float(timer.blocked_autorange(min_run_time=0.03).median)


@contextlib.contextmanager
def _noting_failure(outcome: Outcome, library: str) -> Iterator[None]:
    """A small GPU runs out of memory, and torchvision may have no kernels for a new one."""
    try:
        yield
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        if "out of memory" in reason.lower():
            reason = "out of memory"
        elif library == "rtdet":
            outcome.result = "failed"
        outcome.reason = f"{library}: {reason}"


def try_row(row: Row, device: str) -> Outcome:
    torch.backends.cuda.matmul.allow_tf32 = row.allows_tf32
    outcome = Outcome(row.name)
    with _noting_failure(outcome, "rtdet"):
        call = row.prepare("rtdet", device).call
        ours = result_of(call)
        outcome.rtdet_microseconds = _microseconds(call)
    if outcome.reason:
        return outcome
    del call
    with _noting_failure(outcome, "torchvision"):
        call = row.prepare("torchvision", device).call
        outcome.torchvision_microseconds = _microseconds(call)
        outcome.result = "same" if is_right(row, ours, result_of(call), device) else "differs"
    return outcome


def _line(outcome: Outcome, width: int) -> str:
    ours, theirs = outcome.rtdet_microseconds, outcome.torchvision_microseconds
    times = "".join(f"{time:13,.0f}" if time else " " * 13 for time in (ours, theirs))
    speed_up = f"{theirs / ours:.1f}" if ours and theirs else ""
    words = ": ".join(filter(None, [outcome.result, outcome.reason]))
    return f"{outcome.name:{width}}{times}{speed_up:>10}  {words}"


def report(rows: Sequence[Row], device: str, device_name: str, as_json: bool) -> int:
    versions = {"torch": torch.__version__, "torchvision": torchvision.__version__}
    width, outcomes = max(len(row.name) for row in rows), []
    if not as_json:
        others = ", ".join(f"{name} {version}" for name, version in versions.items())
        print(f"{device_name}, rtdet {rtdet.__version__}, {others}")
        print(f"{'Microseconds':{width}}{'rtdet':>13}{'torchvision':>13}{'speed-up':>10}  result")
    for row in rows:
        outcomes.append(try_row(row, device))
        if not as_json:
            print(_line(outcomes[-1], width), flush=True)
    if as_json:
        machine = {"version": rtdet.__version__, "gpu": device_name, **versions}
        print(json.dumps({**machine, "rows": [asdict(outcome) for outcome in outcomes]}))
    return int(any(outcome.result in ("differs", "failed") for outcome in outcomes))


def run(as_json: bool) -> int:
    if any(
        row["library"] == "torchvision" and row["state"] == "replaced" for row in compat.status()
    ):
        refusal = "rtdet stands in for torchvision here, so start this without `rtdet run`"
    elif not torch.cuda.is_available():
        refusal = "torch sees no GPU; `python -m rtdet doctor` says why"
    else:
        return report(ROWS, "cuda", torch.cuda.get_device_name(), as_json)
    print(f"rtdet: {refusal}", file=sys.stderr)
    return 2

"""Times rtdet beside its peers, and prints Markdown tables.

Exits with 1 if a row misses its required speed-up, or if our result differs from the peer's.
"""

from __future__ import annotations

import argparse
import itertools
import re
import statistics
import sys
from pathlib import Path
from typing import Iterable, Iterator

import chart
import cliffs
import extension_calls
import extensions
import glue
import images
import models
import overheads
import random_rows
import sweep_rows
import tiers
import torch
import torchvision
from detectors import WORKLOADS

from rtdet._benchmark.libraries import PEERS
from rtdet._benchmark.measure import Timing, gain_of_two_threads, measure
from rtdet._benchmark.row import Row
from rtdet._benchmark.target_rows import ROWS

# In the order of running.
SECTIONS = {
    "overheads": "first calls and host costs",
    "images": "kernels compiled at run time, against the embedded cubins",
    "sweep": "shapes that have no target of their own",
    "random": "shapes drawn at random; it lists the slowest",
    "cliffs": "hard inputs against easy ones",
    "tiers": "the code that other GPUs get",
    "operators": "the workloads that have targets; the default",
    "host": "the host operators, on one thread and on two",
    "glue": "the operators that replace a detector's Python glue",
    "extensions": "code bases' functions, against their own compiled extensions",
    "models": "whole detectors, with and without rtdet",
}
IN_MANUAL = ("operators", "host", "models")
ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "performance.md"
# Two threads must gain this much, on a host row that takes over so many microseconds.
LEAST_GAIN, LEAST_TIME_FOR_THREADS = 1.7, 50e3
# The manual is for users, so these columns are only printed.
NOT_IN_MANUAL = {
    "Must",
    "Goal",
    "Limit",
    "Reference",
    "Over reference",
    *(f"{peer}, µs" for peer in PEERS),
}
Table = Iterator[list[str]]  # first the heads


def machine(section: str) -> str:
    name = "One host thread" if section == "host" else torch.cuda.get_device_name()
    return f"{name}, torch {torch.__version__}, torchvision {torchvision.__version__}"


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.{0 if value >= 10 else 1}f}"


def timings(rows: list[Row], only: str, device: str = "cuda") -> Iterator[Timing]:
    return (timing for row in rows if re.search(only, row.name) for timing in measure(row, device))


def operators(only: str, seen: list[Timing]) -> Table:
    yield ["Workload", "rtdet, µs", "Best peer", "Its time, µs", "Speed-up", "Floor, µs",
           *(f"{peer}, µs" for peer in PEERS), "Reference", "Over reference", "Must", "Goal"]  # fmt: skip
    for t in timings(ROWS, only):
        seen.append(t)
        (reference, time), goal = t.reference, t.row.goal
        best, best_time = t.best_peer or ("", None)
        yield [
            t.row.name,
            number(t.ours),
            best,
            number(best_time),
            f"{best_time / t.ours:.1f}" if best_time else "",
            number(t.floor if t.floor >= 5 else None),
            *(number(t.peers.get(peer)) for peer in PEERS),
            reference if reference in PEERS else f"{reference} {number(time)}",
            f"{t.speed_up:.1f}",
            f"{t.row.must:g} {t.verdict}",
            f"{goal:g} {'met' if t.speed_up >= goal else 'not met'}" if goal else "",
        ]


def shapes(measured: Iterable[Timing]) -> Table:
    yield ["Workload", "rtdet, µs", "Peer, µs", "rtdet, MB", "Peer, MB", "Speed-up", "Must"]
    for t in measured:
        figures = map(number, (t.ours, t.reference[1], *t.megabytes))
        yield [t.row.name, *figures, f"{t.speed_up:.2f}", t.verdict]


def worst_of(measured: Iterable[Timing]) -> Iterator[Timing]:
    """Every miss, and at least five rows."""
    ranked = sorted(measured, key=lambda t: t.speed_up)
    yield from (t for rank, t in enumerate(ranked) if rank < 5 or t.verdict != "met")


def hard_inputs() -> Table:
    yield ["Workload", "µs", "Against, µs", "Ratio", "Must"]
    for cliff, hard, easy in cliffs.measurements():
        verdict = f"{cliff.limit:g} {'met' if hard <= cliff.limit * easy else 'MISSED'}"
        yield [cliff.name, number(hard), number(easy), f"{hard / easy:.2f}", verdict]


def other_gpus(only: str) -> Table:
    yield ["Workload", "Code for", "rtdet, µs", "Peer, µs", "Speed-up", "Must"]
    for path, row, ours, theirs, is_right in tiers.measurements(only):
        must = tiers.must(path, row)
        verdict = "DIFFERS" if not is_right else "met" if theirs >= must * ours else "MISSED"
        yield [
            row,
            path,
            number(ours),
            number(theirs),
            f"{theirs / ours:.2f}",
            f"{must:g} {verdict}",
        ]


def host(only: str) -> Table:
    yield [
        "Workload",
        "rtdet, ms",
        "torchvision, ms",
        "Speed-up",
        "Must",
        "Gain of two threads",
        "Must",
    ]
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for t in timings([row for row in ROWS + sweep_rows.ROWS if row.on_host_too], only, "cpu"):
        gain = gain_of_two_threads(t.row.prepare("rtdet", "cpu").call)
        # Greedy NMS is sequential within an image.
        is_held = t.ours > LEAST_TIME_FOR_THREADS and "NMS" not in t.row.name
        verdict = f"{LEAST_GAIN} {'met' if gain >= LEAST_GAIN else 'MISSED'}" if is_held else ""
        times = (number(time / 1e3) for time in (t.ours, t.reference[1]))
        yield [
            t.row.name,
            *times,
            f"{t.speed_up:.1f}",
            f"{t.row.must:g} {t.verdict}",
            f"{gain:.2f}",
            verdict,
        ]
    torch.set_num_threads(threads)


def compiled_images(only: str) -> Table:
    yield ["Source", "Median row", "Slowest row", "Its kernels", "Limit", "Must"]
    for source, ratios in images.measurements(only):
        slowest = max(ratios, key=ratios.__getitem__)
        figures = (statistics.median(ratios.values()), ratios[slowest], images.LIMIT)
        median, most, limit = (f"{ratio - 1:+.1%}" for ratio in figures)
        verdict = "met" if ratios[slowest] <= images.LIMIT else "MISSED"
        yield [f"`{source}`", median, slowest, most, limit, verdict]


def costs(call_cost: Path) -> Table:
    yield ["Cost", "Measured", "Limit", "Must"]
    for name, value, limit, unit in overheads.measurements(call_cost):
        verdict = "" if limit is None else "met" if value <= limit else "MISSED"
        measured = f"{value:.2f}" if value < 2 else number(value)
        yield [name, f"{measured} {unit}", f"{number(limit)} {unit}" if limit else "", verdict]


def glue_operators() -> Table:
    yield ["Workload", "rtdet, ms", "Must", "Goal"]
    for t in glue.measurements():
        must = f"{t.must:.2f} {'met' if t.milliseconds <= t.must else 'MISSED'}"
        goal = f"{t.goal:.2f} {'met' if t.milliseconds <= t.goal else 'not met'}"
        yield [t.name, f"{t.milliseconds:.3f}", must, goal]


def code_bases(only: str) -> Table:
    yield ["Workload", "rtdet, µs", "Original, µs", "Speed-up", "Must", "Goal"]
    for t in extensions.measurements(only):
        if t.ours is None or t.theirs is None:
            yield [t.name, number(t.ours), "", "", f"NOT COMPARED: {t.absent}", ""]
            continue
        speed_up = t.theirs / t.ours
        verdict = "DIFFERS" if not t.is_right else "met" if speed_up >= t.must else "MISSED"
        goal = f"{t.goal:g} {'met' if speed_up >= t.goal else 'not met'}"
        times = number(t.ours), number(t.theirs)
        yield [t.name, *times, f"{speed_up:.2f}", f"{t.must:g} {verdict}", goal]


def detectors(only: str, seen: list[models.Result]) -> Table:
    yield ["Model", "ms", "Speed-up", "Must", "Goal", "Launches", "Waits", "MB"]
    seen += models.measurements(only)
    for r in seen:
        must, goal = (each[models.KINDS.index(r.kind)] for each in WORKLOADS[r.model][2:])
        needs_more = round(r.megabytes[1]) > round(r.megabytes[0])
        yield [
            f"{r.model}, {r.kind}",
            " → ".join(f"{each:.1f}" for each in r.milliseconds),
            f"{r.speed_up:.2f}",
            f"{must:g} {'met' if r.speed_up >= must else 'MISSED'}",
            f"{goal:g} {'met' if r.speed_up >= goal else 'not met'}",
            *(" → ".join(f"{each:,.0f}" for each in pair) for pair in (r.launches, r.waits)),
            " → ".join(f"{each:,.0f}" for each in r.megabytes) + " MISSED" * needs_more,
        ]


def lines_of(section: str, table: Table) -> Iterator[str]:
    heads = next(table)
    yield from (f"{machine(section)}:", "", f"| {' | '.join(heads)} |")
    yield "|---" + "|--:" * (len(heads) - 1) + "|"
    for cells in table:
        yield f"| {' | '.join(cells)} |"


def for_manual(lines: list[str]) -> str:
    kept = [head.strip() not in NOT_IN_MANUAL for head in lines[2].split("|")]
    rows = ("|".join(itertools.compress(line.split("|"), kept)) for line in lines[2:])
    return "\n".join([*lines[:2], *rows, ""])


def replace_section(section: str, text: str) -> None:
    start, end = f"<!-- {section} -->\n", "<!-- end -->"
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(start)
    PAGE.write_text(before + start + text + rest[rest.index(end) :], encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmark", description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="time only the matching rows")
    parser.add_argument("--seed", type=int, default=0, help="of the shapes that --random draws")
    for section, summary in SECTIONS.items():
        parser.add_argument(f"--{section}", action="store_true", help=f"time {summary}")
    summary = "rewrite the tables of docs/performance.md and its charts: those named, or else all"
    parser.add_argument("--update", action="store_true", help=summary)
    parser.add_argument(
        "--call-cost",
        type=Path,
        default=ROOT / "build" / "release" / "tools" / "call_cost",
        metavar="PROGRAM",
        help="the program that times C calls; by default that of the `release` preset",
    )
    arguments = parser.parse_args()
    sections = [section for section in SECTIONS if getattr(arguments, section)]
    sections = sections or (list(IN_MANUAL) if arguments.update else ["operators"])
    if sections != ["host"] and not torch.cuda.is_available():
        parser.error("torch sees no GPU; --host times the host operators")
    if "overheads" in sections and not arguments.call_cost.is_file():
        parser.error(f"there is no {arguments.call_cost}; build it, or give --call-cost")
    if arguments.update and arguments.only:
        parser.error("--update needs every row, so it excludes --only")
    drawn = random_rows.rows(arguments.seed)
    names = [*WORKLOADS, *(row.name for row in ROWS + sweep_rows.ROWS + drawn)]
    names += [workload.name for workload in extension_calls.WORKLOADS]
    if not any(re.search(arguments.only, name) for name in names):
        parser.error(f"no row matches {arguments.only!r}")

    seen: list[Timing] = []
    seen_models: list[models.Result] = []
    tables = {
        "overheads": costs(arguments.call_cost),
        "images": compiled_images(arguments.only),
        "sweep": shapes(timings(sweep_rows.ROWS, arguments.only)),
        "random": shapes(worst_of(timings(drawn, arguments.only))),
        "cliffs": hard_inputs(),
        "tiers": other_gpus(arguments.only),
        "operators": operators(arguments.only, seen),
        "host": host(arguments.only),
        "glue": glue_operators(),
        "extensions": code_bases(arguments.only),
        "models": detectors(arguments.only, seen_models),
    }
    all_met = True
    for section in sections:
        lines = []
        for line in lines_of(section, tables[section]):
            print(line, flush=True)
            lines.append(line)
        all_met &= not any(re.search("MISSED|DIFFERS|NOT COMPARED", line) for line in lines)
        if arguments.update and section in IN_MANUAL:
            replace_section(section, for_manual(lines))
        if arguments.update and section == "operators":
            chart.draw(seen, machine(section), PAGE.with_suffix(".svg"))
        if arguments.update and section == "models":
            chart.draw_models(seen_models, machine(section), PAGE.with_name("models.svg"))
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())

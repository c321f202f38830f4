"""Prints the table of docs/coverage.md from a release build:

RTDET_TEST_BUILD=build/release PYTHONPATH=tests .tools/venv/bin/python tests/runtime/coverage_table.py
"""

import itertools
import tempfile
from pathlib import Path

from support import sweep
from support.machine import LOG_LINE, Machine


def source_of_nms(machine, gpu, driver, kind):
    log = sweep.preload(machine, gpu, driver, kind, ["nms_f32"]).err
    return next(source for name, _, source, _ in LOG_LINE.findall(log) if name == "nms_f32")


def rows_of(machine, gpu):
    """(drivers, the source for each kind of NVRTC), for each run of drivers that agree."""
    runs = itertools.groupby(
        sweep.drivers_for(gpu),
        lambda driver: [source_of_nms(machine, gpu, driver, kind) for kind in sweep.NVRTC_KINDS],
    )
    for sources, run in runs:
        versions = [f"{driver // 1000}.{driver % 1000 // 10}" for driver in run]
        yield (" to ".join(dict.fromkeys([versions[0], versions[-1]])), *sources)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        gpus_by_row = {}
        for gpu in sweep.FIRST_DRIVER:
            for row in rows_of(Machine(Path(folder)), gpu):
                gpus_by_row.setdefault(row, []).append(str(gpu))
    print(
        "| GPUs (sm) | Driver's CUDA version | No NVRTC | Older | Newer | Broken |\n"
        + "|---" * 6
        + "|"
    )
    for row, gpus in gpus_by_row.items():
        print("|", " | ".join([", ".join(gpus), *row]), "|")

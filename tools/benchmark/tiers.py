"""The code that other GPUs get, on this one. Each path takes a process."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from typing import Iterator

from rtdet._benchmark.command import ROWS
from rtdet._benchmark.measure import measure

PATHS = {
    "GeForce 30 to 50": {"RTDET_FLOAT32_PRODUCTS": "plain"},
    "Turing": {"RTDET_MAX_TIER": "75"},
    "Volta": {"RTDET_MAX_TIER": "70"},
    "Maxwell and Pascal": {"RTDET_MAX_TIER": "50"},
}
# Other rows run the same code on every GPU.
ROWS_THAT_DIFFER = "convolution|RoIAlign (box|mask|C4)|Multi-level"


def must(path: str, row: str) -> float:
    has_cores = path in ("Turing", "Volta")
    return 1.5 if has_cores and re.search("convolution.*float16, forward", row) else 1


def measurements(only: str) -> Iterator[tuple[str, str, float, float, bool]]:
    """A path, a row, our time, torchvision's, and whether the results agree."""
    for path, settings in PATHS.items():
        environment = {**os.environ, **settings}
        output = subprocess.check_output([sys.executable, __file__, only], env=environment)
        for row, ours, theirs, is_right in json.loads(output):
            yield path, row, ours, theirs, is_right


if __name__ == "__main__":
    timings = [
        timing
        for row in ROWS
        if re.search(ROWS_THAT_DIFFER, row.name) and re.search(sys.argv[1], row.name)
        for timing in measure(replace(row, peers=("torchvision",), may_vary=False), "cuda")
    ]
    print(json.dumps([(t.row.name, t.ours, t.peers["torchvision"], t.is_right) for t in timings]))

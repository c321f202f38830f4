"""Runs clang-tidy once on each of our files in some builds:  tidy.py CLANG_TIDY BUILD...

A file that is compiled for several types is checked as float32. Kernels are checked as the tests
compile them for the emulated driver.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The analyzer would follow each kernel's inlined helpers for half a minute.
ANALYZER_LIMIT = [
    f"--extra-arg={a}" for a in ("-Xclang", "-analyzer-config", "-Xclang", "max-nodes=15000")
]


def one_command_each(builds: list[str]) -> dict[str, dict[str, str]]:
    chosen: dict[str, dict[str, str]] = {}
    for build in builds:
        for entry in json.loads(Path(build, "compile_commands.json").read_text()):
            is_generated = Path(build).resolve() in Path(entry["file"]).parents
            if not is_generated and (entry["file"] not in chosen or "RT_F32" in entry["command"]):
                chosen[entry["file"]] = entry
    return chosen


def main(clang_tidy: str, *builds: str) -> int:
    commands = one_command_each(list(builds))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(commands.values())))

        def check(file: str) -> bool:
            command = [clang_tidy, "--quiet", *ANALYZER_LIMIT, "-p", folder, file]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode:
                print(result.stdout or result.stderr, flush=True)
            return result.returncode == 0

        clean = sum(pool.map(check, commands))
    print(f"clang-tidy: {clean} of {len(commands)} files are clean")
    return 0 if clean == len(commands) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

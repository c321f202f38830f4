"""The C interface, as clang reads it from the headers. To pin an addition:

python tests/support/abi.py > tests/build_system/abi.txt
"""

import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PIN = ROOT / "tests" / "build_system" / "abi.txt"


def _clang(target, *options):
    command = ["clang", f"--target={target}", "-ffreestanding", "-fsyntax-only", "-xc", "-Iinclude"]
    command += [word for option in options for word in ("-Xclang", option)]
    plain = {"PATH": os.environ["PATH"]}
    return subprocess.check_output(
        [*command, "include/rtdet/rtdet.h"], cwd=ROOT, env=plain, text=True
    )


def _functions_and_constants(target):
    for node in json.loads(_clang(target, "-ast-dump=json"))["inner"]:
        if node["kind"] == "FunctionDecl":
            yield f"function {node['name']}: {node['type']['qualType']}"
        value = -1
        for constant in node["inner"] if node["kind"] == "EnumDecl" else []:
            if constant["kind"] == "EnumConstantDecl":
                given = re.search(r'"value": "(-?\d+)"', json.dumps(constant))
                value = int(given[1]) if given else value + 1
                yield f"constant {constant['name']}: {value}"


def _structs(target):
    for layout in _clang(target, "-fdump-record-layouts-complete").split("***"):
        name = re.search(r"0 \| struct (rtdet_\w+)", layout)
        if name:
            yield f"struct {name[1]}: {re.search(r'sizeof=([0-9]+)', layout)[1]} bytes"
            for offset, kind, field in re.findall(r"(\d+) \|   (\S.*) (\w+)$", layout, re.M):
                yield f"field {name[1]}.{field}: {kind} at {offset}"


def describe(target="x86_64-linux-gnu"):
    return [*_functions_and_constants(target), *_structs(target)]


def pinned_functions():
    return set(re.findall(r"^function (\w+):", PIN.read_text(), re.M))


if __name__ == "__main__":
    print("\n".join(describe()))

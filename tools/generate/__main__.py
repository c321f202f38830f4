"""Writes all that follows from the operators' declarations:  tools/dev generate

With --check it writes nothing, and fails if a generated file is out of date.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from generate import (
    c_calls,
    c_headers,
    libtorch_forms,
    lists,
    onnx_nodes,
    python_forms,
    python_functions,
)
from generate.model import ROOT, read_folders

PACKAGE = "bindings/python/rtdet/_generated"
FOLDERS = [PACKAGE, "docs/generated", "include/rtdet/generated", "kernels/generated"]
FOLDERS += ["bindings/libtorch/generated"]
TOOLS = Path(sys.executable).parent


def formatted(name: str, text: str) -> str:
    commands = []
    if name.endswith((".c", ".h")):
        commands = [["clang-format", f"--assume-filename={name}"]]
    elif name.endswith(".py"):
        fixing = ["check", "--quiet", "--fix-only", "--select=F401,I"]
        commands = [["ruff", *words, f"--stdin-filename={name}"] for words in (fixing, ["format"])]
    for tool, *words in commands:
        text = subprocess.check_output([TOOLS / tool, *words], input=text, text=True, cwd=ROOT)
    return text


def main(arguments: list[str]) -> int:
    folders = read_folders()
    texts = {**c_headers.files(folders), **c_calls.files(folders), **lists.files(folders)}
    texts.update(libtorch_forms.files(folders))
    python = {**python_forms.files(folders), **python_functions.files(folders)}
    python.update(onnx_nodes.files(folders))
    texts.update({f"{PACKAGE}/{name}": text for name, text in python.items()})
    wanted = {ROOT / name: formatted(name, text) for name, text in texts.items()}
    present = {f: f.read_text() for name in FOLDERS for f in (ROOT / name).glob("*.*")}
    stale = sorted(file for file in {*wanted, *present} if wanted.get(file) != present.get(file))
    for file in stale:
        if "--check" in arguments:
            print(f"{file.relative_to(ROOT)} is out of date: run tools/dev generate")
        elif file in wanted:
            file.parent.mkdir(exist_ok=True)
            file.write_text(wanted[file])
        else:
            file.unlink()
    return int(bool(stale) and "--check" in arguments)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

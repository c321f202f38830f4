"""Fails if a file includes one that its layer must not know. docs/architecture.md has the layers."""

from __future__ import annotations

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# From the lowest up. Each may include itself and those before it.
LAYERS = ["runtime", "kernels/base", "ops", "kernels/parts"]
# Each of these is one header for both devices.
EXCEPTIONS = {(f"kernels/base/{name}.h", f"ops/{name}_call.h") for name in ("each", "steps")}


def may_include(file: Path, header: Path) -> bool:
    folder = file.parent.as_posix()
    if folder in LAYERS:
        return header.parent.as_posix() in LAYERS[: LAYERS.index(folder) + 1]
    is_own_or_family = header.parent in (file.parent, file.parent.parent)
    is_own_declaration = header == Path("kernels/generated", f"{file.parent.name}.h")
    return is_own_or_family or is_own_declaration or header.parent.as_posix() in LAYERS[1:]


def main() -> int:
    faults = []
    for top in ("runtime", "ops", "kernels"):
        for path in sorted((ROOT / top).rglob("*.[ch]*")):
            file = path.relative_to(ROOT)
            if path.suffix not in (".c", ".h", ".cu", ".cuh") or "generated" in file.parts:
                continue
            text = path.read_text(encoding="utf-8")
            for name in re.findall(r'#include ["<]((?:kernels|ops|runtime|\.\.)/.*)[">]', text):
                if not may_include(file, Path(name)) and (file.as_posix(), name) not in EXCEPTIONS:
                    faults.append(f"{file} must not include {name}")
    print(*faults, sep="\n", end="\n" * bool(faults))
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())

"""`python -m rtdet status`: imports the installed libraries as under `run`, and reports on each."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys

import rtdet
from rtdet import compat
from rtdet.compat import _catalog, _claims, _originals

_ABSENT = "not installed"


def _is_installed(name: str) -> bool:
    """Whether the package that would hold this module is there. Nothing is imported."""
    package, *parts = name.split(".")
    spec = _originals.find_spec(package, None)
    folders = list(spec.submodule_search_locations or ()) if spec else []
    if package == "model" and not _claims.is_faster_rcnn(folders):
        return False
    if name in ("mmdet.version", _catalog.MASK_MODULE):
        return _is_installed("mmdet.ops.nms.nms_cpu" if package == "mmdet" else "model._C")
    if not parts:
        return spec is not None
    return any(os.path.isdir(os.path.join(folder, *parts[:-1])) for folder in folders)


def _import(name: str) -> str | None:
    """Why it does not import."""
    try:
        # The libraries may print, and stdout is for the report.
        with contextlib.redirect_stdout(sys.stderr):
            importlib.import_module(name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == name:
            return _ABSENT
        return f"importing it fails with {type(error).__name__}: {error}"
    return None


def _survey() -> list[dict[str, str | None]]:
    modules = dict.fromkeys(_catalog.TRIGGERS.values())
    faults = {name: _import(name) if _is_installed(name) else _ABSENT for name in modules}
    rows = compat.status()
    for row in rows:
        fault = faults[_catalog.TRIGGERS[str(row["name"])]]
        if fault == _ABSENT:
            row.update(state=_ABSENT, reason=None)
        elif fault:
            row.update(state="left alone", reason="; ".join(filter(None, [row["reason"], fault])))
    return rows


def run(only: list[str] | None, exclude: list[str] | None, as_json: bool) -> int:
    compat.install(only, exclude)
    rows = _survey()
    if as_json:
        print(json.dumps({"version": rtdet.__version__, "stand_ins": rows}))
        return 0
    present = [row for row in rows if row["state"] != _ABSENT]
    width = min(max((len(str(row["name"])) for row in present), default=0), 40)
    for row in present:
        outcome = ": ".join(filter(None, [row["state"], row["reason"]]))
        print(f"{row['library']:15}  {row['name']:{width}}  {outcome}")
    absent = {str(row["library"]) for row in rows} - {row["library"] for row in present}
    if absent:
        print(f"Not found, but served if a program imports them: {', '.join(sorted(absent))}")
    return 0

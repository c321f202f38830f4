"""Stands in for the compiled extensions of detection code bases, such as mmcv and detectron2.

Importing this changes nothing. `python -m rtdet run COMMAND` calls `install` for you.
"""

from __future__ import annotations

import os
from typing import Iterable

from rtdet.compat import _catalog, _finder, _state

__all__ = ["install", "status"]

_STARTUP_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_startup")


def install(
    only: str | Iterable[str] | None = None, exclude: str | Iterable[str] | None = None
) -> None:
    """From now on, a known extension is rtdet's stand-in, even if one is on disk or imported.

    `only` and `exclude` name libraries or stand-ins, as `status` lists them. With neither, an earlier
    choice holds, also that of `python -m rtdet run`. Python processes that this one starts do the
    same, through `PYTHONPATH`. No framework is imported until the program imports it.
    """
    if only is not None or exclude is not None:
        _state.choose(_catalog.select(only, exclude))
    _finder.install()
    path = os.environ.get("PYTHONPATH")
    folders = path.split(os.pathsep) if path else []
    others = [folder for folder in folders if folder != _STARTUP_FOLDER]
    os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP_FOLDER, *others])


def status() -> list[dict[str, str | None]]:
    """For each stand-in its `name`, its `library`, and its `state` in this process.

    That is "replaced", "not imported", or "left alone" with a `reason`.
    """
    return [
        {"name": name, "library": _catalog.library_of(name), **_state.outcome_of(name)}
        for name in _catalog.TRIGGERS
    ]

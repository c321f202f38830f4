"""Stands in for the compiled extensions of detection code bases, such as mmcv and detectron2.

Importing this changes nothing. `python -m rtdet run COMMAND` calls `install` for you.
"""

import os

from rtdet.compat import _finder

__all__ = ["install"]

_STARTUP_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_startup")


def install() -> None:
    """From now on, importing a known extension gives rtdet's stand-in, even if one is on disk.

    Python processes that this one starts do the same, through `PYTHONPATH`. No framework is imported
    until the program imports it. A second call does nothing.
    """
    _finder.install()
    path = os.environ.get("PYTHONPATH")
    folders = path.split(os.pathsep) if path else []
    others = [folder for folder in folders if folder != _STARTUP_FOLDER]
    os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP_FOLDER, *others])

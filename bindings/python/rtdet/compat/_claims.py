"""Whether a module is the one that its stand-in is for. Many projects use the same short names."""

from __future__ import annotations

import os
import sys
from importlib.machinery import SOURCE_SUFFIXES, PathFinder
from types import CodeType
from typing import Any, Sequence

from rtdet.compat import _originals
from rtdet.compat._catalog import EXTENSIONS, UNDER_ANY_PARENT

# Where these load, they need no GPU or bring their own functions, and a stand-in gains nothing.
_ONLY_IF_UNBUILT = ("cc_torch", "external.nms", "polyiou")


def is_faster_rcnn(folders: Sequence[str]) -> bool:
    """Many projects have a package called `model`."""
    return any(os.path.isdir(os.path.join(folder, "rpn")) for folder in folders)


def _mentions(code: CodeType, name: str) -> bool:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return name in code.co_names or any(_mentions(each, name) for each in inner)


def _importer_mentions(name: str) -> bool:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return bool(frame) and _mentions(frame.f_code, name)


def _is_dcn_v2() -> bool:
    if "_ext" in sys.modules:
        return hasattr(sys.modules["_ext"], "dcn_v2_forward")
    return _importer_mentions("dcn_v2_forward")


def _has_file_with(folders: Sequence[str], file: str, words: bytes) -> bool:
    for path in filter(os.path.isfile, (os.path.join(folder, file) for folder in folders)):
        with open(path, "rb") as source:
            if words in source.read():
                return True
    return False


def _is_python(name: str, path: Sequence[str] | None) -> bool:
    """setuptools leaves a Python stub beside an extension, but that is found second."""
    spec = _originals.find_spec(name, path)
    return bool(spec and spec.origin and spec.origin.endswith(tuple(SOURCE_SUFFIXES)))


def reason_to_leave(stand_in: str, name: str) -> str | None:
    """`name` is the module's, whose parent has been imported."""
    path = getattr(sys.modules.get(name.rpartition(".")[0]), "__path__", None)
    top = getattr(sys.modules.get(name.partition(".")[0]), "__path__", ())
    if name == "mmdet.version" and PathFinder.find_spec(name, top):
        return "mmdet has its own"
    if stand_in.startswith("model.") and not is_faster_rcnn(top):
        return "this `model` has no `rpn` folder, so it is not faster-rcnn.pytorch"
    if name == "_ext" and not _is_dcn_v2():
        return "this `_ext` is not DCNv2's"
    if stand_in == "external.nms" and not _has_file_with(path or (), "nms.pyx", b"soft_nms_39"):
        return f"{name} is not CenterNet's"
    if stand_in in _ONLY_IF_UNBUILT and _originals.loads(name, path):
        return "it is built"
    # SWIG's wrapper is Python, and stands between a program and the extension.
    is_wrapper = stand_in == "polyiou" and _has_file_with(path or sys.path, "polyiou.py", b"SWIG")
    if (
        stand_in in UNDER_ANY_PARENT & EXTENSIONS.keys()
        and not is_wrapper
        and _is_python(name, path)
    ):
        return f"{name} is Python, not an extension"
    return None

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
_ONLY_IF_UNBUILT = (
    "cc_torch",
    "external.nms",
    "mmdet3d.ops.feature_decorator.feature_decorator_ext",
    "polyiou",
)
# Releases keep these names but turn boxes differently, which only their source shows. Each has a
# file, some words, and whether the stand-in is for the releases that have those.
_CONVENTIONS = {
    "mmdet3d.ops.iou3d.iou3d_cuda": ("iou3d_kernel.cu", b"angle_cos+(p.y-center.y)*angle_sin", True),
    "mmdet3d.ops.roiaware_pool3d.roiaware_pool3d_ext": ("roiaware_pool3d_kernel.cu", b"M_PI/2", True),
    "pcdet.ops.roiaware_pool3d.roiaware_pool3d_cuda": ("roiaware_pool3d_kernel.cu", b"M_PI/2", False),
}  # fmt: skip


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


def has_file_with(folders: Sequence[str], file: str, words: bytes) -> bool:
    """White space in the file does not count."""
    for path in filter(os.path.isfile, (os.path.join(folder, file) for folder in folders)):
        with open(path, "rb") as source:
            if words in b"".join(source.read().split()):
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
    if name in ("mmdet.version", "pcdet.version") and PathFinder.find_spec(name, top):
        return f"{name.partition('.')[0]} has its own"
    if name in _CONVENTIONS:
        file, words, is_ours = _CONVENTIONS[name]
        if has_file_with(path or (), os.path.join("src", file), words) != is_ours:
            return f"src/{file} does not show that its boxes turn as the stand-in's do"
    if stand_in.startswith("model.") and not is_faster_rcnn(top):
        return "this `model` has no `rpn` folder, so it is not faster-rcnn.pytorch"
    if name == "_ext" and not _is_dcn_v2():
        return "this `_ext` is not DCNv2's"
    if stand_in == "external.nms" and not has_file_with(path or (), "nms.pyx", b"soft_nms_39"):
        return f"{name} is not CenterNet's"
    if stand_in in _ONLY_IF_UNBUILT and _originals.loads(name, path):
        return "it is built"
    # SWIG's wrapper is Python, and stands between a program and the extension.
    is_wrapper = stand_in == "polyiou" and has_file_with(path or sys.path, "polyiou.py", b"SWIG")
    if (
        stand_in in UNDER_ANY_PARENT & EXTENSIONS.keys()
        and not is_wrapper
        and _is_python(name, path)
    ):
        return f"{name} is Python, not an extension"
    return None

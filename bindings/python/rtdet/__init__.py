"""Object-detection operators that run on any NVIDIA GPU, and on the host.

These functions take NumPy, CuPy and other DLPack arrays, and return arrays of the same library on
the same device. They have no gradients: `rtdet.torch` has those.
"""

from __future__ import annotations

import os as _os

from rtdet import _native
from rtdet._generated import arrays as _arrays
from rtdet._generated.arrays import *  # noqa: F403
from rtdet._native import Error as Error

# By this way round, a type checker takes its list from the imports.
globals()["__all__"] = sorted(
    [*_arrays.__all__, "Error", "get_cmake_dir", "get_include", "onnxruntime_library", "preload"]
)
__version__ = _native.version


def preload(operators: str | None = None, device: int = 0) -> None:
    """Loads the kernels of `operators` ("nms,roi_align"; by default all) onto a GPU now."""
    _native.preload(operators, device)


def get_include() -> str:
    """The folder to compile with for `#include <rtdet/rtdet.h>`."""
    return _os.path.join(_os.path.dirname(_os.path.abspath(__file__)), "include")


def get_cmake_dir() -> str:
    """The value of `rtdet_DIR` with which `find_package(rtdet)` finds this package's library."""
    return _os.path.join(_os.path.dirname(_os.path.abspath(__file__)), "cmake")


def onnxruntime_library() -> str:
    """The path to give to `register_custom_ops_library` of ONNX Runtime's `SessionOptions`."""
    name = "rtdet_onnxruntime.dll" if _os.name == "nt" else "librtdet_onnxruntime.so"
    return _os.path.join(_os.path.dirname(_os.path.abspath(__file__)), name)

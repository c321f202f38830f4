"""Object-detection operators that run on any NVIDIA GPU, and on the host.

These functions take NumPy, CuPy and other DLPack arrays, and return arrays of the same library on
the same device. They have no gradients: `rtdet.torch` has those.
"""

from __future__ import annotations

import os as _os

from rtdet import _native
from rtdet._attention import ms_deform_attn
from rtdet._conv import deform_conv2d
from rtdet._focal import sigmoid_focal_loss, softmax_focal_loss
from rtdet._iou import box_iou
from rtdet._native import Error
from rtdet._nms import batched_nms, nms, nms_match, nms_padded, soft_nms, soft_nms_padded
from rtdet._pyramid import multilevel_roi_align
from rtdet._roi import (
    deform_ps_roi_pool,
    deform_roi_pool,
    roi_align,
    roi_align_lattice,
    roi_crop,
    roi_pool,
)
from rtdet._rotated import box_iou_rotated, nms_rotated, nms_rotated_padded, roi_align_rotated

__all__ = [
    "Error",
    "batched_nms",
    "box_iou",
    "box_iou_rotated",
    "deform_conv2d",
    "deform_ps_roi_pool",
    "deform_roi_pool",
    "get_cmake_dir",
    "get_include",
    "ms_deform_attn",
    "multilevel_roi_align",
    "nms",
    "nms_match",
    "nms_padded",
    "nms_rotated",
    "nms_rotated_padded",
    "preload",
    "roi_align",
    "roi_align_lattice",
    "roi_align_rotated",
    "roi_crop",
    "roi_pool",
    "sigmoid_focal_loss",
    "soft_nms",
    "soft_nms_padded",
    "softmax_focal_loss",
]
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

"""Stands in for torchvision's compiled part, where that is absent or does not load.

This declares its operators, so that torchvision imports. _torchvision.py then gives them kernels.
"""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import torch

from rtdet.compat import _dispatcher
from rtdet.compat._state import LeftAloneError

_BINS = "float spatial_scale, SymInt pooled_height, SymInt pooled_width"
_MAP = "SymInt batch_size, SymInt channels, SymInt height, SymInt width"
_POOL, _GRAD = f"Tensor input, Tensor rois, {_BINS}", "Tensor grad, Tensor rois"
_SAMPLING = "int sampling_ratio, bool aligned"
_NMS = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
_CONV = (
    "Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, SymInt stride_h,"
    " SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w,"
    " SymInt groups, SymInt offset_groups, bool use_mask"
)
_SERVED = [
    f"nms{_NMS}",
    "box_iou_rotated(Tensor boxes1, Tensor boxes2) -> Tensor",
    f"roi_align({_POOL}, {_SAMPLING}) -> Tensor",
    f"_roi_align_backward({_GRAD}, {_BINS}, {_MAP}, {_SAMPLING}) -> Tensor",
    f"roi_pool({_POOL}) -> (Tensor, Tensor)",
    f"_roi_pool_backward({_GRAD}, Tensor argmax, {_BINS}, {_MAP}) -> Tensor",
    f"deform_conv2d({_CONV}) -> Tensor",
    f"_deform_conv2d_backward(Tensor grad, {_CONV}) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    f"ps_roi_align({_POOL}, int sampling_ratio) -> (Tensor, Tensor)",
    f"_ps_roi_align_backward({_GRAD}, Tensor channel_mapping, {_BINS}, int sampling_ratio, {_MAP})"
    " -> Tensor",
    f"ps_roi_pool({_POOL}) -> (Tensor, Tensor)",
    f"_ps_roi_pool_backward({_GRAD}, Tensor channel_mapping, {_BINS}, {_MAP}) -> Tensor",
]
_LACKING = [
    f"qnms{_NMS}",
    "qroi_align(Tensor input, Tensor rois, float input_scale, int input_zero_point,"
    f" float rois_scale, int rois_zero_point, {_BINS}, {_SAMPLING}) -> Tensor",
]


def _refuse(name: str) -> None:
    def kernel(*_: Any) -> None:
        raise NotImplementedError(
            f"torchvision::{name} is not among the operators that rtdet stands in for, and "
            f"torchvision's compiled part did not load. Install the one for torch {torch.__version__}."
        )

    for key in ("CPU", "CUDA"):
        _dispatcher.register("torchvision", name, key, kernel)


def _has_ops() -> bool:
    """TorchScript compiles this, so it cannot be a lambda."""
    return True


def provide(extension: ModuleType) -> None:
    has_ops = getattr(extension, "_has_ops", lambda: getattr(extension, "_HAS_OPS", True))
    if has_ops():
        raise LeftAloneError("torchvision's compiled part loads")
    if hasattr(torch, "library") and not _dispatcher.has_operator("torchvision", "nms"):
        # Sizes became symbolic in torch 2.
        size = "SymInt" if hasattr(torch, "compile") else "int"
        schemas = [schema.replace("SymInt", size) for schema in _SERVED + _LACKING]
        _dispatcher.define_missing("torchvision", schemas)
        for schema in _LACKING:
            _refuse(schema.partition("(")[0])
    # After a late install, other modules hold the function too.
    for name, module in list(sys.modules.items()):
        if name.startswith("torchvision.") and vars(module).get("_has_ops") is has_ops:
            vars(module)["_has_ops"] = _has_ops
    vars(extension).update(_HAS_OPS=True, _check_cuda_version=lambda: -1)

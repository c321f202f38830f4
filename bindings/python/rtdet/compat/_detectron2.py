"""`detectron2._C` and `torch.ops.detectron2`, with the names of every release from 0.1.1 on."""

from __future__ import annotations

import functools
import importlib
import sys
from types import ModuleType
from typing import Callable

import torch

from rtdet._generated.constants import DEGREES_CCW
from rtdet.compat import (
    _boxes,
    _bridge,
    _deform_conv,
    _dispatcher,
    _fingerprints,
    _originals,
    _regions,
    _state,
)
from rtdet.compat._bridge import Tensor, returning_1, run

_MODULE = "detectron2._C"


def _nms_rotated(dets: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    return _boxes.rotated_nms(dets, scores, iou_threshold, DEGREES_CCW)


def _box_iou_rotated(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    return _boxes.rotated_iou(_boxes.first_on_host(5, boxes1), _boxes.first_on_host(5, boxes2))


def _roi_align_rotated_forward(
    input: Tensor, rois: Tensor, scale: float, height: int, width: int, ratio: int
) -> Tensor:
    return run("roi_align_rotated", input, rois, height, width, scale, ratio, True, DEGREES_CCW)


def _roi_align_rotated_backward(grad: Tensor, rois: Tensor, scale: float, *sizes: int) -> Tensor:
    _, _, *input_shape, ratio = sizes
    options = (scale, ratio, True, DEGREES_CCW)
    return run("roi_align_rotated_backward", grad, rois, None, input_shape, False, *options)


def _cuda_version() -> str:
    return f"CUDA {torch.version.cuda}" if torch.version.cuda else _bridge.cuda_version()


_POOLING = "Tensor rois, float spatial_scale, int pooled_height, int pooled_width"
_OPERATORS: dict[str, tuple[str, Callable[..., Tensor]]] = {
    "nms_rotated": ("Tensor dets, Tensor scores, float iou_threshold", _nms_rotated),
    "box_iou_rotated": ("Tensor boxes1, Tensor boxes2", _box_iou_rotated),
    "roi_align_rotated_forward": (
        f"Tensor input, {_POOLING}, int sampling_ratio",
        _roi_align_rotated_forward,
    ),
    "roi_align_rotated_backward": (
        f"Tensor grad, {_POOLING}, int batch_size, int channels, int height, int width,"
        " int sampling_ratio",
        _roi_align_rotated_backward,
    ),
}
_v2_forward, _v2_backward = _deform_conv.v2_entries(takes_oversized=False)

EXTENSION = {
    "get_compiler_version": _bridge.compiler_version,
    "get_cuda_version": _cuda_version,
    "has_cuda": lambda: True,
    "deform_conv_forward": returning_1(_deform_conv.v1_forward),
    "deform_conv_backward_input": returning_1(_deform_conv.v1_backward_input),
    "deform_conv_backward_filter": returning_1(_deform_conv.v1_backward_weight),
    "modulated_deform_conv_forward": _v2_forward,
    "modulated_deform_conv_backward": _v2_backward,
    "roi_align_forward": _regions.roi_align_forward,
    "roi_align_backward": _regions.roi_align_backward,
    **{name: adapter for name, (_, adapter) in _OPERATORS.items()},
}


def use_pycocotools(fast_eval_api: ModuleType) -> None:
    """The compiled evaluation is meant to equal pycocotools', which detectron2 needs anyway."""
    if not _state.is_replaced(_MODULE) or "COCOevalAccumulate" in _originals.entries_of(_MODULE):
        raise _state.LeftAloneError("it has a compiled detectron2._C to evaluate with")
    methods = ("evaluate", "accumulate")
    _fingerprints.recognise(*(f"{fast_eval_api.__name__}:COCOeval_opt.{name}" for name in methods))
    vars(fast_eval_api)["COCOeval_opt"] = importlib.import_module("pycocotools.cocoeval").COCOeval


@functools.lru_cache(None)
def _register_operators() -> None:
    if not hasattr(torch, "library"):
        # Before torch 1.12 Python can register nothing, so only eager code finds these.
        vars(torch.ops.detectron2).update({n: getattr(sys.modules[_MODULE], n) for n in _OPERATORS})
        return
    schemas = [f"{name}({parameters}) -> Tensor" for name, (parameters, _) in _OPERATORS.items()]
    _dispatcher.define_missing("detectron2", schemas)
    for name, (_, adapter) in _OPERATORS.items():
        for device in ("cpu", "cuda"):
            _dispatcher.override("detectron2", name, device, adapter)


def register_operators(_: ModuleType) -> None:
    # Now or never: loaded later, it would define these operators again, which ends the process.
    _originals.entries_of(_MODULE)
    _register_operators()

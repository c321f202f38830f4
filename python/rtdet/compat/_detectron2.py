"""`detectron2._C` and `torch.ops.detectron2`, with the names of every release from 0.1.1 on."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any, Callable

import torch

from rtdet import _native
from rtdet.compat import _boxes, _bridge, _deform_conv, _regions
from rtdet.compat._boxes import DEGREES_CCW
from rtdet.compat._bridge import Tensor, call, call_backward, returning_1


def _nms_rotated(dets: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    return _boxes.rotated_nms(dets, scores, iou_threshold, DEGREES_CCW)


def _box_iou_rotated(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    ious = boxes1.new_empty((boxes1.shape[0], boxes2.shape[0]), dtype=torch.float32)
    if ious.numel():
        _boxes.write_ious(_native.box_iou_rotated, boxes1, boxes2, ious, DEGREES_CCW, 0, False)
    return ious


def _roi_align_rotated_forward(
    input: Tensor, rois: Tensor, scale: float, height: int, width: int, ratio: int
) -> Tensor:
    output = _regions.new_pooled(input, rois, height, width)
    options = (scale, ratio, True, DEGREES_CCW, False)
    call(_native.roi_align_rotated_forward, (input, rois, output), *options)
    return output


def _roi_align_rotated_backward(grad: Tensor, rois: Tensor, scale: float, *sizes: int) -> Tensor:
    _, _, *input_shape, ratio = sizes
    grad_input = grad.new_empty(input_shape)
    options = (scale, ratio, True, DEGREES_CCW)
    call_backward(_native.roi_align_rotated_backward, (grad, rois, grad_input), *options)
    return grad_input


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
_registries: list[Any] = []  # A registration ends with its library.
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
FAST_EVALUATION: dict[str, Any] = {}


def use_pycocotools(fast_eval_api: ModuleType) -> None:
    """The compiled evaluation is meant to equal pycocotools', which detectron2 needs anyway."""
    vars(fast_eval_api)["COCOeval_opt"] = importlib.import_module("pycocotools.cocoeval").COCOeval


def register_operators(_: ModuleType) -> None:
    namespace = torch.ops.detectron2
    if not hasattr(torch, "library"):
        # Before torch 1.12 Python can register nothing, so only eager code finds these.
        vars(namespace).update({name: adapter for name, (_, adapter) in _OPERATORS.items()})
    elif not _registries:
        # A compiled module that was imported earlier has defined some.
        missing = [name for name in _OPERATORS if not hasattr(namespace, name)]
        kind = "DEF" if len(missing) == len(_OPERATORS) else "FRAGMENT" if missing else "IMPL"
        _registries.append(torch.library.Library("detectron2", kind))
        for name, (parameters, adapter) in _OPERATORS.items():
            if name in missing:
                _registries[0].define(f"{name}({parameters}) -> Tensor")
            for device in ("CPU", "CUDA"):
                _registries[0].impl(name, adapter, device)

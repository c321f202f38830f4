"""Registers torch.ops.rtdet: kernels, shapes for tracing, and gradients.

Autocast needs no rule. The kernels compute in at least float32 whatever they are given, and take
float32 coordinates beside narrower features.
"""

from __future__ import annotations

from typing import Any, Callable, Sequence

import torch
from torch import Tensor

from rtdet import _calls
from rtdet._libraries import Torch

if not hasattr(getattr(torch, "library", None), "register_autograd"):
    raise ImportError(
        f"rtdet.torch needs torch 2.4 or later, not {torch.__version__}. "
        "The functions of `rtdet` itself take tensors of any torch, without gradients."
    )

_TORCH = Torch(torch)
_registry = torch.library.Library("rtdet", "DEF")


def _define(schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    name = schema.partition("(")[0]
    _registry.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    # After a graph break, torch.compile would otherwise trace into the kernel.
    kernel = torch.compiler.disable(kernel)
    for device in ("CPU", "CUDA"):
        _registry.impl(name, kernel, device)
    torch.library.register_fake(f"rtdet::{name}", fake, lib=_registry)
    return getattr(torch.ops.rtdet, name).default


def _fake_nms(boxes: Tensor, *_: object) -> Tensor:
    _calls.require_one_image(boxes)
    return boxes.new_empty(torch.library.get_ctx().new_dynamic_size(), dtype=torch.int64)


def _fake_nms_padded(
    boxes: Tensor, scores: Tensor, idxs: Tensor | None, size: int, *_: object
) -> tuple[Tensor, Tensor]:
    batch = boxes.shape[:-2]
    keep = boxes.new_empty((*batch, size), dtype=torch.int64)
    return keep, boxes.new_empty(batch, dtype=torch.int64)


nms = _define(
    "nms(Tensor boxes, Tensor scores, Tensor? idxs, float iou_threshold, int offset,"
    " float? score_threshold) -> Tensor",
    lambda *arguments: _calls.nms(_TORCH, *arguments),
    _fake_nms,
)
nms_padded = _define(
    "nms_padded(Tensor boxes, Tensor scores, Tensor? idxs, SymInt max_output, float iou_threshold,"
    " int offset, float? score_threshold) -> (Tensor, Tensor)",
    lambda *arguments: _calls.nms_padded(_TORCH, *arguments),
    _fake_nms_padded,
)


def _new_output(input: Tensor, rois: Tensor, height: int, width: int, *_: object) -> Tensor:
    return input.new_empty((_calls.size_of(rois, 0), _calls.size_of(input, 1), height, width))


def _new_argmax(input: Tensor, rois: Tensor, height: int, width: int, *_: object) -> Tensor:
    shape = (_calls.size_of(rois, 0), _calls.size_of(input, 1), height, width, 2)
    return input.new_empty(shape, dtype=torch.promote_types(input.dtype, torch.float32))


def _new_grad_input(
    grad: Tensor,
    rois: Tensor,
    argmax: Tensor | None,
    input_shape: Sequence[int],
    channels_last: bool,
    *_: object,
) -> Tensor:
    layout = torch.channels_last if channels_last else torch.contiguous_format
    return torch.empty(input_shape, dtype=grad.dtype, device=grad.device, memory_format=layout)


def _roi_align(input: Tensor, rois: Tensor, *options: Any) -> Any:
    return _calls.roi_align(_TORCH, input, rois, None, _calls.AVERAGE, *options)


def _roi_align_max(input: Tensor, rois: Tensor, *options: Any) -> tuple[Tensor, Tensor]:
    argmax = _new_argmax(input, rois, *options)
    return _calls.roi_align(_TORCH, input, rois, argmax, _calls.MAX, *options), argmax


def _roi_align_backward(
    grad: Tensor,
    rois: Tensor,
    argmax: Tensor | None,
    input_shape: Sequence[int],
    channels_last: bool,
    spatial_scale: float,
    sampling_ratio: int,
    convention: int,
) -> Tensor:
    grad_input = _new_grad_input(grad, rois, argmax, input_shape, channels_last)
    _calls.roi_align_backward(
        _TORCH,
        grad,
        rois,
        argmax,
        grad_input,
        spatial_scale,
        sampling_ratio,
        convention,
        torch.are_deterministic_algorithms_enabled(),
    )
    return grad_input


_SAMPLING = "float spatial_scale, int sampling_ratio, int convention"
_POOLING = f"Tensor input, Tensor rois, SymInt height, SymInt width, {_SAMPLING}"

roi_align = _define(f"roi_align({_POOLING}) -> Tensor", _roi_align, _new_output)
roi_align_max = _define(
    f"roi_align_max({_POOLING}) -> (Tensor, Tensor)",
    _roi_align_max,
    lambda *arguments: (_new_output(*arguments), _new_argmax(*arguments)),
)
roi_align_backward = _define(
    "roi_align_backward(Tensor grad, Tensor rois, Tensor? argmax, SymInt[] input_shape,"
    f" bool channels_last, {_SAMPLING}) -> Tensor",
    _roi_align_backward,
    _new_grad_input,
)


def _remember_pooling(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    input, rois, _, _, *sampling = inputs
    argmax = output[1] if isinstance(output, tuple) else None
    if argmax is not None:
        ctx.mark_non_differentiable(argmax)
        # Else autograd would fill a tensor of zeros for the gradient of argmax.
        ctx.set_materialize_grads(False)
    ctx.save_for_backward(rois, argmax)
    ctx.options = (input.shape, input.stride(1) == 1, *sampling)


def _pooling_gradient(ctx: Any, grad: Tensor | None, *_: object) -> tuple[Tensor | None, ...]:
    if grad is None:
        return (None,) * 7
    return (roi_align_backward(grad, *ctx.saved_tensors, *ctx.options), *(None,) * 6)


def _remember_backward(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    grad, rois, argmax, _, _, *sampling = inputs
    ctx.is_max = argmax is not None
    ctx.save_for_backward(rois)
    ctx.options = (*grad.shape[2:], *sampling)


def _backward_gradient(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    if ctx.is_max:
        raise NotImplementedError("roi_align has no second derivative in mode 'max'")
    # Average pooling is linear, so the transpose of its transpose is the pooling itself.
    return (roi_align(grad, *ctx.saved_tensors, *ctx.options), *(None,) * 7)


for _name, _gradient, _remember in (
    ("roi_align", _pooling_gradient, _remember_pooling),
    ("roi_align_max", _pooling_gradient, _remember_pooling),
    ("roi_align_backward", _backward_gradient, _remember_backward),
):
    torch.library.register_autograd(
        f"rtdet::{_name}", _gradient, setup_context=_remember, lib=_registry
    )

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


_PLAIN_TYPES = (Tensor, torch.nn.Parameter)
# These are private. Should a torch lack one of the first three, every call takes the dispatcher.
_has_dispatch_mode = getattr(torch._C, "_len_torch_dispatch_stack", lambda: True)
_has_function_mode = getattr(torch._C, "_is_torch_function_mode_enabled", lambda: True)
_has_transform = getattr(torch._C, "_are_functorch_transforms_active", lambda: True)
_is_jit_tracing = getattr(torch._C, "_get_tracing_state", lambda: False)


def _is_plain_call(first: Tensor, second: Tensor) -> bool:
    return (
        type(first) in _PLAIN_TYPES
        and type(second) in _PLAIN_TYPES
        and (first.is_cuda or first.is_cpu)
        and not (
            _has_dispatch_mode() or _has_function_mode() or _has_transform() or _is_jit_tracing()
        )
    )


class Operator:
    """A registered operator. Its first two arguments are tensors.

    A trip through the dispatcher and back into Python costs more than the kernel's launch. So a
    call that nothing traces or intercepts goes straight to the kernel.
    """

    def __init__(self, schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> None:
        self.name = schema.partition("(")[0]
        self.kernel = kernel
        self.record: Callable[..., Any] | None = None
        _registry.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
        for device in ("CPU", "CUDA"):
            # After a graph break, torch.compile would otherwise trace into the kernel.
            _registry.impl(self.name, torch.compiler.disable(kernel), device)
        torch.library.register_fake(f"rtdet::{self.name}", fake, lib=_registry)
        self.registered = getattr(torch.ops.rtdet, self.name).default

    def set_gradient(self, gradient: Callable[..., Any], remember: Callable[..., None]) -> None:
        """As for torch.library.register_autograd. Only the first argument has a gradient."""
        torch.library.register_autograd(
            f"rtdet::{self.name}", gradient, setup_context=remember, lib=_registry
        )
        kernel = self.kernel

        # As one tuple, the other arguments cost autograd nothing.
        def forward(ctx: Any, first: Tensor, arguments: tuple[Any, ...]) -> Any:
            output = kernel(*arguments)
            remember(ctx, arguments, output)
            return output

        def backward(ctx: Any, *grads: Any) -> tuple[Any, None]:
            return gradient(ctx, *grads)[0], None

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        function: Any = type(f"rtdet_{self.name}", (torch.autograd.Function,), methods)
        # Function.apply itself only adds the handling of torch.func, which never comes this way.
        self.record = super(torch.autograd.Function, function).apply  # type: ignore[misc]

    def __call__(self, *arguments: Any) -> Any:
        if torch.compiler.is_compiling() or not _is_plain_call(arguments[0], arguments[1]):
            return self.registered(*arguments)
        if self.record and arguments[0].requires_grad and torch.is_grad_enabled():
            return self.record(arguments[0], arguments)
        return self.kernel(*arguments)


def _fake_nms(boxes: Tensor, *_: object) -> Tensor:
    _calls.require_one_image(boxes)
    return boxes.new_empty(torch.library.get_ctx().new_dynamic_size(), dtype=torch.int64)


def _fake_nms_padded(
    boxes: Tensor, scores: Tensor, idxs: Tensor | None, size: int, *_: object
) -> tuple[Tensor, Tensor]:
    batch = boxes.shape[:-2]
    keep = boxes.new_empty((*batch, size), dtype=torch.int64)
    return keep, boxes.new_empty(batch, dtype=torch.int64)


nms = Operator(
    "nms(Tensor boxes, Tensor scores, Tensor? idxs, float iou_threshold, int offset,"
    " float? score_threshold) -> Tensor",
    lambda *arguments: _calls.nms(_TORCH, *arguments),
    _fake_nms,
)
nms_padded = Operator(
    "nms_padded(Tensor boxes, Tensor scores, Tensor? idxs, SymInt max_output, float iou_threshold,"
    " int offset, float? score_threshold) -> (Tensor, Tensor)",
    lambda *arguments: _calls.nms_padded(_TORCH, *arguments),
    _fake_nms_padded,
)


def _new_output(input: Tensor, rois: Tensor, height: int, width: int, *_: object) -> Tensor:
    return input.new_empty(_calls.pooled_shape(input, rois, height, width))


def _new_argmax(input: Tensor, rois: Tensor, height: int, width: int, *_: object) -> Tensor:
    shape = (*_calls.pooled_shape(input, rois, height, width), 2)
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

roi_align = Operator(f"roi_align({_POOLING}) -> Tensor", _roi_align, _new_output)
roi_align_max = Operator(
    f"roi_align_max({_POOLING}) -> (Tensor, Tensor)",
    _roi_align_max,
    lambda *arguments: (_new_output(*arguments), _new_argmax(*arguments)),
)
roi_align_backward = Operator(
    "roi_align_backward(Tensor grad, Tensor rois, Tensor? argmax, SymInt[] input_shape,"
    f" bool channels_last, {_SAMPLING}) -> Tensor",
    _roi_align_backward,
    _new_grad_input,
)


def _remember_pooling(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    input, rois = inputs[:2]
    argmax = output[1] if isinstance(output, tuple) else None
    if argmax is not None:
        ctx.mark_non_differentiable(argmax)
        # Else autograd would fill a tensor of zeros for the gradient of argmax.
        ctx.set_materialize_grads(False)
    ctx.save_for_backward(rois, argmax)
    ctx.options = (input.shape, input.stride()[1] == 1, *inputs[4:])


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


roi_align.set_gradient(_pooling_gradient, _remember_pooling)
roi_align_max.set_gradient(_pooling_gradient, _remember_pooling)
roi_align_backward.set_gradient(_backward_gradient, _remember_backward)

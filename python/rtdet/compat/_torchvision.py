"""torchvision's GPU kernels of NMS, RoIAlign, RoIPool and deformable convolution."""

from __future__ import annotations

import importlib
import warnings
from types import ModuleType
from typing import Any, Callable

import torch

from rtdet import _conv
from rtdet.compat import _boxes, _deform_conv, _regions
from rtdet.compat._autograd import record
from rtdet.compat._bridge import Tensor, library

_registries: list[Any] = []  # A registration ends with its library.


def _conv_forward(
    input: Tensor, weight: Tensor, offset: Tensor, mask: Tensor, bias: Tensor, *options: Any
) -> Tensor:
    *geometry, groups, offset_groups, use_mask = options
    _deform_conv.expect_groups(input, offset, weight, groups, offset_groups)
    output = _conv.new_output(library(), input, offset, weight)
    _deform_conv.forward(input, offset, mask if use_mask else None, weight, bias, output, geometry)
    return output


def _conv_backward(
    grad: Tensor,
    input: Tensor,
    weight: Tensor,
    offset: Tensor,
    mask: Tensor,
    bias: Tensor,
    *options: Any,
) -> tuple[Tensor, ...]:
    *geometry, _, _, use_mask = options
    by_input, by_weight, by_offset, by_bias = (
        tensor.new_empty(tensor.shape) for tensor in (input, weight, offset, bias)
    )
    by_mask = mask.new_empty(mask.shape) if use_mask else torch.zeros_like(mask)
    used_mask, by_used_mask = (mask, by_mask) if use_mask else (None, None)
    gradients = (by_input, by_offset, by_used_mask, by_weight, by_bias)
    tensors = (grad, input, offset, used_mask, weight, *gradients)
    _deform_conv.backward(tensors, geometry, flat_at_edge=False)
    return by_input, by_weight, by_offset, by_mask, by_bias


_KERNELS: dict[str, Callable[..., Any]] = {
    "nms": _boxes.nms,
    "roi_align": _regions.roi_align_forward,
    "_roi_align_backward": _regions.roi_align_backward,
    "roi_pool": _regions.roi_pool_forward,
    "_roi_pool_backward": _regions.roi_pool_backward,
    "deform_conv2d": _conv_forward,
    "_deform_conv2d_backward": _conv_backward,
}


def _override_kernels(device: str) -> None:
    _registries.append(torch.library.Library("torchvision", "IMPL"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is overridden
        for name, kernel in _KERNELS.items():
            _registries[-1].impl(name, kernel, device.upper())


def _recorded_roi_align(input: Tensor, rois: Tensor, *options: Any) -> Tensor:
    sizes = (*options[:3], *input.shape, *options[3:])

    def pull_back(grad: Tensor) -> tuple[Tensor]:
        return (_regions.roi_align_backward(grad, rois, *sizes),)

    return record(lambda: (_regions.roi_align_forward(input, rois, *options), pull_back), input)


def _recorded_conv(input: Tensor, weight: Tensor, offset: Tensor, *rest: Any) -> Tensor:
    if not isinstance(rest[1], torch.Tensor):  # Masks came with torchvision 0.9.
        rest = (input.new_zeros(0), *rest, False)
    # What torchvision's own rule for autocast would see to.
    weight = weight.to(input.dtype)
    arguments = (input, weight, offset, *rest)

    def pull_back(grad: Tensor) -> tuple[Tensor, ...]:
        return _conv_backward(grad, *arguments)

    return record(lambda: (_conv_forward(*arguments), pull_back), *arguments[:5])


def _shadow_operator(name: str, ours: Callable[..., Any], device: str) -> None:
    """Before torch 1.12 Python cannot register a kernel. TorchScript then keeps torchvision's."""
    try:
        theirs = getattr(torch.ops.torchvision, name)
    except RuntimeError:  # Its library did not load.
        theirs = ours

    def operator(first: Tensor, *rest: Any) -> Any:
        is_ours = first.device.type == device and not torch._C._get_tracing_state()
        return (ours if is_ours else theirs)(first, *rest)

    setattr(torch.ops.torchvision, name, operator)
    jit: Any = getattr(torch.jit, "_builtins", torch.jit)
    jit._register_builtin(operator, f"torchvision::{name}")


def take_over(torchvision: ModuleType, device: str = "cuda") -> None:
    if not hasattr(torch, "library"):
        _shadow_operator("nms", _boxes.nms, device)
        _shadow_operator("roi_align", _recorded_roi_align, device)
        _shadow_operator("roi_pool", _regions.recorded_roi_pool, device)
        _shadow_operator("deform_conv2d", _recorded_conv, device)
        return
    _override_kernels(device)
    if hasattr(torch.library, "register_autograd"):
        importlib.import_module("rtdet.compat._torchvision_shortcuts").take_over(device)

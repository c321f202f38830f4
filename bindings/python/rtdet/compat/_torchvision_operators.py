"""torchvision's operators that rtdet has: their kernels, and what each keeps for its gradient."""

from __future__ import annotations

import platform
from typing import Any, Callable, NamedTuple

import torch

from rtdet._generated import entries
from rtdet.compat import _boxes, _deform_conv, _regions
from rtdet.compat._bridge import Tensor, library, run

_HAS_AVX2_BUILD = (platform.system(), platform.machine()) == ("Linux", "x86_64")


def _nms(boxes: Tensor, scores: Tensor, threshold: float) -> Tensor:
    return _boxes.nms(boxes, scores, _boxes.as_torchvision_compares(threshold, boxes))


def _conv_forward(
    input: Tensor, weight: Tensor, offset: Tensor, mask: Tensor, bias: Tensor, *options: Any
) -> Tensor:
    *geometry, groups, offset_groups, use_mask = options
    _deform_conv.expect_groups(input, offset, weight, groups, offset_groups)
    return run(
        "deform_conv2d", input, offset, weight, bias, mask if use_mask else None, geometry, False
    )


def _conv_forward_if_faster(input: Tensor, weight: Tensor, offset: Tensor, *rest: Any) -> Tensor:
    """On the host. Our matrix product needs threads, AVX2, and pixels enough to repay packing."""
    pixels = offset.numel() // max(offset.shape[1], 1) if offset.ndim == 4 else 0
    if not (library().parallel_for and _HAS_AVX2_BUILD and pixels >= len(weight)):
        raise ValueError("torch's own matrix product is faster for it")
    return _conv_forward(input, weight, offset, *rest)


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
    entries.deform_conv_backward(*tensors, **_deform_conv.geometry_of(*geometry))
    return by_input, by_weight, by_offset, by_mask, by_bias


def _keep_for_align(result: Tensor, input: Tensor, rois: Tensor, *options: Any) -> Any:
    return (rois,), (*options[:3], *input.shape, *options[3:])


def _keep_for_pool(results: Any, input: Tensor, rois: Tensor, *options: Any) -> Any:
    return (rois, results[1]), (*options, *input.shape)


class Operator(NamedTuple):
    name: str
    forward: Callable[..., Any]
    # The kernel of _NAME_backward, and its arguments after the gradient, from the forward call.
    backward: Callable[..., Any] | None = None
    keep: Callable[..., Any] = lambda result, *arguments: (arguments[:5], arguments[5:])
    has_spare_results: bool = False
    # In place of `forward`, where torchvision's own host kernel is there to fall back on.
    contested_forward: Callable[..., Any] | None = None


# By the function of torchvision.ops that calls each.
OPERATORS = {
    "nms": Operator("nms", _nms),
    "box_iou": Operator("box_iou_rotated", _boxes.rotated_iou),
    "roi_align": Operator(
        "roi_align", _regions.roi_align_forward, _regions.roi_align_backward, _keep_for_align
    ),
    "roi_pool": Operator(
        "roi_pool", _regions.roi_pool_forward, _regions.roi_pool_backward, _keep_for_pool, True
    ),
    "deform_conv2d": Operator(
        "deform_conv2d", _conv_forward, _conv_backward, contested_forward=_conv_forward_if_faster
    ),
}


def _position_sensitive(name: str) -> Operator:
    def forward(input: Tensor, rois: Tensor, scale: float, *rest: int) -> tuple[Tensor, Tensor]:
        output = run(name, input, rois, *rest[:2], scale, *rest[2:])
        channels = torch.arange(input.shape[1], dtype=torch.int32, device=input.device)
        return output, channels.view(output.shape[1:]).expand(output.shape).contiguous()

    def backward(grad: Tensor, rois: Tensor, _: Tensor, scale: float, *rest: int) -> Tensor:
        options, shape = rest[2:-4], rest[-4:]
        return run(f"{name}_backward", grad, rois, shape, False, scale, *options)

    return Operator(name, forward, backward, _keep_for_pool, True)


# These are served only if torchvision has no compiled part.
UNTUNED_OPERATORS = [_position_sensitive(name) for name in ("ps_roi_align", "ps_roi_pool")]

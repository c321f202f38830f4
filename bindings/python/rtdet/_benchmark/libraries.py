"""The operators of each library, under the names and arguments that rtdet has."""

from __future__ import annotations

import functools
import importlib
import importlib.util
from types import SimpleNamespace
from typing import Any

import torch
import torchvision

import rtdet.torch

# They differ in conventions that do not change the work, so only torchvision's results are compared.
PEERS = ("torchvision", "torch.compile", "deformops", "mmcv")
# In float16 torchvision rounds its coordinates and sums too, so results are compared with this.
WIDENED = "torchvision in float32"


def is_installed(library: str) -> bool:
    # mmcv-lite has the package, but no kernels.
    needs = {"deformops": ["deformops"], "mmcv": ["mmcv", "mmcv._ext"]}.get(library, [])
    return all(importlib.util.find_spec(module) for module in needs)


def _compiled() -> SimpleNamespace:
    """Those of torchvision's operators that are plain PyTorch, which a compiler can fuse."""
    # Else a compiled graph's backward pass could run only once.
    importlib.import_module("torch._functorch.config").donated_buffer = False  # type: ignore[attr-defined]
    names = ("box_iou", "sigmoid_focal_loss")
    return SimpleNamespace(
        **{name: torch.compile(getattr(torchvision.ops, name), dynamic=False) for name in names}
    )


def _widened() -> SimpleNamespace:
    def widen(value: Any) -> Any:
        return value.float() if isinstance(value, torch.Tensor) else value

    def call(function: Any, *arguments: Any, **named: Any) -> Any:
        return function(*map(widen, arguments), **{k: widen(v) for k, v in named.items()}).half()

    names = ("roi_align", "roi_pool", "deform_conv2d")
    return SimpleNamespace(
        **{name: functools.partial(call, getattr(torchvision.ops, name)) for name in names}
    )


def _deformops() -> SimpleNamespace:
    """Its convolution is never the best peer, and first tunes itself for over 20 minutes."""
    from deformops import registry

    return SimpleNamespace(
        ms_deform_attn=functools.partial(registry.msda, backend=registry.Backend.TRITON),
    )


def _mmcv() -> SimpleNamespace:
    ops = importlib.import_module("mmcv.ops")
    attend = ops.multi_scale_deform_attn.MultiScaleDeformableAttnFunction.apply
    return SimpleNamespace(
        roi_align=lambda *a: ops.roi_align(*a[:5], "avg", a[5]),
        roi_pool=ops.roi_pool,
        roi_align_rotated=lambda *a, angle: ops.roi_align_rotated(*a),
        nms=ops.nms,
        batched_nms=lambda *a: ops.batched_nms(*a[:3], {"iou_threshold": a[3]}),
        nms_rotated=lambda *a, angle: ops.nms_rotated(*a),
        box_iou=ops.bbox_overlaps,
        box_iou_rotated=lambda *a, angle: ops.box_iou_rotated(*a),
        sigmoid_focal_loss=lambda *a, reduction: ops.sigmoid_focal_loss(
            *a, 2.0, 0.25, None, reduction
        ),
        deform_conv2d=lambda input, offset, weight, padding, mask: ops.modulated_deform_conv2d(
            input, offset, mask, weight, None, 1, padding
        ),
        ms_deform_attn=lambda *a: attend(*a, 64),
    )


@functools.lru_cache(None)
def ops_of(library: str) -> Any:
    adapters = {
        "torch.compile": _compiled,
        "deformops": _deformops,
        "mmcv": _mmcv,
        WIDENED: _widened,
    }
    if library in adapters:
        return adapters[library]()
    return {"rtdet": rtdet.torch, "torchvision": torchvision.ops}[library]

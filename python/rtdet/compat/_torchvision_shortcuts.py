"""torchvision's Python routines that rtdet does in one call. This needs torch 2.4.

The private helpers are replaced, so that a public function imported earlier is reached too.
"""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable

import torch
from torch import Tensor

import rtdet.torch as ops
from rtdet._pyramid import MAX_LEVELS


def _batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Any:
    # torchvision takes no boxes in any shape, and labels from any device.
    if not boxes.numel():
        return None
    return ops.batched_nms(boxes, scores, idxs.to(boxes.device), iou_threshold)


def _pool_levels(
    features: list[Tensor], boxes: Any, output_size: Any, ratio: int, scales: Any, mapper: Any
) -> Any:
    kinds = {(level.dtype, level.shape[:2]) for level in features}
    if (
        type(mapper) is not sys.modules["torchvision.ops.poolers"].LevelMapper
        or mapper.eps != 1e-6
        or len(kinds) != 1
        or not 1 < len(features) == mapper.k_max - mapper.k_min + 1 <= MAX_LEVELS
        or scales[0] != 2.0**-mapper.k_min
    ):
        return None
    return ops.multilevel_roi_align(
        features,
        boxes,
        output_size,
        scales,
        ratio,
        canonical_size=mapper.s0,
        canonical_level=mapper.lvl0,
    )


def _repeatable_roi_align(*arguments: Any) -> Any:
    """torchvision avoids its own kernel when gradients must repeat. Ours can repeat them."""
    input, rois, scale, height, width, ratio, aligned = arguments
    return ops.roi_align(input, rois, (height, width), scale, ratio, aligned)


def _replace(module_name: str, name: str, shortcut: Callable[..., Any], device: str) -> None:
    """A shortcut returns None for a call that it leaves to torchvision."""
    module = sys.modules.get(f"torchvision.ops.{module_name}")
    theirs = getattr(module, name, None)
    if theirs is None:
        return

    @functools.wraps(theirs)
    def routine(first: Any, *rest: Any) -> Any:
        tensor = first[0] if isinstance(first, list) and first else first
        is_ours = isinstance(tensor, Tensor) and tensor.device.type == device
        # A trace is to stay loadable, and exportable to ONNX, without rtdet.
        if is_ours and not torch._C._get_tracing_state() and not _is_exporting():
            result = shortcut(first, *rest)
            if result is not None:
                return result
        return theirs(first, *rest)

    # TorchScript compiles the original, which reaches our kernels through the dispatcher.
    vars(routine)["__prepare_scriptable__"] = lambda: getattr(theirs, "__original_fn", theirs)
    setattr(module, name, routine)


_is_exporting = getattr(torch.compiler, "is_exporting", lambda: False)


def take_over(device: str) -> None:
    _replace("boxes", "_batched_nms_coordinate_trick", _batched_nms, device)
    _replace("boxes", "_batched_nms_vanilla", _batched_nms, device)
    _replace("poolers", "_multiscale_roi_align", _pool_levels, device)
    _replace("roi_align", "_roi_align", _repeatable_roi_align, device)

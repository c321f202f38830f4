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
from rtdet import _derivatives, _tracers
from rtdet._generated.constants import MAX_LEVELS
from rtdet.compat import _boxes, _fingerprints


def _batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Any:
    # torchvision takes no boxes in any shape, and labels from any device.
    if not boxes.numel():
        return None
    threshold = _boxes.as_torchvision_compares(iou_threshold, boxes)
    return ops.batched_nms(boxes, scores, idxs.to(boxes.device), threshold)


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
        or _derivatives.needs_gradient(boxes)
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
    # Its plain PyTorch form has a gradient for the boxes too.
    if _derivatives.needs_gradient([rois]):
        return None
    return ops.roi_align(input, rois, (height, width), scale, ratio, aligned)


# Before torch 2.7, an export cannot be told from torch.compile.
_is_exporting = getattr(torch.compiler, "is_exporting", lambda: True)


def _is_plain() -> bool:
    """A graph is to load and export without rtdet, and torchvision may have more derivatives."""
    if torch.compiler.is_compiling():
        return not _is_exporting()
    return not (_tracers.is_traced_or_transformed() or _derivatives.is_in_forward_mode())


class _Shortcut:
    """Takes the place of one function. `ours` returns None for a call that it leaves to that."""

    def __init__(self, name: str, ours: Callable[..., Any], helpers: tuple[str, ...]) -> None:
        self.module, self.name = _fingerprints.owner_of(name)
        self.ours, self.theirs = ours, _fingerprints.look_up(name)
        self.helpers = [(*_fingerprints.owner_of(h), _fingerprints.look_up(h)) for h in helpers]
        self.devices: set[str] = set()

        @functools.wraps(self.theirs)
        def routine(*arguments: Any, **keywords: Any) -> Any:
            result = None if keywords else self._try_ours(*arguments)
            return self._call_theirs(arguments, keywords) if result is None else result

        # TorchScript compiles the original, which reaches our kernels through the dispatcher.
        original = getattr(self.theirs, "__original_fn", self.theirs)
        vars(routine)["__prepare_scriptable__"] = lambda: original
        self.routine = routine
        setattr(self.module, self.name, routine)

    def _try_ours(self, first: Any, *rest: Any) -> Any:
        tensor = first[0] if isinstance(first, list) and first else first
        if not (isinstance(tensor, Tensor) and tensor.device.type in self.devices and _is_plain()):
            return None
        # The program may override a helper at any time.
        if any(getattr(owner, name) is not known for owner, name, known in self.helpers):
            return None
        try:
            return self.ours(first, *rest)
        except (TypeError, ValueError):
            return None

    def _call_theirs(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        was_ours = getattr(self.module, self.name) is self.routine
        try:
            return self.theirs(*arguments, **keywords)
        finally:
            # One that compiles itself at its first call puts the result in our place.
            if was_ours and getattr(self.module, self.name) is not self.routine:
                self.theirs = getattr(self.module, self.name)
                setattr(self.module, self.name, self.routine)


_BOXES, _POOLERS, _ALIGN = (
    f"torchvision.ops.{name}:" for name in ("boxes", "poolers", "roi_align")
)
# For each stand-in: our routine, the functions that it replaces, and the helpers that those rely on.
_PLANS: dict[str, tuple[Callable[..., Any], tuple[str, ...], tuple[str, ...]]] = {
    "batched_nms": (
        _batched_nms,
        (f"{_BOXES}_batched_nms_coordinate_trick", f"{_BOXES}_batched_nms_vanilla"),
        (f"{_BOXES}nms",),
    ),
    "MultiScaleRoIAlign": (
        _pool_levels,
        (f"{_POOLERS}_multiscale_roi_align",),
        (
            f"{_POOLERS}_convert_to_roi_format",
            f"{_POOLERS}LevelMapper.__call__",
            f"{_POOLERS}roi_align",
        ),
    ),
    "roi_align._roi_align": (
        _repeatable_roi_align,
        (f"{_ALIGN}_roi_align",),
        (f"{_ALIGN}_bilinear_interpolate", f"{_ALIGN}maybe_cast"),
    ),
}
_shortcuts: dict[str, list[_Shortcut]] = {}


def replace(stand_in: str, device: str) -> None:
    if stand_in not in _shortcuts:
        ours, functions, helpers = _PLANS[stand_in]
        _fingerprints.recognise(*functions, *helpers)
        _shortcuts[stand_in] = [_Shortcut(name, ours, helpers) for name in functions]
    for shortcut in _shortcuts[stand_in]:
        shortcut.devices.add(device)

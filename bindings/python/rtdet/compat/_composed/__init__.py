"""mmcv's rarer entries, composed of torch's or NumPy's operations.

They take many launches where mmcv takes one, so a compiled mmcv that works keeps them.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

from rtdet.compat import _originals, _state
from rtdet.compat._bridge import Tensor
from rtdet.compat._composed import borders, correlation, points, shuffles, sync_batch_norm, text

_has_kernels_by_gpu: dict[int, bool] = {}


def _original_runs_beside(tensor: Tensor) -> bool:
    """Not every entry reports a launch that fails for want of a kernel image. This one does."""
    if tensor.is_cuda and tensor.device.index not in _has_kernels_by_gpu:
        boxes, works = tensor.new_ones(1, 4).float(), True
        try:
            _originals.entries_of("mmcv._ext")["bbox_overlaps"](
                boxes, boxes, boxes[:, :1].clone(), mode=0, aligned=False, offset=0
            )
        except (KeyError, RuntimeError):
            works = False
        _has_kernels_by_gpu[tensor.device.index] = works
    return not tensor.is_cuda or _has_kernels_by_gpu[tensor.device.index]


def _unless_built(composed: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(composed)
    def entry(*arguments: Any, **keywords: Any) -> Any:
        original = _originals.entries_of("mmcv._ext").get(composed.__name__)
        if original and _original_runs_beside(arguments[0]):
            try:
                return original(*arguments, **keywords)
            except RuntimeError as error:  # most have no host version
                _state.log(f"the compiled {composed.__name__} refuses a call: {error}")
        return composed(*arguments, **keywords)

    return entry


ENTRIES = {
    name: _unless_built(composed)
    for file in (borders, correlation, points, shuffles, sync_batch_norm, text)
    for name, composed in file.ENTRIES.items()
}

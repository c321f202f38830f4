"""Object-detection operators that run on any NVIDIA GPU, and on the host.

These functions take NumPy, CuPy and other DLPack arrays, and return arrays of the same library on
the same device. They have no gradients: `rtdet.torch` has those.
"""

from __future__ import annotations

from typing import Sequence

from rtdet import _calls, _native
from rtdet._libraries import Array, library_of
from rtdet._native import Error

__all__ = ["Error", "batched_nms", "nms", "nms_padded", "preload", "roi_align"]
__version__ = _native.version


def nms(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    *,
    offset: int = 0,
    score_threshold: float | None = None,
) -> Array:
    """The int64 indices of the boxes that greedy NMS keeps, by falling score.

    `boxes` is [n, 4] as x1, y1, x2, y2. A kept box suppresses those whose IoU with it is above
    `iou_threshold`. `offset=1` counts pixels inclusively. With `score_threshold`, only boxes that
    score above it take part. On a GPU this waits for the count; `nms_padded` does not.
    """
    library = library_of(boxes=boxes, scores=scores)
    options = _calls.nms_options(iou_threshold, offset, score_threshold)
    return _calls.nms(library, boxes, scores, None, *options)


def batched_nms(
    boxes: Array,
    scores: Array,
    idxs: Array,
    iou_threshold: float,
    *,
    offset: int = 0,
    score_threshold: float | None = None,
) -> Array:
    """As `nms`, but only boxes with equal `idxs` (int32 or int64) suppress each other."""
    library = library_of(boxes=boxes, scores=scores, idxs=idxs)
    options = _calls.nms_options(iou_threshold, offset, score_threshold)
    return _calls.nms(library, boxes, scores, idxs, *options)


def nms_padded(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    max_output: int,
    idxs: Array | None = None,
    *,
    offset: int = 0,
    score_threshold: float | None = None,
) -> tuple[Array, Array]:
    """NMS of each image in a batch, with results of a fixed size and no wait.

    For `boxes` [b, n, 4] it returns indices [b, max_output], padded with -1, and counts [b].
    For one image, leave out the first dimension.
    """
    library = library_of(boxes=boxes, scores=scores, idxs=boxes if idxs is None else idxs)
    options = _calls.nms_options(iou_threshold, offset, score_threshold)
    return _calls.nms_padded(
        library, boxes, scores, idxs, _calls.output_limit(max_output), *options
    )


def roi_align(
    input: Array,
    boxes: Array,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    mode: str = "avg",
    plus_one: bool = False,
) -> Array:
    """Pools each row of `boxes` [k, 5] (image index, x1, y1, x2, y2) from `input` [n, c, h, w].

    Returns [k, c, *output_size]. `mode` is "avg" or "max". `plus_one` is mmdet 1's convention, in
    which a box includes its last pixel.
    """
    library = library_of(input=input, boxes=boxes)
    options = _calls.pooling_options(output_size, spatial_scale, sampling_ratio, aligned, plus_one)
    return _calls.roi_align(library, input, boxes, None, _calls.pool_of(mode), *options)


def preload(operators: str | None = None, device: int = 0) -> None:
    """Loads the kernels of `operators` ("nms,roi_align"; by default all) onto a GPU now."""
    _native.preload(operators, device)

"""Allocates an operator's results and makes its C call, for any array library.

The C API checks the arguments. Here a wrong shape only has to survive until it does.
"""

from __future__ import annotations

import operator
from typing import Any, Callable, Sequence

from rtdet import _native
from rtdet._libraries import Array, Library

# As in rtdet/roi_align.h.
UNALIGNED, ALIGNED, PLUS_ONE = range(3)
AVERAGE, MAX = range(2)


def as_number(name: str, value: Any) -> float:
    if isinstance(value, float):
        return value
    if not isinstance(value, int) and not hasattr(value, "__float__"):
        raise TypeError(f"{name} is {value!r}, but must be a number")
    return float(value)


def as_integer(name: str, value: Any) -> int:
    # A tracer's symbolic size passes for an int, and must stay symbolic.
    if isinstance(value, int) or type(value).__name__ == "SymInt":
        number: int = value
    elif hasattr(value, "__index__"):
        number = operator.index(value)
    else:
        raise TypeError(f"{name} is {value!r}, but must be an integer")
    if not -(2**31) <= number < 2**31:
        raise ValueError(f"{name} is {number}, which is out of range")
    return number


def nms_options(
    iou_threshold: float, offset: int, score_threshold: float | None
) -> tuple[float, int, float | None]:
    return (
        as_number("nms: iou_threshold", iou_threshold),
        as_integer("nms: offset", offset),
        None if score_threshold is None else as_number("nms: score_threshold", score_threshold),
    )


def output_limit(max_output: int) -> int:
    limit = as_integer("nms: max_output", max_output)
    if limit < 0:
        raise ValueError(f"nms: max_output is {limit}, but must not be negative")
    return limit


def pooling_options(
    output_size: int | Sequence[int],
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    plus_one: bool,
) -> tuple[int, int, float, int, int]:
    """Height, width, scale, ratio and convention."""
    if aligned and plus_one:
        raise ValueError("roi_align: aligned and plus_one are both set, but exclude each other")
    name = "roi_align: output_size"
    if not isinstance(output_size, (tuple, list)):
        height = width = as_integer(name, output_size)
    elif len(output_size) == 2:
        height, width = as_integer(name, output_size[0]), as_integer(name, output_size[1])
    else:
        raise ValueError(f"{name} is {output_size!r}, but must be one size or two")
    if height < 0 or width < 0:
        raise ValueError(f"{name} is {output_size!r}, but must not be negative")
    return (
        height,
        width,
        as_number("roi_align: spatial_scale", spatial_scale),
        as_integer("roi_align: sampling_ratio", sampling_ratio),
        PLUS_ONE if plus_one else ALIGNED if aligned else UNALIGNED,
    )


def pool_of(mode: str) -> int:
    if mode not in ("avg", "max"):
        raise ValueError(f"roi_align: mode is {mode!r}, but must be 'avg' or 'max'")
    return MAX if mode == "max" else AVERAGE


def pooled_shape(input: Array, rois: Array, height: int, width: int) -> tuple[int, ...]:
    try:
        return rois.shape[0], input.shape[1], height, width
    except IndexError:
        return 0, 0, height, width


def require_one_image(boxes: Array) -> None:
    if boxes.ndim != 2:
        raise ValueError(
            f"nms: boxes has shape {list(boxes.shape)}, but must be [n, 4]; "
            "nms_padded takes a batch"
        )


def _allocator(library: Library, like: Array) -> Callable[[int], object]:
    return lambda size: library.export(library.empty(like, (size,), "uint8"))


def nms_padded(
    library: Library,
    boxes: Array,
    scores: Array,
    idxs: Array | None,
    max_output: int,
    iou_threshold: float,
    offset: int,
    score_threshold: float | None,
) -> tuple[Array, Array]:
    batch = tuple(boxes.shape[:-2])
    keep = library.empty(boxes, (*batch, max_output), "int64")
    count = library.empty(boxes, batch, "int64")
    export = library.export
    _native.nms(
        export(boxes),
        export(scores),
        None if idxs is None else export(idxs),
        export(keep),
        export(count),
        iou_threshold,
        score_threshold is not None,
        score_threshold or 0.0,
        offset,
        library.stream(boxes),
        _allocator(library, boxes),
    )
    return keep, count


def nms(
    library: Library,
    boxes: Array,
    scores: Array,
    idxs: Array | None,
    iou_threshold: float,
    offset: int,
    score_threshold: float | None,
) -> Array:
    require_one_image(boxes)
    keep, count = nms_padded(
        library, boxes, scores, idxs, boxes.shape[0], iou_threshold, offset, score_threshold
    )
    return keep[: int(count)]


def roi_align(
    library: Library,
    input: Array,
    rois: Array,
    argmax: Array | None,
    pool: int,
    height: int,
    width: int,
    spatial_scale: float,
    sampling_ratio: int,
    convention: int,
) -> Array:
    output = library.empty(input, pooled_shape(input, rois, height, width))
    export = library.export
    _native.roi_align(
        export(input),
        export(rois),
        export(output),
        None if argmax is None else export(argmax),
        spatial_scale,
        sampling_ratio,
        convention,
        pool,
        library.stream(input),
        _allocator(library, input),
    )
    return output


def roi_align_backward(
    library: Library,
    grad_output: Array,
    rois: Array,
    argmax: Array | None,
    grad_input: Array,
    spatial_scale: float,
    sampling_ratio: int,
    convention: int,
    deterministic: bool,
) -> None:
    export = library.export
    _native.roi_align_backward(
        export(grad_output),
        export(rois),
        None if argmax is None else export(argmax),
        export(grad_input),
        spatial_scale,
        sampling_ratio,
        convention,
        AVERAGE if argmax is None else MAX,
        deterministic,
        library.stream(grad_output),
        _allocator(library, grad_output),
    )

"""The operators on regions of a feature map, for any array library."""

from __future__ import annotations

from typing import Any, Sequence

from rtdet import _native
from rtdet._arguments import as_choice, as_integer, as_number, as_pair
from rtdet._libraries import Array, Library, given, library_of

# As in rtdet/roi_align.h.
UNALIGNED, ALIGNED, PLUS_ONE = range(3)
AVERAGE, MAX = range(2)
# As in rtdet/roi_pool.h.
ROUNDED, UNROUNDED = range(2)


def size_and_scale(
    name: str, output_size: int | Sequence[int], spatial_scale: float
) -> tuple[int, int, float]:
    # The usual call has no time to format names.
    if type(output_size) is int and 0 <= output_size < 2**31 and type(spatial_scale) is float:
        return output_size, output_size, spatial_scale
    height, width = as_pair(f"{name}: output_size", output_size)
    return height, width, as_number(f"{name}: spatial_scale", spatial_scale)


def pooled_shape(input: Array, rois: Array, height: int, width: int) -> tuple[int, ...]:
    try:
        return rois.shape[0], input.shape[1], height, width
    except IndexError:
        return 0, 0, height, width


def new_pooled(
    library: Library, input: Array, rois: Array, height: int, width: int, *_: object
) -> Array:
    return library.empty(input, pooled_shape(input, rois, height, width))


def convention_of(name: str, aligned: bool, plus_one: bool = False) -> int:
    if aligned and plus_one:
        raise ValueError(f"{name}: aligned and plus_one are both set, but exclude each other")
    return PLUS_ONE if plus_one else ALIGNED if aligned else UNALIGNED


def align_options(
    output_size: int | Sequence[int],
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    plus_one: bool,
) -> tuple[int, int, float, int, int]:
    """Height, width, scale, ratio and convention."""
    return (
        *size_and_scale("roi_align", output_size, spatial_scale),
        as_integer("roi_align: sampling_ratio", sampling_ratio),
        convention_of("roi_align", aligned, plus_one),
    )


def pool_of(mode: str) -> int:
    return as_choice("roi_align: mode", mode, ("avg", "max"))


def run_align(
    library: Library,
    input: Array,
    rois: Array,
    argmax: Array | None,
    pool: int,
    height: int,
    width: int,
    *sampling: Any,
) -> Array:
    output = new_pooled(library, input, rois, height, width)
    library.call(_native.roi_align_forward, (input, rois, output, argmax), (*sampling, pool, False))
    return output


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
    options = align_options(output_size, spatial_scale, sampling_ratio, aligned, plus_one)
    return run_align(library, input, boxes, None, pool_of(mode), *options)


def run_lattice(
    library: Library, input: Array, rois: Array, height: int, width: int, scale: float
) -> Array:
    output = new_pooled(library, input, rois, height, width)
    library.call(_native.roi_align_lattice_forward, (input, rois, output), (scale, False))
    return output


def roi_align_lattice(
    input: Array, boxes: Array, output_size: int | Sequence[int], spatial_scale: float = 1.0
) -> Array:
    """faster-rcnn.pytorch's RoIAlign: one sample for each output, from a box's start to its end."""
    library = library_of(input=input, boxes=boxes)
    return run_lattice(
        library, input, boxes, *size_and_scale("roi_align_lattice", output_size, spatial_scale)
    )


def run_pool(
    library: Library,
    input: Array,
    rois: Array,
    argmax: Array | None,
    height: int,
    width: int,
    scale: float,
    convention: int,
) -> Array:
    output = new_pooled(library, input, rois, height, width)
    library.call(
        _native.roi_pool_forward, (input, rois, output, argmax), (scale, convention, False)
    )
    return output


def pool_options(
    output_size: int | Sequence[int], spatial_scale: float, rounded: bool
) -> tuple[int, int, float, int]:
    return (
        *size_and_scale("roi_pool", output_size, spatial_scale),
        ROUNDED if rounded else UNROUNDED,
    )


def roi_pool(
    input: Array,
    boxes: Array,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    *,
    rounded: bool = True,
) -> Array:
    """As `roi_align`, but a bin is the maximum of the whole pixels that it covers.

    torchvision rounds a box's corners to pixels; mmcv has `rounded=False`.
    """
    library = library_of(input=input, boxes=boxes)
    return run_pool(library, input, boxes, None, *pool_options(output_size, spatial_scale, rounded))


def new_cropped(library: Library, input: Array, grid: Array) -> Array:
    return new_pooled(library, input, grid, *(grid.shape[1:3] if grid.ndim == 4 else (0, 0)))


def run_crop(library: Library, input: Array, grid: Array) -> Array:
    output = new_cropped(library, input, grid)
    library.call(_native.roi_crop_forward, (input, grid, output), (False,))
    return output


def roi_crop(input: Array, grid: Array) -> Array:
    """Samples `input` [n, c, h, w] at `grid` [k, ph, pw, 2], giving [k, c, ph, pw].

    A point is (y, x), from -1 at the first pixel's centre to 1 at the last's. Each image has k / n
    grids, in order.
    """
    return run_crop(library_of(input=input, grid=grid), input, grid)


def deform_options(
    output_size: int | Sequence[int], spatial_scale: float, sampling_ratio: int, gamma: float
) -> tuple[int, int, float, float, int, int]:
    """Height, width, scale, the offsets' scale, group size and ratio."""
    return (
        *size_and_scale("deform_roi_pool", output_size, spatial_scale),
        as_number("deform_roi_pool: gamma", gamma),
        0,
        as_integer("deform_roi_pool: sampling_ratio", sampling_ratio),
    )


def position_sensitive_options(
    output_size: int | Sequence[int],
    spatial_scale: float,
    group_size: int,
    sample_per_part: int,
    trans_std: float,
) -> tuple[int, int, float, float, int, int]:
    def positive(name: str, value: int) -> int:
        number = as_integer(f"deform_ps_roi_pool: {name}", value)
        if number < 1:
            raise ValueError(f"deform_ps_roi_pool: {name} is {number}, but must be positive")
        return number

    return (
        *size_and_scale("deform_ps_roi_pool", output_size, spatial_scale),
        as_number("deform_ps_roi_pool: trans_std", trans_std),
        positive("group_size", group_size),
        positive("sample_per_part", sample_per_part),
    )


def new_deformed(
    library: Library,
    input: Array,
    offset: Array | None,
    rois: Array,
    height: int,
    width: int,
    *options: Any,
) -> Array:
    count, channels = pooled_shape(input, rois, height, width)[:2]
    group_size = max(options[2], 1)
    return library.empty(input, (count, channels // group_size**2, height, width))


def run_deformed(
    library: Library, input: Array, offset: Array | None, rois: Array, *options: Any
) -> Array:
    output = new_deformed(library, input, offset, rois, *options)
    library.call(
        _native.deform_roi_pool_forward, (input, rois, offset, output), (*options[2:], False)
    )
    return output


def deform_roi_pool(
    input: Array,
    boxes: Array,
    offset: Array | None,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = 0,
    gamma: float = 0.1,
) -> Array:
    """mmcv's deformable RoI pooling: an aligned `roi_align` whose bins move.

    `offset` is [k, 2, *output_size], x first, or None. An offset of 1 moves a bin by `gamma` times
    the size of its box.
    """
    library = library_of(input=input, boxes=boxes, **given(offset=offset))
    return run_deformed(
        library,
        input,
        offset,
        boxes,
        *deform_options(output_size, spatial_scale, sampling_ratio, gamma),
    )


def deform_ps_roi_pool(
    input: Array,
    boxes: Array,
    offset: Array | None,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    group_size: int = 1,
    sample_per_part: int = 4,
    trans_std: float = 0.1,
) -> Array:
    """mmdet 1's deformable, position-sensitive RoI pooling.

    `input` has `group_size` squared channels for each of the output's. `offset` is None, or
    [k, 2 * classes, rows, columns] with x first.
    """
    library = library_of(input=input, boxes=boxes, **given(offset=offset))
    options = position_sensitive_options(
        output_size, spatial_scale, group_size, sample_per_part, trans_std
    )
    return run_deformed(library, input, offset, boxes, *options)

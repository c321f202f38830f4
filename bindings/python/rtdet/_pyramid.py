"""Multi-level RoIAlign, for any array library."""

from __future__ import annotations

from typing import Any, Sequence

from rtdet import _native, _roi
from rtdet._arguments import as_choice, as_integer, as_number, as_pair
from rtdet._libraries import Array, Library, library_of

_NAME = "multilevel_roi_align"
MAX_LEVELS = 16  # as in rtdet/multilevel_roi_align.h


def named_levels(features: Sequence[Array]) -> dict[str, Array]:
    if not isinstance(features, (list, tuple)):
        raise TypeError(f"{_NAME}: features is a {type(features).__name__}, but must be a list")
    if not 0 < len(features) <= MAX_LEVELS:
        raise ValueError(
            f"{_NAME}: features has {len(features)} levels, but must have from 1 to {MAX_LEVELS}"
        )
    return {f"features[{index}]": level for index, level in enumerate(features)}


def pyramid_options(
    levels: int,
    output_size: int | Sequence[int],
    spatial_scales: Sequence[float],
    sampling_ratio: int,
    aligned: bool,
    plus_one: bool,
    rule: str,
    canonical_size: float | None,
    canonical_level: int,
    roi_scale: float,
) -> tuple[Any, ...]:
    """Height, width, and the C API's options but the last."""
    if not hasattr(spatial_scales, "__len__") or len(spatial_scales) != levels:
        raise ValueError(
            f"{_NAME}: spatial_scales is {spatial_scales!r}, but must list one for each of {levels} levels"
        )
    if canonical_size is None:
        canonical_size = 56 if rule == "mmdet" else 224
    return (
        *as_pair(f"{_NAME}: output_size", output_size),
        [as_number(f"{_NAME}: an item of spatial_scales", scale) for scale in spatial_scales],
        as_number(f"{_NAME}: canonical_size", canonical_size),
        as_number(f"{_NAME}: roi_scale", roi_scale),
        as_choice(f"{_NAME}: rule", rule, ("torchvision", "detectron2", "mmdet")),
        as_integer(f"{_NAME}: canonical_level", canonical_level),
        as_integer(f"{_NAME}: sampling_ratio", sampling_ratio),
        _roi.convention_of(_NAME, aligned, plus_one),
    )


def new_output(library: Library, features: Sequence[Array], *arguments: Any) -> Array:
    return _roi.new_pooled(library, features[0], *arguments)


def run_pyramid(
    library: Library,
    features: Sequence[Array],
    rois: Array,
    height: int,
    width: int,
    scales: Sequence[float],
    *options: Any,
) -> Array:
    output = new_output(library, features, rois, height, width)
    library.call(
        _native.multilevel_roi_align_forward,
        (output, rois, *features),
        (tuple(scales), *options, False),
    )
    return output


def multilevel_roi_align(
    features: Sequence[Array],
    rois: Array,
    output_size: int | Sequence[int],
    spatial_scales: Sequence[float],
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    rule: str = "torchvision",
    canonical_size: float | None = None,
    canonical_level: int = 4,
    plus_one: bool = False,
    roi_scale: float = 1.0,
) -> Array:
    """As `roi_align`, but each RoI is pooled from the level of `features` that suits its size.

    `rule` is "torchvision", "detectron2" or "mmdet". `canonical_size` is 224 by the first two, and
    56 (mmdet's `finest_scale`) by the last. A box grows by `roi_scale` once its level is chosen.
    """
    library = library_of(**named_levels(features), rois=rois)
    options = pyramid_options(
        len(features),
        output_size,
        spatial_scales,
        sampling_ratio,
        aligned,
        plus_one,
        rule,
        canonical_size,
        canonical_level,
        roi_scale,
    )
    return run_pyramid(library, features, rois, *options)

"""The operators on rotated boxes (centre x, centre y, width, height, angle), for any array library."""

from __future__ import annotations

from typing import Any, Sequence

from rtdet import _iou, _native, _nms, _roi
from rtdet._arguments import as_choice, as_count, as_integer, as_threshold
from rtdet._libraries import Array, Library, given, library_of


def as_angle(name: str, angle: str) -> int:
    return 1 + as_choice(
        f"{name}: angle", angle, ("radians_cw", "radians_ccw", "degrees_cw", "degrees_ccw")
    )


def iou_options(angle: str, mode: str, aligned: bool) -> tuple[int, bool, int]:
    return (
        as_choice("box_iou_rotated: mode", mode, ("iou", "iof")),
        bool(aligned),
        as_angle("box_iou_rotated", angle),
    )


def run_iou(
    library: Library, boxes1: Array, boxes2: Array, mode: int, aligned: bool, angle: int
) -> Array:
    iou = _iou.new_iou(library, boxes1, boxes2, mode, aligned)
    library.call(_native.box_iou_rotated, (boxes1, boxes2, iou), (angle, mode, aligned))
    return iou


def box_iou_rotated(
    boxes1: Array, boxes2: Array, *, angle: str, mode: str = "iou", aligned: bool = False
) -> Array:
    """As `box_iou`, for boxes [n, 5].

    `angle` says what their last column means, on an image whose y points down: "radians_cw",
    "radians_ccw", "degrees_cw" or "degrees_ccw".
    """
    return run_iou(
        library_of(boxes1=boxes1, boxes2=boxes2), boxes1, boxes2, *iou_options(angle, mode, aligned)
    )


def nms_options(
    iou_threshold: float, angle: str, score_threshold: float | None
) -> tuple[float, int, float | None]:
    return (
        as_threshold("nms_rotated: iou_threshold", iou_threshold),
        as_angle("nms_rotated", angle),
        None
        if score_threshold is None
        else as_threshold("nms_rotated: score_threshold", score_threshold),
    )


def run_padded(
    library: Library,
    boxes: Array,
    scores: Array,
    idxs: Array | None,
    max_output: int,
    iou_threshold: float,
    angle: int,
    score_threshold: float | None,
) -> tuple[Array, Array]:
    keep, count = _nms.new_results(library, boxes, max_output)
    options = (iou_threshold, score_threshold or 0.0, score_threshold is not None, angle)
    library.call(_native.nms_rotated, (boxes, scores, idxs, keep, count), options)
    return keep, count


def run_nms(
    library: Library, boxes: Array, scores: Array, idxs: Array | None, *options: Any
) -> Array:
    _nms.require_one_image("nms_rotated", boxes, 5)
    keep, count = run_padded(library, boxes, scores, idxs, boxes.shape[0], *options)
    return keep[: int(count)]


def nms_rotated(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    *,
    angle: str,
    idxs: Array | None = None,
    score_threshold: float | None = None,
) -> Array:
    """As `nms`, or with `idxs` as `batched_nms`, for boxes [n, 5]."""
    library = library_of(boxes=boxes, scores=scores, **given(idxs=idxs))
    return run_nms(
        library, boxes, scores, idxs, *nms_options(iou_threshold, angle, score_threshold)
    )


def nms_rotated_padded(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    max_output: int,
    *,
    angle: str,
    idxs: Array | None = None,
    score_threshold: float | None = None,
) -> tuple[Array, Array]:
    """As `nms_padded`, for boxes [b, n, 5]."""
    library = library_of(boxes=boxes, scores=scores, **given(idxs=idxs))
    limit = as_count("nms_rotated: max_output", max_output)
    return run_padded(
        library, boxes, scores, idxs, limit, *nms_options(iou_threshold, angle, score_threshold)
    )


def align_options(
    output_size: int | Sequence[int],
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    angle: str,
) -> tuple[int, int, float, int, bool, int]:
    return (
        *_roi.size_and_scale("roi_align_rotated", output_size, spatial_scale),
        as_integer("roi_align_rotated: sampling_ratio", sampling_ratio),
        bool(aligned),
        as_angle("roi_align_rotated", angle),
    )


def run_align(
    library: Library, input: Array, rois: Array, height: int, width: int, *sampling: Any
) -> Array:
    output = _roi.new_pooled(library, input, rois, height, width)
    library.call(_native.roi_align_rotated_forward, (input, rois, output), (*sampling, False))
    return output


def roi_align_rotated(
    input: Array,
    rois: Array,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = True,
    *,
    angle: str,
) -> Array:
    """As `roi_align`, for `rois` [k, 6]: an image index, and a rotated box."""
    options = align_options(output_size, spatial_scale, sampling_ratio, aligned, angle)
    return run_align(library_of(input=input, rois=rois), input, rois, *options)

"""NMS, Soft-NMS and nms_match, for any array library."""

from __future__ import annotations

from typing import Any

from rtdet import _native
from rtdet._arguments import as_choice, as_count, as_integer, as_number, as_threshold
from rtdet._libraries import Array, Library, given, library_of


def nms_options(
    iou_threshold: float, offset: int, score_threshold: float | None
) -> tuple[float, int, float | None]:
    return (
        as_threshold("nms: iou_threshold", iou_threshold),
        as_integer("nms: offset", offset),
        None if score_threshold is None else as_threshold("nms: score_threshold", score_threshold),
    )


def require_one_image(name: str, boxes: Array, columns: int = 4) -> None:
    if boxes.ndim != 2:
        raise ValueError(
            f"{name}: boxes has shape {list(boxes.shape)}, but must be [n, {columns}]; "
            f"{name}_padded takes a batch"
        )


def new_results(library: Library, boxes: Array, max_output: int) -> tuple[Array, Array]:
    """Indices and counts."""
    batch = tuple(boxes.shape[:-2])
    return library.empty(boxes, (*batch, max_output), "int64"), library.empty(boxes, batch, "int64")


def run_padded(
    library: Library,
    boxes: Array,
    scores: Array,
    idxs: Array | None,
    max_output: int,
    iou_threshold: float,
    offset: int,
    score_threshold: float | None,
) -> tuple[Array, Array]:
    keep, count = new_results(library, boxes, max_output)
    options = (iou_threshold, score_threshold or 0.0, score_threshold is not None, offset)
    library.call(_native.nms, (boxes, scores, idxs, keep, count), options)
    return keep, count


def run_nms(
    library: Library, boxes: Array, scores: Array, idxs: Array | None, *options: Any
) -> Array:
    require_one_image("nms", boxes)
    keep, count = run_padded(library, boxes, scores, idxs, boxes.shape[0], *options)
    return keep[: int(count)]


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
    options = nms_options(iou_threshold, offset, score_threshold)
    return run_nms(library, boxes, scores, None, *options)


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
    options = nms_options(iou_threshold, offset, score_threshold)
    return run_nms(library, boxes, scores, idxs, *options)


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
    library = library_of(boxes=boxes, scores=scores, **given(idxs=idxs))
    options = nms_options(iou_threshold, offset, score_threshold)
    return run_padded(
        library, boxes, scores, idxs, as_count("nms: max_output", max_output), *options
    )


def soft_options(
    iou_threshold: float, sigma: float, min_score: float, method: str, offset: int, strict: bool
) -> tuple[float, float, float, int, int, bool]:
    return (
        as_threshold("soft_nms: iou_threshold", iou_threshold),
        as_number("soft_nms: sigma", sigma),
        as_threshold("soft_nms: min_score", min_score),
        as_choice("soft_nms: method", method, ("hard", "linear", "gaussian")),
        as_integer("soft_nms: offset", offset),
        bool(strict),
    )


def new_soft_results(
    library: Library, boxes: Array, scores: Array, idxs: Array | None, max_output: int, *_: object
) -> tuple[Array, Array, Array]:
    keep, count = new_results(library, boxes, max_output)
    return keep, library.empty(scores, tuple(keep.shape)), count


def run_soft_padded(
    library: Library,
    boxes: Array,
    scores: Array,
    idxs: Array | None,
    max_output: int,
    *options: Any,
) -> tuple[Array, Array, Array]:
    results = new_soft_results(library, boxes, scores, idxs, max_output)
    library.call(_native.soft_nms, (boxes, scores, idxs, *results), options)
    return results


def run_soft(
    library: Library, boxes: Array, scores: Array, idxs: Array | None, *options: Any
) -> tuple[Array, Array]:
    require_one_image("soft_nms", boxes)
    keep, kept_scores, count = run_soft_padded(
        library, boxes, scores, idxs, boxes.shape[0], *options
    )
    length = int(count)
    return keep[:length], kept_scores[:length]


def soft_nms(
    boxes: Array,
    scores: Array,
    iou_threshold: float = 0.3,
    sigma: float = 0.5,
    min_score: float = 1e-3,
    method: str = "linear",
    *,
    idxs: Array | None = None,
    offset: int = 0,
    strict: bool = False,
) -> tuple[Array, Array]:
    """The indices of the boxes in the order that Soft-NMS emits them, and their lowered scores.

    `method` is "linear", "gaussian" or "hard". A box whose score falls below `min_score` is dropped.
    `strict` is mmdet 1's convention. On a GPU this waits for the count; `soft_nms_padded` does not.
    """
    library = library_of(boxes=boxes, scores=scores, **given(idxs=idxs))
    options = soft_options(iou_threshold, sigma, min_score, method, offset, strict)
    return run_soft(library, boxes, scores, idxs, *options)


def soft_nms_padded(
    boxes: Array,
    scores: Array,
    max_output: int,
    iou_threshold: float = 0.3,
    sigma: float = 0.5,
    min_score: float = 1e-3,
    method: str = "linear",
    *,
    idxs: Array | None = None,
    offset: int = 0,
    strict: bool = False,
) -> tuple[Array, Array, Array]:
    """Soft-NMS of each image in a batch: indices padded with -1, scores padded with 0, and counts."""
    library = library_of(boxes=boxes, scores=scores, **given(idxs=idxs))
    options = soft_options(iou_threshold, sigma, min_score, method, offset, strict)
    limit = as_count("soft_nms: max_output", max_output)
    return run_soft_padded(library, boxes, scores, idxs, limit, *options)


def match_options(iou_threshold: float, offset: int) -> tuple[float, int]:
    return as_threshold("nms_match: iou_threshold", iou_threshold), as_integer(
        "nms_match: offset", offset
    )


def new_match_results(library: Library, boxes: Array, *_: object) -> tuple[Array, Array]:
    shape = tuple(boxes.shape[:1])
    return library.empty(boxes, shape, "int64"), library.empty(boxes, shape, "int64")


def run_match(library: Library, boxes: Array, scores: Array, *options: Any) -> tuple[Array, Array]:
    results = new_match_results(library, boxes)
    library.call(_native.nms_match, (boxes, scores, *results), options)
    return results


def as_groups(members: Array, sizes: Array) -> list[Array]:
    groups: list[Array] = []
    start = 0
    while start < members.shape[0]:
        end = start + int(sizes[len(groups)])
        groups.append(members[start:end])
        start = end
    return groups


def nms_match(boxes: Array, scores: Array, iou_threshold: float, *, offset: int = 0) -> list[Array]:
    """For each box that NMS keeps, its index and those of the boxes it was first to suppress.

    Here an IoU of `iou_threshold` is enough to suppress. The arrays must be on the host.
    """
    library = library_of(boxes=boxes, scores=scores)
    return as_groups(*run_match(library, boxes, scores, *match_options(iou_threshold, offset)))

"""The public functions that are more than one call of a form, for every binding.

Each takes the library, and then its function's arguments as the generated code has read them.
"""

from __future__ import annotations

import math
from typing import Any, Sequence

from rtdet._arguments import as_choice, as_number
from rtdet._generated import constants
from rtdet._library import Array, Library

Pair = Sequence[int]
_UPRIGHT_FORMATS, _ROTATED_FORMATS = ("xyxy", "xywh", "cxcywh"), ("cxcywhr", "xywhr", "xyxyxyxy")
_MOST_FOCAL_DIMENSIONS = 5  # that the C API takes


def convention_of(name: str, aligned: bool, plus_one: bool = False) -> int:
    if aligned and plus_one:
        raise ValueError(f"{name}: aligned and plus_one are both set, but exclude each other")
    if plus_one:
        return constants.ROI_PLUS_ONE
    return constants.ROI_ALIGNED if aligned else constants.ROI_UNALIGNED


def roi_align(
    library: Library, input: Array, rois: Array, height: int, width: int, scale: float, ratio: int,
    aligned: bool, pool: int, plus_one: bool,
) -> Array:  # fmt: skip
    convention = convention_of("roi_align", aligned, plus_one)
    if pool == constants.POOL_MAX:
        return library.run("roi_align_max", input, rois, height, width, scale, ratio, convention)[0]
    return library.run("roi_align", input, rois, height, width, scale, ratio, convention)


def multilevel_roi_align(
    library: Library, features: list[Array], rois: Array, height: int, width: int,
    scales: list[float], ratio: int, aligned: bool, rule: int, canonical_size: float | None,
    canonical_level: int, plus_one: bool, roi_scale: float,
) -> Array:  # fmt: skip
    name = "multilevel_roi_align"
    if len(scales) != len(features):
        raise ValueError(
            f"{name}: spatial_scales is {scales}, but must list one for each of {len(features)} levels"
        )
    if canonical_size is None:
        canonical_size = 56.0 if rule == constants.LEVELS_MMDET else 224.0
    return library.run(
        name, features, rois, height, width, scales, canonical_size, roi_scale, rule,
        canonical_level, ratio, convention_of(name, aligned, plus_one),
    )  # fmt: skip


def deform_ps_roi_pool(
    library: Library, input: Array, rois: Array, offset: Array, height: int, width: int,
    scale: float, group_size: int, samples: int, trans_std: float,
) -> Array:  # fmt: skip
    for name, number in (("group_size", group_size), ("sample_per_part", samples)):
        if number < 1:
            raise ValueError(f"deform_ps_roi_pool: {name} is {number}, but must be positive")
    return library.run(
        "deform_roi_pool", input, offset, rois, height, width, scale, trans_std, group_size, samples
    )


def batched_nms(
    library: Library, boxes: Array, scores: Array, idxs: Array, iou_threshold: float, offset: int,
    score_threshold: float | None,
) -> Array:  # fmt: skip
    idxs = library.beside(library.array("batched_nms: idxs", idxs), boxes)
    # torchvision takes no boxes in any shape.
    if (boxes.ndim != 2 or boxes.shape[1] != 4) and 0 in boxes.shape and 0 in scores.shape:
        boxes = library.module.reshape(boxes, (0, 4))
        scores, idxs = library.module.reshape(scores, (0,)), None
    return library.run("nms", boxes, scores, idxs, iou_threshold, offset, score_threshold)


def as_groups(members: Array, sizes: Array) -> list[Array]:
    groups: list[Array] = []
    start = 0
    while start < members.shape[0]:
        end = start + int(sizes[len(groups)])
        groups.append(members[start:end])
        start = end
    return groups


def nms_match(
    library: Library, boxes: Array, scores: Array, iou_threshold: float, offset: int
) -> list[Array]:
    return as_groups(*library.run("nms_match", boxes, scores, iou_threshold, offset))


def _merged(library: Library, array: Array, count: int) -> Array:
    """With its first `count` dimensions as one."""
    size = 1
    for each in array.shape[:count]:
        size *= each
    return library.module.reshape(array, (size, *array.shape[count:]))


def _over_batches(
    library: Library, form: str, boxes1: Array, boxes2: Array, *options: Any
) -> Array:
    """C takes one batch dimension. Here any may broadcast."""
    count = max(boxes1.ndim, boxes2.ndim) - 2
    if count <= 0 or min(boxes1.ndim, boxes2.ndim) < 2:
        return library.run(form, boxes1, boxes2, *options)
    batches = [(1,) * (count + 2 - each.ndim) + tuple(each.shape[:-2]) for each in (boxes1, boxes2)]
    batch = [second if first == 1 else first for first, second in zip(*batches)]
    if any(own != 1 and own != size for own, size in zip(batches[1], batch)):
        shapes = f"{list(boxes1.shape)} and {list(boxes2.shape)}"
        raise ValueError(f"{form}: the boxes have shapes {shapes}, but their batches must match")
    whole = [library.broadcast(each, (*batch, *each.shape[-2:])) for each in (boxes1, boxes2)]
    iou = library.run(form, *[_merged(library, each, count) for each in whole], *options)
    return library.module.reshape(iou, (*batch, *iou.shape[1:]))


def box_iou_rotated(
    library: Library, boxes1: Array, boxes2: Array, angle: int, mode: int, aligned: bool
) -> Array:
    return _over_batches(library, "box_iou_rotated", boxes1, boxes2, mode, aligned, angle)


def box_iou_3d(
    library: Library, boxes1: Array, boxes2: Array, mode: int, aligned: bool, from_above: bool,
    from_bottom: bool,
) -> Array:  # fmt: skip
    options = mode, aligned, from_above, from_bottom
    return _over_batches(library, "box_iou_3d", boxes1, boxes2, *options)


def polygon_iou(
    library: Library, polygons1: Array, polygons2: Array, mode: int, aligned: bool, hull: bool
) -> Array:
    return _over_batches(library, "polygon_iou", polygons1, polygons2, mode, aligned, hull)


def _centred(library: Library, boxes: Array, fmt: str) -> Array:
    """torchvision's rotated boxes as cxcywhr. The other two formats start at the top left corner."""
    columns = 8 if fmt == "xyxyxyxy" else 5
    if boxes.shape[-1:] != (columns,):
        raise ValueError(
            f"box_iou: boxes of shape {list(boxes.shape)} are not {fmt}: [..., {columns}]"
        )
    if fmt == "cxcywhr":
        return boxes
    boxes = library.cast(boxes, library.real_type(boxes) if library.is_float(boxes) else "float64")
    x, y, *rest = (boxes[..., at : at + 1] for at in range(columns))
    if fmt == "xywhr":
        width, height, degrees = rest
    else:
        x2, y2, x3, y3 = rest[:4]
        width = ((x2 - x) ** 2 + (y2 - y) ** 2) ** 0.5
        height = ((x3 - x2) ** 2 + (y3 - y2) ** 2) ** 0.5
        degrees = library.angle_of(y - y2, x2 - x) * (180 / math.pi)
    cos, sin = (
        library.module.cos(degrees * (math.pi / 180)),
        library.module.sin(degrees * (math.pi / 180)),
    )
    centre = x + (width * cos + height * sin) / 2, y + (height * cos - width * sin) / 2
    return library.joined([*centre, width, height, degrees], -1)


def box_iou(
    library: Library, boxes1: Array, boxes2: Array, fmt: str, mode: int, aligned: bool, offset: int
) -> Array:
    format = as_choice("box_iou: fmt", fmt, _UPRIGHT_FORMATS + _ROTATED_FORMATS)
    if fmt in _UPRIGHT_FORMATS:
        return _over_batches(library, "box_iou", boxes1, boxes2, mode, aligned, offset, format)
    if offset != 0:
        raise ValueError(f"box_iou: offset is {offset}, but must be 0 for rotated boxes")
    centred = _centred(library, boxes1, fmt), _centred(library, boxes2, fmt)
    iou = box_iou_rotated(library, *centred, constants.DEGREES_CCW, mode, aligned)
    return library.cast(iou, library.real_type(boxes1, boxes2))


def deform_conv2d(
    library: Library, input: Array, offset: Array, weight: Array, bias: Array, stride: Pair,
    padding: Pair, dilation: Pair, mask: Array, flat_at_edge: bool,
) -> Array:  # fmt: skip
    if weight.dtype != input.dtype and library.is_autocasting(input):
        weight = weight.to(input.dtype)
    geometry = [*stride, *padding, *dilation]
    return library.run("deform_conv2d", input, offset, weight, bias, mask, geometry, flat_at_edge)


def _focal_loss(
    library: Library, form: str, logits: Array, targets: Array, weight: Array, alpha: Any,
    gamma: Any, reduction: int, *options: Any,
) -> Array:  # fmt: skip
    # Autocast wants losses in float32. A reduced one is that already.
    if (
        reduction == constants.REDUCE_NONE
        and library.is_autocasting(logits)
        and library.is_float(logits)
    ):
        logits = library.cast(logits, library.real_type(logits))
    if not (weight is None and type(alpha) is type(gamma) is float):
        if library.learns(weight, alpha, gamma):
            return library.compose(form, logits, targets, weight, alpha, gamma, reduction, *options)
        alpha, gamma = as_number(f"{form}: alpha", alpha), as_number(f"{form}: gamma", gamma)
    return library.run(form, logits, targets, weight, alpha, gamma, reduction, *options)


def sigmoid_focal_loss(
    library: Library, logits: Array, targets: Array, alpha: Any, gamma: Any, reduction: int,
    weight: Array, first_label: int, ignore_negative: bool,
) -> Array:  # fmt: skip
    ndim = logits.ndim
    if targets.ndim == ndim and not library.is_float(targets):
        targets = library.cast(targets, library.type_name(logits))
    excess = ndim - _MOST_FOCAL_DIMENSIONS
    shape = tuple(logits.shape) if excess > 0 else ()
    is_merged = excess > 0 and tuple(targets.shape) in (shape, shape[:-1])
    if is_merged:
        logits, targets = (
            _merged(library, logits, excess + 1),
            _merged(library, targets, excess + 1),
        )
    loss = _focal_loss(
        library, "sigmoid_focal_loss", logits, targets, weight, alpha, gamma, reduction,
        first_label, not ignore_negative,
    )  # fmt: skip
    return library.module.reshape(loss, shape) if is_merged and loss.ndim else loss


def softmax_focal_loss(
    library: Library, logits: Array, targets: Array, alpha: Any, gamma: Any, reduction: int,
    weight: Array, first_label: int,
) -> Array:  # fmt: skip
    return _focal_loss(
        library, "softmax_focal_loss", logits, targets, weight, alpha, gamma, reduction, first_label
    )


def generalized_box_iou(library: Library, boxes1: Array, boxes2: Array) -> Array:
    options = constants.PENALTY_AREA, False, False, constants.BOX_XYXY, 0.0, 0.0
    return _over_batches(library, "penalized_iou", boxes1, boxes2, *options)


def _iou_loss(
    penalty: int, library: Library, boxes1: Array, boxes2: Array, reduction: str, eps: float
) -> Array:
    how = as_choice("reduction", reduction, ("none", "sum", "mean"))
    options = penalty, True, True, constants.BOX_XYXY, eps, 0.0
    if min(boxes1.ndim, boxes2.ndim) == 1 or boxes1.shape[-2:-1] != boxes2.shape[-2:-1]:
        # Each box becomes a set of one, so that all the other dimensions broadcast.
        loss = _over_batches(
            library, "penalized_iou", boxes1[..., None, :], boxes2[..., None, :], *options
        )[..., 0]
    else:
        loss = _over_batches(library, "penalized_iou", boxes1, boxes2, *options)
    if how == constants.REDUCE_NONE:
        return loss
    return loss.mean() if how == constants.REDUCE_MEAN and 0 not in loss.shape else loss.sum()


def box_iou_loss(library: Library, *arguments: Any) -> Array:
    return _iou_loss(constants.PENALTY_NONE, library, *arguments)


def generalized_box_iou_loss(library: Library, *arguments: Any) -> Array:
    return _iou_loss(constants.PENALTY_AREA, library, *arguments)


def distance_box_iou_loss(library: Library, *arguments: Any) -> Array:
    return _iou_loss(constants.PENALTY_DISTANCE, library, *arguments)


def complete_box_iou_loss(library: Library, *arguments: Any) -> Array:
    return _iou_loss(constants.PENALTY_SHAPE, library, *arguments)


def linear_sum_assignment(library: Library, cost: Array, counts: Array, by_column: bool) -> Array:
    batch = tuple(cost.shape[:-2])
    if not library.is_float(cost):
        cost = library.cast(cost, "float64")
    if counts is not None and tuple(counts.shape) != batch:
        ends = zip(counts.shape[::-1], batch[::-1])
        if counts.ndim > len(batch) or any(own != 1 and own != size for own, size in ends):
            raise ValueError(
                f"linear_sum_assignment: counts has shape {list(counts.shape)}, but must broadcast "
                f"to the problems' {list(batch)}"
            )
        counts = library.broadcast(counts, batch)
    if len(batch) < 2:
        return library.run("linear_sum_assignment", cost, counts, by_column)
    counts = None if counts is None else _merged(library, counts, len(batch))
    matches = library.run(
        "linear_sum_assignment", _merged(library, cost, len(batch)), counts, by_column
    )
    return library.module.reshape(matches, (*batch, matches.shape[1]))


def connected_components(library: Library, masks: Array, diagonal: bool) -> tuple[Array, Array]:
    merged = _merged(library, masks, masks.ndim - 2) if masks.ndim > 3 else masks
    labels, areas = library.run("connected_components", merged, diagonal)
    return library.module.reshape(labels, masks.shape), library.module.reshape(areas, masks.shape)


def detr_set_loss(
    library: Library, logits: Array, boxes: Array, labels: Array, target_boxes: Array, *rest: Any
) -> Array:
    losses = library.run("detr_set_loss", logits, boxes, target_boxes, labels, *rest)
    return library.module.sum(losses, axis=(1, 2))

"""NMS and IoU, in the forms that several code bases share."""

from __future__ import annotations

import math
import struct
from typing import Any, Callable

from rtdet._generated import entries
from rtdet._generated.constants import DEGREES_CCW
from rtdet.compat import _bridge
from rtdet.compat._bridge import Tensor, library


def kept(entry: Callable[..., None], boxes: Tensor, scores: Tensor, **options: Any) -> Tensor:
    keep = library().empty(boxes, boxes.shape[:1], "int64")
    if boxes.shape[0] == 0 and not scores.numel():
        return keep
    count = library().awaited_count(boxes)
    entry(boxes, scores, None, keep, count, **options)
    return keep[: int(count)]


def inclusive_on_host(threshold: float, boxes: Tensor) -> float:
    """Some host code suppresses at the threshold too: so, above the number just below it."""
    if _bridge.is_on_gpu(boxes):
        return threshold
    if threshold <= 0:
        return threshold - 1
    real, bits = ("d", "q") if boxes.element_size() == 8 else ("f", "i")
    below = struct.unpack(bits, struct.pack(real, threshold))[0] - 1
    return float(struct.unpack(real, struct.pack(bits, below))[0])


def as_torchvision_compares(threshold: float, boxes: Tensor) -> float:
    """Whatever the boxes' type, its threshold is a float32 on a GPU and a double on the host.

    So there, a float32 IoU of 0.3 is above 0.3.
    """
    if _bridge.is_on_gpu(boxes) != (boxes.element_size() == 8) or not 0 < threshold < 1:
        return threshold
    unit = 2.0 ** (math.floor(math.log2(threshold)) - 23)  # of float32's last place
    return float((threshold / unit + 0.5 * _bridge.is_on_gpu(boxes)) // 1 * unit)


def first_on_host(columns: int, boxes: Tensor) -> Tensor:
    """Host code ignores further columns, such as a score. GPU kernels would misread such rows."""
    return boxes if boxes.dim() != 2 or _bridge.is_on_gpu(boxes) else boxes[:, :columns]


def equal_scores(boxes: Tensor) -> Tensor:
    """Ties go by index, so with these the order of the rows decides."""
    return boxes.new_zeros(boxes.shape[0])


def nms(
    boxes: Tensor, scores: Tensor, threshold: float, offset: int = 0, cross_multiply: bool = False
) -> Tensor:
    return kept(
        entries.nms,
        boxes,
        scores,
        iou_threshold=threshold,
        offset=offset,
        cross_multiply=cross_multiply,
    )


def ascending_nms(boxes: Tensor, scores: Tensor, threshold: float) -> Tensor:
    """maskrcnn-benchmark's form: inclusive pixels, and indices in their own order."""
    keep = nms(first_on_host(4, boxes), scores, inclusive_on_host(threshold, boxes), offset=1)
    return keep.sort()[0] if keep.numel() else keep.cpu()


def ascending_nms_by_label(
    boxes: Tensor, scores: Tensor, labels: Tensor, threshold: float
) -> Tensor:
    if not boxes.numel():
        return library().empty(boxes, (0,), "int64").cpu()
    return _bridge.run("nms", boxes, scores, labels, threshold, 1, None).sort()[0]


def rotated_nms(boxes: Tensor, scores: Tensor, threshold: float, angle: int) -> Tensor:
    threshold, boxes = inclusive_on_host(threshold, boxes), first_on_host(5, boxes)
    return kept(entries.nms_rotated, boxes, scores, iou_threshold=threshold, angle=angle)


def write_ious(
    entry: Callable[..., None], boxes1: Tensor, boxes2: Tensor, ious: Tensor, **options: Any
) -> None:
    """`ious` may be of any float type, which the C API does not offer."""
    real = library().real_type(boxes1, boxes2)
    is_real = ious.dtype == getattr(library().module, real)
    computed = ious if is_real else library().empty(ious, ious.shape, real)
    entry(boxes1, boxes2, computed, **options)
    if not is_real:
        ious.copy_(computed)


def rotated_iou(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """detectron2's form, which torchvision shares: degrees counter-clockwise, and float32."""
    ious = library().empty(boxes1, (boxes1.shape[0], boxes2.shape[0]), "float32")
    if ious.numel():
        write_ious(entries.box_iou_rotated, boxes1, boxes2, ious, angle=DEGREES_CCW)
    return ious

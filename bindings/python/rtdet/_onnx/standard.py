"""The forms that ONNX's own operators compute. Each gives None for a call that they do not.

They compute in float32, as rtdet does for all but float64, which few runtimes have for them.
"""

from __future__ import annotations

from typing import Any, Callable, Sequence

import torch

from rtdet._generated import constants
from rtdet._onnx.graph import Edge, Graph, Size, Value

_ALL = 2**63 - 1


def _are_narrow(*values: Value | None) -> bool:
    return all(value is None or value.dtype != torch.float64 for value in values)


def _floats(graph: Graph, *values: Value | None) -> list[Edge]:
    return [value and graph.as_type(value, torch.float32) for value in values]


def _like(graph: Graph, edge: Edge, model: Value) -> Edge:
    return edge if model.dtype == torch.float32 else graph.cast(edge, model.dtype)


def _columns(graph: Graph, matrix: Edge, start: int, end: int) -> Edge:
    return graph.op("Slice", matrix, [start], [end], [1])


def _column(graph: Graph, matrix: Edge, at: int) -> Edge:
    return graph.op("Reshape", _columns(graph, matrix, at, at + 1), [-1])


def _are_fixed(*sizes: Size) -> bool:
    return all(isinstance(size, int) and size > 0 for size in sizes)


def _roi_align(
    graph: Graph, input: Value, rois: Value, height: Size, width: Size, scale: float, ratio: int,
    convention: int,
) -> Edge:  # fmt: skip
    modes = {constants.ROI_UNALIGNED: "output_half_pixel"}
    if graph.opset >= 16:
        modes[constants.ROI_ALIGNED] = "half_pixel"
    if not (convention in modes and _are_narrow(input) and _are_fixed(height, width)):
        return None
    features, rows = _floats(graph, input, rois)
    mode: dict[str, Any] = {"coordinate_transformation_mode": modes[convention]}
    output = graph.op(
        "RoiAlign",
        features,
        _columns(graph, rows, 1, 5),
        graph.cast(_column(graph, rows, 0), torch.int64),
        output_height=height,
        output_width=width,
        spatial_scale=scale,
        sampling_ratio=max(ratio, 0),
        **(mode if graph.opset >= 16 else {}),
    )
    return _like(graph, output, input)


def _roi_pool(
    graph: Graph,
    input: Value,
    rois: Value,
    height: Size,
    width: Size,
    scale: float,
    convention: int,
) -> Edge:
    is_rounded = convention == constants.ROI_POOL_ROUNDED
    if not (is_rounded and _are_narrow(input) and _are_fixed(height, width)):
        return None
    edges = _floats(graph, input, rois)
    output = graph.op("MaxRoiPool", *edges, pooled_shape=[height, width], spatial_scale=scale)
    return _like(graph, output, input)


def _roi_crop(graph: Graph, input: Value, grid: Value) -> Edge:
    """GridSample has one grid for each image, and x first. So an image's grids are stacked."""
    if graph.opset < 16 or not _are_narrow(input):
        return None
    features, points = _floats(graph, input, grid)

    def sizes_of(edge: Edge, *axes: int) -> list[Edge]:
        return [graph.op("Gather", graph.op("Shape", edge), [axis]) for axis in axes]

    def reshaped(edge: Edge, *sizes: Edge) -> Edge:
        return graph.op("Reshape", edge, graph.op("Concat", *sizes, axis=0), allowzero=1)

    (n, c), (k, height, width) = sizes_of(features, 0, 1), sizes_of(points, 0, 1, 2)
    each = graph.op("Div", k, graph.op("Max", n, [1]))
    stacked = reshaped(points, n, graph.op("Mul", each, height), width, [2])
    samples = graph.op(
        "GridSample", features, graph.op("Gather", stacked, [1, 0], axis=3), align_corners=1
    )
    crops = graph.op(
        "Transpose", reshaped(samples, n, c, each, height, width), perm=[0, 2, 1, 3, 4]
    )
    return _like(graph, reshaped(crops, k, c, height, width), input)


def _deform_conv2d(
    graph: Graph, input: Value, offset: Value, weight: Value, bias: Value | None,
    mask: Value | None, geometry: Sequence[int], flat_at_edge: bool,
) -> Edge:  # fmt: skip
    sizes = (*input.example[1:2], *offset.example[1:2], *weight.example[1:])
    known = [size for size in sizes if size]
    if graph.opset < 19 or not _are_narrow(input) or len(known) != 5:
        return None
    channels, offsets, group_channels, rows, columns = known
    output = graph.op(
        "DeformConv",
        *_floats(graph, input, weight, offset, bias, mask),
        strides=list(geometry[:2]),
        pads=2 * list(geometry[2:4]),
        dilations=list(geometry[4:]),
        kernel_shape=[rows, columns],
        group=channels // group_channels,
        offset_group=offsets // (2 * rows * columns),
    )
    return _like(graph, output, input)


def _suppress(graph: Graph, boxes: Edge, scores: Edge, iou: float, score: float | None) -> Edge:
    """For scores [1, classes, n]. ONNX would turn an inverted box round, where ours is empty."""
    starts = _columns(graph, boxes, 0, 2)
    corners = graph.op(
        "Concat", starts, graph.op("Max", starts, _columns(graph, boxes, 2, 4)), axis=1
    )
    selected = graph.op(
        "NonMaxSuppression",
        graph.op("Reshape", corners, [1, -1, 4]),
        scores,
        [_ALL],
        *[
            None if limit is None else graph.constant([limit], torch.float32)
            for limit in (iou, score)
        ],
    )
    return _column(graph, selected, 2)


def _sorted(graph: Graph, vector: Edge, largest: int) -> Edge:
    return graph.op("TopK", vector, graph.op("Shape", vector), largest=largest, outputs=2)


def _suppress_by_label(
    graph: Graph, boxes: Edge, scores: Edge, labels: Edge, iou: float, score: float | None
) -> Edge:
    """Moving each label's boxes apart would round them. Instead each label is a class, in which its
    own boxes score by their rank, and the others 0.
    """
    ranked, order = _sorted(graph, scores, largest=1)
    labels, zero = graph.op("Gather", labels, order), graph.constant(0, torch.float32)
    count = graph.varying_size(order, 0).edge()
    ranks = graph.cast(
        graph.op("Range", count, graph.constant(0), graph.constant(-1)), torch.float32
    )
    if score is not None:
        passes = graph.op("Greater", ranked, graph.constant(score, torch.float32))
        ranks = graph.op("Where", passes, ranks, zero)
    classes = graph.op("Reshape", graph.op("Unique", labels), [1, -1, 1])
    by_class = graph.op("Where", graph.op("Equal", classes, labels), ranks, zero)
    places = _suppress(graph, graph.op("Gather", boxes, order), by_class, iou, 0.5)
    return graph.op("Gather", order, _sorted(graph, places, largest=0)[0])


def _nms(
    graph: Graph, boxes: Value, scores: Value, labels: Value | None, iou: float, offset: int,
    score: float | None,
) -> Edge:  # fmt: skip
    # rtdet compares integer boxes in float64.
    is_narrow = boxes.dtype.is_floating_point and _are_narrow(boxes, scores, labels)
    if not (is_narrow and offset == 0 and 0 <= iou <= 1):
        return None
    corners, ranking = _floats(graph, boxes, scores)
    if labels is None:
        return _suppress(graph, corners, graph.op("Reshape", ranking, [1, 1, -1]), iou, score)
    keys = graph.as_type(labels, torch.float32 if labels.dtype.is_floating_point else torch.int64)
    return _suppress_by_label(graph, corners, ranking, keys, iou, score)


STANDARD_FORMS: dict[str, Callable[..., Edge]] = {
    "deform_conv2d": _deform_conv2d,
    "nms": _nms,
    "roi_align": _roi_align,
    "roi_crop": _roi_crop,
    "roi_pool": _roi_pool,
}

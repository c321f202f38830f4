"""mmcv's entries on polygons."""

from __future__ import annotations

import torch

from rtdet._generated import entries
from rtdet.compat import _boxes
from rtdet.compat._bridge import Tensor, by_name, run


def box_iou_quadri(
    boxes1: Tensor, boxes2: Tensor, ious: Tensor, mode_flag: int, aligned: bool
) -> None:
    if ious.numel():
        ious = ious if aligned else ious.view(len(boxes1), len(boxes2))
        boxes1, boxes2 = _boxes.first_on_host(8, boxes1), _boxes.first_on_host(8, boxes2)
        _boxes.write_ious(
            entries.polygon_iou, boxes1, boxes2, ious, mode=mode_flag, aligned=aligned
        )


def nms_quadri(
    dets: Tensor, scores: Tensor, order: Tensor, dets_sorted: Tensor, iou_threshold: float,
    multi_label: int,
) -> Tensor:  # fmt: skip
    """In mmcv's kernels, labels have no effect."""
    threshold, in_order = _boxes.inclusive_on_host(iou_threshold, dets), _boxes.equal_scores(dets)
    kept = run("nms_quadrilaterals", dets_sorted[:, :8], in_order, None, threshold, None)
    return order.index_select(0, kept)


def convex_iou(pointsets: Tensor, polygons: Tensor, ious: Tensor) -> None:
    _boxes.write_ious(entries.polygon_iou, pointsets, polygons, ious, hull=True)


def convex_giou(pointsets: Tensor, polygons: Tensor, output: Tensor) -> None:
    """Each row gets the gradient of its points, and then the value."""
    giou = run("convex_giou", pointsets, polygons)
    entries.convex_giou_backward(torch.ones_like(giou), pointsets, polygons, output[:, :-1])
    output[:, -1] = giou


def min_area_polygons(pointsets: Tensor, polygons: Tensor) -> None:
    if polygons.element_size() < 4:
        polygons.copy_(run("min_area_rectangles", pointsets))
    else:
        entries.min_area_rectangles(pointsets, polygons)


def points_in_polygons_forward(points: Tensor, polygons: Tensor, output: Tensor) -> None:
    output.copy_(run("points_in_polygons", points, polygons, False))


ENTRIES = by_name(
    box_iou_quadri,
    convex_giou,
    convex_iou,
    min_area_polygons,
    nms_quadri,
    points_in_polygons_forward,
)

"""Polygons, lanes and connected components."""

import numpy as np

from compat.box_cases import MMCV, greedy, rotated_ious
from compat.case import EMPTY, Case, Written, f32
from references import (
    connected_components,
    convex_giou,
    lane_nms,
    min_area_rectangles,
    points_in_polygons,
)
from support import formulas, polygons

YOLOV5_OBB = "utils.nms_rotated.nms_rotated_ext"
IN_NUMPY = {"memory": "numpy", "is_native": False}


def quadrilateral_cases(rng, on_gpu):
    quads, scores = f32(polygons.stars(rng, (20,), 4, 20)), f32(rng.random(20))
    ious, order = polygons.ious(quads, quads), np.argsort(-scores)
    dets = np.hstack([quads, scores[:, None]])
    arguments = [quads if on_gpu else dets, quads[:7], Written(ious[:, :7].ravel())]
    yield Case(MMCV, "box_iou_quadri", arguments, {"mode_flag": 0, "aligned": False})
    arguments = [quads, quads[::-1], Written(polygons.ious(quads, quads[::-1], "iof").diagonal())]
    yield Case(MMCV, "box_iou_quadri", arguments, {"mode_flag": 1, "aligned": True})

    keep = greedy(ious, order, 0.2)
    yield Case(MMCV, "nms_quadri", [dets, scores, order, dets[order], 0.2, True], returns=keep)
    halves = f32([[0, 0, 4, 0, 4, 2, 0, 2], [0, 0, 2, 0, 2, 2, 0, 2]])
    arguments = [halves, f32([2, 1]), np.int64([0, 1]), halves, 0.5, False]
    yield Case(MMCV, "nms_quadri", arguments, returns=np.int64([0, 1][: 1 + on_gpu]))
    yield Case(YOLOV5_OBB, "nms_poly", [dets, 0.2], returns=keep)
    yield Case(YOLOV5_OBB, "nms_poly", [EMPTY, 0.2], returns=np.int64([]))
    yield Case(
        "poly_nms_gpu.poly_nms", "poly_gpu_nms", [dets, 0.2], returns=keep.tolist(), **IN_NUMPY
    )
    yield Case("polyiou", "iou_poly", halves.tolist(), returns=0.5, **IN_NUMPY)


def rotated_cases(rng):
    boxes, scores = (
        f32(rng.uniform([0, 0, 12, 2, -2], [15, 15, 20, 8, 2], (20, 5))),
        f32(rng.random(20)),
    )
    keep = greedy(rotated_ious(boxes, boxes, -1), np.argsort(-scores), 0.2)
    yield Case(YOLOV5_OBB, "nms_rotated", [boxes, scores, 0.2], returns=keep)
    ious = f32(rotated_ious(boxes, boxes[:7], 1))
    yield Case(
        "poly_nms_gpu.poly_overlaps", "poly_overlaps", [boxes, boxes[:7]], returns=ious, **IN_NUMPY
    )


def hull_cases(rng):
    points, quads = f32(rng.uniform(0, 30, (5, 18))), f32(polygons.stars(rng, (5,), 4, 30))
    yield Case(
        MMCV,
        "convex_iou",
        [points, quads[:3], Written(polygons.ious(points, quads[:3], hull=True))],
    )
    giou, by_points, _ = formulas.with_gradients(convex_giou.reference, [points, quads], np.ones(5))
    yield Case(MMCV, "convex_giou", [points, quads, Written(np.hstack([by_points, giou[:, None]]))])
    # No two rectangles around these tie.
    kite = f32([[1, 0, 7, 2, 6, 5, 0, 3, 3, 3, 4, 2, 2, 2, 5, 3, 3, 4.2]])
    yield Case(MMCV, "min_area_polygons", [kite, Written(min_area_rectangles.reference(kite))])
    inside = points_in_polygons.reference(points.reshape(1, -1, 2), quads[None], False)[0]
    assert inside.any()
    yield Case(MMCV, "points_in_polygons_forward", [points.reshape(-1, 2), quads, Written(inside)])


def lane_cases(rng):
    lanes, scores = (
        f32(rng.uniform(0, 200, (30, 1)) + rng.normal(size=(30, 77))),
        f32(rng.random(30)),
    )
    first, rows = rng.integers(0, 50, 30), rng.integers(0, 40, 30)
    lanes[:, 2], lanes[:, 4] = (
        (first + rng.uniform(-0.4, 0.4, 30)) / 71,
        rows + rng.uniform(0, 0.4, 30),
    )
    # A lane of no rows that starts at the first also has that one.
    spans = np.stack([first, np.maximum(first + rows - 1, -(first > 0).astype(int))], 1)
    for module, top_k in (("clrnet.ops.nms_impl", 4), ("lanedet.ops.nms_impl", 3000)):
        keep, count, groups = lane_nms.reference(
            lanes[None, :, 5:], spans[None], scores[None], 20, top_k
        )
        padded = np.append(keep[0, : count[0]], [0] * (30 - count[0]))
        expected = [padded, count.reshape(()), groups[0] + 1]
        yield Case(module, "nms_forward", [lanes, scores, 20, top_k], returns=expected)
    yield Case(module, "nms_forward", [lanes[:, :41], scores, 20, 4], raises="must be [n, 77]")


def component_cases(rng):
    masks = np.uint8(rng.random((2, 1, 7, 9)) < 0.4)
    expected = list(map(np.int32, connected_components.reference(masks, True)))
    yield Case("sam2._C", "get_connected_componnets", [masks], returns=expected)
    yield Case("cc_torch", "get_connected_components", [masks > 0], returns=expected)


def cases(rng, on_gpu):
    yield from quadrilateral_cases(rng, on_gpu)
    for family in (rotated_cases, hull_cases, lane_cases, component_cases):
        yield from family(rng)

"""DOTA's kit, which works on NumPy arrays and lists, and yolov5_obb's `nms_rotated_ext`."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

import rtdet
from rtdet._generated.constants import RADIANS_CCW
from rtdet.compat import _boxes
from rtdet.compat._bridge import Tensor, run


def _iou_poly(p: Sequence[float], q: Sequence[float]) -> float:
    rows = np.array([p[:8], q[:8]], np.float64)
    return float(rtdet.polygon_iou(rows[:1], rows[1:])[0, 0])


def _poly_nms(dets: Any, thresh: float, device_id: int = 0) -> list[int]:
    order = dets[:, 8].argsort()[::-1]
    keep = rtdet.nms_quadrilaterals(dets[order, :8], np.zeros(len(dets), np.float32), thresh)
    return list(order[keep])


def _poly_overlaps(boxes: Any, query_boxes: Any, device_id: int = 0) -> Any:
    return rtdet.box_iou_rotated(boxes, query_boxes, angle="radians_cw")


def _nms_rotated(dets: Tensor, scores: Tensor, threshold: float) -> Tensor:
    return _boxes.rotated_nms(dets, scores, threshold, RADIANS_CCW)


def _nms_poly(dets: Tensor, threshold: float) -> Tensor:
    rows = dets if dets.numel() else dets.reshape(0, 9)
    return run("nms_quadrilaterals", rows[:, :8], rows[:, 8], None, threshold, None)


POLYIOU = {"VectorDouble": list, "iou_poly": _iou_poly}
POLY_NMS = {"poly_gpu_nms": _poly_nms}
POLY_OVERLAPS = {"poly_overlaps": _poly_overlaps}
YOLOV5_OBB = {"nms_rotated": _nms_rotated, "nms_poly": _nms_poly}

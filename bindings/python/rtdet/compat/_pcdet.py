"""OpenPCDet's extensions. CenterPoint has a copy of the one for boxes."""

from __future__ import annotations

from rtdet.compat import _boxed_points, _mmdet3d, _neighbourhoods, _point_sets, _stacked_points
from rtdet.compat._bev_boxes import CENTRED
from rtdet.compat._bridge import Tensor, returning_1
from rtdet.compat._point_sets import sizes_first

_BOXES = _boxed_points.Convention(from_bottom=False, margin=1e-5)


def _aligned_overlap(boxes1: Tensor, boxes2: Tensor, areas: Tensor) -> None:
    CENTRED.overlap(boxes1, boxes2, areas, aligned=True)


def _aligned_iou(boxes1: Tensor, boxes2: Tensor, ious: Tensor) -> None:
    CENTRED.iou(boxes1, boxes2, ious, aligned=True)


def _ball_query(b: int, n: int, m: int, radius: float, count: int, *tensors: Tensor) -> None:
    centres, points, indices = tensors
    _point_sets.ball_query(centres, points, indices, b, n, m, 0.0, radius, count)


def _stacked_ball_query(b: int, m: int, radius: float, count: int, *tensors: Tensor) -> None:
    centres, counts, points, point_counts, indices = tensors
    _stacked_points.ball_query(centres, counts, points, point_counts, indices, radius, count)


VERSION = {"__version__": "0.6.0+unknown"}
RANKS = {"forward": _neighbourhoods.rank_within_groups}
BOXES = {
    "boxes_aligned_iou_bev_cpu": returning_1(_aligned_iou),
    "boxes_aligned_overlap_bev_gpu": returning_1(_aligned_overlap),
    "boxes_iou_bev_cpu": returning_1(CENTRED.iou),
    "boxes_iou_bev_gpu": returning_1(CENTRED.iou),
    "boxes_overlap_bev_gpu": returning_1(CENTRED.overlap),
    "nms_gpu": CENTRED.nms,
    "nms_normal_gpu": CENTRED.upright_nms,
    "paired_boxes_overlap_bev_gpu": returning_1(_aligned_overlap),
}
POINTS_IN_BOXES = {
    "forward": returning_1(_BOXES.pool_bins),
    "backward": returning_1(_boxed_points.pool_bins_backward),
    "points_in_boxes_cpu": returning_1(_BOXES._replace(margin=1e-2).all_points),
    "points_in_boxes_gpu": returning_1(_BOXES.first_box),
}
POINT_POOL = {"forward": returning_1(_BOXES.pool_points)}
BATCHES = {
    **_mmdet3d.GATHERING,
    **_mmdet3d.INTERPOLATION,
    "ball_query_wrapper": returning_1(_ball_query),
    "farthest_point_sampling_wrapper": sizes_first(3, _point_sets.sample),
    "group_points_wrapper": _mmdet3d.GROUPING["forward"],
    "group_points_grad_wrapper": _mmdet3d.GROUPING["backward"],
}
STACKS = {
    **_neighbourhoods.ENTRIES,
    "ball_query_wrapper": returning_1(_stacked_ball_query),
    "farthest_point_sampling_wrapper": sizes_first(3, _point_sets.sample),
    "group_points_wrapper": sizes_first(4, _stacked_points.group),
    "group_points_grad_wrapper": sizes_first(5, _stacked_points.group_backward),
    "stack_farthest_point_sampling_wrapper": returning_1(_stacked_points.sample),
    "three_interpolate_wrapper": _stacked_points.interpolate,
    "three_interpolate_grad_wrapper": _stacked_points.interpolate_backward,
    "three_nn_wrapper": _stacked_points.three_nearest,
}

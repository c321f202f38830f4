"""mmcv's entries for 3D detection."""

from __future__ import annotations

from typing import Any, Callable

from rtdet.compat import _boxed_points, _point_sets, _stacked_points, _voxels
from rtdet.compat._bev_boxes import CENTRED, CORNERS
from rtdet.compat._bridge import Tensor, by_name

_BOXES = _boxed_points.Convention(from_bottom=True)


def hard_voxelize_forward(
    points: Tensor, voxel_size: Tensor, coors_range: Tensor, voxels: Tensor, coors: Tensor,
    num_points_per_voxel: Tensor, voxel_num: Tensor, max_points: int, max_voxels: int, NDim: int = 3,
    deterministic: bool = True,
) -> None:  # fmt: skip
    tensors = points, voxels, coors, num_points_per_voxel
    grid = voxel_size.tolist(), coors_range.tolist()
    voxel_num.fill_(_voxels.hard_voxelize(True, *tensors, *grid, max_points, max_voxels, NDim))


def dynamic_voxelize_forward(
    points: Tensor, voxel_size: Tensor, coors_range: Tensor, coors: Tensor, NDim: int = 3
) -> None:
    _voxels.dynamic_voxelize(True, points, coors, voxel_size.tolist(), coors_range.tolist(), NDim)


def iou3d_boxes_overlap_bev_forward(boxes_a: Tensor, boxes_b: Tensor, areas: Tensor) -> None:
    """Until 1.5.1, its boxes had five columns."""
    (CORNERS if boxes_a.shape[-1] == 5 else CENTRED).overlap(boxes_a, boxes_b, areas)


def _counting(nms: Callable[..., int]) -> Callable[..., None]:
    def entry(boxes: Tensor, keep: Tensor, num_out: Tensor, nms_overlap_thresh: float) -> None:
        num_out.fill_(nms(boxes, keep, nms_overlap_thresh))

    return entry


ENTRIES: dict[str, Any] = {
    **by_name(dynamic_voxelize_forward, hard_voxelize_forward, iou3d_boxes_overlap_bev_forward),
    **_voxels.SCATTERING,
    "assign_score_withk_backward": _point_sets.assign_scores_backward,
    "assign_score_withk_forward": _point_sets.assign_scores,
    "ball_query_forward": _point_sets.ball_query,
    "furthest_point_sampling_forward": _point_sets.sample,
    "furthest_point_sampling_with_dist_forward": _point_sets.sample_by_distances,
    "gather_points_backward": _point_sets.gather_backward,
    "gather_points_forward": _point_sets.gather,
    "group_points_backward": _point_sets.gather_backward,
    "group_points_forward": _point_sets.gather,
    "iou3d_boxes_iou3d_forward": CENTRED.iou,  # of 1.5.2, which ignores the height too
    "iou3d_boxes_iou_bev_forward": CORNERS.iou,
    "iou3d_nms3d_forward": _counting(CENTRED.nms),
    "iou3d_nms3d_normal_forward": _counting(CENTRED.upright_nms),
    "iou3d_nms_forward": _counting(CORNERS.nms),
    "iou3d_nms_normal_forward": _counting(CORNERS.upright_nms),
    "knn_forward": _point_sets.nearest,
    "points_in_boxes_all_forward": _BOXES.all_boxes,
    "points_in_boxes_cpu_forward": _BOXES.all_points,
    "points_in_boxes_part_forward": _BOXES.first_box,
    "roiaware_pool3d_backward": _boxed_points.pool_bins_backward,
    "roiaware_pool3d_forward": _BOXES.pool_bins,
    "roipoint_pool3d_forward": _BOXES.pool_points,
    "stack_ball_query_forward": _stacked_points.ball_query,
    "stack_group_points_backward": _stacked_points.group_backward,
    "stack_group_points_forward": _stacked_points.group,
    "three_interpolate_backward": _point_sets.interpolate_backward,
    "three_interpolate_forward": _point_sets.interpolate,
    "three_nn_forward": _point_sets.three_nearest,
}

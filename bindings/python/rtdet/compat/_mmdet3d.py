"""The extensions of mmdet3d before 1.0, on which BEVFormer, BEVDet and MIT's BEVFusion build."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any, Callable

from rtdet._generated import constants
from rtdet.compat import _bev_boxes, _boxed_points, _claims, _point_sets, _voxels
from rtdet.compat._bridge import returning_1
from rtdet.compat._point_sets import sizes_first

_CORNERS = _bev_boxes.Layout(5, constants.RADIANS_CCW)
_BOXES = _boxed_points.Convention(from_bottom=True, is_turned=True)


@functools.lru_cache(None)
def _has_z_first() -> bool:
    """MIT's BEVFusion has this module's name, but puts x first."""
    folders, file = sys.modules["mmdet3d.ops.voxel"].__path__, "voxelization_cuda.cu"
    for words, answer in ((b"coors_offset[0]=c_z", True), (b"coors_offset[0]=c_x", False)):
        if _claims.has_file_with(folders, os.path.join("src", file), words):
            return answer
    raise ValueError(f"no mmdet3d/ops/voxel/src/{file} shows whether a voxel's z or x comes first")


def _voxel_layer(has_z_first: Callable[[], bool]) -> dict[str, Any]:
    def hard_voxelize(*arguments: Any) -> int:
        return _voxels.hard_voxelize(has_z_first(), *arguments)

    def dynamic_voxelize(*arguments: Any) -> None:
        _voxels.dynamic_voxelize(has_z_first(), *arguments)

    return {
        "hard_voxelize": hard_voxelize,
        "dynamic_voxelize": dynamic_voxelize,
        **_voxels.SCATTERING,
    }


VOXELS, BEVFUSIONS_VOXELS = _voxel_layer(_has_z_first), _voxel_layer(lambda: False)
BALL_QUERY = {"ball_query_wrapper": sizes_first(6, _point_sets.ball_query)}
SAMPLING = {
    "furthest_point_sampling_wrapper": sizes_first(3, _point_sets.sample),
    "furthest_point_sampling_with_dist_wrapper": sizes_first(3, _point_sets.sample_by_distances),
}
GATHERING = {
    "gather_points_wrapper": sizes_first(4, _point_sets.gather),
    "gather_points_grad_wrapper": sizes_first(4, _point_sets.gather_backward),
}
GROUPING = {
    "forward": sizes_first(5, _point_sets.gather),
    "backward": sizes_first(5, _point_sets.gather_backward),
}
INTERPOLATION = {
    "three_nn_wrapper": sizes_first(3, _point_sets.three_nearest),
    "three_interpolate_wrapper": sizes_first(4, _point_sets.interpolate),
    "three_interpolate_grad_wrapper": sizes_first(4, _point_sets.interpolate_backward),
}
NEIGHBOURS = {"knn_wrapper": sizes_first(4, _point_sets.nearest)}
PACONV = {
    "assign_score_withk_forward_wrapper": sizes_first(7, _point_sets.assign_scores),
    "assign_score_withk_backward_wrapper": sizes_first(7, _point_sets.assign_scores_backward),
}
BOXES = {
    "boxes_iou_bev_gpu": returning_1(_CORNERS.iou),
    "boxes_overlap_bev_gpu": returning_1(_CORNERS.overlap),
    "nms_gpu": _CORNERS.nms,
    "nms_normal_gpu": _CORNERS.upright_nms,
}
POINTS_IN_BOXES = {
    "forward": returning_1(_BOXES.pool_bins),
    "backward": returning_1(_boxed_points.pool_bins_backward),
    "points_in_boxes_batch": returning_1(_BOXES.all_boxes),
    "points_in_boxes_cpu": returning_1(_BOXES.all_points),
    "points_in_boxes_gpu": returning_1(_BOXES.first_box),
}
# The package imports these at once, so they must exist.
NO_ENTRIES: dict[str, Any] = {}

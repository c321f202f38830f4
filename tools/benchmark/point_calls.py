"""The workloads of 3D detection, for extension_calls.py."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from rtdet._benchmark import inputs

DEVICE = "cuda"
# Of nuScenes: the size of a voxel, and the range.
GRID = ((0.1, 0.1, 0.2), (-51.2, -51.2, -5.0, 51.2, 51.2, 3.0))


def _on_device(*tensors: Tensor) -> tuple[Tensor, ...]:
    return tuple(tensor.to(DEVICE) for tensor in tensors)


def _leaf(*shape: int) -> Tensor:
    return torch.randn(shape).to(DEVICE).requires_grad_()


def _rooms(count: int = 40_000) -> Tensor:
    """Eight, with points on the floor and on two walls."""
    points = torch.rand(8, count, 3) * torch.tensor([7.0, 7.0, 3.0])
    return points.scatter(2, torch.randint(3, (8, count, 1)), 0.02 * torch.rand(8, count, 1))


def _room_queries() -> tuple[Tensor, ...]:
    points = _rooms()
    return _on_device(points, points[:, :2048].contiguous())


def _snapped(points: Tensor) -> Tensor:
    """On a lattice, so that no rounding decides which point is inside, or nearer."""
    return (points * 256).round() / 256


def _balls() -> tuple[Any, ...]:
    return (0.0, 0.2, 64, *map(_snapped, _room_queries()))


def _distances() -> tuple[Any, ...]:
    points = _rooms(2048)[:4]
    return (*_on_device(((points[:, None] - points[:, :, None]) ** 2).sum(3)), 512)


def _stack(count: int) -> tuple[Tensor, ...]:
    """Two rooms, one after the other, and their numbers of points."""
    counts = torch.tensor([count, count], dtype=torch.int32)
    return _on_device(_snapped(_rooms(count)[:2]).flatten(0, 1), counts)


def _stacked_groups() -> tuple[Any, ...]:
    return _leaf(40_000, 32), _stack(20_000)[1], _indices(20_000, 4096, 16), _stack(2048)[1]


def _voxel_query() -> tuple[Any, ...]:
    """Voxel R-CNN's, from 216 points of each of 128 boxes in two scenes."""
    grid, (points, _), (queries, _) = torch.full((2, 25, 57, 57), -1), _stack(4096), _stack(27_648)

    def cells_of(points: Tensor) -> Tensor:
        scenes = torch.arange(len(points))[:, None] // (len(points) // 2)
        return torch.cat([scenes, (8 * points.cpu()).long().flip(1)], 1)

    grid.numpy()[tuple(cells_of(points).numpy().T)] = range(len(points))
    return ((4, 4, 4), 0.4, 16, points, queries, *_on_device(cells_of(queries).int(), grid.int()))


def _vector_pool(pooling: int, most: int) -> tuple[Any, ...]:
    """PV-RCNN++'s, with 27 bins."""
    clouds = (*_stack(20_000), _leaf(40_000, 32), *_stack(4096))
    return (*clouds, 3, 3, 3, 0.1875, 32, True, 100, most, 0, pooling)


def _vector_neighbours() -> tuple[Any, ...]:
    queries, counts = _stack(4096)
    centres = queries[:, None] + (torch.ones(3, 3, 3).nonzero().to(DEVICE) - 1) / 8
    return (*_stack(20_000), queries, centres.contiguous(), counts, 0.1875, -1, 0, 1000, 27, 2.0)


def _kernel_scores() -> tuple[Any, ...]:
    """PAConv's, with 8 kernels."""
    features = _leaf(4, 1024, 8, 64), _leaf(4, 1024, 8, 64)
    return (_leaf(4, 256, 32, 8), *features, _indices(1024, 4, 256, 32).long(), "sum")


def _sweep(count: int) -> Tensor:
    """x, y, z and two features. The points thin out with their distance."""
    reach, angle = 2 * 30 ** torch.rand(count), 2 * math.pi * torch.rand(count)
    height = 3 * torch.rand(count) ** 4 - 2
    return torch.stack([reach * angle.cos(), reach * angle.sin(), height, *torch.rand(2, count)], 1)


def _cars(count: int, objects: int) -> Tensor:
    """Boxes that crowd around some objects."""
    size = torch.tensor([4.0, 1.7, 1.6])
    true = torch.cat(
        [_sweep(objects)[:, :3], size.expand(objects, 3), 6 * torch.rand(objects, 1)], 1
    )
    return true[torch.randint(objects, (count,))] + 0.15 * torch.randn(count, 7)


def _hard_voxels() -> tuple[Any, ...]:
    return (*_on_device(_sweep(300_000)), *GRID, 10, 120_000, True)


def _candidates() -> tuple[Any, ...]:
    return (*_on_device(_cars(4096, 100), inputs.distinct_scores(4096)), 0.1)


def _box_pairs() -> tuple[Tensor, ...]:
    return _on_device(*_cars(4196, 100).split(4096))


def _dynamic_voxels() -> tuple[Any, ...]:
    """All on the grid: of another point, mmcv sets only the first coordinate for sure."""
    return (_sweep(300_000).clamp(-51, 51).to(DEVICE), *GRID, -1, -1)


def _scattered(reduction: str) -> tuple[Any, ...]:
    cells = ((_sweep(300_000)[:, :3] + 51.2) / torch.tensor([0.32, 0.32, 100])).floor().int()
    return _leaf(300_000, 64), cells.to(DEVICE), reduction


def _indices(below: int, *shape: int) -> Tensor:
    return torch.randint(below, shape, dtype=torch.int32).to(DEVICE)


def _in_boxes() -> tuple[Tensor, ...]:
    return _on_device(_sweep(32_768)[:, :3].reshape(2, -1, 3), _cars(256, 30).view(2, -1, 7))


def _point_pool() -> tuple[Any, ...]:
    points, boxes = _in_boxes()
    return points, _leaf(2, 16_384, 130).detach(), boxes, 512


def _bin_pool(method: int) -> tuple[Any, ...]:
    points, boxes = _in_boxes()
    return boxes[0], points[0].contiguous(), _leaf(16_384, 16), 14, 128, method


def _frustums(cameras: int, depths: int, height: int, width: int, side: int) -> tuple[Tensor, ...]:
    """For the points of the cameras' rays that fall on a grid, by cell: their numbers, and cells."""
    camera, depth, _, column = torch.ones(cameras, depths, height, width).nonzero().unbind(1)
    angle, reach = (camera + 1.2 * column / width) * (math.pi / 3), (depth + 1) * (0.55 / depths)
    x, y = (((0.5 + reach * each) * side).floor().long() for each in (angle.cos(), angle.sin()))
    numbers = ((x >= 0) & (x < side) & (y >= 0) & (y < side)).nonzero()[:, 0]
    cells, order = ((camera // 6 * side + x) * side + y)[numbers].sort(stable=True)
    return numbers[order], cells


def _bev_fusion() -> tuple[Any, ...]:
    _, cells = _frustums(6, 118, 32, 88, 360)
    coords = torch.stack([cells // 360, cells % 360, 0 * cells, 0 * cells], 1)
    return (_leaf(len(cells), 80), *_on_device(coords, cells), 1, 1, 360, 360)


def _bev_det() -> tuple[Any, ...]:
    numbers, cells = _frustums(48, 59, 16, 44, 128)
    pixels = numbers // (59 * 16 * 44) * (16 * 44) + numbers % (16 * 44)
    lengths = torch.unique_consecutive(cells, return_counts=True)[1]
    ranks = _on_device(numbers.int(), pixels.int(), cells.int())
    runs = _on_device((lengths.cumsum(0) - lengths).int(), lengths.int())
    return (_leaf(8, 6, 59, 16, 44), _leaf(8, 6, 16, 44, 64), *ranks, (8, 1, 128, 128, 64), *runs)


def _targets(must: float, goal: float) -> dict[str, Any]:
    return {"musts": (must, must), "goals": (goal, goal)}


# Points that are equally far within rounding may come in either order.
_AS_SETS = {"sorted_along": 1}
_SECOND = {"compared": 1}
_STACKS, _PCDET_BOXES = "pcdet.ops.pointnet2.pointnet2_stack", "pcdet.ops.iou3d_nms.iou3d_nms_utils"
_STACKED = f"{_STACKS}.pointnet2_utils"
# The name, function, arguments and other fields of each Workload.
ROWS: list[tuple[str, str, Any, dict[str, Any]]] = [
    ("3D hard voxelization", "mmcv.ops:voxelization", _hard_voxels, _targets(10, 100)),
    ("3D hard voxelization, by its cells", "mmcv.ops:voxelization", _hard_voxels, {**_targets(10, 100), **_SECOND}),
    ("3D dynamic voxelization", "mmcv.ops:voxelization", _dynamic_voxels, {}),
    ("3D scatter, mean", "mmcv.ops:dynamic_scatter", lambda: _scattered("mean"), {}),
    ("3D scatter, max", "mmcv.ops:dynamic_scatter", lambda: _scattered("max"), {}),
    ("3D sampling of 2,048 from 40,000", "mmcv.ops:furthest_point_sample",
     lambda: (*_on_device(_rooms()), 2048), {**_targets(3, 6), **_AS_SETS}),
    ("3D sampling of 1,024 from 2,048", "mmcv.ops:furthest_point_sample",
     lambda: (*_on_device(_rooms(2048)), 1024), _AS_SETS),
    ("3D sampling by distances", "mmcv.ops:furthest_point_sample_with_dist", _distances, _AS_SETS),
    ("3D ball query", "mmcv.ops:ball_query", _balls, _targets(5, 15)),
    ("3D nearest 16", "mmcv.ops:knn", lambda: (16, *_room_queries()), {**_targets(5, 15), **_AS_SETS}),
    ("3D nearest 3", "mmcv.ops:three_nn",
     lambda: _on_device(_snapped(_rooms(16_384)), _snapped(_rooms(4096))), _SECOND),
    ("3D gathering", "mmcv.ops:gather_points", lambda: (_leaf(8, 128, 16_384), _indices(16_384, 8, 4096)), {}),
    ("3D grouping", "mmcv.ops:grouping_operation", lambda: (_leaf(8, 128, 2048), _indices(2048, 8, 1024, 32)), {}),
    ("3D interpolation", "mmcv.ops:three_interpolate",
     lambda: (_leaf(8, 256, 4096), _indices(4096, 8, 16_384, 3), _leaf(8, 16_384, 3).detach()), {}),
    ("3D kernel scores", "mmcv.ops:assign_score_withk", _kernel_scores, {}),
    ("3D stacked sampling", f"{_STACKED}:stack_farthest_point_sample",
     lambda: (*_on_device(_rooms(20_000)[:2].flatten(0, 1)), _stack(20_000)[1], 2048), {"sorted_along": 0}),
    ("3D stacked ball query", f"{_STACKED}:ball_query", lambda: (0.2, 16, *_stack(20_000), *_stack(2048)), {}),
    ("3D stacked nearest 3", f"{_STACKED}:three_nn", lambda: (*_stack(16_384), *_stack(4096)), _SECOND),
    ("3D stacked grouping", f"{_STACKED}:grouping_operation", _stacked_groups, {}),
    ("3D stacked interpolation", f"{_STACKED}:three_interpolate",
     lambda: (_leaf(8192, 128), _indices(8192, 32_768, 3), _leaf(32_768, 3).detach()), {}),
    ("3D voxel query", f"{_STACKS}.voxel_query_utils:voxel_query", _voxel_query, {}),
    ("3D vector pooling, average", f"{_STACKED}:vector_pool_with_voxel_query_op", lambda: _vector_pool(0, -1), {}),
    ("3D vector pooling, first", f"{_STACKED}:vector_pool_with_voxel_query_op", lambda: _vector_pool(1, 32), {}),
    ("3D vector pooling's nearest 3", f"{_STACKED}:three_nn_for_vector_pool_by_two_step", _vector_neighbours, _SECOND),
    ("3D bird's-eye NMS", "mmcv.ops:nms3d", _candidates, _targets(5, 15)),
    ("3D bird's-eye NMS, OpenPCDet's", f"{_PCDET_BOXES}:nms_gpu", _candidates, {}),
    ("3D upright NMS", "mmcv.ops:nms3d_normal", _candidates, {}),
    ("3D IoU", "mmcv.ops:boxes_iou3d", _box_pairs, {}),
    ("3D bird's-eye overlap", "mmcv.ops:boxes_overlap_bev", _box_pairs, {}),
    ("3D bird's-eye IoU", f"{_PCDET_BOXES}:boxes_iou_bev", _box_pairs, {}),
    ("3D IoU of pairs", f"{_PCDET_BOXES}:boxes_aligned_iou3d_gpu", lambda: _on_device(*_cars(8192, 1).split(4096)), {}),
    ("3D points in boxes", "mmcv.ops:points_in_boxes_part", _in_boxes, {}),
    ("3D points in all boxes", "mmcv.ops:points_in_boxes_all", _in_boxes, {}),
    ("3D points in boxes, OpenPCDet's", "pcdet.ops.roiaware_pool3d.roiaware_pool3d_utils:points_in_boxes_gpu",
     _in_boxes, {}),
    ("3D RoI point pooling", "mmcv.ops.roipoint_pool3d:RoIPointPool3dFunction", _point_pool, {}),
    ("3D RoI-aware pooling, max", "mmcv.ops.roiaware_pool3d:RoIAwarePool3dFunction", lambda: _bin_pool(0), {}),
    ("3D RoI-aware pooling, average", "mmcv.ops.roiaware_pool3d:RoIAwarePool3dFunction", lambda: _bin_pool(1), {}),
    ("3D BEV pooling", "pcdet.ops.bev_pool.bev_pool:QuickCumsumCuda", _bev_fusion, _targets(1.5, 3)),
    ("3D BEV pooling, version 2", "mmdet3d.ops.bev_pool_v2.bev_pool:QuickCumsumCuda", _bev_det, _targets(1.5, 3)),
]  # fmt: skip

"""Voxelization and scattering, as mmdet3d had them and mmcv has."""

from __future__ import annotations

import array
from typing import Any, Sequence

import torch

from rtdet._arguments import as_choice
from rtdet._generated import constants, entries
from rtdet.compat._bridge import Tensor, run

_REDUCTIONS = ("sum", "mean", "max")


def _grid(size: Sequence[float], bounds: Sequence[float], axes: int) -> dict[str, Any]:
    """The originals take these in float32, whatever the points' type."""
    if (len(size), len(bounds), axes) != (3, 6, 3):
        raise ValueError(f"voxels of {size} within {bounds} must have three axes, and NDim be 3")
    numbers = array.array("f", (*size, *bounds)).tolist()
    return {"voxel_size": numbers[:3], "low": numbers[3:6], "high": numbers[6:]}


def hard_voxelize(
    z_first: bool, points: Tensor, voxels: Tensor, cells: Tensor, sizes: Tensor,
    size: Sequence[float], bounds: Sequence[float], max_points: int, max_voxels: int, axes: int = 3,
    deterministic: bool = True,
) -> int:  # fmt: skip
    if tuple(voxels.shape[:2]) != (max_voxels, max_points):
        raise ValueError(
            f"voxels has shape {list(voxels.shape)}, but must start with {max_voxels}, {max_points}"
        )
    count, grid = cells.new_empty(()), _grid(size, bounds, axes)
    entries.voxelize(points, voxels, cells, sizes, None, count, **grid, reversed=z_first)
    return int(count)


def dynamic_voxelize(
    z_first: bool, points: Tensor, cells: Tensor, size: Sequence[float], bounds: Sequence[float],
    axes: int = 3,
) -> None:  # fmt: skip
    no_voxels = points[:0, None], cells[:0], cells[:0, 0]
    grid = _grid(size, bounds, axes)
    entries.voxelize(points, *no_voxels, None, None, cells, **grid, reversed=z_first)


def _keys_of(cells: Tensor) -> Tensor:
    """Numbers in the order of the rows; -1 for a row with a negative coordinate."""
    steps = [1]
    for greatest in reversed(cells.max(0)[0].tolist()):
        steps.insert(0, steps[0] * (max(greatest, 0) + 1))
    if steps[0] >= 2**63:
        raise ValueError(f"coors spans {steps[0]} cells, but must span under 2^63")
    wide = cells.long()
    return (wide * wide.new_tensor(steps[1:])).sum(1).masked_fill_((cells < 0).any(1), -1)


def scatter(feats: Tensor, coors: Tensor, reduce_type: str) -> list[Tensor]:
    """The voxels' features and cells, in the cells' order; each point's voxel; and their counts."""
    reduction = as_choice("reduce_type", reduce_type, _REDUCTIONS)
    if len(feats) == 0:
        return [feats.detach().clone(), coors.clone(), *coors.new_empty((2, 0), dtype=torch.int32)]
    keys, owners, counts = torch.unique(_keys_of(coors), return_inverse=True, return_counts=True)
    dropped = int(keys[0] < 0)
    cells = coors.new_empty((len(keys), coors.shape[1]))
    cells[owners] = coors
    owners = (owners - dropped).int()
    pooled = run("pool_points", feats, None, None, owners, len(keys) - dropped, reduction, False)
    return [pooled, cells[dropped:], owners, counts[dropped:].int()]


def scatter_backward(
    grad_feats: Tensor, grad_reduced_feats: Tensor, feats: Tensor, reduced_feats: Tensor,
    coors_idx: Tensor, reduce_count: Tensor, reduce_type: str,
) -> None:  # fmt: skip
    grad, reduction = grad_reduced_feats, as_choice("reduce_type", reduce_type, _REDUCTIONS)
    if reduction == constants.POINTS_MEAN:  # which saves counting again
        grad, reduction = grad / reduce_count[:, None].to(grad.dtype), constants.POINTS_SUM
    entries.pool_points_backward(
        grad, feats, None, None, coors_idx, grad_feats, reduction=reduction
    )


SCATTERING = {
    "dynamic_point_to_voxel_forward": scatter,
    "dynamic_point_to_voxel_backward": scatter_backward,
}

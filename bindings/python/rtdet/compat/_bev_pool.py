"""The BEV pooling of BEVFusion, and its second version in BEVDet.

Both take runs of points, each of which goes to the row that its first point names.
"""

from __future__ import annotations

from typing import Sequence

from rtdet._generated import entries
from rtdet.compat._bridge import Tensor, by_name, written_as


def _rows_of_points(rows: Tensor, starts: Tensor, lengths: Tensor, count: int) -> Tensor:
    """From those of the runs. A point that is in no run gets -1."""
    changes = rows.new_zeros(count + 1)
    changes.index_add_(0, starts.long(), rows + 1).index_add_(0, (starts + lengths).long(), ~rows)
    changes[:1] -= 1
    return changes[:count].cumsum(0, dtype=rows.dtype)


def _at_starts(values: Tensor, starts: Tensor) -> Tensor:
    return values[starts.long()]


def _cells_of_runs(coords: Tensor, starts: Tensor, shape: Sequence[int]) -> Tensor:
    row, column, level, image = _at_starts(coords, starts).unbind(1)
    for within, size in zip((level, row, column), shape[1:]):
        image = within.add(image, alpha=size)
    return image


def bev_pool_forward(
    x: Tensor, coords: Tensor, lengths: Tensor, starts: Tensor, b: int, d: int, h: int, w: int
) -> Tensor:
    shape = [int(size) for size in (b, d, h, w)]  # which may be tensors
    output = x.new_empty((*shape, x.shape[1]))
    cells = _cells_of_runs(coords, starts, shape)
    entries.pool_runs(x, starts, lengths, cells, None, None, None, output.flatten(0, 3))
    return output


def bev_pool_backward(
    grad: Tensor, coords: Tensor, lengths: Tensor, starts: Tensor, b: int, d: int, h: int, w: int
) -> Tensor:
    grad_x = grad.new_empty((len(coords), grad.shape[4]))
    cells = _cells_of_runs(coords, starts, grad.shape[:4])
    sources = _rows_of_points(cells, starts, lengths, len(coords))
    entries.pool_points_forward(grad.flatten(0, 3), None, sources, None, grad_x)
    return grad_x


def bev_pool_v2_forward(
    depth: Tensor, maps: Tensor, output: Tensor, depths: Tensor, sources: Tensor, targets: Tensor,
    lengths: Tensor, starts: Tensor,
) -> None:  # fmt: skip
    runs = starts, lengths, _at_starts(targets, starts)
    with written_as(output, output.shape[:-1].numel(), output.shape[-1]) as rows:
        entries.pool_runs(maps.flatten(0, -2), *runs, sources, depth.flatten(), depths, rows)


def bev_pool_v2_backward(
    grad: Tensor, grad_depth: Tensor, grad_maps: Tensor, depth: Tensor, maps: Tensor,
    depths: Tensor, pixels: Tensor, cells: Tensor, lengths: Tensor, starts: Tensor,
) -> None:  # fmt: skip
    """Its runs go by pixel."""
    bev_pool_v2_forward(depth, grad, grad_maps, depths, cells, pixels, lengths, starts)
    pixels = _rows_of_points(_at_starts(pixels, starts), starts, lengths, len(pixels))
    by_weights = depth.new_empty(len(depths))
    entries.pool_points_backward(
        grad.flatten(0, -2), maps.flatten(0, -2), None, pixels, cells, None, by_weights
    )
    with written_as(grad_depth, grad_depth.numel()) as flat:
        flat.zero_().index_add_(0, depths.long(), by_weights)


V1 = by_name(bev_pool_forward, bev_pool_backward)
V2 = {
    **by_name(bev_pool_v2_forward, bev_pool_v2_backward),
    "bev_pool_v2_backward_opt": bev_pool_v2_backward,
}

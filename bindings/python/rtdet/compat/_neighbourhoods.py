"""OpenPCDet's voxel query and vector pooling, which Voxel R-CNN and PV-RCNN++ use. Clouds are stacked."""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple

import torch

from rtdet._generated import entries
from rtdet.compat._bridge import Tensor, returning_1, written_as

_BALL, _AVERAGE, _FIRST = 1, 0, 1  # a kind of neighbourhood, and the two of pooling
_LONGEST_LIST = 1000  # as in the original
_BYTES_AT_ONCE = 1 << 28


def _blocks(first: int, end: int, bytes_each: int) -> Iterator[slice]:
    rows = max(_BYTES_AT_ONCE // max(bytes_each, 1), 1)
    return (slice(start, min(start + rows, end)) for start in range(first, end, rows))


def _numbers(count: int, like: Tensor) -> Tensor:
    return torch.arange(count, device=like.device)


def _squared_lengths(vectors: Tensor) -> Tensor:
    """In one order on every device."""
    x, y, z = (vectors * vectors).unbind(1)
    return x + y + z


def _ranks_in_runs(groups: Tensor) -> Tensor:
    """Each item's place among the adjacent ones of its group."""
    if not len(groups):
        return groups
    _, which, sizes = groups.unique_consecutive(return_inverse=True, return_counts=True)
    return _numbers(len(groups), groups) - (sizes.cumsum(0) - sizes)[which]


def rank_within_groups(groups: Tensor, ranks: Tensor) -> None:
    """By index, where the original goes by which thread comes first."""
    order = (groups * len(groups) + _numbers(len(groups), groups)).argsort()
    ranks[order] = _ranks_in_runs(groups[order])


def _voxel_query(
    m: int, depth: int, height: int, width: int, count: int, radius: float, z_reach: int,
    y_reach: int, x_reach: int, queries: Tensor, points: Tensor, cells: Tensor, grid: Tensor,
    indices: Tensor,
) -> None:  # fmt: skip
    """The first points within `radius` among the cells around each query's, and then the very first again.

    `grid` has each cell's point, or -1. Where there is none, the result is -1 and then zeros.
    """
    grid = grid.reshape(-1, depth, height, width)
    dz, dy, dx = (_numbers(2 * reach + 1, cells) - reach for reach in (z_reach, y_reach, x_reach))
    limit, slots = points.new_full((), radius) ** 2, _numbers(count, cells)
    for block in _blocks(0, m, 8 * len(dz) * len(dy) * len(dx)):
        images, z, y, x = cells[block].long()[:, None, None, None].unbind(4)
        places = images, z + dz[:, None, None], y + dy[:, None], x + dx
        clamped = tuple(place.clamp(0, size - 1) for place, size in zip(places, grid.shape))
        on = [place == own for place, own in zip(places, clamped)]
        found = grid[clamped]
        is_point = (on[0] & on[1] & on[2] & on[3]) & (found >= 0) & (found < len(points))
        rows, columns = is_point.flatten(1).nonzero().unbind(1)
        found = found.flatten(1)[rows, columns]
        is_near = _squared_lengths(points[found.long()] - queries[block][rows]) <= limit
        rows, found = rows[is_near], found[is_near]
        listed = found.new_full((len(images), count + 1), -1)  # the last column takes the surplus
        listed[rows, _ranks_in_runs(rows).clamp(max=count)] = found
        padding = torch.max(listed[:, :1], -(slots == 0).to(listed.dtype))
        indices[block] = torch.where(listed[:, :-1] < 0, padding, listed[:, :-1])


class _Pairs(NamedTuple):
    """By query, and then by point."""

    queries: Tensor
    points: Tensor
    offsets: Tensor

    def only(self, is_kept: Tensor) -> _Pairs:
        kept = is_kept.nonzero()[:, 0]
        return _Pairs(*(each[kept] for each in self))

    def first(self, most: int) -> _Pairs:
        """Of each query; or all, unless `most` is positive."""
        return self.only(_ranks_in_runs(self.queries) < most) if most > 0 else self


def _neighbours(
    points: Tensor, point_counts: Tensor, queries: Tensor, counts: Tensor, radius: float, kind: int
) -> _Pairs:
    """Those of a ball or a cube, with its surface. A larger cube around each point picks candidates."""
    cubes = points.new_zeros(len(points), 7)
    cubes[:, :3], cubes[:, 3:6] = points, 2.002 * abs(radius) + 1e-18
    found, start, first = [counts.new_zeros((0, 2), dtype=torch.int64)], 0, 0
    for end, last in zip(*torch.stack([point_counts, counts]).cumsum(1).tolist()):
        for block in _blocks(first, last, end - start):
            own = queries[block], cubes[start:end]
            inside = points.new_empty([len(each) for each in own], dtype=torch.uint8)
            entries.points_in_boxes(*own, inside)
            found.append(inside.nonzero() + found[0].new_tensor([block.start, start]))
        start, first = end, last
    rows, columns = torch.cat(found).unbind(1)
    offsets, limit = points[columns] - queries[rows], points.new_full((), radius)
    is_inside = (
        _squared_lengths(offsets) <= limit * limit
        if kind == _BALL
        else (offsets.abs() <= limit).all(1)
    )
    return _Pairs(rows, columns, offsets).only(is_inside)


def _tally(items: Tensor, kinds: int) -> Tensor:
    return items.new_zeros(kinds).index_add_(0, items, torch.ones_like(items))


def _list_neighbours(
    points: Tensor, point_counts: Tensor, queries: Tensor, counts: Tensor, lists: Tensor,
    spans: Tensor, total: Tensor, mean_length: int, radius: float, most: int, kind: int,
) -> int:  # fmt: skip
    """The lists go by query. If `total` shows that they did not fit, the caller tries again."""
    pairs = _neighbours(points, point_counts, queries, counts, radius, kind)
    pairs = pairs.first(most if 0 < most < _LONGEST_LIST else _LONGEST_LIST)
    lengths, fitting = _tally(pairs.queries, len(queries)), pairs.points[: len(lists)]
    spans.copy_(torch.stack([lengths.cumsum(0) - lengths, lengths], 1))
    lists[: len(fitting)] = fitting
    total.fill_(len(pairs.points))
    return 0


def _three_nearest_listed(
    points: Tensor, queries: Tensor, centres: Tensor, indices: Tensor, distances: Tensor,
    lists: Tensor, spans: Tensor, m: int, bins: int,
) -> int:  # fmt: skip
    """To each of a query's `centres`, among its list. The nearest stands in for any that are missing."""
    if not len(lists):
        indices.fill_(-1)
        distances.fill_(math.inf)
        return 0
    slots = _numbers(max(int(spans[:, 1].max()), 1), spans)
    for block in _blocks(0, m, 64 * len(slots)):
        starts, lengths = spans[block].long().split(1, 1)
        listed = lists[(starts + slots).clamp(max=len(lists) - 1)]
        clouds = points[listed.long()].masked_fill_((slots >= lengths)[..., None], math.nan)
        squares = distances[block]
        places = starts.new_empty(squares.shape)
        entries.nearest_points(clouds, centres[block], None, squares, places)
        squares.copy_(torch.where(places < 0, squares[..., :1], squares))
        places = torch.where(places < 0, places[..., :1], places)
        found = listed.gather(1, places.clamp(min=0).flatten(1)).view(places.shape)
        indices[block] = found.masked_fill_(places < 0, -1)
    return 0


def _write_sums(rows: Tensor, sources: Tensor | None, targets: Tensor, sums: Tensor) -> None:
    """`sums` has the bins of a query side by side."""
    with written_as(sums, sums.numel() // rows.shape[1], rows.shape[1]) as of_bins:
        entries.pool_points_forward(rows, None, sources, targets, of_bins)


def _pool_vectors(
    points: Tensor, point_counts: Tensor, features: Tensor, queries: Tensor, counts: Tensor,
    sums: Tensor, offset_sums: Tensor, sizes: Tensor, links: Tensor, x_bins: int, y_bins: int,
    z_bins: int, radius: float, has_offsets: int, room: int, most: int, kind: int, pooling: int,
) -> int:  # fmt: skip
    """Returns the number of links. If it is over `room`, the caller discards all else and tries again."""
    if pooling not in (_AVERAGE, _FIRST):
        raise ValueError(f"the pooling type is {pooling}, but must be 0 or 1")
    pairs = _neighbours(points, point_counts, queries, counts, radius, kind)
    bins, limit = x_bins * y_bins * z_bins, points.new_full((), radius)
    sides = 2 * limit / points.new_tensor([x_bins, y_bins, z_bins])

    def bins_of(pairs: _Pairs) -> Tensor:
        """Among all queries'. As in the original, a point on a far face spills into a later one."""
        x, y, z = ((pairs.offsets + limit) / sides).floor().long().unbind(1)
        return pairs.queries * bins + ((x * y_bins + y) * z_bins + z).clamp(0, bins - 1)

    if pooling == _FIRST:
        ranks = torch.empty_like(pairs.queries)
        rank_within_groups(bins_of(pairs), ranks)
        pairs = pairs.only(ranks == 0)
    pairs = pairs.first(most)
    targets = bins_of(pairs)
    if len(targets) > room:
        return len(targets)

    # Channels wrap around a bin's. They add up in an average, and otherwise the last ones stay.
    channels = sums.shape[1] // bins
    wrapped = features.reshape(len(features), features.shape[1] // channels, channels)
    _write_sums(
        wrapped[:, -1] if pooling == _FIRST else wrapped.sum(1), pairs.points, targets, sums
    )
    if has_offsets:
        _write_sums(pairs.offsets, None, targets, offset_sums)
    sizes.copy_(_tally(targets, sizes.numel()).view(sizes.shape))
    links[: len(targets)] = torch.stack([pairs.points, pairs.queries, targets % bins], 1)
    return len(targets)


def _pool_vectors_backward(grad: Tensor, sizes: Tensor, links: Tensor, by_features: Tensor) -> None:
    """As in the original, every channel has a gradient, even those that were overwritten."""
    points, queries, own_bins = links.long().unbind(1)
    channels = grad.shape[1] // sizes.shape[1]
    shares = grad.reshape(sizes.numel(), channels) / sizes.reshape(-1, 1).clamp(min=1).to(
        grad.dtype
    )
    sums = grad.new_empty(len(by_features), channels)
    _write_sums(shares, queries * sizes.shape[1] + own_bins, points, sums)
    by_features.copy_(sums.repeat(1, by_features.shape[1] // channels))


ENTRIES = {
    "query_stacked_local_neighbor_idxs_wrapper_stack": _list_neighbours,
    "query_three_nn_by_stacked_local_idxs_wrapper_stack": _three_nearest_listed,
    "vector_pool_grad_wrapper": returning_1(_pool_vectors_backward),
    "vector_pool_wrapper": _pool_vectors,
    "voxel_query_wrapper": returning_1(_voxel_query),
}

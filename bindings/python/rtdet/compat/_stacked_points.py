"""PointNet++'s operators on clouds that are stacked one after another. Features are [n, c]."""

from __future__ import annotations

import torch

from rtdet._generated import entries
from rtdet.compat import _point_sets
from rtdet.compat._bridge import Tensor, run


def _starts(counts: Tensor) -> Tensor:
    return counts.cumsum(0) - counts


def _clouds_of(counts: Tensor, rows: Tensor) -> Tensor:
    """As a column."""
    numbers = torch.arange(len(rows), device=rows.device)
    return (numbers[:, None] >= counts.cumsum(0)[:-1]).sum(1, keepdim=True)


def _in_the_stack(indices: Tensor, counts: Tensor, point_counts: Tensor) -> Tensor:
    """From indices within each cloud. One beyond its cloud becomes -1."""
    clouds = _clouds_of(counts, indices)
    is_beyond = (indices < 0) | (indices >= point_counts[clouds])
    return (indices.long() + _starts(point_counts)[clouds]).masked_fill_(is_beyond, -1)


def ball_query(
    centres: Tensor, counts: Tensor, points: Tensor, point_counts: Tensor, indices: Tensor,
    max_radius: float, nsample: int,
) -> None:  # fmt: skip
    """Its indices count within each cloud. An empty ball has -1, and then zeros."""
    both = torch.stack([point_counts, counts], 1)
    entries.ball_query(points, centres, both, indices, radius=max_radius)
    is_empty = indices[:, :1] < 0
    indices.sub_(_starts(point_counts).to(indices.dtype)[_clouds_of(counts, centres)]).clamp_(min=0)
    indices[:, :1].masked_fill_(is_empty, -1)


def three_nearest(
    queries: Tensor, counts: Tensor, points: Tensor, point_counts: Tensor, distances: Tensor,
    indices: Tensor,
) -> None:  # fmt: skip
    both = torch.stack([point_counts, counts], 1)
    _point_sets.write_nearest(points, queries, both, distances, indices)
    firsts = _starts(point_counts).to(indices.dtype)[_clouds_of(counts, queries)]
    indices.copy_(torch.max(indices, firsts))


def sample(
    points: Tensor, scratch: Tensor, point_counts: Tensor, indices: Tensor, counts: Tensor
) -> None:
    """Fewer samples are the first of more, so the clouds are padded to one batch."""
    sizes, wanted = torch.stack([point_counts, counts]).tolist()
    places, starts = torch.arange(max(sizes), device=points.device), _starts(point_counts)[:, None]
    clouds = points[(starts + places).clamp(max=len(points) - 1)]
    is_own = places < point_counts.long()[:, None]
    found = run("furthest_point_sample", clouds, is_own, max(wanted), False) + starts
    indices.copy_(torch.cat([own[:count] for own, count in zip(found, wanted)]))


def group(
    features: Tensor, point_counts: Tensor, indices: Tensor, counts: Tensor, output: Tensor,
    *sizes: int, **named: int,
) -> None:  # fmt: skip
    """`output` is [m, c, k]: a batch of m, over the same features."""
    sources, repeated = _in_the_stack(indices, counts, point_counts), features[None]
    repeated = repeated.expand(len(indices), -1, -1)
    entries.pool_points_forward(repeated, None, sources, None, output.transpose(1, 2))


def group_backward(
    grad: Tensor, indices: Tensor, counts: Tensor, point_counts: Tensor, grad_features: Tensor,
    *sizes: int, **named: int,
) -> None:  # fmt: skip
    rows, sources = grad.transpose(1, 2).flatten(0, 1), _in_the_stack(indices, counts, point_counts)
    _point_sets.add_up(rows, None, sources.flatten(), grad_features)


def interpolate(features: Tensor, indices: Tensor, weights: Tensor, output: Tensor) -> None:
    entries.pool_points_forward(features, weights.flatten(), indices.flatten(), None, output)


def interpolate_backward(
    grad: Tensor, indices: Tensor, weights: Tensor, grad_features: Tensor
) -> None:
    _point_sets.add_up(grad, weights.flatten(), indices.flatten(), grad_features)

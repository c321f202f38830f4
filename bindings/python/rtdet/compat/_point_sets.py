"""PointNet++'s operators on batches of clouds, as mmcv orders their tensors.

The extensions are also given their tensors' sizes, which these ignore. Features are [b, c, n].
"""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch

from rtdet._generated import entries
from rtdet.compat._bridge import Tensor, library, run, written_as

_FAR = 1e10  # the squared distance of a neighbour that is missing


def sizes_first(count: int, adapter: Callable[..., None]) -> Callable[..., int]:
    """As the older extensions have it."""

    @functools.wraps(adapter)
    def entry(*arguments: Any) -> int:
        adapter(*arguments[count:], *arguments[:count])
        return 1

    return entry


def sample(points: Tensor, scratch: Tensor, indices: Tensor, *sizes: int, **named: int) -> None:
    entries.furthest_point_sample(points, None, indices)


def sample_by_distances(
    distances: Tensor, scratch: Tensor, indices: Tensor, *sizes: int, **named: int
) -> None:
    entries.furthest_point_sample(distances, None, indices, precomputed=True)


def ball_query(
    centres: Tensor, points: Tensor, indices: Tensor, b: int, n: int, m: int, min_radius: float,
    max_radius: float, nsample: int,
) -> None:  # fmt: skip
    entries.ball_query(points, centres, None, indices, radius=max_radius, min_radius=min_radius)
    indices.clamp_(min=0)


def write_nearest(
    points: Tensor, queries: Tensor, counts: Tensor, distances: Tensor, indices: Tensor
) -> None:
    """`distances` may be of any float type."""
    real = library().real_type(points, queries)
    is_real = distances.dtype == getattr(torch, real)
    computed = distances if is_real else library().empty(distances, distances.shape, real)
    entries.nearest_points(points, queries, counts, computed, indices)
    if not is_real:
        distances.copy_(computed)


def three_nearest(
    queries: Tensor, points: Tensor, distances: Tensor, indices: Tensor, *sizes: int, **named: int
) -> None:
    write_nearest(points, queries, None, distances, indices)
    indices.clamp_(min=0)


def nearest(
    points: Tensor, queries: Tensor, indices: Tensor, distances: Tensor, *sizes: int, **named: int
) -> None:
    three_nearest(queries, points, distances, indices)
    distances.clamp_(max=_FAR)


def gather(features: Tensor, indices: Tensor, output: Tensor, *sizes: int, **named: int) -> None:
    """Or groups them: `indices` is [b, m] or [b, m, k]."""
    sources = indices.flatten(1)
    with written_as(output, *output.shape[:2], sources.shape[1]) as rows:
        entries.pool_points_forward(
            features.transpose(1, 2), None, sources, None, rows.transpose(1, 2)
        )


def add_up(grad: Tensor, weights: Tensor, sources: Tensor, grad_features: Tensor) -> None:
    """This gradient does not read the features, so it serves for their shape."""
    entries.pool_points_backward(grad, grad_features, weights, sources, None, grad_features)


def gather_backward(
    grad: Tensor, indices: Tensor, grad_features: Tensor, *sizes: int, **named: int
) -> None:
    rows, summed = grad.flatten(2).transpose(1, 2), grad_features.transpose(1, 2)
    add_up(rows, None, indices.flatten(1), summed)


def interpolate(
    features: Tensor, indices: Tensor, weights: Tensor, output: Tensor, *sizes: int, **named: int
) -> None:
    links = weights.flatten(1), indices.flatten(1), None
    entries.pool_points_forward(features.transpose(1, 2), *links, output.transpose(1, 2))


def interpolate_backward(
    grad: Tensor, indices: Tensor, weights: Tensor, grad_features: Tensor, *sizes: int, **named: int
) -> None:
    links = weights.flatten(1), indices.flatten(1)
    add_up(grad.transpose(1, 2), *links, grad_features.transpose(1, 2))


def _score_sources(points: Tensor, neighbours: Tensor) -> list[Tensor]:
    """For each of PAConv's scores, its row among the points' kernels; and that of its centre."""
    count, kernels = points.shape[1:3]
    is_absent = ((neighbours < 0) | (neighbours >= count))[..., None]
    within = torch.arange(kernels, device=points.device)
    return [
        (each[..., None] * kernels + within).masked_fill(is_absent, -1).flatten(1)
        for each in (neighbours, neighbours[..., :1].expand_as(neighbours))
    ]


def assign_scores(
    points: Tensor, centres: Tensor, scores: Tensor, neighbours: Tensor, output: Tensor,
    *sizes: int, **named: int,
) -> None:  # fmt: skip
    """The originals sum, whatever their option `aggregate` says."""
    weights, size = scores.flatten(1), neighbours.shape[1] * neighbours.shape[2]
    own, central = (
        run("pool_points", features.flatten(1, 2), weights, sources, None, size, 0, False)
        for features, sources in zip((points, centres), _score_sources(points, neighbours))
    )
    output.copy_((own - central).transpose(1, 2).reshape(output.shape))


def assign_scores_backward(
    grad: Tensor, points: Tensor, centres: Tensor, scores: Tensor, neighbours: Tensor,
    grad_points: Tensor, grad_centres: Tensor, grad_scores: Tensor, *sizes: int, **named: int,
) -> None:  # fmt: skip
    rows, weights = grad.flatten(2).transpose(1, 2).contiguous(), scores.flatten(1)
    sides = zip((points, centres), (grad_points, grad_centres), _score_sources(points, neighbours))
    by_weights = weights.new_empty(2, *weights.shape)
    for (features, grad_features, sources), by_own in zip(sides, by_weights):
        flat = features.flatten(1, 2)
        with written_as(grad_features, *flat.shape) as summed:
            entries.pool_points_backward(rows, flat, weights, sources, None, summed, by_own)
    grad_centres.neg_()
    grad_scores.copy_((by_weights[0] - by_weights[1]).view(scores.shape))

"""The extension of pointnet2_ops, and of its copy in VoteNet. Its entries allocate their results."""

from __future__ import annotations

import torch

from rtdet._generated import entries
from rtdet.compat import _point_sets
from rtdet.compat._bridge import Tensor, by_name

_LEAST_SQUARED_NORM = 1e-3  # sampling takes a point nearer to the origin for padding


def furthest_point_sampling(points: Tensor, count: int) -> Tensor:
    indices = points.new_empty((len(points), count), dtype=torch.int32)
    entries.furthest_point_sample(points, (points * points).sum(2) > _LEAST_SQUARED_NORM, indices)
    return indices


def ball_query(centres: Tensor, points: Tensor, radius: float, count: int) -> Tensor:
    indices = points.new_empty((*centres.shape[:2], count), dtype=torch.int32)
    entries.ball_query(points, centres, None, indices, radius=radius)
    return indices.clamp_(min=0)


def three_nn(queries: Tensor, points: Tensor) -> list[Tensor]:
    distances = queries.new_empty((*queries.shape[:2], 3))
    indices = torch.empty_like(distances, dtype=torch.int32)
    _point_sets.three_nearest(queries, points, distances, indices)
    return [distances, indices]


def gather_points(features: Tensor, indices: Tensor) -> Tensor:
    output = features.new_empty((*features.shape[:2], *indices.shape[1:]))
    _point_sets.gather(features, indices, output)
    return output


def gather_points_grad(grad: Tensor, indices: Tensor, count: int) -> Tensor:
    grad_features = grad.new_empty((*grad.shape[:2], count))
    _point_sets.gather_backward(grad, indices, grad_features)
    return grad_features


def three_interpolate(features: Tensor, indices: Tensor, weights: Tensor) -> Tensor:
    output = features.new_empty((*features.shape[:2], indices.shape[1]))
    _point_sets.interpolate(features, indices, weights, output)
    return output


def three_interpolate_grad(grad: Tensor, indices: Tensor, weights: Tensor, count: int) -> Tensor:
    grad_features = grad.new_empty((*grad.shape[:2], count))
    _point_sets.interpolate_backward(grad, indices, weights, grad_features)
    return grad_features


EXTENSION = {
    **by_name(
        ball_query,
        furthest_point_sampling,
        gather_points,
        gather_points_grad,
        three_interpolate,
        three_interpolate_grad,
        three_nn,
    ),
    "group_points": gather_points,
    "group_points_grad": gather_points_grad,
}

"""The entries on small sets of points in the plane, which mmrotate's losses use."""

from __future__ import annotations

import math

import torch

from rtdet.compat._bridge import Tensor, by_name, widened

_CORNERS = 8  # of two boxes; also the most vertices that their intersection has


def _picked(points: Tensor, places: Tensor) -> Tensor:
    return points.gather(-2, places.long()[..., None].expand(*places.shape, points.shape[-1]))


def _ring(vertices: Tensor, mask: Tensor) -> Tensor:
    """The vertices that count by their angle, and then the others."""
    angles = torch.atan2(vertices[..., 1], vertices[..., 0]) % (2 * math.pi)
    return angles.masked_fill(~mask, math.inf).argsort(-1)


def _without_flattest(vertices: Tensor, mask: Tensor) -> Tensor:
    """Boxes that nearly coincide have repeated and collinear vertices, more than there is room for."""
    ring, count = _ring(vertices, mask), mask.long().sum(-1, keepdim=True)
    slots = torch.arange(mask.shape[-1], device=mask.device)
    before, own, after = (
        _picked(vertices, ring.gather(-1, (slots + on) % count.clamp(min=1))) for on in (-1, 0, 1)
    )
    areas = ((before - own) * (after - own).flip(-1)).unbind(-1)
    flattest = (areas[0] - areas[1]).abs().masked_fill(slots >= count, math.inf).argmin(-1, True)
    return mask & ~((slots == ring.gather(-1, flattest)) & (count > _CORNERS))


def diff_iou_rotated_sort_vertices_forward(
    vertices: Tensor, mask: Tensor, num_valid: Tensor
) -> Tensor:
    """The ring, its first vertex again, and then a crossing that does not count, which is at 0."""
    vertices = widened(vertices)
    padding = mask[..., _CORNERS:].int().argmin(-1, True) + _CORNERS
    for _ in range(int(num_valid.max()) - _CORNERS if num_valid.numel() else 0):
        mask = _without_flattest(vertices, mask)
    count, slots = mask.long().sum(-1, keepdim=True), torch.arange(_CORNERS + 1, device=mask.device)
    closed = _ring(vertices, mask).gather(-1, slots % count.clamp(min=1))
    return torch.where((slots <= count) & (count >= 3), closed, padding).int()


def chamfer_distance_forward(
    xyz1: Tensor, xyz2: Tensor, dist1: Tensor, dist2: Tensor, idx1: Tensor, idx2: Tensor
) -> None:
    """In blocks of rows, so that large sets need little memory."""
    for own, others, distances, nearest in ((xyz1, xyz2, dist1, idx1), (xyz2, xyz1, dist2, idx2)):
        rows = max((1 << 24) // max(others.numel(), 1), 1)
        for first in range(0, own.shape[1] * bool(others.numel()), rows):
            block = slice(first, first + rows)
            squares = ((own[:, block, None] - others[:, None]) ** 2).sum(3)
            distances[:, block], nearest[:, block] = squares.min(2)


def chamfer_distance_backward(xyz1: Tensor, xyz2: Tensor, *rest: Tensor) -> None:
    """Before 1.6, the indices came last and the results first."""
    if rest[0].is_floating_point():
        rest = (*rest[4:], *rest[2:4], *rest[:2])
    sets, nearest, grads = (xyz1, xyz2), rest[:2], rest[2:4]
    gradients = [gradient.zero_() for gradient in rest[4:]]
    for own, other in ((0, 1), (1, 0)):
        pulls = 2 * grads[own][..., None] * (sets[own] - _picked(sets[other], nearest[own]))
        gradients[own].add_(pulls)
        gradients[other].scatter_add_(1, nearest[own].long()[..., None].expand_as(pulls), -pulls)


ENTRIES = by_name(
    chamfer_distance_backward, chamfer_distance_forward, diff_iou_rotated_sort_vertices_forward
)

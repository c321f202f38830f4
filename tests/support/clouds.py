"""Clouds of points, and boxes in space."""

import numpy as np


def on_lattice(rng, *shape, reach=12):
    """Exact in every float type, as their distances are: so ties are true, and many."""
    return rng.integers(-reach, reach + 1, (*shape, 3)) / 4


def squared_distances(queries, points):
    """[m, n], in float64."""
    with np.errstate(invalid="ignore"):
        return ((np.float64(queries)[:, None] - np.float64(points)) ** 2).sum(2)


def searched(points, queries, counts):
    """[b, m, n]: squared distances, or NaN between different stacked clouds."""
    found = np.full((*queries.shape[:2], points.shape[1]), np.nan)
    for batch, own in enumerate(found):
        sizes = [own.shape[::-1]] if counts is None else counts[batch]
        ends = np.vstack([[0, 0], np.cumsum(sizes, 0)])
        for start, end in zip(ends, ends[1:]):
            rows, columns = slice(start[1], end[1]), slice(start[0], end[0])
            own[rows, columns] = squared_distances(queries[batch, rows], points[batch, columns])
    return found


def search_arguments(draw):
    b, n, m = draw.size(1, 2), draw.size(2, 70, 300), draw.size(1, 6)
    counts = draw.integers(0, [n // 2 + 2, m // 2 + 2], (b, 3, 2))
    return [on_lattice(draw, b, n), on_lattice(draw, b, m)], {"counts": draw.one_of(None, counts)}


def boxes(rng, *shape):
    return rng.uniform([-2, -2, -2, 1, 1, 1, -7], [2, 2, 2, 6, 6, 6, 7], (*shape, 7))


def within_boxes(points, boxes, from_bottom=False, margin=0.0):
    """[..., m, n]: whether a box holds a point; and [..., m, n, 3]: where, from 0 to 1 on its axes."""
    points, boxes = np.float64(points)[..., None, :, :], np.float64(boxes)[..., None, :]
    away, sides = points - boxes[..., :3], boxes[..., 3:6]
    flat = (away[..., 0] + 1j * away[..., 1]) * np.exp(-1j * boxes[..., 6])
    own = np.stack([flat.real, flat.imag, away[..., 2] - from_bottom * sides[..., 2] / 2], -1)
    beyond = abs(own) - sides / 2
    return (beyond[..., :2] < margin).all(-1) & (beyond[..., 2] <= 0), own / sides + 0.5


def box_arguments(draw):
    b, n, m = draw.size(1, 2), draw.size(9, 150), draw.size(1, 5)
    keywords = {"from_bottom": draw.one_of(False, True), "margin": draw.one_of(0.0, 0.4)}
    return [on_lattice(draw, b, n), boxes(draw, b, m)], keywords

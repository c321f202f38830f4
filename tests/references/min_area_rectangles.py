import itertools

import numpy as np

from support.inputs import call
from support.polygons import as_vertices


def least_rectangle(points):
    """Of those along the line through any two of the points, which are complex numbers."""
    found = []
    for a, b in itertools.product(points, points):
        turn = np.exp(1j * (np.angle(b - a) % (np.pi / 2)))
        x, y = (points / turn).real, (points / turn).imag
        corners = np.array([x.max(), x.min(), x.min(), x.max()]) + 1j * np.repeat(
            [y.min(), y.max()], 2
        )
        found.append((np.ptp(x) * np.ptp(y), (corners * turn).view(np.float64)))
    return min(found, key=lambda pair: pair[0], default=(0, np.full(8, np.nan)))[1]


def reference(points):
    return np.reshape([least_rectangle(as_vertices(row) @ [1, 1j]) for row in points], (-1, 8))


def compared(results, points):
    """Rectangles may tie. So: the area, the shape, and how far the points reach along each side."""
    (corners,) = results
    if not points.size:
        return [np.isnan(corners)]
    a, b, c, d = np.ascontiguousarray(corners, np.float64).view(complex).T
    turn = np.exp(1j * np.angle(a - b))
    seen = (np.ascontiguousarray(points, np.float64).view(complex) - b[:, None]) / turn[:, None]
    far = (d - b) / turn
    gaps = [
        seen.real.min(1),
        seen.imag.min(1),
        seen.real.max(1) - far.real,
        seen.imag.max(1) - far.imag,
    ]
    measures = (
        far.real * far.imag,
        np.array([*gaps, abs(a + c - b - d), ((c - b) / turn).real]) / 30,
    )
    return [
        *(each.astype(corners.dtype) for each in measures),
        (turn.real > 0) & (turn.imag > -1e-5),
    ]


def random_arguments(draw):
    return [draw.uniform(0, 30, (draw.size(7), 2 * draw.size(3, 4, 9, 20)))], {}


def example(draw):
    return call("min_area_rectangles", draw.uniform(3, 18))

"""Seeded inputs, and how closely a result of each type must match a float64 reference."""

import numpy as np
from ml_dtypes import bfloat16

f32 = np.float32
NAN, INF = float("nan"), float("inf")
# One rounding of the result; and that of coordinates and sums, as a share of the largest value.
TOLERANCE = {
    f32: (0, 5e-5),
    np.float64: (0, 1e-11),
    np.float16: (2**-10, 5e-5),
    bfloat16: (2**-7, 5e-5),
}
DTYPES = list(TOLERANCE)
LAYOUTS = ["contiguous", "channels_last", "scattered"]
# Rows (x1, y1, x2, y2) that must give zeros and no gradient.
NON_FINITE_BOXES = [[NAN, 0, 3, 3], [0, 0, 3, NAN], [-INF, 0, 3, 3], [0, 0, INF, 3], [INF] * 4]
WILD_NUMBERS = [NAN, INF, -INF, 3e38, -3e38, 1e10, -1e10, 1e-40, 0, -1, 2**31, 2.5]


def assert_close(results, references, absolute=None):
    for index, (found, expected) in enumerate(zip(results, references)):
        relative, default = TOLERANCE[found.dtype.type]
        largest = max(abs(expected).max(initial=0), 1)
        assert found.shape == expected.shape
        np.testing.assert_allclose(
            found.astype(np.float64), expected, relative, (absolute or default) * largest,
            equal_nan=False, err_msg=f"result {index}",
        )  # fmt: skip
    assert len(results) == len(references)


def random_rois(rng, count, shape, scale=1.0, largest=1.2):
    """Boxes from under a pixel to beyond the map, some of them over its edges."""
    images, _, height, width = shape
    centre = rng.uniform(-0.1, 1.1, (count, 2)) * [width, height]
    size = 0.3 * (largest * np.array([width, height]) / 0.3) ** rng.random((count, 2))
    corners = np.hstack([centre - size / 2, centre + size / 2]) / scale
    return np.hstack([rng.integers(images, size=(count, 1)), corners]).astype(f32)


def bad_rois(images):
    """RoIs with a non-finite coordinate, or an index that names no image."""
    rows = [[0, *box] for box in NON_FINITE_BOXES]
    return f32(rows + [[index, 0, 0, 3, 3] for index in (images, -1, NAN, 3e9)])


def random_boxes(rng, count, side=60):
    corner = rng.uniform(0, side, (count, 2))
    return np.hstack([corner, corner + rng.uniform(4, 30, (count, 2))]).astype(f32)


class Draw(np.random.Generator):
    """Random arguments. The size that is asked for in the place `emptied` is 0."""

    def __init__(self, seed, emptied=None):
        super().__init__(np.random.PCG64(seed))
        self.emptied, self.sizes_given = emptied, 0

    def one_of(self, *choices):
        return choices[self.integers(len(choices))]

    def size(self, *choices):
        self.sizes_given += 1
        return self.one_of(*choices) * (self.sizes_given - 1 != self.emptied)

    def corners(self, *shape, side=60):
        return random_boxes(self, int(np.prod(shape)), side).reshape(*shape, 4).astype(np.float64)

    def centred(self, *shape):
        """As DETR has them."""
        return self.uniform([0, 0, 0.05, 0.05], [1, 1, 0.6, 0.6], (*shape, 4))

    def counts(self, images, most):
        return self.one_of(None, *[self.integers(0, most + 2, images)] * 2)


def in_use(counts, image, most):
    return most if counts is None else min(counts[image], most)


def position_sensitive_arguments(draw):
    """Features, RoIs with wild and bad ones among them, a pooled size and a scale."""
    size = tuple(draw.choice([1, 2, 3], 2).tolist())
    sides = draw.size(*range(1, 14)), draw.size(*range(1, 14))
    shape = (draw.size(1, 2), draw.size(1, 5) * size[0] * size[1], *sides)
    odd = [[0, 9, 9, 2, 2], [0, 4, 4, 4, 4], [0, -181, -141, 160, 120]]
    rois = np.vstack([random_rois(draw, 6, np.maximum(shape, 1), 0.25), odd, bad_rois(shape[0])])
    return [draw.normal(size=shape), rois[: draw.size(len(rois))], size, 0.25]

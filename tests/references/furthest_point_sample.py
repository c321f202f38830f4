import numpy as np

from support import clouds
from support.inputs import call


def reference(points, k, mask=None, precomputed=False):
    indices = np.full((len(points), k), 0 if points.shape[1] else -1)
    for batch, cloud in enumerate(np.float64(points) if points.size else []):
        is_free = precomputed | np.isfinite(cloud).all(1)
        gaps = np.where(is_free if mask is None else is_free & mask[batch], np.inf, -np.inf)
        for sample in range(1, k):
            last = indices[batch, sample - 1]
            row = cloud[last] if precomputed else clouds.squared_distances(cloud[[last]], cloud)[0]
            gaps = np.fmin(gaps, row)
            indices[batch, sample] = gaps.argmax()
    return indices


def random_arguments(draw):
    b, n, precomputed = draw.size(1, 2), draw.size(1, 7, 300), draw.one_of(False, False, True)
    points = draw.integers(99, size=(b, n, n)) / 2 if precomputed else clouds.on_lattice(draw, b, n)
    mask = draw.one_of(None, draw.random((b, n)) < 0.6)
    return [points, draw.size(1, 9)], {"mask": mask, "precomputed": precomputed}


def example(draw):
    return call("furthest_point_sample", draw.uniform(2, 9, 3), 4)

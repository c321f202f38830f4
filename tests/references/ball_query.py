import numpy as np

from support import clouds
from support.inputs import call


def reference(points, queries, radius, k, min_radius=0.0, counts=None):
    distances = clouds.searched(points, queries, counts)
    is_near = (distances < radius**2) & ((distances >= min_radius**2) | (distances == 0))
    indices = np.full((*queries.shape[:2], k), -1)
    for at in np.ndindex(indices.shape[:2]):
        hits = np.flatnonzero(is_near[at])[:k]
        if len(hits):
            indices[at] = np.append(hits, [hits[0]] * (k - len(hits)))
    return indices


def random_arguments(draw):
    (points, queries), keywords = clouds.search_arguments(draw)
    queries[:, :1] = points[:, :1] if points.size else 0
    keywords["min_radius"] = draw.one_of(0.0, 1.0)
    return [points, queries, draw.one_of(1.25, 2.0, 9.0), draw.size(1, 5, 40)], keywords


def example(draw):
    return call("ball_query", draw.uniform(2, 9, 3), draw.uniform(2, 3, 3), 0.6, 4)

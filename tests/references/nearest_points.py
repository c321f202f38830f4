import numpy as np

from support import clouds
from support.inputs import call


def reference(points, queries, k, counts=None):
    distances = np.nan_to_num(clouds.searched(points, queries, counts), nan=np.inf, posinf=np.inf)
    distances = np.pad(distances, [(0, 0), (0, 0), (0, k)], constant_values=np.inf)
    order = np.argsort(distances, 2, kind="stable")[..., :k]
    nearest = np.take_along_axis(distances, order, 2)
    return nearest, np.where(nearest < np.inf, order, -1)


def compared(results, *arguments, **keywords):
    return [np.where(results[0] == np.inf, -1, results[0]), results[1]]


def random_arguments(draw):
    arguments, keywords = clouds.search_arguments(draw)
    return [*arguments, draw.size(1, 3, 4, 9, 35)], keywords


def example(draw):
    return call("nearest_points", draw.uniform(2, 9, 3), draw.uniform(2, 3, 3), 4)

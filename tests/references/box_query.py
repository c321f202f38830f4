import numpy as np

from support import clouds
from support.inputs import call


def reference(points, boxes, k, *bins, **keywords):
    inside, places = clouds.within_boxes(points, boxes, **keywords)
    counts = np.zeros((*boxes.shape[:2], *bins), int)
    indices = np.full((*counts.shape, k), -1)
    for *box, point in np.argwhere(inside) if counts.size else []:
        own = np.clip(places[(*box, point)] * bins, 0, np.subtract(bins, 1))
        at = (*box, *own.astype(int))
        indices[at][counts[at] : counts[at] + 1] = point
        counts[at] += 1
    return indices, counts


def random_arguments(draw):
    arguments, keywords = clouds.box_arguments(draw)
    sizes = draw.size(1, 3, 20), draw.size(1, 2), draw.size(1, 3), draw.size(1, 2)
    return [*arguments, *sizes], keywords


def example(draw):
    return call("box_query", draw.uniform(2, 19, 3), draw.uniform(2, 2, 7) + 0.2, 4, 2, 1, 3)

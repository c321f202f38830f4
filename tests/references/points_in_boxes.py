import numpy as np

from support import clouds
from support.inputs import call


def reference(points, boxes, first=False, **keywords):
    inside = clouds.within_boxes(points, boxes, **keywords)[0].swapaxes(-1, -2)
    if not first:
        return inside
    return np.where(inside.any(-1), (inside.cumsum(-1) == 0).sum(-1), -1)


def random_arguments(draw):
    arguments, keywords = clouds.box_arguments(draw)
    return arguments, {**keywords, "first": draw.one_of(False, True)}


def example(draw):
    return call("points_in_boxes", draw.uniform(2, 9, 3), draw.uniform(2, 3, 7), first=True)

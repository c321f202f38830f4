import numpy as np

from support import polygons
from support.inputs import call


def reference(first, second, mode, aligned, hull):
    ious = np.zeros((*first.shape[:2], second.shape[1]))
    for image, pair in enumerate(zip(first, second)):
        ious[image] = polygons.ious(*pair, mode, hull)
    return ious.diagonal(0, 1, 2) if aligned else ious


def random_arguments(draw):
    images, count, aligned = draw.size(1, 2), draw.size(3, 20), draw.one_of(False, False, True)
    first = polygons.stars(draw, (images, count), draw.size(3, 4, 9, 32))
    second = polygons.stars(draw, (images, count if aligned else draw.size(15)), draw.size(4, 7))
    keywords = {"mode": draw.one_of("iou", "iof"), "hull": draw.one_of(False, True)}
    return [first, second], {"aligned": aligned, **keywords}


def example(draw):
    return call(
        "polygon_iou", draw.uniform(3, 10), draw.boxes(2)[:, [0, 1, 2, 1, 0, 3]] / 5, hull=True
    )

import numpy as np
from scipy import ndimage

from support.inputs import call


def reference(masks, diagonal):
    labels, areas = np.zeros((2, *masks.shape), int)
    for at in np.ndindex(masks.shape[:-2] if masks.size else (0,)):
        found, _ = ndimage.label(masks[at] != 0, ndimage.generate_binary_structure(2, 1 + diagonal))
        _, firsts, which, counts = np.unique(found.ravel(), True, True, True)
        labels[at] = (firsts + 1)[which].reshape(found.shape) * (found > 0)
        areas[at] = counts[which].reshape(found.shape) * (found > 0)
    return labels, areas


def random_arguments(draw):
    shape = draw.size(1, 2), draw.size(1, 7, 20), draw.size(5, 32, 64, 99)
    masks = draw.random(shape) < draw.one_of(0.3, 0.45, 0.6, 0.97)
    masks = masks.astype(draw.one_of(bool, np.uint8, np.int64, np.float64))
    return [masks], {"diagonal": draw.one_of(True, True, False)}


def example(draw):
    return call("connected_components", (draw.uniform(2, 1, 5, 6) - 0.6).relu())

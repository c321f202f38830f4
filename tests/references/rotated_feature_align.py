import numpy as np
import torch

from support import formulas
from support.inputs import call
from support.samples import NAN

GRADIENTS = [0]


def reference(input, boxes, spatial_scale, *, corners):
    down, right, width, height, angle = np.moveaxis(np.float64(boxes)[..., None], 3, 0)
    places = [right + 1j * down]
    for along, across in [(1, 1), (1, -1), (-1, 1), (-1, -1)] * corners:
        places.append(places[0] + (along * width + 1j * across * height) / 2 * np.exp(1j * angle))
    at = np.concatenate(places, 3) * spatial_scale
    tents = [
        formulas.clamped_tent(formulas.tensor(np.nan_to_num(place, nan=-9)), size)
        for place, size in zip((at.imag, at.real), input.shape[2:])
    ]
    return input + torch.einsum("nijph,nijpw,nchw->ncij", *tents, input)


def random_arguments(draw):
    n, c, h, w = draw.size(1, 2), draw.size(3, 8, 19), draw.size(1, 5), draw.size(2, 7)
    # A small range crowds the samples.
    most = draw.one_of(1, 2 * h + 3)
    boxes = draw.uniform([-3, -3, 1, 1, -3], [most, most + 2, 9, 9, 3], (n, h, w, 5))
    boxes[:1, :1, :1, draw.integers(5)] = NAN
    return [draw.normal(size=(n, c, h, w)), boxes, 0.5], {"corners": draw.one_of(False, True)}


def example(draw):
    boxes = 2 * draw.uniform(1, 2, 3, 5)
    return call("rotated_feature_align", draw.leaf(1, 2, 2, 3), boxes, corners=True)

import math

import numpy as np

from support import formulas
from support.inputs import call
from support.samples import NAN

GRADIENTS = [0]


def reference(input, rois, size, scale, ratio, aligned):
    output = input.new_zeros(len(rois), input.shape[1], *size)
    t, down = np.arange(size[1]) / size[1], np.arange(size[0])[:, None] / size[0]
    basis = np.array([math.comb(3, i) * t**i * (1 - t) ** (3 - i) for i in range(4)])
    for k, image, numbers in formulas.valid_rois(rois, len(input)):
        weights = []
        for axis in (0, 1):
            at = np.array(numbers[1 - axis :: 2]) * scale
            centres = (1 - down) * (at[:4] @ basis) + down * (at[:3:-1] @ basis) - aligned / 2
            side = max(abs(at[0] - at[3]), abs(at[4] - at[7]), 1 - aligned) / size[axis]
            count = ratio if ratio > 0 else math.ceil(side)
            places = centres[..., None] + side * ((np.arange(count) + 0.5) / count - 0.5)
            tents = formulas.clamped_tent(formulas.tensor(places), input.shape[2 + axis])
            weights.append(tents.sum(2) / max(count, 1))
        output[k] = (
            weights[0][..., None] * weights[1][..., None, :] * input[image, :, None, None]
        ).sum((3, 4))
    return output


def random_arguments(draw):
    shape = draw.size(1, 2), draw.size(1, 5, 33), draw.size(1, 9), draw.size(4, 13)
    rois = np.hstack([draw.integers(0, 2, (8, 1)), draw.uniform(-4, 26, (8, 16))])
    rois[0, 1:] = (rois[0, 1:] - 11) * 9
    rois[1, 0], rois[2, draw.integers(17)] = -1, NAN
    options = draw.one_of((1, 1), (2, 5)), 0.5, draw.one_of(0, 2), draw.one_of(True, False)
    return [draw.normal(size=shape), rois[: draw.size(8)], *options], {}


def example(draw):
    return call("bezier_align", draw.features(), draw.rois(5 * draw.uniform(3, 16)), (2, 3))

import numpy as np
import torch

from support import formulas
from support.inputs import call

GRADIENTS = [0, 1, 2]


def windows(size, kernel, stride, padding, dilation):
    """Along one axis: where each window's centre lies, and each tap from there."""
    reach = dilation * (kernel - 1)
    return np.arange(-padding, size + padding - reach, stride) + reach // 2, np.arange(
        kernel
    ) * dilation - reach // 2


def reference(value, offsets, weights, size, *geometry, offset_scale, skip_centre):
    (rows, downs), (columns, rights) = map(windows, size, *geometry)
    centres = torch.tensor([(x, y) for y in rows for x in columns]).view(-1, 1, 1, 2)
    taps = [(x, y) for x in rights for y in downs if not (skip_centre and x == y == 0)]
    x, y = (centres + (torch.tensor(taps).view(-1, 2) + offsets) * offset_scale).unbind(-1)
    # At exactly -1 a point has no gradient either.
    shares = formulas.tent(y, size[0]), formulas.tent(x, size[1]), weights * ((x > -1) & (y > -1))
    return torch.einsum("nqmph,nqmpw,nqmp,nhwmd->nqmd", *shares, value.unflatten(1, size)).flatten(
        2
    )


def random_arguments(draw):
    size, kernel = (draw.size(5, 9), draw.size(6, 11)), draw.one_of((3, 3), (1, 3), (2, 3), (3, 2))
    geometry = [kernel, *(draw.integers(low, 3, 2).tolist() for low in (1, 0, 1))]
    skip_centre = draw.one_of(False, kernel[0] * kernel[1] % 2 == 1)
    queries = np.prod([len(centres) for centres, _ in map(windows, size, *geometry)])
    images, groups = draw.size(1, 2), draw.size(1, 3)
    points = images, queries, groups, kernel[0] * kernel[1] - skip_centre
    value = draw.normal(size=(images, size[0] * size[1], groups, draw.size(3, 16)))
    # Training starts from offsets of 0, where the gradient must be taken from one side.
    offsets = draw.normal(size=(*points, 2)) * draw.one_of(0, 2, 2)
    keywords = {"offset_scale": draw.one_of(1.0, 2.0, 0.5), "skip_centre": skip_centre}
    return [value, offsets, draw.random(points), size, *geometry], keywords


def example(draw):
    tensors = draw.leaf(1, 6, 2, 3), draw.leaf(1, 4, 2, 2, 2), draw.leaf(1, 4, 2, 2)
    return call("deform_aggregate", *tensors, (2, 3), (1, 2), offset_scale=1.5)

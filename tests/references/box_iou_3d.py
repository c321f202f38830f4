import numpy as np
import shapely

from support import clouds
from support.inputs import call


def _bases_and_spans(boxes, from_above, from_bottom):
    x, y, z, length, width, height, angle = np.moveaxis(np.float64(boxes)[..., None], -2, 0)
    corners = length * np.array([1, 1, -1, -1]) + width * np.array([-1j, 1j, 1j, -1j])
    corners = x + 1j * y + corners / 2 * np.exp(1j * angle)
    bases = shapely.polygons(np.stack([corners.real, corners.imag], -1))
    if from_above:
        return bases, np.zeros(bases.shape), np.ones(bases.shape)
    bottoms = z - (not from_bottom) * height / 2
    return bases, bottoms[..., 0], (bottoms + height)[..., 0]


def reference(first, second, mode="iou", aligned=False, from_above=False, from_bottom=False):
    if not aligned:
        first, second = first[..., None, :], second[..., None, :, :]
    if not first.size or not second.size:
        return np.zeros(np.broadcast_shapes(first.shape, second.shape)[:-1])
    sides = [_bases_and_spans(boxes, from_above, from_bottom) for boxes in (first, second)]
    bases, bottoms, tops = zip(*sides)
    shared = shapely.area(shapely.intersection(*bases))
    shared = shared * (np.minimum(*tops) - np.maximum(*bottoms)).clip(0)
    own, other = (shapely.area(base) * (top - bottom) for base, bottom, top in sides)
    return shared / {"iou": own + other - shared, "iof": own, "intersection": 1}[mode]


def random_arguments(draw):
    images, count, aligned = draw.size(1, 2), draw.size(3, 37), draw.one_of(False, False, True)
    shapes = (images, count), (images, count if aligned else draw.size(5, 70))
    keywords = {"mode": draw.one_of("iou", "iof", "intersection"), "aligned": aligned}
    keywords.update({name: draw.one_of(False, True) for name in ("from_above", "from_bottom")})
    return [clouds.boxes(draw, *shape) * [2, 2, 1, 1, 1, 1, 1] for shape in shapes], keywords


def example(draw):
    return call("box_iou_3d", draw.uniform(3, 7), draw.uniform(2, 7), from_bottom=True)

import numpy as np

from support import formulas
from support.inputs import call

GRADIENTS = [0, 4, 5]


def reference(value, shapes, starts, level_points, locations, weights):
    images, queries, heads, _ = weights.shape
    output = value.new_zeros(images, queries, heads * value.shape[3])
    for level, end in enumerate(np.cumsum(level_points)):
        points, own = slice(end - level_points[level], end), slice(level, level + 1)
        output = output + formulas.ms_deform_attn(
            value,
            locations[:, :, :, None, points],
            weights[:, :, :, None, points],
            shapes[own],
            starts[own],
        )
    return output


def random_arguments(draw):
    shapes = draw.integers(1, 7, (draw.size(1, 3), 2))
    level_points, areas = draw.choice([0, 1, 3, 6], len(shapes)), shapes.prod(1)
    images, heads = draw.size(1, 2), draw.size(1, 3)
    points = images, draw.size(1, 20), heads, level_points.sum() + draw.one_of(0, 0, 2)
    value = draw.normal(size=(images, areas.sum(), heads, draw.size(3, 32)))
    tables = shapes, areas.cumsum() - areas, level_points
    return [value, *tables, draw.uniform(-0.2, 1.2, (*points, 2)), draw.random(points)], {}


def example(draw):
    return call(
        "ms_deform_attn_uneven", draw.leaf(1, 8, 2, 3), draw.integers([2, 3], [1, 2]), draw.integers(0, 6),
        draw.integers(1, 2), draw.uniform(1, 3, 2, 3, 2).requires_grad_(), draw.leaf(1, 3, 2, 3),
    )  # fmt: skip

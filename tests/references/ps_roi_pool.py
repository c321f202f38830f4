import numpy as np

from support import formulas, samples
from support.inputs import call


def windows(low, high, bins, size, real):
    """The bins' edges are decided in the type of the call."""
    start, end = formulas.round_away(low), formulas.round_away(high)
    edges = np.arange(bins + 1, dtype=real) * (real(max(end - start, 1)) / real(bins))
    pixels = np.arange(size)
    inside = (pixels >= np.floor(edges[:-1, None]) + start) & (
        pixels < np.ceil(edges[1:, None]) + start
    )
    inside[:, -1:] = False
    return formulas.tensor(inside / np.maximum(inside.sum(1, keepdims=True), 1))


def reference(input, boxes, output_size, spatial_scale):
    planes = input.unflatten(1, (-1, *output_size))
    output = input.new_zeros(len(boxes), planes.shape[1], *output_size)
    for k, image, box in formulas.valid_rois(boxes, len(input)):
        x1, y1, x2, y2 = (number * spatial_scale for number in box)
        rows = windows(y1, y2, output_size[0], input.shape[2], boxes.dtype.type)
        columns = windows(x1, x2, output_size[1], input.shape[3], boxes.dtype.type)
        output[k] = (planes[image] * rows[:, None, :, None] * columns[:, None, :]).sum((3, 4))
    return output


GRADIENTS = [0]


def random_arguments(draw):
    return samples.position_sensitive_arguments(draw), {}


def example(draw):
    return call("ps_roi_pool", draw.features(6), draw.rois(draw.boxes(3)), (2, 3), 0.5)

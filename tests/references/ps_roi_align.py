import numpy as np
import torch

from support import formulas, samples
from support.inputs import call


def reference(input, boxes, output_size, spatial_scale, sampling_ratio):
    planes = input.unflatten(1, (input.shape[1] // np.prod(output_size), *output_size))
    output = input.new_zeros(len(boxes), planes.shape[1], *output_size)
    for k, image, (x1, y1, x2, y2) in formulas.valid_rois(boxes, len(input)):
        weights = []
        for (low, high), bins, size in zip([(y1, y2), (x1, x2)], output_size, input.shape[2:]):
            step = (high - low) * spatial_scale / bins
            count = sampling_ratio if sampling_ratio > 0 else max(int(np.ceil(step)), 0)
            places = torch.arange(bins)[:, None] + (torch.arange(count).double() + 0.5) / count
            tents = formulas.clamped_tent(low * spatial_scale - 0.5 + places * step, size)
            weights.append(tents.sum(1) / max(count, 1))
        output[k] = torch.einsum("ih,jw,dijhw->dij", *weights, planes[image])
    return output


GRADIENTS = [0]


def random_arguments(draw):
    return [*samples.position_sensitive_arguments(draw), draw.one_of(-1, 1, 2)], {}


def example(draw):
    return call("ps_roi_align", draw.features(6), draw.rois(draw.boxes(3)), (2, 3), 0.5)

import torch

from support import formulas, samples
from support.inputs import call

GRADIENTS = [0, 1]


def means(low, high, bins, size):
    """[bins, size], from the integral of a pixel's tent: a second difference of squares."""
    edges = low + (high - low) * torch.arange(bins + 1) / bins
    apart = (edges[:, None] - torch.arange(size)).clamp(-1, 1)
    integrals = (apart + 1) ** 2 / 2 - apart.relu() ** 2
    return integrals.diff(dim=0) * bins / (high - low)


def reference(input, boxes, output_size, spatial_scale):
    output = input.new_zeros(len(boxes), input.shape[1], *output_size)
    for k, image, _ in formulas.valid_rois(boxes.detach().numpy(), len(input)):
        x1, y1, x2, y2 = boxes[k, 1:, None] * spatial_scale
        if x2 > x1 and y2 > y1:
            rows = means(y1, y2, output_size[0], input.shape[2])
            output[k] = rows @ input[image] @ means(x1, x2, output_size[1], input.shape[3]).T
    return output


def random_arguments(draw):
    features, rois, *options = samples.position_sensitive_arguments(draw)
    return [features[:, :19], rois, *options], {}


def example(draw):
    rois = draw.rois(draw.boxes(3)).requires_grad_()
    # Finite differences must not move an index to another image.
    rois.data[:, 0] += 0.5
    return call("precise_roi_pool", draw.features(), rois, (2, 3), 0.8)

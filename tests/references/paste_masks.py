import numpy as np
import torch
from torch.nn import functional
from torchvision.models.detection.roi_heads import paste_masks_in_image

from support import formulas
from support.inputs import call


def resized(masks, size):
    return functional.interpolate(masks[:, None], size, mode="bilinear")[:, 0]


def pasted(masks, boxes, size, placement):
    if boxes is None:
        return resized(masks, size)
    if placement == "pixels":
        # Which pixels a box covers is decided in the type of the call.
        return paste_masks_in_image(masks[:, None], torch.from_numpy(boxes), size)[:, 0]
    pixels = torch.stack(torch.meshgrid(*map(torch.arange, size[::-1]), indexing="xy"), 2)
    start, end = formulas.tensor(boxes)[:, None, None].split(2, 3)
    if placement == "cropped":
        return resized(masks, size) * ((pixels >= start) & (pixels < end)).all(3)
    grid = 2 * (pixels + 0.5 - start) / (end - start) - 1
    return functional.grid_sample(masks[:, None], grid, align_corners=False)[:, 0]


def reference(masks, boxes, size, threshold, placement):
    images = np.zeros((len(masks), *size))
    if masks.size and images.size:
        images = pasted(formulas.tensor(masks), boxes, size, placement)
    return images if threshold is None else images > threshold


def random_arguments(draw):
    masks = draw.random((draw.size(1, 4), draw.size(1, 7, 28), draw.size(2, 7, 28)))
    size = draw.size(40, 50), draw.size(40, 270)
    boxes = draw.one_of(None, *[draw.corners(len(masks), side=40) - 3] * 4)
    return [masks, boxes, size], {
        "threshold": draw.one_of(None, None, 0.4567),
        "placement": draw.one_of("pixels", "exact", "cropped"),
    }


def example(draw):
    return call("paste_masks", draw.uniform(2, 3, 3), draw.boxes(2), (7, 6))

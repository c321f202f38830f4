import numpy as np
from torchvision.models.detection._utils import BoxCoder

from support import formulas
from support.inputs import call


def reference(anchors, targets, matches, weights):
    deltas, (images, places) = np.zeros(anchors.shape), np.nonzero(matches >= 0)
    pairs = targets[images, matches[images, places]], anchors[images, places]
    deltas[images, places] = BoxCoder(weights).encode_single(*map(formulas.tensor, pairs))
    return deltas


def random_arguments(draw):
    images, anchors, targets = draw.size(2), draw.size(1, 300), draw.size(1, 4)
    boxes = draw.corners(images, anchors), draw.corners(images, targets)
    return [*boxes, draw.integers(-2, targets, (images, anchors)), (10.0, 9.0, 5.0, 4.0)], {}


def example(draw):
    return call("encode_boxes", draw.boxes(3), draw.boxes(2), draw.integers(1, -1, 0))

import numpy as np
import torch
from torch.nn import functional
from torchvision import ops

from support import detr, formulas
from support.inputs import call

GRADIENTS = [0, 1]


def reference(logits, boxes, labels, target_boxes, matches, class_loss, alpha, gamma):
    layers, images, queries = map(torch.from_numpy, np.nonzero(matches >= 0))
    targets = torch.from_numpy(matches[matches >= 0])
    own, wanted = boxes[layers, images, queries], formulas.tensor(target_boxes)[images, targets]
    places = layers, images, queries, torch.from_numpy(labels.astype(int))[images, targets]
    truth = torch.zeros_like(logits)
    if class_loss == "focal":
        truth[places] = 1
        of_classes = ops.sigmoid_focal_loss(logits, truth, alpha, gamma)
    else:
        weight = alpha * logits.detach().sigmoid() ** gamma
        ious = ops.box_iou(detr.corners(own.detach()), detr.corners(wanted)).diag()
        truth[places] = weight[places] = ious
        of_classes = weight * functional.binary_cross_entropy_with_logits(
            logits, truth, reduction="none"
        )
    gious = ops.generalized_box_iou(detr.corners(own), detr.corners(wanted)).diag()
    of_boxes = torch.stack([(own - wanted).abs().sum(1), 1 - gious], 1)
    of_boxes = logits.new_zeros(len(logits), 2).index_add(0, layers, of_boxes)
    return torch.cat([of_classes.sum((1, 2, 3))[:, None], of_boxes], 1)


def random_arguments(draw):
    arguments = detr.random_arguments(draw)
    matches = draw.integers(-3, arguments[2].shape[1], arguments[0].shape[:3])
    return [*arguments, matches], {
        "class_loss": draw.one_of("focal", "varifocal"),
        "alpha": draw.one_of(0.25, 0.75),
        "gamma": draw.one_of(2.0, 1.5, 0.0),
    }


def example(draw):
    matches = draw.integers([[1, -1, 0], [-1, -1, 0]], [[0, 1, -1], [1, 1, -1]])
    return call("detr_set_loss", *detr.example_arguments(draw), matches)

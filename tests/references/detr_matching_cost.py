import itertools

import torch
from torchvision.ops import generalized_box_iou

from support import detr, formulas
from support.inputs import call
from support.samples import in_use


def reference(logits, boxes, labels, target_boxes, counts, class_cost, gamma, log_eps, l1_weight):
    logits, boxes, target_boxes = map(formulas.tensor, (logits, boxes, target_boxes))
    layers, images, queries, _ = logits.shape
    of_class = -logits
    if class_cost == "focal":
        yes, no = logits.sigmoid(), (-logits).sigmoid()
        of_class = (
            0.75 * yes**gamma * (no + log_eps).log() - 0.25 * no**gamma * (yes + log_eps).log()
        )
    cost = logits.new_zeros(layers, images, labels.shape[1], queries)
    for layer, image in itertools.product(range(layers), range(images)):
        used = in_use(counts, image, labels.shape[1])
        wanted, own = target_boxes[image, :used], boxes[layer, image]
        cost[layer, image, :used] = (
            2 * of_class[layer, image].T[labels[image, :used].astype(int)]
            + l1_weight * torch.cdist(wanted, own, 1)
            - 2 * generalized_box_iou(detr.corners(wanted), detr.corners(own))
        )
    return cost


def random_arguments(draw):
    arguments = detr.random_arguments(draw)
    return [*arguments, draw.counts(*arguments[2].shape)], {
        "class_cost": draw.one_of("focal", "focal", "negated"),
        "gamma": draw.one_of(2.0, 1.5),
        "log_eps": draw.one_of(0.0, 1e-8, 1e-2),
        "l1_weight": draw.one_of(5.0, 1.0),
    }


def example(draw):
    tensors = [tensor.detach() for tensor in detr.example_arguments(draw)]
    return call("detr_matching_cost", *tensors, draw.integers(2, 1))

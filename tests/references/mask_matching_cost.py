import numpy as np
import torch
from torch.nn import functional

from support import formulas
from support.inputs import call
from support.samples import in_use


def sampled(masks, points):
    masks, points = formulas.tensor(masks * 1.0), formulas.tensor(points)
    rows = formulas.tent(points[:, 1] * masks.shape[1] - 0.5, masks.shape[1])
    columns = formulas.tent(points[:, 0] * masks.shape[2] - 0.5, masks.shape[2])
    return torch.einsum("kyx,py,px->kp", masks, rows.double(), columns.double())


def reference(logits, target_masks, points, counts, dice_weight):
    cost = np.zeros((len(logits), target_masks.shape[1], logits.shape[1]))
    for image, own in enumerate(logits):
        wanted = target_masks[image, : in_use(counts, image, cost.shape[1])]
        own, wanted = torch.broadcast_tensors(
            sampled(own, points[image]), sampled(wanted, points[image])[:, None]
        )
        entropy = functional.binary_cross_entropy_with_logits(own, wanted, reduction="none")
        dice = 1 - (2 * (own.sigmoid() * wanted).sum(2) + 1) / ((own.sigmoid() + wanted).sum(2) + 1)
        cost[image, : len(wanted)] = 5 * entropy.mean(2).nan_to_num() + dice_weight * dice
    return cost


def random_arguments(draw):
    images, targets = draw.size(2), draw.size(1, 3)
    logits = 3 * draw.normal(size=(images, draw.size(1, 4), draw.size(5), draw.size(1, 7)))
    masks = (draw.random((images, targets, draw.size(11), 9)) < 0.4).astype(
        draw.one_of(float, bool, "uint8")
    )
    points = draw.uniform(-0.1, 1.1, (images, draw.size(3, 300), 2))
    return [logits, masks, points, draw.counts(images, targets)], {
        "dice_weight": draw.one_of(5.0, 2.0)
    }


def example(draw):
    return call(
        "mask_matching_cost", draw.uniform(3, 4, 4), draw.uniform(2, 6, 5), draw.uniform(9, 2)
    )

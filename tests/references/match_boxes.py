import numpy as np
import torch
from torchvision.models.detection._utils import Matcher
from torchvision.ops import box_iou

from support.inputs import call
from support.samples import in_use


def reference(anchors, targets, high, low, counts, rescue, min_iou, anchor_counts):
    """The IoUs are decided in the type of the call."""
    matches, highest = np.full(anchors.shape[:2], -2), np.zeros(anchors.shape[:2])
    for image, (own, wanted) in enumerate(zip(anchors.astype(targets.dtype), targets)):
        own = own[: in_use(anchor_counts, image, len(own))]
        ious = box_iou(
            torch.tensor(wanted[: in_use(counts, image, len(wanted))]), torch.tensor(own)
        )
        matches[image, : len(own)] = -1
        if ious.numel():
            matches[image, : len(own)] = Matcher(high, low, rescue == "own_best")(ious)
            highest[image, : len(own)] = ious.amax(0)
            for target, row in enumerate(ious.numpy() if rescue == "last" else []):
                matches[image, np.flatnonzero((row == row.max()) & (row >= min_iou))] = target
    return matches, highest


def random_arguments(draw):
    images, anchors, targets = draw.size(2), draw.size(5, 300), draw.size(1, 3)
    rescue = draw.one_of("none", "own_best", "last")
    # Whole numbers make ties.
    boxes = draw.corners(images, anchors).round(), draw.corners(images, targets).round()
    return [*boxes, 0.5, draw.one_of(0.25, 0.5), draw.counts(images, targets)], {
        "rescue": rescue,
        "min_iou": 0.2 * (rescue == "last"),
        "anchor_counts": draw.counts(images, anchors),
    }


def example(draw):
    return call("match_boxes", draw.boxes(9), draw.boxes(2), 0.5, 0.3, rescue="own_best")

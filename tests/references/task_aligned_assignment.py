import numpy as np
import torch
from torchvision.ops import complete_box_iou

from support import formulas
from support.inputs import call
from support.samples import in_use


def best(fits, count):
    return (-fits).argsort(dim=1, stable=True).argsort(dim=1) < count


def reference(scores, boxes, points, labels, targets, counts, top_k, final_top_k, min_side):
    scores, boxes, points, targets = map(formulas.tensor, (scores, boxes, points, targets))
    matches, weights = np.full(boxes.shape[:2], -1), np.zeros(boxes.shape[:2])
    for image in range(len(boxes)):
        own = targets[image, : in_use(counts, image, labels.shape[1])]
        if not (len(own) and len(points)):
            continue
        centres, sides = (
            (own[:, :2] + own[:, 2:]) / 2,
            (own[:, 2:] - own[:, :2]).clamp(min=min_side),
        )
        inside = ((points - centres[:, None]).abs() < sides[:, None] / 2).all(2)
        overlaps = complete_box_iou(own, boxes[image]).clamp(min=0) * inside
        fits = scores[image].T[labels[image, : len(own)]] ** 0.5 * overlaps**6
        claims = best(fits, top_k) & inside
        closest = overlaps.argmax(0) == torch.arange(len(own))[:, None]
        won = torch.where(claims.sum(0) > 1, closest, claims)
        won &= best(fits * won, final_top_k or len(points))
        scale = (overlaps * won).amax(1) / ((fits * won).amax(1) + 1e-9)
        matches[image] = torch.where(won.any(0), won.int().argmax(0), -1)
        weights[image] = (fits * won * scale[:, None]).sum(0)
    return matches, weights


def compared(results, *_, **__):
    """The reference lacks CIoU's 1e-7 on heights."""
    return [results[0], results[1].astype(np.float32)]


def random_arguments(draw):
    images, anchors, targets = draw.size(2), draw.size(6, 600), draw.size(1, 5)
    points = draw.uniform(0, 50, (anchors, 2))
    boxes = np.tile(points, 2) + draw.uniform(2, 12, (images, anchors, 4)) * [-1, -1, 1, 1]
    arguments = [
        draw.uniform(0.01, 1, (images, anchors, 3)), boxes, points, draw.integers(0, 3, (images, targets)),
        draw.corners(images, targets, side=25), draw.counts(images, targets),
    ]  # fmt: skip
    return arguments, {
        "top_k": draw.one_of(1, 10, 32),
        "final_top_k": draw.one_of(0, 0, 1, 3),
        "min_side": draw.one_of(0.0, 16.0),
    }


def example(draw):
    return call(
        "task_aligned_assignment", draw.uniform(1, 9, 2), draw.boxes(9)[None], 5 * draw.uniform(9, 2),
        draw.integers([1, 0]), draw.boxes(2)[None], top_k=3,
    )  # fmt: skip

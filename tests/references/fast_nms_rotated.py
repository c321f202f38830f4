import numpy as np

from support.inputs import call
from support.samples import in_use


def prob_ious(boxes, radians_cw):
    cos, sin = np.cos(radians_cw), np.sin(radians_cw)
    axes = np.stack([cos, -sin, sin, cos], 1).reshape(-1, 2, 2) * boxes[:, None, 2:4]
    spreads = axes @ axes.transpose(0, 2, 1) / 12
    mean, apart = (spreads[:, None] + spreads) / 2, boxes[:, None, :2] - boxes[:, :2]
    sizes = np.linalg.det(spreads)
    distance = np.einsum("abi,abij,abj->ab", apart, np.linalg.inv(mean), apart) / 8
    distance += np.log(np.linalg.det(mean) / np.sqrt(np.outer(sizes, sizes))) / 2
    return 1 - np.sqrt(1 - np.exp(-distance.clip(0)))


def reference(boxes, scores, iou_threshold, max_output, idxs, counts, angle):
    keep, kept_counts = np.full((len(boxes), max_output), -1), np.zeros(len(boxes), int)
    for image, own in enumerate(boxes.astype(np.float64)):
        order = np.argsort(-scores[image, : in_use(counts, image, len(own))], kind="stable")
        turns = own[order, 4] if angle == "radians_cw" else -np.radians(own[order, 4])
        labels = 0 * order if idxs is None else idxs[image, order]
        hits = (prob_ious(own[order], turns) > iou_threshold) & (labels[:, None] == labels)
        kept = order[~np.triu(hits, 1).any(0)][:max_output]
        keep[image, : len(kept)], kept_counts[image] = kept, len(kept)
    return keep, kept_counts


def random_arguments(draw):
    shape = draw.size(2), draw.size(5, 300)
    boxes = draw.uniform([0, 0, 2, 2, -90], [99, 99, 30, 30, 90], (*shape, 5))
    labels = draw.one_of(None, draw.integers(-1, 2, shape))
    options = draw.one_of(0.1, 0.45), draw.size(3, 300), labels, draw.counts(*shape)
    return [boxes, draw.random(shape).round(2), *options], {
        "angle": draw.one_of("radians_cw", "degrees_ccw")
    }


def example(draw):
    return call("fast_nms_rotated", draw.rotated(6), draw.uniform(6), 0.3, 4, angle="radians_cw")

import numpy as np

from support import polygons
from support.inputs import call


def reference(boxes, scores, iou_threshold, max_output, idxs, score_threshold):
    keep, counts = np.full((len(boxes), max_output), -1), np.zeros(len(boxes), int)
    for image, own in enumerate(boxes):
        kept = []
        for index in np.argsort(-scores[image], kind="stable"):
            rivals = [k for k in kept if idxs is None or idxs[image, k] == idxs[image, index]]
            is_free = not (polygons.ious(own[[index]], own[rivals]) > iou_threshold).any()
            kept += [index] * bool(is_free and scores[image, index] > (score_threshold or -1))
        counts[image] = min(len(kept), max_output)
        keep[image, : counts[image]] = kept[:max_output]
    return keep, counts


def random_arguments(draw):
    shape = draw.size(1, 2), draw.size(5, 80)
    options = draw.one_of(0.0, 0.1, 0.3), draw.size(3, 80)
    labels = draw.one_of(None, draw.integers(-1, 2, shape))
    arguments = [polygons.stars(draw, shape, 4), draw.random(shape).round(2), *options]
    return arguments, {"idxs": labels, "score_threshold": draw.one_of(None, 0.255)}


def example(draw):
    boxes = draw.boxes(6)[:, [0, 1, 2, 1, 2, 3, 0, 3]]
    return call("nms_quadrilaterals_padded", boxes.view(2, 3, 8), draw.uniform(2, 3), 0.1, 2)

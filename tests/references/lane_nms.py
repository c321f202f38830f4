import numpy as np

from support.inputs import call


def reference(lanes, spans, scores, threshold, max_output):
    keep, groups = np.full((len(lanes), max_output), -1), np.full(scores.shape, -1)
    rows = np.arange(lanes.shape[2])
    for image, own in enumerate(lanes.astype(np.float64)):
        present = (rows >= spans[image, :, :1]) & (rows <= spans[image, :, 1:])
        order, count = np.argsort(-scores[image], kind="stable"), 0
        for rank, lane in enumerate(order):
            if groups[image, lane] < 0 and count < max_output:
                shared = present[order[rank:]] & present[lane]
                gaps = (abs(own[order[rank:]] - own[lane]) * shared).sum(1)
                groups[image, [lane, *order[rank:][gaps < threshold * shared.sum(1)]]] = count
                keep[image, count], count = lane, count + 1
    return keep, (keep >= 0).sum(1), groups


def random_arguments(draw):
    shape, rows = (draw.size(1, 2), draw.size(5, 300)), draw.size(9, 72)
    lanes = draw.uniform(0, 200, (*shape, 1)) + draw.normal(size=(*shape, rows)).cumsum(2)
    spans = draw.integers([-2, rows // 3], [rows // 2 + 1, rows + 3], (*shape, 2))
    return [lanes, spans, draw.random(shape).round(2), draw.one_of(10, 50), draw.size(4, 20)], {}


def example(draw):
    spans = draw.integers([0, 5], [1, 3], [2, 9], [4, 5])
    return call("lane_nms", draw.uniform(4, 6), spans, draw.uniform(4), 0.3, 3)

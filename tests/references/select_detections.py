import numpy as np
from torchvision.models.detection._utils import BoxCoder
from torchvision.ops import box_convert

from support import formulas
from support import reference as plain
from support.inputs import call
from support.samples import in_use


def candidates_of(scores, score_threshold, top_k, best_class, level_sizes):
    """Each as its box, its class and its level."""
    found, edges = [], np.cumsum([0, *([len(scores)] if level_sizes is None else level_sizes)])
    passes = scores > (-np.inf if score_threshold is None else score_threshold)
    if best_class and scores.size:
        passes &= np.arange(scores.shape[1]) == scores.argmax(1)[:, None]
    for level, (start, end) in enumerate(zip(edges, edges[1:])):
        boxes, classes = np.nonzero(passes[start:end])
        best = np.sort(np.argsort(-scores[start + boxes, classes], kind="stable")[: top_k or None])
        found += [(start + boxes[at], classes[at], level) for at in best]
    return np.array(found, int).reshape(-1, 3).T


def reference(
    boxes, scores, iou_threshold, max_output, sigmoid, within, fmt, anchors, weights, image_sizes,
    min_size, counts, **choice,
):  # fmt: skip
    shape = len(scores), max_output
    results = [np.zeros((*shape, 4)), np.zeros(shape), np.full(shape, -1), np.full(shape, -1)]
    kept_counts = np.zeros(len(scores), int)
    for image, own in enumerate(scores.astype(np.float64)):
        own = (1 / (1 + np.exp(-own)) if sigmoid else own)[: in_use(counts, image, len(own))]
        places, classes, levels = candidates_of(own, **choice)
        first = 4 * classes * (boxes.shape[2] > 4)
        chosen = formulas.tensor(boxes[image, places[:, None], first[:, None] + np.arange(4)])
        if anchors is None:
            chosen = box_convert(chosen, fmt, "xyxy").numpy()
        else:
            coder = BoxCoder(weights)
            chosen = coder.decode_single(chosen, formulas.tensor(anchors[image, places])).numpy()
        chosen = chosen.reshape(-1, 4)
        if image_sizes is not None:
            chosen = chosen.clip(0, np.tile(image_sizes[image, ::-1], 2))
        large = np.flatnonzero((chosen[:, 2:] - chosen[:, :2] >= (min_size or -np.inf)).all(1))
        rivals = {"class": classes, "level": levels, "image": 0 * levels}[within]
        keep = plain.nms(chosen[large], own[places, classes][large], iou_threshold, rivals[large])
        keep = large[keep][:max_output]
        kept_counts[image] = len(keep)
        for result, values in zip(results, (chosen, own[places, classes], classes, places)):
            result[image, : len(keep)] = values[keep]
    return [*results, kept_counts]


def random_arguments(draw):
    images, count, classes = draw.size(1, 2), draw.size(7, 200, 900), draw.size(1, 5)
    columns = draw.one_of(1, max(classes, 1))
    anchors = draw.one_of(None, draw.corners(images, count))
    boxes = (
        draw.corners(images, count, columns)
        if anchors is None
        else draw.normal(size=(images, count, columns, 4))
    )
    scores = draw.normal(size=(images, count, classes)).round(draw.one_of(1, 4))
    return [boxes.reshape(images, count, 4 * columns), scores, 0.45, draw.size(5, 100)], {
        "score_threshold": draw.one_of(None, 0.3001, 0.8001),
        "top_k": draw.one_of(0, 3, 60) if count * classes < 2000 else 60,
        "sigmoid": draw.one_of(False, True),
        "best_class": draw.one_of(False, False, True),
        "within": draw.one_of("class", "level", "image"),
        "fmt": draw.one_of("xyxy", "cxcywh"),
        "anchors": anchors,
        "weights": (10.0, 8.0, 0.5, 4.0),
        "image_sizes": draw.one_of(None, draw.integers(30, 70, (images, 2))),
        "min_size": draw.one_of(None, 6.5),
        "level_sizes": draw.one_of(
            None, np.array([count // 2, 0, count - count // 2 - count // 7])
        ),
        "counts": draw.counts(images, count),
    }


def example(draw):
    return call(
        "select_detections", draw.uniform(2, 6, 4), draw.uniform(2, 6, 2), 0.3, 5, top_k=4,
        anchors=draw.boxes(12).view(2, 6, 4), level_sizes=draw.integers(4, 2), score_threshold=0.2,
    )  # fmt: skip

import numpy as np

from support.inputs import call
from support.samples import in_use


def reference(ious, scores, idxs, counts, method, sigma):
    def spared(iou):
        return np.exp(-sigma * iou**2) if method == "gaussian" else 1 - iou

    lowered = np.zeros(scores.shape)
    for image, own in enumerate(ious.astype(np.float64)):
        order = np.argsort(-scores[image, : in_use(counts, image, len(own))], kind="stable")
        labels = 0 * order if idxs is None else idxs[image, order]
        upper = np.triu(own[order][:, order] * (labels[:, None] == labels), 1)
        decays = spared(upper) / spared(upper.max(0, initial=0))[:, None]
        lowered[image, order] = scores[image, order] * decays.min(0, initial=1)
    return lowered


def random_arguments(draw):
    images, count = draw.size(2), draw.size(4, 280)
    ious = 0.95 * draw.random((images, count, count)) ** 20
    labels = draw.one_of(None, draw.integers(0, 3, (images, count)))
    arguments = [ious, draw.random((images, count)).round(2), labels, draw.counts(images, count)]
    return arguments, {"method": draw.one_of("gaussian", "linear"), "sigma": draw.one_of(2.0, 0.5)}


def example(draw):
    return call("matrix_nms", draw.uniform(5, 5), draw.uniform(5))

import numpy as np
from torch.nn import functional

from support import formulas
from support.inputs import call


def reference(logits, size, threshold):
    if not logits.size or 0 in size:
        return np.zeros(len(logits)), np.zeros(len(logits), int)
    resized = functional.interpolate(
        formulas.tensor(logits)[:, None], size, mode="bilinear"
    ).flatten(1)
    areas = (resized > threshold).sum(1)
    return (resized.sigmoid() * (resized > threshold)).sum(1) / areas.clamp(min=1), areas


def random_arguments(draw):
    logits = 3 * draw.normal(size=(draw.size(1, 3), draw.size(1, 9), draw.size(2, 14)))
    return [logits, (draw.size(5, 12), draw.size(7, 270)), draw.one_of(0.0, 2.0)], {}


def example(draw):
    return call("mask_scores", draw.uniform(2, 3, 4) - 0.5, (5, 6))

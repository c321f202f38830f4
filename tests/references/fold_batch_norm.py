import numpy as np

from support.inputs import call


def reference(weight, bias, mean, variance, eps):
    scale = weight.astype(np.float64) / np.sqrt(variance.astype(np.float64) + eps)
    return scale[:, None, None], (bias - mean * scale)[:, None, None]


def random_arguments(draw):
    channels = draw.size(1, 300)
    return [
        *draw.normal(size=(3, channels)),
        draw.uniform(0.01, 9, channels),
        draw.one_of(0.0, 0.1),
    ], {}


def example(draw):
    return call("fold_batch_norm", *(draw.uniform(3) + 0.1 for _ in range(4)))

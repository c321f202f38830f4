import numpy as np

from support.inputs import call


def reference(matches, noise, size, most_positives):
    samples, counts = np.full((len(matches), size), -1), np.zeros((len(matches), 2), int)
    for image, order in enumerate(np.argsort(-noise, kind="stable")):
        positives = order[matches[image, order] >= 0][: min(most_positives, size)]
        negatives = order[matches[image, order] == -1][: size - len(positives)]
        counts[image] = len(positives), len(negatives)
        samples[image, : counts[image].sum()] = sorted(positives) + sorted(negatives)
    return samples, counts


def random_arguments(draw):
    shape = draw.size(1, 2), draw.size(10, 700, 5000)
    close = 1 + draw.integers(0, 300, shape) * 2.0**-23
    noise = draw.one_of(draw.random(shape), draw.integers(-1, 2, shape) * 1.0, close)
    matches = draw.choice([-2, -1, 0, 5], shape, p=draw.dirichlet([1, 3, 0.3, 0.3]))
    return [matches, noise, draw.size(8, 256), draw.one_of(0, 4, 128, 128)], {}


def example(draw):
    return call("sample_matches", draw.integers(0, -1, 2, -1, -2, 1, -1), draw.uniform(7), 4, 2)

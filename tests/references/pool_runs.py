import numpy as np

from support.inputs import call


def reference(features, size, starts, lengths, targets, sources=None, weights=None, picks=None):
    features, output = np.asarray(features), np.zeros((size, features.shape[1]))
    links = np.arange(next(len(each) for each in (sources, picks, features) if each is not None))
    sources, picks = (links if each is None else each for each in (sources, picks))
    weights = np.ones(len(links)) if weights is None else np.asarray(weights)
    is_kept = (sources >= 0) & (sources < len(features)) & (picks >= 0) & (picks < len(weights))
    for start, length, row in zip(starts, lengths, targets):
        own = links[is_kept & (links >= start) & (links < start + length) & (start >= 0)]
        if 0 <= row < size:
            output[row] = weights[picks[own]] @ features[sources[own]]
    return output


def random_arguments(draw):
    n, size, c = draw.size(9, 200), draw.size(1, 7), draw.size(1, 4, 8, 11)
    runs, links, weights = draw.size(1, 6), draw.size(20, 300), draw.size(5, 250)
    spans = draw.integers(-1, 30, (runs,)), draw.integers(-1, draw.one_of(12, 320), (runs,))
    sources, picks = (draw.one_of(None, draw.integers(-1, k + 1, (links,))) for k in (n, weights))
    targets = draw.integers(-1, size + 1, (runs,))
    features, weights = (draw.integers(-9, 9, shape) / 4 for shape in ((n, c), (weights,)))
    return [features, size, *spans, targets, sources, weights, picks], {}


def example(draw):
    spans, targets = (draw.integers(0, 2), draw.integers(2, 3)), draw.integers(3, 1)
    return call("pool_runs", draw.uniform(5, 4), 4, *spans, targets)

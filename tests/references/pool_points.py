import numpy as np
import torch

from support.inputs import call

GRADIENTS = [0, 4]


def reference(features, size, sources, targets, weights, reduction="sum", grouped=False):
    batches, rows, channels = features.shape
    output = features.new_zeros(batches, size, channels) + 0 * (features.sum() + weights.sum())
    links = np.arange(weights.shape[1])
    for batch in range(batches if len(links) else 0):
        starts = links * rows // len(links) if sources is None else sources[batch]
        ends = links * size // len(links) if targets is None else targets[batch]
        is_kept = (starts >= 0) & (starts < rows) & (ends >= 0) & (ends < size)
        for row in np.unique(ends[is_kept]):
            own = links[is_kept & (ends == row)]
            terms = features[batch, starts[own]] * weights[batch, own, None]
            pooled = terms.max(0)[0] if reduction == "max" else getattr(torch, reduction)(terms, 0)
            output[batch, row] = pooled
    return output


def random_arguments(draw):
    b, n, size, c = draw.size(1, 2), draw.size(2, 15), draw.size(1, 5), draw.size(1, 4, 11)
    links, absent = draw.size(30, 210), draw.one_of("sources", "targets", "")
    sources = None if absent == "sources" and n else draw.integers(-1, n + 1, (b, links))
    targets = None if absent == "targets" and size else draw.integers(-1, size + 1, (b, links))
    grouped = targets is not None and draw.one_of(False, True)
    targets = -np.sort(-targets) if grouped else targets
    # Their products are exact, so a maximum's ties are true.
    features, weights = draw.integers(-9, 9, (b, n, c)) / 4, draw.integers(-9, 9, (b, links)) / 4
    keywords = {"reduction": draw.one_of("sum", "mean", "max"), "grouped": grouped}
    return [features, size, sources, targets, weights], keywords


def example(draw):
    sources, targets = draw.integers(0, 2, 2, 1, -1), draw.integers(1, 0, 1, 1, 0)
    return call("pool_points", draw.leaf(3, 2), 4, sources, targets, draw.leaf(5), reduction="mean")

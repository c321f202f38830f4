import numpy as np
from scipy import optimize

from support.inputs import call
from support.samples import in_use

# Beyond any sum of the finite costs below.
IRRESISTIBLE, FORBIDDEN = -1e4, 1e8


def finite(cost):
    return np.nan_to_num(
        cost.astype(np.float64), nan=FORBIDDEN, posinf=FORBIDDEN, neginf=IRRESISTIBLE
    )


def reference(cost, counts, by_column):
    matches = np.full((len(cost), cost.shape[1 + by_column]), -1)
    for index, problem in enumerate(finite(cost)):
        pairs = optimize.linear_sum_assignment(problem[: in_use(counts, index, len(problem))])
        pairs = np.array(pairs)[:, problem[pairs] < FORBIDDEN]
        matches[index, pairs[int(by_column)]] = pairs[1 - by_column]
    return matches


def compared(results, cost, counts, by_column):
    """How many are matched, to how many partners, and at what cost."""
    sizes, totals = [], []
    for index, (problem, matches) in enumerate(zip(finite(cost), results[0])):
        own = np.flatnonzero(matches >= 0)
        rows, columns = (matches[own], own) if by_column else (own, matches[own])
        assert (rows < in_use(counts, index, len(problem))).all()
        sizes.append([len(own), len(set(matches[own])), len(matches)])
        totals.append(problem[rows, columns].sum())
    return [np.array(sizes, int), np.array(totals, np.float64)]


def random_arguments(draw):
    shape = draw.size(3), draw.size(1, 9, 40, 270), draw.size(2, 9, 40, 300)
    shape = shape if min(shape[1:]) < 270 else (shape[0], 30, shape[2])
    alike = draw.normal(size=(shape[0], 1, shape[2])) + 0.01 * draw.normal(size=shape)
    cost = draw.one_of(draw.normal(size=shape), draw.integers(0, 3, shape) * 1.0, alike)
    odd = draw.choice([np.inf, np.nan, np.inf, -np.inf], shape, p=[0.4, 0.3, 0.28, 0.02])
    cost = np.where(draw.random(shape) < draw.one_of(0, 0.2, 0.93), odd, cost)
    return [cost, draw.counts(*shape[:2])], {"by_column": draw.one_of(False, True)}


def example(draw):
    return call("linear_sum_assignment", draw.uniform(2, 3, 4), draw.integers(3, 2))

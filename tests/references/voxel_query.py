import numpy as np

from support.inputs import call


def reference(points, queries, cells, grid, radius, k, *reaches):
    points, queries = np.asarray(points), np.asarray(queries)
    indices, places = np.full((len(queries), k), -1), np.argwhere(np.ones(grid.shape))
    for row, query, cell in zip(indices, queries, cells):
        around = grid[tuple(places[(abs(places - cell) <= [0, *reaches]).all(1)].T)]
        around = around[(around >= 0) & (around < len(points))]
        hits = around[((points[around] - query) ** 2).sum(1) <= radius**2][:k]
        if len(hits):
            row[:] = np.append(hits, [hits[0]] * (k - len(hits)))
    return indices


def random_arguments(draw):
    n, m = draw.size(1, 40), draw.size(3, 11)
    points, queries = (draw.integers(-3, 4, (count, 3)) / 2 for count in (n, m))
    shape = draw.size(1, 2), draw.size(2, 4), draw.size(3, 5), draw.size(4, 7)
    cells = np.stack([draw.integers(-1, size + 1, (m,)) for size in shape], 1)
    grid, reaches = draw.integers(-n - 1, n + 1, shape), [draw.one_of(0, 1, 4) for _ in "zyx"]
    return [points, queries, cells, grid, draw.one_of(1.5, 9.0), draw.size(1, 5, 40), *reaches], {}


def example(draw):
    grid, cells = draw.integers(0, 1, -1, 2).reshape(1, 1, 2, 2), draw.integers(0, 0, 1, 0)[None]
    return call("voxel_query", draw.uniform(3, 3), draw.uniform(1, 3), cells, grid, 0.9, 4, 0, 1, 1)

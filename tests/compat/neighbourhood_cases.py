"""OpenPCDet's voxel query and vector pooling. The references are plain loops."""

import itertools

import numpy as np

from compat.case import Case, Written, added, f32
from compat.point_cases import STACKS
from support import clouds

i32 = np.int32
POINT_COUNTS, QUERY_COUNTS, RADIUS, BINS = i32([50, 0, 70]), i32([4, 1, 5]), 1.5, (2, 3, 4)


def padded(rows, length):
    rows = i32(rows)
    return np.concatenate([rows, np.zeros((length - len(rows), *rows.shape[1:]), i32)])


def voxel_cases(rng, points, queries):
    grid = i32(rng.integers(-60, len(points), (2, 3, 4, 5)).clip(-1))
    cells, expected = i32(rng.integers([0, -1, -1, -1], [2, 4, 5, 6], (len(queries), 4))), []
    for query, (image, *centre) in zip(queries, cells):
        around = [
            grid[(image, *cell)]
            for cell in np.ndindex(grid.shape[1:])
            if (abs(np.subtract(cell, centre)) <= [1, 2, 1]).all()
        ]
        near = [at for at in around if at >= 0 and ((points[at] - query) ** 2).sum() <= 2.5**2]
        expected.append((near + near[:1] * 3)[:3] or [-1, 0, 0])
    assert {len(set(row)) for row in expected} == {1, 2, 3}
    assert [-1, 0, 0] in expected
    tensors = [queries, points, cells, grid, Written(expected, i32, 0)]
    arguments = [len(queries), 3, 4, 5, 3, 2.5, 1, 2, 1, *tensors]
    yield Case(STACKS, "voxel_query_wrapper", arguments, returns=1, is_native=False)


def neighbours(points, queries, is_ball):
    of_points, of_queries = (np.repeat(range(3), each) for each in (POINT_COUNTS, QUERY_COUNTS))
    distances = np.linalg.norm(points - queries[:, None], 2 if is_ball else np.inf, 2)
    assert (distances == RADIUS).any()
    return [
        np.flatnonzero(row) for row in (distances <= RADIUS) & (of_queries[:, None] == of_points)
    ]


def list_cases(rng, points, queries):
    m, stacks = len(queries), [points, POINT_COUNTS, queries, QUERY_COUNTS]
    for is_ball, most, room in ((0, -1, 40), (1, -1, 1), (1, 2, 2)):
        rows = [row[: most if most > 0 else None] for row in neighbours(points, queries, is_ball)]
        lengths, lists = np.array([len(row) for row in rows]), i32(np.concatenate(rows))
        spans = i32(np.stack([lengths.cumsum() - lengths, lengths], 1))
        results = [padded(lists[: room * m], room * m), spans, [len(lists)]]
        arguments = [*stacks, *(Written(r, i32, 0) for r in results), room, RADIUS, most, is_ball]
        yield Case(STACKS, "query_stacked_local_neighbor_idxs_wrapper_stack", arguments, returns=0)

        centres = f32(queries[:, None] + clouds.on_lattice(rng, m, 4, reach=3))
        indices, distances = np.full((m, 4, 3), -1), np.full((m, 4, 3), np.inf)
        for query, own in itertools.product(np.flatnonzero(lengths), range(4)):
            squares = ((points[rows[query]] - centres[query, own]) ** 2).sum(1)
            order = list(squares.argsort(kind="stable"))
            order = (order + order[:1] * 2)[:3]
            indices[query, own], distances[query, own] = rows[query][order], squares[order]
        results = [Written(indices, i32), Written(distances)]
        arguments = [points, queries, centres, *results, lists, spans, m, 4]
        entry = "query_three_nn_by_stacked_local_idxs_wrapper_stack"
        yield Case(STACKS, entry, arguments, returns=0)


def links_of(points, queries, is_ball, takes_first, most):
    for query, row in enumerate(neighbours(points, queries, is_ball)):
        bins = []
        for point in row:
            x, y, z = (points[point] - queries[query] + RADIUS) // (2 * RADIUS / np.array(BINS))
            own = min(int(12 * x + 4 * y + z), 23)
            if len(bins) != most and not (takes_first and own in bins):
                bins.append(own)
                yield point, query, own


def pooling_cases(rng, points, queries):
    m, features = len(queries), f32(rng.normal(size=(len(points), 4)))
    stacks, grad = [points, POINT_COUNTS, features, queries, QUERY_COUNTS], rng.normal(size=(m, 48))
    for is_ball, takes_first, most in ((0, 0, -1), (1, 0, 3), (0, 1, -1), (0, 1, 5)):
        links = list(links_of(points, queries, is_ball, takes_first, most))
        sums, offsets, sizes = np.zeros((m, 24, 2)), np.zeros((m, 24, 3)), np.zeros((m, 24), i32)
        for point, query, own in links:
            sums[query, own] += features[point, 2:] + (not takes_first) * features[point, :2]
            offsets[query, own] += points[point] - queries[query]
            sizes[query, own] += 1
        results = [added(sums.reshape(m, -1)), added(offsets.reshape(m, -1) * (most < 0))]
        results += [Written(sizes, i32, 0), Written(padded(links, 400), i32, 0)]
        arguments = [*stacks, *results, *BINS, RADIUS, most < 0, 400, most, is_ball, takes_first]
        yield Case(STACKS, "vector_pool_wrapper", arguments, returns=len(links))

        by_features = np.zeros(features.shape)
        for point, query, own in links:
            by_features[point] += np.tile(grad[query, 2 * own : 2 * own + 2], 2) / sizes[query, own]
        backward = [f32(grad), sizes, i32(links), added(by_features)]
        yield Case(STACKS, "vector_pool_grad_wrapper", backward, returns=1)

    unchecked = [Written(r.expected, r.dtype, is_checked=False) for r in results[:3]]
    too_few = [*stacks, *unchecked, np.zeros((2, 3), i32), *BINS, RADIUS, 1, 2, 5, 0, 1]
    yield Case(STACKS, "vector_pool_wrapper", too_few, returns=len(links))
    yield Case(STACKS, "vector_pool_wrapper", [*arguments[:-1], 2], raises="must be 0 or 1")


def cases(_, on_gpu):
    rng = np.random.default_rng(0)  # its own, since the cases assert what they cover
    points, queries = (f32(clouds.on_lattice(rng, count, reach=9)) for count in (120, 10))
    for family in (voxel_cases, list_cases, pooling_cases):
        yield from family(rng, points, queries)

"""Point sets, and points in boxes."""

import numpy as np
import torch

from compat.box_cases import MMCV
from compat.case import Case, Written, added, f32
from references import ball_query, box_query, furthest_point_sample, nearest_points, points_in_boxes
from support import clouds, formulas

i32 = np.int32
POINTNET2 = ("pointnet2._ext", "pointnet2_ops._ext")
BATCHES = "pcdet.ops.pointnet2.pointnet2_batch.pointnet2_batch_cuda"
STACKS = "pcdet.ops.pointnet2.pointnet2_stack.pointnet2_stack_cuda"
PCDET_BINS = "pcdet.ops.roiaware_pool3d.roiaware_pool3d_cuda"
PCDET_POINTS = "pcdet.ops.roipoint_pool3d.roipoint_pool3d_cuda"


def old(package, stem=None):
    return f"mmdet3d.ops.{package}.{stem or package}_ext"


def both_orders(mmcv_entry, others, tensors, **sizes):
    """mmcv has the sizes last, and the older extensions first."""
    yield Case(MMCV, mmcv_entry, tensors, sizes)
    for module, entry in others:
        yield Case(module, entry, [*sizes.values(), *tensors], returns=1)


def sampling_cases(points):
    points = points.copy()
    points[:, 0], points[:, 1] = 30, -0.01  # the second is the furthest, but is taken for padding
    points[:, 2:] = abs(points[:, 2:]) + 1
    scratch, sizes = np.full((2, 40), 1e10, f32), {"b": 2, "n": 40, "m": 6}
    taken = Written(furthest_point_sample.reference(points, 6), i32)
    others = [(old("furthest_point_sample"), "furthest_point_sampling_wrapper")]
    others += [(module, "farthest_point_sampling_wrapper") for module in (BATCHES, STACKS)]
    yield from both_orders(
        "furthest_point_sampling_forward", others, [points, scratch, taken], **sizes
    )
    matrix = f32(clouds.searched(points, points, None))
    name = "furthest_point_sampling_with_dist"
    others = [(old("furthest_point_sample"), f"{name}_wrapper")]
    yield from both_orders(f"{name}_forward", others, [matrix, scratch, taken], **sizes)
    expected = furthest_point_sample.reference(points, 6, np.tile(np.arange(40) != 1, (2, 1)))
    assert (expected != taken.expected).any()
    for module in POINTNET2:
        yield Case(module, "furthest_point_sampling", [points, 6], returns=i32(expected))

    stack = points.reshape(80, 3)
    parts = [furthest_point_sample.reference(stack[None, :30], 5)[0]]
    parts.append(30 + furthest_point_sample.reference(stack[None, 30:], 3)[0])
    arguments = [stack, scratch.ravel(), i32([30, 50]), Written(np.hstack(parts), i32), i32([5, 3])]
    yield Case(STACKS, "stack_farthest_point_sampling_wrapper", arguments, returns=1)


def search_cases(points, queries):
    shell = Written(ball_query.reference(points, queries, 2.5, 4, 1.5).clip(0), i32)
    others = [(old("ball_query"), "ball_query_wrapper")]
    sizes = {"b": 2, "n": 40, "m": 5, "min_radius": 1.5, "max_radius": 2.5, "nsample": 4}
    yield from both_orders("ball_query_forward", others, [queries, points, shell], **sizes)
    ball = i32(ball_query.reference(points, queries, 2.5, 4).clip(0))
    arguments = [2, 40, 5, 2.5, 4, queries, points, Written(ball, i32)]
    yield Case(BATCHES, "ball_query_wrapper", arguments, returns=1)

    distances, indices = nearest_points.reference(points[:, :5], queries, 6)
    tensors = [
        points[:, :5],
        queries,
        Written(indices.clip(0), i32),
        Written(distances.clip(0, 1e10)),
    ]
    yield from both_orders(
        "knn_forward", [(old("knn"), "knn_wrapper")], tensors, b=2, n=5, m=5, nsample=6
    )
    distances, indices = nearest_points.reference(points, queries, 3)
    others = [(module, "three_nn_wrapper") for module in (old("interpolate"), BATCHES)]
    tensors = [queries, points, Written(distances), Written(indices, i32)]
    yield from both_orders("three_nn_forward", others, tensors, b=2, n=5, m=40)
    halves = [np.float16(queries), np.float16(points), Written(distances, np.float16), tensors[3]]
    yield Case(MMCV, "three_nn_forward", halves, {"b": 2, "n": 5, "m": 40})
    for module in POINTNET2:
        yield Case(module, "ball_query", [queries, points, 2.5, 4], returns=ball)
        yield Case(module, "three_nn", [queries, points], returns=[f32(distances), i32(indices)])


def stacked_cases(rng, points, queries):
    points, queries, counts = points.reshape(80, 3), queries.reshape(10, 3), [[[30, 4], [50, 6]]]
    of_points, of_queries = i32(counts[0]).T.copy()
    starts = np.repeat([0, 30], of_queries)[:, None]
    rows = ball_query.reference(points[None], queries[None], 2.5, 4, counts=counts)[0]
    assert (rows[:, 0] < 0).any()
    tensors = [queries, of_queries, points, of_points]
    balls = Written(np.where(rows < 0, [-1, 0, 0, 0], rows - starts), i32)
    yield Case(
        MMCV, "stack_ball_query_forward", [*tensors, balls], {"max_radius": 2.5, "nsample": 4}
    )
    yield Case(STACKS, "ball_query_wrapper", [2, 10, 2.5, 4, *tensors, balls], returns=1)
    (distances,), (nearest,) = nearest_points.reference(points[None], queries[None], 3, counts)
    yield Case(STACKS, "three_nn_wrapper", [*tensors, Written(distances), Written(nearest, i32)])

    features, own = f32(rng.normal(size=(80, 5))), i32(rng.integers(0, 30, (10, 4)))
    grad = f32(rng.normal(size=(10, 5, 4)))
    output, by_features = formulas.with_gradients(lambda f: f[own + starts].mT, [features], grad)
    tensors, sizes = (
        [features, of_points, own, of_queries, Written(output)],
        {"b": 2, "c": 5, "m": 10},
    )
    yield from both_orders(
        "stack_group_points_forward",
        [(STACKS, "group_points_wrapper")],
        tensors,
        **sizes,
        nsample=4,
    )
    tensors, others = (
        [grad, own, of_queries, of_points, added(by_features)],
        [(STACKS, "group_points_grad_wrapper")],
    )
    yield from both_orders("stack_group_points_backward", others, tensors, **sizes, n=80, nsample=4)

    links, grad = [i32(nearest), f32(rng.random((10, 3)))], grad[..., 0]
    output, by_features = formulas.with_gradients(
        lambda f: (f[nearest] * torch.tensor(links[1])[..., None]).sum(1), [features], grad
    )
    yield Case(STACKS, "three_interpolate_wrapper", [features, *links, Written(output)])
    yield Case(STACKS, "three_interpolate_grad_wrapper", [grad, *links, added(by_features)])


def gathering_cases(rng):
    features, weights = f32(rng.normal(size=(2, 5, 9))), f32(rng.random((2, 6, 3)))
    indices = i32(rng.integers(0, 9, (2, 6, 3)))

    def picked(leaf, own=indices):
        return torch.stack([leaf[batch][:, own[batch]] for batch in range(2)])

    kinds = {
        "gather_points": ([indices[..., 0]], lambda f: picked(f, indices[..., 0]), {"npoints": 6}),
        "group_points": ([indices], picked, {"npoints": 6, "nsample": 3}),
        "three_interpolate": (
            [indices, weights], lambda f: (picked(f) * torch.tensor(weights)[:, None]).sum(3), {"m": 6}
        ),
    }  # fmt: skip
    for name, (links, function, more) in kinds.items():
        grad = f32(rng.normal(size=function(torch.tensor(features)).shape))
        output, by_features = formulas.with_gradients(function, [features], grad)
        ways = (
            ("forward", "", features, Written(output)),
            ("backward", "_grad", grad, added(by_features)),
        )
        for way, suffix, given, written in ways:
            entry = f"{name}{suffix}_wrapper"
            older = old(name.replace("three_", "")), way if name == "group_points" else entry
            tensors, sizes = [given, *links, written], {"b": 2, "c": 5, "n": 9, **more}
            yield from both_orders(f"{name}_{way}", [older, (BATCHES, entry)], tensors, **sizes)
            for module in POINTNET2:
                arguments = [given, *links, *[9] * bool(suffix)]
                yield Case(module, name + suffix, arguments, returns=f32(written.expected))


def paconv_cases(rng):
    leaves = [f32(rng.normal(size=shape)) for shape in ((2, 7, 3, 5), (2, 7, 3, 5), (2, 4, 2, 3))]
    neighbours, grad = rng.integers(0, 7, (2, 4, 2)), f32(rng.normal(size=(2, 5, 4, 2)))
    neighbours[0, 0, 1], batch = 7, np.arange(2)[:, None, None]

    def assigned(points, centres, scores):
        away = points[batch, neighbours % 7] - centres[batch, neighbours[..., :1]]
        return torch.einsum(
            "bnkmo,bnkm,bnk->bonk", away, scores, torch.tensor(neighbours < 7).double()
        )

    output, *gradients = formulas.with_gradients(assigned, leaves, grad)
    sizes = {"B": 2, "N0": 7, "N1": 4, "M": 3, "K": 2, "O": 5, "aggregate": 0}
    ways = {"forward": [*leaves, neighbours, added(output)],
            "backward": [grad, *leaves, neighbours, *map(added, gradients)]}  # fmt: skip
    for way, tensors in ways.items():
        others = [(old("paconv", "assign_score_withk"), f"assign_score_withk_{way}_wrapper")]
        yield from both_orders(f"assign_score_withk_{way}", others, tensors, **sizes)


def bin_pooling_cases(rng, entries, points, given, boxes, **convention):
    """`given` is `boxes` as the code base writes them."""
    module, forward, backward, returns = entries
    (members,), (counts,) = box_query.reference(points[None], boxes[None], 2, 2, 1, 2, **convention)
    assert counts.max() > 2
    lists = i32(np.concatenate([counts.clip(0, 2)[..., None], members], 4))
    features, grad = f32(rng.normal(size=(40, 3))), f32(rng.normal(size=(3, 2, 1, 2, 3)))
    is_member, sizes = torch.tensor(members >= 0)[..., None], torch.tensor(lists[..., :1])
    values = np.where(is_member, features[members], -np.inf)
    argmax = i32(np.take_along_axis(members, values.argmax(4), 4))
    methods = (
        lambda f: f[members].masked_fill(~is_member, -99).amax(4) * (sizes > 0),
        lambda f: (f[members] * is_member).sum(4) / sizes.clamp(min=1),
    )
    for method, function in enumerate(methods):
        output, by_features = formulas.with_gradients(function, [features], grad)
        by_position, by_name = ([], {"pool_method": method}) if module == MMCV else ([method], {})
        written = Written(argmax, i32, is_checked=method == 0), Written(lists, i32), Written(output)
        yield Case(
            module, forward, [given, points, features, *written, *by_position], by_name, returns
        )
        yield Case(
            module,
            backward,
            [lists, argmax, grad, added(by_features), *by_position],
            by_name,
            returns,
        )


def point_pooling(points, boxes, **convention):
    """The arguments, with the points' own coordinates for features."""
    inside, pooled = clouds.within_boxes(points, boxes, **convention)[0], np.zeros((2, 3, 9, 5))
    for at in np.ndindex(2, 3):
        if inside[at].any():
            pooled[at] = points[at[0], np.resize(np.flatnonzero(inside[at]), 9)][:, [0, 1, 2, 0, 1]]
    return [points, boxes, points[..., :2], added(pooled), Written(~inside.any(2), i32)]


def box_cases(rng, points):
    boxes = f32(clouds.boxes(rng, 2, 3))
    boxes[:, 0, :6], boxes[:, 2, 0] = [0.1, 0.1, -1.1, 6, 3, 5], 99
    # Before 1.0, mmdet3d's angle ran from x away from y.
    mirrored = boxes * f32([1, 1, 1, 1, 1, 1, -1])
    flags = points_in_boxes.reference(points, boxes, from_bottom=True)
    firsts = Written(points_in_boxes.reference(points, boxes, True, from_bottom=True), i32, -1)
    for module, given, names, returns in (
        (MMCV, boxes, ("part_forward", "all_forward", "cpu_forward"), None),
        (old("roiaware_pool3d"), mirrored, ("gpu", "batch", "cpu"), 1),
    ):
        calls = (
            [given, points, firsts],
            [given, points, Written(flags, i32)],
            [given[0], points[0], Written(flags[0].T, i32)],
        )
        for name, arguments in zip(names, calls):
            yield Case(module, f"points_in_boxes_{name}", arguments, returns=returns)
    yield Case(MMCV, "roipoint_pool3d_forward", point_pooling(points, boxes, from_bottom=True))
    yield Case(PCDET_POINTS, "forward", point_pooling(points, boxes), returns=1)

    firsts = Written(points_in_boxes.reference(points, boxes, True), i32, -1)
    yield Case(PCDET_BINS, "points_in_boxes_gpu", [boxes, points, firsts], returns=1)
    beside = f32([[1.005, 0, 0], [1.015, 0, 0], [0, 0, 1.005]])
    arguments = [f32([[0, 0, 0, 2, 2, 2, 0]]), beside, Written([[1, 0, 0]], i32)]
    yield Case(PCDET_BINS, "points_in_boxes_cpu", arguments, returns=1)

    points, boxes = points[0], boxes[0]
    entries = MMCV, "roiaware_pool3d_forward", "roiaware_pool3d_backward", None
    yield from bin_pooling_cases(rng, entries, points, boxes, boxes, from_bottom=True)
    yield from bin_pooling_cases(rng, (PCDET_BINS, "forward", "backward", 1), points, boxes, boxes)
    # Its bins start a quarter turn further on.
    turned = boxes[:, [0, 1, 2, 4, 3, 5, 6]] - [0, 0, 0, 0, 0, 0, np.pi / 2]
    entries = old("roiaware_pool3d"), "forward", "backward", 1
    yield from bin_pooling_cases(rng, entries, points, mirrored[0], turned, from_bottom=True)


def cases(rng, on_gpu):
    points, queries = f32(clouds.on_lattice(rng, 2, 40)), f32(clouds.on_lattice(rng, 2, 5))
    queries[1, 2] = 20
    yield from sampling_cases(points)
    yield from search_cases(points, queries)
    yield from stacked_cases(rng, points, queries)
    yield from gathering_cases(rng)
    yield from paconv_cases(rng)
    yield from box_cases(rng, points)
    groups, ranks = np.int64([5, 0, 5, 5, 2, 0]), Written([0, 0, 1, 2, 0, 1], np.int64)
    module = "pcdet.ops.ingroup_inds.ingroup_inds_cuda"
    yield Case(module, "forward", [groups, ranks], is_native=False)

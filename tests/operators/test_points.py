"""The paths on points that the references' small random calls do not reach, and degenerate clouds."""

import numpy as np
import pytest
import torch

import rtdet
from references import (
    ball_query,
    furthest_point_sample,
    nearest_points,
    points_in_boxes,
    pool_points,
    pool_runs,
    voxelize,
)
from support import clouds, formulas
from support.samples import INF, NAN, assert_close, f32
from support.through_c import ThroughC

equal = np.testing.assert_array_equal


def cloud_of(kind, count):
    rng = np.random.default_rng(3)
    points = clouds.on_lattice(rng, count, reach=40)
    if kind == "flat and far apart":
        points = points * [1, 1, 0] + 500 * rng.integers(0, 2, (count, 1))
    if kind == "spoilt":
        points = np.where(rng.random((count, 3)) < 0.1, rng.choice([NAN, INF], (count, 3)), points)
    return f32(
        np.broadcast_to({"identical": 1, "all NaN": NAN}.get(kind, points), points.shape)
    ).copy()


KINDS = pytest.mark.parametrize(
    "kind", ["spread", "flat and far apart", "spoilt", "identical", "all NaN"]
)


@KINDS
def test_sampling_by_buckets_is_exact(host_or_gpu, kind):
    points = cloud_of(kind, 4500)[None]
    mask = np.arange(4500)[None] % 7 > 0
    count = 12 if host_or_gpu.on_gpu else 300
    found = ThroughC(host_or_gpu).result_of("furthest_point_sample", points, count, mask=mask)
    equal(found, furthest_point_sample.reference(points, count, mask))


@pytest.mark.parametrize(("dtype", "count"), [(f32, 3000), (np.float64, 20_000)])
def test_sampling_with_several_rounds_of_loads(host_or_gpu, dtype, count):
    points = np.random.default_rng(1).normal(size=(2, count, 3)).astype(dtype)
    found = ThroughC(host_or_gpu).result_of("furthest_point_sample", points, 5)
    equal(found, furthest_point_sample.reference(points, 5))


@KINDS
def test_searches_in_a_large_cloud(host_or_gpu, kind):
    points, library = cloud_of(kind, 4200)[None], ThroughC(host_or_gpu)
    queries = points[:, 100:103]
    found = library.result_of("nearest_points", points, queries, 3)
    for ours, expected in zip(found, nearest_points.reference(points, queries, 3)):
        equal(ours, expected)
    found = library.result_of("ball_query", points, queries, 2.0, 16)
    equal(found, ball_query.reference(points, queries, 2.0, 16))


@KINDS
def test_voxels_of_a_fine_grid(host_or_gpu, kind):
    """Its cells' numbers have four digits."""
    arguments = cloud_of(kind, 1100), (2**-6, 2**-6, 2**-5), (-8, -8, -8), (8, 8, 8), 400, 3
    found = ThroughC(host_or_gpu).result_of("voxelize", *arguments)
    for ours, expected in zip(found, voxelize.reference(*arguments)):
        equal(ours, expected)


def test_voxels_of_more_tiles_than_a_warp_has_lanes(host_or_gpu):
    arguments = cloud_of("spread", 17_000), (4, 4, 4), (-10, -10, -10), (10, 10, 10), 200, 2
    found = ThroughC(host_or_gpu).result_of("voxelize", *arguments)
    for ours, expected in zip(found, voxelize.reference(*arguments)):
        equal(ours, expected)


def test_a_cell_comes_of_a_true_division(host_or_gpu):
    x = f32(0.16) * np.arange(1, 400, dtype=f32)
    assert (np.floor(x / f32(0.16)) != np.floor(x * (1 / f32(0.16)))).any()
    points = np.stack([x, 0 * x, 0 * x], 1)
    _, cells, _, owners, _ = ThroughC(host_or_gpu).result_of(
        "voxelize", points, (0.16, 1, 1), (0, 0, 0), (69.12, 1, 1), 400, 0
    )
    equal(cells[owners, 0], np.floor(x / f32(0.16)))


def test_only_the_top_and_the_bottom_of_a_box_are_inside(host_or_gpu):
    points = f32([[1, 0, 0], [0, -2, 0], [0, 0, 3], [0, 0, -3], [0, 0, NAN], [0.9, 1.9, 0]])
    boxes = f32([[0, 0, 0, 2, 4, 6, 0], [0, 0, 0, 2, 4, 6, NAN]])
    found = ThroughC(host_or_gpu).result_of("points_in_boxes", points, boxes)
    equal(found.T, [[0, 0, 1, 1, 0, 1], [0] * 6])
    equal(found, points_in_boxes.reference(points, boxes))


@pytest.mark.parametrize("reduction", ["sum", "mean", "max"])
def test_a_crowded_row_is_right_and_the_same_in_any_order(gpu, reduction, monkeypatch):
    rng, found = np.random.default_rng(2), []
    features, grad = f32(rng.normal(size=(2, 700, 3))), f32(rng.normal(size=(2, 300, 3)))
    targets = np.where(rng.random((2, 700)) < 0.9, 280, rng.integers(0, 300, (2, 700)))
    for order in ("forward", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        library = ThroughC(gpu)
        output = library.result_of("pool_points", features, 300, None, targets, reduction=reduction)
        found.append([output, *library.gradients(grad)])
    np.testing.assert_equal(*found)

    def pooled(leaf):
        return pool_points.reference(leaf, 300, None, targets, torch.ones(2, 700), reduction)

    assert_close(found[0], formulas.with_gradients(pooled, [features], grad))


@pytest.mark.parametrize("dtype", [f32, np.float16])
@pytest.mark.parametrize("reduction", ["sum", "max"])
@pytest.mark.parametrize("side", [0, 1])
def test_rows_with_one_link_each(host_or_gpu, side, reduction, dtype):
    """Those of the output, or those of the features' gradient."""
    rng, library = np.random.default_rng(4), ThroughC(host_or_gpu, ["scattered", "contiguous"])
    features, grad = rng.normal(size=(2, 2, 9, 6)).astype(dtype)
    ends, weights = [None, None], f32(rng.normal(size=(2, 9)))
    ends[side] = rng.integers(-1, 10, (2, 9))
    found = library.result_of("pool_points", features, 9, *ends, weights, reduction=reduction)
    expected = formulas.with_gradients(
        lambda f, w: pool_points.reference(f, 9, *ends, w, reduction), [features, weights], grad
    )
    assert_close([found, *library.gradients(grad)], expected)


def pooled_with_gradients(library, features, size, sources, weights):
    grad = f32(np.random.default_rng(0).normal(size=(len(features), size, features.shape[2])))
    found = library.result_of("pool_points", features, size, sources, None, weights)
    expected = formulas.with_gradients(
        lambda f, w: pool_points.reference(f, size, sources, None, w), [features, weights], grad
    )
    return [found, *library.gradients(grad)], expected


@pytest.mark.parametrize(
    ("rows", "size", "share", "channels"), [(20, 300, 1, 6), (3000, 1100, 3, 3), (8200, 70, 2, 1)]
)
@pytest.mark.parametrize("layout", ["contiguous", "transposed"])
def test_gathering_with_channels_first_or_last(host_or_gpu, layout, rows, size, share, channels):
    """Links repeat, as they do in a ball that is not full."""
    rng, links = np.random.default_rng(5), size * share
    sources = rng.integers(-1, rows + 1, (2, links))
    sources[:, 5:50], sources[:, 60:63] = rows - 1, 0
    features, weights = f32(rng.normal(size=(2, rows, channels))), f32(rng.normal(size=(2, links)))
    library = ThroughC(host_or_gpu, [layout] * 2)
    assert_close(*pooled_with_gradients(library, features, size, sources, weights))


def test_gathered_points_have_the_same_gradient_in_any_order_on_request(gpu, monkeypatch):
    rng, found = np.random.default_rng(6), []
    features, weights = f32(rng.normal(size=(1, 5, 8))), f32(rng.normal(size=(1, 900)))
    sources = rng.integers(0, 5, (1, 900))
    for order in ("forward", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        library = ThroughC(gpu, deterministic=True)
        found.append(pooled_with_gradients(library, features, 900, sources, weights))
    np.testing.assert_equal(found[0][0], found[1][0])
    assert_close(*found[0])


@pytest.mark.parametrize("channels", [3, 80, 1028])
def test_long_runs_among_short_ones(host_or_gpu, channels):
    rng, lengths = np.random.default_rng(7), np.int32([300, 1, 129, 0, 9, 128])
    features, runs = f32(rng.normal(size=(570, channels))), (lengths.cumsum() - lengths, lengths)
    arguments = (features, 30, *runs, np.int32([3, 0, 19, 4, 16, 6]))
    found = ThroughC(host_or_gpu).result_of("pool_runs", *arguments)
    assert_close([found], [pool_runs.reference(*arguments)])


def test_a_broken_promise_of_groups_gives_nan(host_or_gpu):
    features, targets = f32([[1], [2], [4], [8]]), np.int32([0, 1, 1, 0])
    found = ThroughC(host_or_gpu).result_of("pool_points", features, 3, None, targets, grouped=True)
    equal(found[:, 0], [NAN, 6, 0])


def test_a_maximum_keeps_nan_and_minus_infinity(host_or_gpu):
    features, targets = f32([[1, -INF], [NAN, -INF], [4, -INF]]), np.int32([0, 0, 0])
    library = ThroughC(host_or_gpu)
    found = library.result_of("pool_points", features, 1, None, targets, reduction="max")
    equal(found, [[NAN, -INF]])
    equal(library.gradients(np.ones((1, 2), f32))[0], [[0, 1], [1, 0], [0, 0]])


POINTS, LINKS = np.zeros((4, 3), f32), np.zeros(6, np.int32)
ZEROS, ONES = (0, 0, 0), (1, 1, 1)
MISTAKES = {
    "one must be given": lambda: rtdet.pool_points(POINTS, 2),
    "without targets there must be equally many for each of 4": lambda: rtdet.pool_points(POINTS, 4, LINKS),
    "without sources there must be equally many for each of 4": lambda: rtdet.pool_points(POINTS, 2, None, LINKS),
    "must start with x, y and z": lambda: rtdet.voxelize(POINTS[:, :2], ONES, ZEROS, ONES, 1, 1),
    "must be three numbers": lambda: rtdet.voxelize(POINTS, (1, 1), ZEROS, ONES, 1, 1),
    "one of voxel_size is 0": lambda: rtdet.voxelize(POINTS, ZEROS, ZEROS, ONES, 1, 1),
    "no room for a voxel of 1 along y": lambda: rtdet.voxelize(POINTS, ONES, ZEROS, (1, -1, 1), 1, 1),
    "cells or more": lambda: rtdet.voxelize(POINTS, (1e-4, 1e-4, 1e-60), ZEROS, ONES, 1, 1),
    "radius is -1": lambda: rtdet.ball_query(POINTS, POINTS, -1, 2),
    r"must be \[n, n\]": lambda: rtdet.furthest_point_sample(POINTS, 2, precomputed=True),
    r"must be \[m, 7\]": lambda: rtdet.points_in_boxes(POINTS, POINTS),
}  # fmt: skip


@pytest.mark.parametrize("words", MISTAKES)
def test_mistake(words):
    with pytest.raises(ValueError, match=words):
        MISTAKES[words]()

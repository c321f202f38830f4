"""Polygons whose edges coincide, and others on which clipping goes wrong. shapely is the reference."""

import numpy as np
import pytest

from support import polygons
from support.samples import INF, NAN, Draw, f32
from support.through_c import ThroughC

SQUARE = [0, 0, 4, 0, 4, 4, 0, 4]


def on_a_lattice(draw, count):
    """Most pairs share a vertex or a line."""
    rows = draw.integers(0, 4, (8 * count, 8))
    return np.array([row for row in rows if polygons.shape_of(row).is_valid][:count])


@pytest.mark.parametrize("dtype", [f32, np.float64, np.int32])
@pytest.mark.parametrize("origin", [0, 4_000_000])
def test_edges_that_coincide(host_or_gpu, dtype, origin):
    rows = on_a_lattice(Draw(0), 60)
    expected, moved = polygons.ious(rows, rows), (rows + origin).astype(dtype)
    found = ThroughC(host_or_gpu).result_of("polygon_iou", moved, moved)
    np.testing.assert_allclose(found, expected, atol=1e-14 if dtype == np.float64 else 1e-6)
    assert ((found == 0) == (expected < 1e-12)).all()
    assert (expected == 0).sum() > 100


@pytest.mark.parametrize("noise", [0, 1e-6, 1e-3])
def test_thin_quadrilaterals_that_nearly_coincide(host_or_gpu, noise):
    draw = Draw(1)
    corners = np.array([0, 500, 500 + 5j, 5j]) * np.exp(1j * draw.uniform(0, 7, (40, 1)))
    first = f32(corners.view(np.float64))
    second = f32(np.roll(first, 2, 1) + noise * draw.normal(size=first.shape))
    found = ThroughC(host_or_gpu).result_of("polygon_iou", first, second, aligned=True)
    np.testing.assert_allclose(found, polygons.ious(first, second).diagonal(), atol=5e-5)


@pytest.mark.parametrize("dtype", [f32, np.float64])
def test_hulls_of_repeated_and_collinear_points(host_or_gpu, dtype):
    draw, library = Draw(2), ThroughC(host_or_gpu)
    points, rows = draw.integers(0, 3, (60, 18)).astype(dtype), on_a_lattice(draw, 60).astype(dtype)
    expected = polygons.ious(points, rows, hull=True)
    found = library.result_of("polygon_iou", points, rows, hull=True)
    np.testing.assert_allclose(found, expected, atol=1e-6)

    own, other, around = (
        np.array([polygons.shape_of(row, is_hull).area for row in each])
        for each, is_hull in ((points, True), (rows, False), (np.hstack([points, rows]), True))
    )
    ious = expected.diagonal()
    giou = ious - 1 + (own + other) / (1 + ious) / around
    np.testing.assert_allclose(library.result_of("convex_giou", points, rows), giou, atol=1e-6)
    assert all(np.isfinite(each).all() for each in library.gradients(np.ones(60, dtype)))


def test_points_on_a_slanted_line_have_no_area(host_or_gpu):
    along = Draw(3).random((50, 32, 1))
    points = f32(along * [3.7, 1.3]).reshape(50, 64)
    found = ThroughC(host_or_gpu).result_of("polygon_iou", points, f32([SQUARE]), hull=True)
    assert found.max() < 1e-6


def test_polygons_without_area_or_finite_numbers(host_or_gpu):
    rows = f32([[1] * 8, [0, 0, 1, 1, 2, 2, 3, 3], [NAN, *SQUARE[1:]], [*SQUARE[:7], INF]])
    library, squares = ThroughC(host_or_gpu), f32([SQUARE] * 4)
    assert not library.result_of("polygon_iou", rows, np.vstack([rows, squares])).any()
    assert (
        library.result_of("nms_quadrilaterals", np.vstack([rows, rows]), f32([1] * 8), 0.0).size
        == 8
    )
    np.testing.assert_array_equal(library.result_of("convex_giou", rows, squares), [0, 0, NAN, NAN])
    corners = library.result_of("min_area_rectangles", rows)
    np.testing.assert_allclose(
        corners, [[1] * 8, [3, 3, 0, 0, 0, 0, 3, 3], *[[NAN] * 8] * 2], atol=1e-6
    )


def test_a_point_is_in_at_most_one_of_two_neighbours(host_or_gpu):
    start, end = f32([0.1, 0.7]), f32([9.3, 5.9])
    points = f32(start + Draw(4).random((2000, 1)) * (end - start))
    pair = f32([[*start, *end, 0, 9], [*end, *start, 9, 0]])
    inside = ThroughC(host_or_gpu).result_of("points_in_polygons", points, pair)
    assert inside.any(0).all()
    assert not inside.all(1).any()

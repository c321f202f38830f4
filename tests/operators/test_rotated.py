"""Rotated IoU, NMS and RoIAlign. shapely is the reference for areas."""

import math

import numpy as np
import pytest
import shapely

from support import formulas
from support.build import DRIVER
from support.c_api import Result, like, options
from support.samples import DTYPES, INF, LAYOUTS, NAN, WILD_NUMBERS, assert_close, f32

RADIANS_CW, RADIANS_CCW, DEGREES_CW, DEGREES_CCW = range(1, 5)
# Counter-clockwise radians for each unit of an angle.
UNITS = {RADIANS_CW: -1, RADIANS_CCW: 1, DEGREES_CW: -math.pi / 180, DEGREES_CCW: math.pi / 180}
PLAIN = ("contiguous",) * 2


def iou(backend, first, second, angle=RADIANS_CW, layouts=PLAIN, **values):
    settings = options("box_iou_rotated", angle=angle, **values)
    shape = first.shape[:-1] + (() if settings.aligned else second.shape[-2:-1])
    result = Result(shape, np.float64 if first.dtype == np.float64 else f32)
    return backend.run("box_iou_rotated", [first, second, result], settings, layouts)[0]


def true_iou(first, second, angle=RADIANS_CW, mode=0):
    """Of boxes that broadcast. The overlay snaps to a fine grid, which makes it robust."""
    first, second = np.broadcast_arrays(first.astype(np.float64), second.astype(np.float64))
    polygons = []
    for boxes in (first, second):
        turn = np.exp(-1j * UNITS[angle] * boxes[..., 4:])
        corners = (
            (boxes[..., 2:3] * [-1, 1, 1, -1] + 1j * boxes[..., 3:4] * [-1, -1, 1, 1]) / 2 * turn
        )
        polygons.append(
            shapely.polygons(
                np.stack([corners.real, corners.imag], -1) + (boxes - first)[..., None, :2]
            )
        )
    shared = shapely.area(shapely.intersection(*polygons, grid_size=2.0**-36))
    areas = shapely.area(polygons)
    return shared / (areas[0] if mode else areas.sum(0) - shared)


def random_boxes(rng, shape, angle=RADIANS_CW, side=60):
    sizes = rng.uniform(3, 30, (*shape, 2))
    return f32(
        np.concatenate(
            [
                rng.uniform(0, side, (*shape, 2)),
                sizes,
                rng.uniform(-7, 7, (*shape, 1)) / UNITS[angle],
            ],
            -1,
        )
    )


SQUARE_ISH, THIN = [0, 0, 180.6422271729, 136.3633728027, 0.9559648633], [0, 0, 8, 2]
REPORTED_IOUS = {
    "identical": (RADIANS_CW, SQUARE_ISH, SQUARE_ISH, 1),
    "nearly identical": (DEGREES_CCW,
                         [296.6620178222656, 458.73883056640625, 23.515729904174805, 47.677001953125, 0.08795166015625],
                         [296.66201, 458.73882, 23.51573, 47.67702, 0.087951], 0.9999995882),
    "shared edge": (RADIANS_CW, [0, 0, 2, 2, 0], [0, 2, 2, 2, 0], 0),
    "nested, with a shared corner": (RADIANS_CW, [4, 5, 8, 10, 0], [3, 4, 6, 8, 0], 0.6),
    "far centre": (DEGREES_CCW, [120, 90, 200, 25, -30], [-2e17, 1e18, 900, 900, 1500], 0),
    "collinear edges": (RADIANS_CW, [579, 306.2, 307.1, 145.6, -0.954],
                        [579, 306.2, 308.1, 145.6, -0.954], 0.9967543006),
    "no area": (DEGREES_CCW, [5, 5, 0, 4, 30], [5, 5, 0, 4, 30], 0),
    "clockwise": (RADIANS_CW, [*THIN, math.pi / 6], [2, 1, 4, 2, 0], 0.3317998402),
    "counter-clockwise": (DEGREES_CCW, [*THIN, 30], [2, 1, 4, 2, 0], 0.05054433803),
}  # fmt: skip


@pytest.mark.parametrize("name", REPORTED_IOUS)
def test_reported_iou(host_or_gpu, name):
    angle, first, second, expected = REPORTED_IOUS[name]
    found = iou(host_or_gpu, f32([first]), f32([second]), angle).item()
    assert found == pytest.approx(expected, abs=1e-5 if expected else 0)
    assert 0 <= found <= 1


@pytest.mark.parametrize("seed", range(8))
def test_iou_of_random_boxes(backend, seed):
    rng, angle, dtype = np.random.default_rng(seed), 1 + seed % 4, DTYPES[seed // 2]
    batch, (n, m) = (2,) * (seed % 3 == 0), [(3, 270), (35, 9)][seed % 2]
    first, second = (random_boxes(rng, (*batch, count), angle).astype(dtype) for count in (n, m))
    found = iou(backend, first, second, angle, rng.choice(LAYOUTS, 2), mode=seed // 4)
    expected = true_iou(first[..., None, :], second[..., None, :, :], angle, seed // 4)
    np.testing.assert_allclose(found, expected, 0, 1e-9 if dtype == np.float64 else 1e-5)
    assert not found[expected == 0].any()


@pytest.mark.parametrize("dtype", [f32, np.float64])
def test_iou_of_aligned_boxes(host_or_gpu, dtype):
    first, second = random_boxes(np.random.default_rng(0), (2, 300), RADIANS_CW).astype(dtype)
    found = iou(host_or_gpu, first, second, aligned=1)
    np.testing.assert_allclose(found, true_iou(first, second), 0, 1e-5 if dtype == f32 else 1e-9)


def hard_pairs(count, angle):
    """Of aspect up to 100. The second box is the first, changed in a few ways that line up edges."""
    rng = np.random.default_rng(angle)
    side, aspect = 10 ** rng.uniform(0, 2.5, count), 100 ** rng.uniform(-0.5, 0.5, count)
    turn = np.where(
        rng.random(count) < 0.2, rng.integers(-4, 5, count) * np.pi / 2, rng.uniform(-7, 7, count)
    )
    first = np.stack([*rng.uniform(0, 1400, (2, count)), side * aspect, side / aspect, turn], 1)
    second = first.copy()

    def sometimes(changes):
        return changes * (rng.random(count) < 0.35)

    def tiny():
        return rng.normal(size=count) * 10 ** rng.uniform(-8, -1, count)

    steps = [
        first[:, 2 + axis] * (sometimes(rng.choice([-1, -0.5, 0.5, 1], count)) + sometimes(tiny()))
        for axis in (0, 1)
    ]
    moved = (steps[0] + 1j * steps[1]) * np.exp(-1j * turn)
    second[:, :2] += np.stack([moved.real, moved.imag], 1)
    second[:, 2:4] += np.where(rng.random((count, 2)) < 0.2, 1, 0) * (first[:, 2:4] < side[:, None])
    second[:, 4] += sometimes(tiny()) + sometimes(rng.choice([np.pi, np.pi, np.pi / 2, 1], count))
    units = [1, 1, 1, 1, UNITS[angle]]
    return f32(first / units), f32(second / units)


@pytest.mark.parametrize("angle", UNITS)
@pytest.mark.parametrize(
    "count", [2_000, pytest.param(250_000, marks=[pytest.mark.real_gpu, pytest.mark.giant])]
)
def test_iou_where_edges_coincide(host_or_gpu, angle, count):
    first, second = hard_pairs(count, angle)
    found, expected = (
        iou(host_or_gpu, first, second, angle, aligned=1),
        true_iou(first, second, angle),
    )
    print(f"largest error on the {DRIVER} driver: {abs(found - expected).max():.1e}")
    assert ((found >= 0) & (found <= 1)).all()
    assert abs(found - expected).max() < 1e-4


@pytest.mark.parametrize("mode", [0, 1])
def test_iou_of_wild_boxes_is_from_0_to_1(host_or_gpu, mode):
    boxes = f32(np.random.default_rng(0).choice([*WILD_NUMBERS, 1, 2, 3, 4], (200, 5)))
    found = iou(host_or_gpu, boxes, boxes, mode=mode)
    assert ((found >= 0) & (found <= 1)).all()
    assert not found[~np.isfinite(boxes).all(1)].any()
    assert found.any()


def nms(
    backend,
    boxes,
    scores,
    threshold,
    labels=None,
    room=None,
    layouts=PLAIN,
    angle=RADIANS_CW,
    **values,
):
    """What each image keeps."""
    settings = options("nms_rotated", iou_threshold=threshold, angle=angle, **values)
    results = [
        Result((*scores.shape[:-1], room or scores.shape[-1]), np.int64),
        Result(scores.shape[:-1], np.int64),
    ]
    keep, count = backend.run("nms_rotated", [boxes, scores, labels, *results], settings, layouts)
    assert ((keep >= 0).sum(-1) == count).all()
    return [[index for index in row if index >= 0] for row in np.atleast_2d(keep).tolist()]


def test_reported_nms(host_or_gpu):
    twins, scores = f32([[10, 10, 8, 4, 0.3], [10.5, 10, 8, 4, 0.3]]), f32([0.9, 0.8])
    assert nms(host_or_gpu, twins, scores, 0.5) == [[0]]
    assert nms(host_or_gpu, twins, scores, 0.5, np.int64([0, 1])) == [[0, 1]]
    at_the_threshold = f32([[0, 0, 4, 4, 0], [0, 0, 4, 2, 0]])
    assert nms(host_or_gpu, at_the_threshold, scores, 0.5) == [[0, 1]]


@pytest.mark.parametrize("seed", range(8))
def test_nms_of_random_boxes(backend, seed):
    rng, angle, threshold = np.random.default_rng(seed), 1 + seed % 4, [0.1, 0.5, 0][seed % 3]
    boxes = random_boxes(rng, (2, 90), angle, side=100).astype(DTYPES[seed // 2])
    scores, labels = f32(rng.integers(30, size=(2, 90))), rng.integers(1 + seed % 2, size=(2, 90))
    room, least = (9, 12) if seed > 5 else (90, -1)
    found = nms(
        backend,
        boxes,
        scores,
        threshold,
        labels,
        room,
        rng.choice(LAYOUTS, 2),
        angle,
        use_score_threshold=1,
        score_threshold=least,
    )
    for image in range(2):
        kept = []
        for i in np.argsort(-scores[image], kind="stable"):
            rivals = [k for k in kept if labels[image, k] == labels[image, i]]
            if scores[image, i] > least and not (
                rivals and true_iou(boxes[image, rivals], boxes[image, i], angle).max() > threshold
            ):
                kept.append(i)
        assert found[image] == kept[:room]


@pytest.mark.parametrize("dtype", [f32, np.float64])
def test_nms_of_several_sorted_runs(host_or_gpu, dtype):
    """Each of 30 places has 70 copies of one box, of which the best is kept."""
    places = np.arange(2100) % 30
    boxes = (places[:, None] * [20, 0, 0, 0, 0.1] + [5, 5, 8, 4, 0]).astype(dtype)
    scores = np.random.default_rng(0).permutation(2100).astype(dtype)
    order = np.argsort(-scores)
    kept = order[np.sort(np.unique(places[order], return_index=True)[1])]
    assert nms(host_or_gpu, boxes[None], scores[None], 0.5) == [kept.tolist()]


def test_nms_keeps_boxes_that_overlap_nothing(host_or_gpu):
    boxes = f32(
        [
            [0, 0, 4, 4, 0],
            [0, 0, 0, 4, 0],
            [NAN, 0, 4, 4, 0],
            [0, 0, INF, 4, 0],
            [0, 0, 4, 4, NAN],
            [0, 0, 4, 4, 0],
        ]
    )
    assert nms(host_or_gpu, boxes, f32([9, 8, 7, 6, 5, 4]), 0) == [[0, 1, 2, 3, 4]]
    assert nms(host_or_gpu, boxes[:0], f32([]), 0, room=2) == [[]]


def align(backend, features, rois, grad, layouts=PLAIN, **values):
    settings = options(
        "roi_align_rotated", **{"spatial_scale": 1, "aligned": 1, "angle": RADIANS_CCW, **values}
    )
    return backend.run(
        "roi_align_rotated_forward", [features, rois, like(grad)], settings, layouts
    ) + backend.run("roi_align_rotated_backward", [grad, rois, like(features)], settings, layouts)


@pytest.mark.parametrize("seed", range(12))
def test_align(backend, seed):
    rng, angle = np.random.default_rng(seed), 1 + seed // 3
    features = rng.normal(size=(2, [3, 130, 20][seed % 3], *rng.integers(1, 16, 2))).astype(
        DTYPES[seed % 4]
    )
    rois = np.hstack(
        [f32([[0], [1], [0], [1], [2], [0], [0], [1]]), random_boxes(rng, (8,), angle, side=25)]
    )
    rois[0, 3:5], rois[1, 3:5], rois[5, 5], rois[6, 1] = (0.5, -3), (90, 70), INF, NAN
    size, ratio, aligned = (
        tuple(rng.choice([1, 2, 3], 2)),
        int(rng.choice([0, 0, 2])),
        int(rng.integers(2)),
    )
    grad = rng.normal(size=(len(rois), features.shape[1], *size)).astype(features.dtype)
    expected = formulas.with_gradients(
        lambda x: formulas.roi_align_rotated(x, rois, size, 0.5, ratio, aligned, UNITS[angle]),
        [features],
        grad,
    )
    settings = {
        "spatial_scale": 0.5,
        "sampling_ratio": ratio,
        "aligned": aligned,
        "angle": angle,
        "deterministic": seed // 4 % 2,
    }
    assert_close(align(backend, features, rois, grad, rng.choice(LAYOUTS, 2), **settings), expected)


def test_align_by_a_right_angle_turns_the_pixels(host_or_gpu):
    features = f32([[[[1, 2], [3, 4]]]])
    output, _ = align(
        host_or_gpu, features, f32([[0, 1, 1, 2, 2, 90]]), features, angle=DEGREES_CCW
    )
    assert output.tolist() == [[[[3, 1], [4, 2]]]]


def test_align_of_wild_boxes_stays_in_bounds_and_ends(host_or_gpu):
    rois = f32(np.random.default_rng(0).choice([*WILD_NUMBERS, 3, 1e6], (100, 6)))
    rois[:, 0], rois[0] = 0, (0, 2, 2, 1e6, 1e6, 0)
    output, gradient = align(
        host_or_gpu, np.ones((1, 1, 4, 4), f32), rois, np.ones((100, 1, 1, 1), f32)
    )
    assert np.isfinite([*output.ravel(), *gradient.ravel()]).all()
    assert output[0].item() == pytest.approx(25e-12, rel=0.5, abs=0)

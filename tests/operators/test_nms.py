import ctypes

import numpy as np
import pytest
from ml_dtypes import bfloat16

from support import c_api, reference

f32 = np.float32
NAN, INF = float("nan"), float("inf")


def crowd(rng, n, objects=8, jitter=0.1):
    centres, sizes = rng.uniform(0, 400, (objects, 2)), rng.uniform(10, 120, (objects, 2))
    which = rng.integers(objects, size=n)
    centre = centres[which] + jitter * sizes[which] * rng.normal(size=(n, 2))
    size = sizes[which] * np.exp(jitter * rng.normal(size=(n, 2)))
    return np.hstack([centre - size / 2, centre + size / 2]).astype(f32)


def disjoint(n):
    index = np.arange(n)
    corner = np.stack([3 * (index % 1000), 3 * (index // 1000)], 1)
    return np.hstack([corner, corner + 2]).astype(f32), (n - index).astype(f32)


def chain(n):
    """Each box overlaps only its neighbours enough, so each verdict hangs on the one before."""
    return (np.arange(n)[:, None] * [3, 0, 3, 0] + [0, 0, 10, 10]).astype(f32)


# Inputs on which other libraries went wrong: boxes, scores, threshold, kept.
REPORTED = {
    "ties go to the lowest index": (
        [[0.3764, 0.0905, 0.6533, 0.4487], [0.3744, 0.0899, 0.6535, 0.4513],
         [0.3753, 0.0916, 0.6532, 0.4512]], [1, 1, 1], 0.2, [0]),
    "an IoU at the threshold": ([[1, 1, 2, 3], [0, 0, 2, 2]], [3, 2], 0.2, [0, 1]),
    "inverted and empty boxes": (
        [[0, 0, 1, 1], [2, 1, 1, 2], [3, 3, 3, 3], [3, 3, 3, 3]], [1, 0.5, 0.4, 0.3], 0.7,
        [0, 1, 2, 3]),
    "the dead suppress nothing": (chain(3), [0.9, 0.8, 0.7], 0.5, [0, 2]),
}  # fmt: skip


@pytest.mark.parametrize("case", REPORTED)
def test_reported_case(backend, case):
    boxes, scores, threshold, kept = REPORTED[case]
    assert backend.nms(f32(boxes), f32(scores), threshold) == kept


def test_cross_multiplying_rounds_as_a_product(host_or_gpu):
    options = c_api.NmsOptions(ctypes.sizeof(c_api.NmsOptions), cross_multiply=1)

    def count_kept(*boxes):
        inputs = [host_or_gpu.array(f32(values)) for values in (boxes, [2, 1])]
        keep, count = host_or_gpu.empty((2,), np.int64), host_or_gpu.empty((), np.int64)
        queue = host_or_gpu.queue("rtdet_nms_workspace", inputs[0], options)
        c_api.call("rtdet_nms", *inputs, None, keep, count, options, queue)
        return int(count.read())

    counts = []
    for shared in f32(range(1, 41)):
        options.iou_threshold = shared / f32(41)
        counts.append(count_kept([0, 0, 41, 1], [0, 0, shared, 1]))
        assert counts[-1] == 2 - (shared > f32(options.iou_threshold) * f32(41))
    assert set(counts) == {1, 2}  # The quotient keeps both every time.
    assert count_kept([0, 0, 1, 1], [9, 0, 0, 9]) == 2  # a negative union


def test_areas_beyond_float16(backend):
    boxes = np.float16([[0, 0, 400, 400], [8, 8, 408, 408]])
    assert backend.nms(boxes, np.float16([0.9, 0.8]), 0.5) == [0]


def test_classes_stay_apart_at_negative_coordinates(backend):
    boxes = f32([[0, 0, 10, 10], [-11, -11, -1, -1]])
    assert backend.nms(boxes, f32([0.9, 0.8]), 0.5, labels=np.array([0, 1])) == [0, 1]


def test_labels_are_compared_in_all_their_bits(backend):
    labels = np.array([1, 1 + 2**32, 1, -1])
    assert backend.nms(
        np.tile(f32([0, 0, 5, 5]), (4, 1)), f32([4, 3, 2, 1]), 0.5, labels=labels
    ) == [0, 1, 3]


def test_over_5000_boxes(gpu):
    assert gpu.nms(*disjoint(6000), 0.5) == list(range(6000))


@pytest.mark.parametrize("seed", range(16))
def test_random_boxes_and_options(backend, seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([1, 31, 32, 33, 64, 150, 400, 700]))
    box_type, score_type = (rng.choice([f32, f32, np.float64, np.float16, bfloat16]) for _ in "bs")
    boxes = crowd(rng, n).astype(box_type)
    scores = rng.normal(size=n).round(rng.choice([1, 6])).astype(score_type)
    threshold = float(rng.choice([0, 0.1, 0.3, 0.5, 0.7, 0.9]))
    options = {
        "labels": rng.integers(3, size=n).astype([np.int32, np.int64][seed % 2])
        if seed % 3
        else None,
        "offset": int(rng.integers(2)),
        "score_threshold": rng.choice([None, 0.0, -0.3]),
    }
    found = backend.nms(
        boxes, scores, threshold, **options, layout=rng.choice(["contiguous", "scattered"]),
        index_type=rng.choice([np.int32, np.int64]),
    )  # fmt: skip
    assert found == reference.nms(boxes, scores, threshold, **options)


@pytest.mark.parametrize("dtype", [f32, np.float64])
def test_ties_are_stable_across_sorted_runs(backend, dtype):
    rng = np.random.default_rng(1)
    boxes, scores = (
        crowd(rng, 4200, objects=5).astype(dtype),
        rng.integers(7, size=4200).astype(dtype),
    )
    assert backend.nms(boxes, scores, 0.4) == reference.nms(boxes, scores, 0.4)


@pytest.mark.parametrize("dtype", [f32, np.float64])
def test_order_of_special_scores(backend, dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    scores = np.array([-0.0, INF, NAN, 0.0, -INF, -NAN, -1, tiny, -0.0, -tiny], dtype)
    boxes = disjoint(len(scores))[0]
    assert backend.nms(boxes, scores, 0.5) == [2, 5, 1, 7, 0, 3, 8, 9, 6, 4]
    assert backend.nms(boxes, scores, 0.5, score_threshold=0.0) == [1, 7]


def test_float64_scores_keep_their_precision(backend):
    assert backend.nms(chain(2), np.array([1, 1 + 1e-12]), 0.5) == [1]


@pytest.mark.parametrize("threshold", [-1, 0, 1e-30, 0.5, 1, INF])
@pytest.mark.parametrize("offset", [0, 1])
def test_wild_coordinates(backend, threshold, offset):
    rng = np.random.default_rng(2)
    values = [0, 0, 1, 1, 2, -1, 1e-23, 2e-23, 1e-40, 1e19, 3e38, -3e38, INF, -INF, NAN]
    boxes = rng.choice(f32(values), (150, 4))
    boxes[:100].sort(axis=1)
    boxes, scores = np.vstack([boxes, boxes[:50]]), rng.random(200, f32)
    expected = reference.nms(boxes, scores, threshold, offset=offset)
    assert backend.nms(boxes, scores, threshold, offset=offset) == expected


@pytest.mark.parametrize("threshold", [0.05, 0.5, 0.7, 0.99])
@pytest.mark.parametrize("origin", [0, 1e6])
def test_pairs_at_the_edge_of_the_threshold(backend, threshold, origin):
    """The GPU's quick test is tightest for equal boxes that are shifted along one axis."""
    rng = np.random.default_rng(3)
    width = rng.uniform(1, 90, 100)
    shift = width * (1 - threshold) / (1 + threshold) * rng.uniform(1 - 1e-5, 1 + 1e-5, 100)
    top = 20.0 * np.arange(100)
    first = np.stack([0 * top, top, width, top + 9], 1)
    boxes = (np.vstack([first, first + shift[:, None] * [1, 0, 1, 0]]) + origin).astype(f32)
    scores = rng.random(200, f32)
    expected = reference.nms(boxes, scores, threshold)
    assert 100 < len(expected) < 200
    assert backend.nms(boxes, scores, threshold) == expected


def check_chain(backend, n, lead):
    """With a lone box in the lead, the chain's verdicts cross between groups of 32 the other way."""
    boxes = np.vstack([f32([[0, 50, 9, 59]] * lead).reshape(-1, 4), chain(n - lead)])
    assert backend.nms(boxes, disjoint(n)[1], 0.5) == [*range(lead), *range(lead, n, 2)]


@pytest.mark.parametrize("lead", [0, 1])
def test_chain(backend, lead):
    check_chain(backend, 700, lead)


def test_each_box_hangs_on_many_undecided_ones(backend):
    boxes = (np.arange(600)[:, None] * [1, 0, 1, 0] + [0, 0, 151, 10]).astype(f32)
    assert backend.nms(boxes, disjoint(600)[1], 0.5) == list(range(0, 600, 51))


def test_identical_boxes(backend):
    assert backend.nms(np.tile(f32([1, 2, 8, 9]), (900, 1)), np.ones(900, f32), 0.5) == [0]


@pytest.mark.parametrize("max_output", [0, 1, 20, 600])
def test_batch_is_cut_and_padded(backend, max_output):
    rng = np.random.default_rng(4)
    boxes, scores = crowd(rng, 600).reshape(3, 200, 4), rng.random((3, 200), f32)
    scores[1] = 0
    labels = rng.integers(2, size=(3, 200))
    keep, counts = backend.nms_padded(
        boxes, scores, 0.6, max_output, labels, score_threshold=0.1, layout="scattered"
    )
    for image in range(3):
        kept = reference.nms(boxes[image], scores[image], 0.6, labels[image], score_threshold=0.1)
        assert counts[image] == min(len(kept), max_output)
        assert keep[image].tolist() == (kept + [-1] * max_output)[:max_output]


@pytest.mark.parametrize("batch", [(), (2,), (0,)])
def test_no_boxes(backend, batch):
    keep, counts = backend.nms_padded(
        np.zeros((*batch, 0, 4), f32), np.zeros((*batch, 0), f32), 0.5, 3
    )
    assert (keep == -1).all()
    assert (counts == 0).all()


@pytest.mark.real_gpu
@pytest.mark.giant
class TestGiant:
    def test_400000_disjoint_boxes(self, gpu):
        assert gpu.nms(*disjoint(400_000), 0.5) == list(range(400_000))

    @pytest.mark.parametrize("lead", [0, 1])
    def test_chain_of_30000(self, gpu, lead):
        check_chain(gpu, 30_000, lead)

    @pytest.mark.parametrize("threshold", [0.3, 0.7])
    def test_crowd_repeats_exactly(self, gpu, threshold):
        rng = np.random.default_rng(5)
        boxes, scores = crowd(rng, 50_000, objects=60, jitter=0.15), rng.random(50_000, f32)
        expected = reference.nms(boxes, scores, threshold)
        for _ in range(20):
            assert gpu.nms(boxes, scores, threshold) == expected

"""Soft-NMS and nms_match."""

import numpy as np
import pytest

from support import c_api, reference
from support.c_api import Failure, Result, options
from support.samples import LAYOUTS, NAN, WILD_NUMBERS, f32, random_boxes

HARD, LINEAR, GAUSSIAN = range(3)
DEFAULTS = {
    "iou_threshold": 0.3,
    "sigma": 0.5,
    "min_score": 0.05,
    "method": LINEAR,
    "offset": 0,
    "strict": 0,
}


def soft_nms(backend, boxes, scores, labels=None, room=None, layouts=("contiguous",) * 2, **values):
    shape = (*scores.shape[:-1], scores.shape[-1] if room is None else room)
    results = [Result(shape, np.int64), Result(shape, scores.dtype), Result(shape[:-1], np.int32)]
    return backend.run(
        "soft_nms",
        [boxes, scores, labels, *results],
        options("soft_nms", **{**DEFAULTS, **values}),
        layouts,
    )


def check(found, boxes, scores, labels=None, **values):
    keep, kept_scores, count = found
    indices, expected = reference.soft_nms(boxes, scores, labels, **{**DEFAULTS, **values})
    assert count == min(len(indices), len(keep))
    assert keep.tolist() == (indices + [-1] * len(keep))[: len(keep)]
    np.testing.assert_allclose(kept_scores[:count], expected[:count], 1e-12)
    assert not kept_scores[count:].any()


@pytest.mark.parametrize("seed", range(12))
def test_random_boxes_with_tied_scores(backend, seed):
    rng = np.random.default_rng(seed)
    count, real = int(rng.choice([1, 7, 60])), np.float64 if seed % 4 == 0 else f32
    boxes, scores = (
        random_boxes(rng, count, 40).round().astype(real),
        real(rng.integers(0, 5, count) / 4),
    )
    labels = rng.integers(3, size=count) if seed % 5 == 0 else None
    values = {"method": seed % 3, "strict": seed // 6, "offset": seed % 2, "min_score": 0.2}
    check(
        soft_nms(backend, boxes, scores, labels, layouts=rng.choice(LAYOUTS, 2), **values),
        boxes,
        scores,
        labels,
        **values,
    )


def test_batch_too_large_for_shared_memory(backend):
    rng = np.random.default_rng(0)
    boxes, scores = (
        random_boxes(rng, 2600, 30).reshape(2, -1, 4),
        f32(rng.integers(0, 4, (2, 1300)) / 4),
    )
    found = soft_nms(backend, boxes, scores, room=12, min_score=0.3)
    for image in range(2):
        check([result[image] for result in found], boxes[image], scores[image], min_score=0.3)


def many_labelled_boxes(rng, real=f32):
    """Over 1,024, with labels of very different frequency, and scores of which some are too low."""
    labels = rng.permutation(np.arange(1100) ** 2 % 9 * 1000 - 3000)
    labels[7] = 5
    return random_boxes(rng, 1100, 12).astype(real), real(rng.permutation(1100) / 1100), labels


@pytest.mark.parametrize("seed", range(4))
def test_many_boxes_go_label_by_label(host_or_gpu, seed):
    boxes, scores, labels = many_labelled_boxes(
        np.random.default_rng(seed), [f32, np.float64][seed % 2]
    )
    scores[7] = 0.01
    values = {"method": seed % 3, "strict": seed // 2, "min_score": 0.6}
    room = [100, 9, 1200, 20][seed]
    check(
        soft_nms(host_or_gpu, boxes, scores, labels, room, **values),
        boxes,
        scores,
        labels,
        **values,
    )


@pytest.mark.parametrize("min_score", [-1.2, 5])
def test_negative_scores_of_many_labelled_boxes(host_or_gpu, min_score):
    """They rise as they decay. If all are too low, the first box alone comes out."""
    boxes, scores, labels = many_labelled_boxes(np.random.default_rng(0))
    found = soft_nms(host_or_gpu, boxes, scores - 2, labels, 30, min_score=min_score)
    check(found, boxes, scores - 2, labels, min_score=min_score)


def test_tied_scores_of_many_boxes_go_as_in_a_list_for_each_label(host_or_gpu):
    rng = np.random.default_rng(0)
    boxes, _, labels = (
        np.stack(pair) for pair in zip(*(many_labelled_boxes(rng) for _ in range(2)))
    )
    scores, values = f32(rng.integers(3, 5, (2, 1100)) / 4), {**DEFAULTS, "min_score": 0.7}
    keep, kept_scores, count = soft_nms(host_or_gpu, boxes, scores, labels, 200, **values)
    for image in range(2):
        emitted = []
        for label in dict.fromkeys(labels[image]):
            members = np.flatnonzero(labels[image] == label)
            indices, lowered = reference.soft_nms(
                boxes[image, members], scores[image, members], None, **values
            )
            emitted += zip(members[indices], lowered)
        emitted.sort(key=lambda pair: -pair[1])
        assert list(zip(keep[image], kept_scores[image]))[: count[image]] == emitted[:200]


@pytest.mark.real_gpu
@pytest.mark.parametrize("labels", [None, np.arange(15_000) % 7 // 6])
def test_lists_that_take_several_launches(gpu, labels):
    rng = np.random.default_rng(0)
    boxes, scores = random_boxes(rng, 15_000, 2000), f32(rng.permutation(15_000) / 15_000 + 1)
    check(soft_nms(gpu, boxes, scores, labels), boxes, scores, labels)


@pytest.mark.parametrize(("strict", "scores"), [(0, [1, 0.375, 0]), (1, [1, 0.75, 0.015625])])
def test_conventions(host_or_gpu, strict, scores):
    """The second box is right at the threshold. The third is apart, and scores too low."""
    boxes = f32([[0, 0, 4, 4], [0, 0, 4, 2], [9, 9, 10, 10]])
    found = soft_nms(host_or_gpu, boxes, f32([1, 0.75, 0.015625]), iou_threshold=0.5, strict=strict)
    assert found[1].tolist() == scores


def test_first_box_is_always_emitted_and_nan_ranks_first(host_or_gpu):
    boxes = f32([[0, 0, 1, 1], [2, 2, 3, 3], [4, 4, 5, 5]])
    assert soft_nms(host_or_gpu, boxes, f32([0.01, 0.02, 0]))[0].tolist() == [1, -1, -1]
    assert soft_nms(host_or_gpu, boxes, f32([0.5, NAN, 0.7]))[0].tolist() == [1, 2, 0]


@pytest.mark.parametrize("method", [HARD, LINEAR, GAUSSIAN])
def test_wild_values_decide_the_same_everywhere(gpu, method):
    rng = np.random.default_rng(0)
    boxes, scores = f32(rng.choice(WILD_NUMBERS, (50, 4))), f32(rng.choice(WILD_NUMBERS, 50))
    on_host, on_gpu = (
        soft_nms(b, boxes, scores, method=method) for b in (c_api.Backend(on_gpu=False), gpu)
    )
    np.testing.assert_equal(on_gpu, on_host)
    keep, _, count = on_gpu
    assert len(set(keep[:count])) == count > 0


def test_no_boxes(host_or_gpu):
    keep, _, count = soft_nms(host_or_gpu, np.zeros((0, 4), f32), np.zeros(0, f32), room=2)
    assert (keep.tolist(), count) == ([-1, -1], 0)


def nms_match(backend, boxes, scores, **values):
    results = [Result(scores.shape, np.int64), Result(scores.shape, np.int32)]
    members, sizes = backend.run(
        "nms_match", [boxes, scores, *results], options("nms_match", **values), ("scattered",) * 2
    )
    return [group.tolist() for group in np.split(members, sizes.cumsum()) if len(group)]


@pytest.mark.parametrize("count", [0, 1, 200])
@pytest.mark.parametrize("offset", [0, 1])
def test_nms_match(count, offset):
    rng = np.random.default_rng(count)
    boxes, scores = random_boxes(rng, count).round(), f32(rng.integers(20, size=count))
    found = nms_match(c_api.Backend(on_gpu=False), boxes, scores, iou_threshold=0.25, offset=offset)
    assert found == reference.nms_match(boxes, scores, 0.25, offset)


def test_nms_match_moves_nothing_to_the_host(gpu):
    with pytest.raises(Failure, match="nms_match: boxes is on GPU 0, but must be on the host"):
        nms_match(gpu, f32([[0, 0, 1, 1]]), f32([1]), iou_threshold=0.5)

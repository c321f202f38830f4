"""Integer boxes, and labels of any type, give what the clean ones do."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from support import formulas, reference
from support.samples import assert_close, f32, random_boxes
from support.through_c import ThroughC

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
RNG = np.random.default_rng(0)
BOXES, SCORES = random_boxes(RNG, 70).round().astype(np.int64), RNG.random(70).astype(f32)
LABELS = RNG.integers(4, size=70)


@pytest.fixture
def run(host_or_gpu):
    return ThroughC(host_or_gpu, ("scattered", "contiguous")).result_of


def moved_far(boxes, dtype):
    """To the end of the type, or as far as float64 is exact."""
    limits = np.iinfo(dtype)
    return (
        boxes + max(limits.min, -(2**52)) if limits.min else boxes + min(limits.max, 2**52) - 100
    ).astype(dtype)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_boxes_are_exact_far_from_the_origin(run, dtype):
    far, clean = moved_far(BOXES, dtype), BOXES.astype(np.float64)
    assert run("nms", far, SCORES, 0.3).tolist() == reference.nms(clean, SCORES, 0.3)
    assert run("soft_nms", far, SCORES)[0].tolist() == run("soft_nms", clean, SCORES)[0].tolist()
    for others in (far[:9], np.tile(far, (4, 1))):
        iou = run("box_iou", far, others)
        expected = formulas.box_iou(*map(formulas.tensor, (clean, np.resize(clean, others.shape))))
        np.testing.assert_array_equal(iou, expected.float().numpy(), strict=True)


def test_integer_boxes_beside_trained_ones(host_or_gpu):
    library, trained = ThroughC(host_or_gpu), random_boxes(RNG, 5)
    grad = RNG.normal(size=(5, 70)).astype(f32)
    found = [library.result_of("box_iou", trained, BOXES), *library.gradients(grad)]
    targets = formulas.tensor(BOXES).double()
    assert_close(
        found, formulas.with_gradients(lambda x: formulas.box_iou(x, targets), [trained], grad)
    )


def test_integer_rotated_boxes_and_rois(run):
    rotated, angle = (
        np.hstack([BOXES[:, :2], BOXES[:, 2:] - BOXES[:, :2], BOXES[:, :1]]),
        {"angle": "degrees_cw"},
    )
    far = rotated + np.int64([2**40, 2**40, 0, 0, 0])
    expected = run("box_iou_rotated", *[rotated.astype(np.float64)] * 2, **angle)
    np.testing.assert_array_equal(run("box_iou_rotated", far, far, **angle), expected.astype(f32))
    assert (
        run("nms_rotated", far, SCORES, 0.3, **angle).tolist()
        == run("nms_rotated", 1.0 * rotated, SCORES, 0.3, **angle).tolist()
    )

    features = RNG.normal(size=(4, 4, 9, 9)).astype(f32)
    upright, rotated = (np.hstack([LABELS[:, None], each])[:6] for each in (BOXES, rotated))
    calls = [
        (name, features, upright, 0.1, {})
        for name in ("roi_align", "roi_pool", "ps_roi_align", "roi_align_lattice")
    ]
    calls += [
        ("roi_align_rotated", features, rotated, 0.1, angle),
        ("multilevel_roi_align", [features], upright, [0.1], {}),
    ]
    for name, maps, rois, scale, keywords in calls:
        found, expected = (
            run(name, maps, rois.astype(kind), 2, scale, **keywords) for kind in (np.int16, f32)
        )
        assert expected.any()
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("dtype", [*INTEGERS, np.bool_, np.float16, bfloat16, f32, np.float64])
def test_labels(run, dtype):
    labels = (LABELS - (np.dtype(dtype).kind not in "ub")).astype(dtype)
    clean, logits = labels.astype(np.int64), RNG.normal(size=(70, 4)).astype(f32)
    if np.dtype(dtype).kind == "f":
        labels[::2] = np.where(clean == 0, -0.0, labels)[::2]
    boxes = BOXES.astype(f32)
    assert run("batched_nms", boxes, SCORES, labels, 0.1).tolist() == reference.nms(
        boxes, SCORES, 0.1, clean
    )
    for name, formula in [
        ("sigmoid", formulas.labelled_focal_loss),
        ("softmax", formulas.softmax_focal_loss),
    ]:
        expected = formula(formulas.tensor(logits), clean, None, 0.25, 2).numpy()
        assert_close([run(f"{name}_focal_loss", logits, labels)], [expected])


def test_float_labels_are_never_rounded(run):
    boxes, logits = f32([[0, 0, 2, 2]] * 2), np.zeros((2, 3), f32)
    assert run("batched_nms", boxes, f32([2, 1]), np.float64([1, 1 + 2**-40]), 0.5).tolist() == [
        0,
        1,
    ]
    for name in ("sigmoid_focal_loss", "softmax_focal_loss"):
        first, second = run(name, logits, f32([1, 1.5]))
        assert np.isfinite(first).all()
        assert np.isnan(second).all()
    with pytest.raises(ValueError, match="must be floats shaped as the logits"):
        run("sigmoid_focal_loss", logits[:, :1], f32([0, 1]))

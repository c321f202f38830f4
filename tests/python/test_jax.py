"""rtdet.jax, on each kind of device that JAX has here."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16

from support import formulas, reference
from support.build import ROOT
from support.samples import assert_close, f32, random_boxes, random_rois

# JAX would otherwise take most of the GPU's memory from the other tests.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")
ops = pytest.importorskip("rtdet.jax")

RNG = np.random.default_rng(7)
FEATURES = RNG.normal(size=(2, 5, 12, 9)).astype(f32)
ROIS = random_rois(RNG, 7, FEATURES.shape, 0.5)
BOXES = np.stack([random_boxes(RNG, 80) for _ in range(3)])
SCORES, LABELS = RNG.random((3, 80)).astype(f32), RNG.integers(3, size=(3, 80))
SHAPES, STARTS = np.array([[4, 5], [2, 3]]), np.array([0, 20])
VALUE, WEIGHTS = (RNG.normal(size=s).astype(f32) for s in [(2, 26, 2, 8), (2, 6, 2, 2, 3)])
LOCATIONS = RNG.uniform(-0.1, 1.1, (2, 6, 2, 2, 3, 2)).astype(f32)
MODES = pytest.mark.parametrize("prepare", [lambda f: f, jax.jit], ids=["eager", "jit"])


@pytest.fixture(autouse=True)
def on_device(device):
    if device == "cuda" and jax.default_backend() != "gpu":
        pytest.skip("needs JAX's CUDA plugin")
    with jax.default_device(jax.devices(device)[0]):
        yield


def with_gradients(function, prepare, inputs, grad):
    def run(*inputs):
        output, pull_back = jax.vjp(function, *inputs)
        return [output, *pull_back(jax.numpy.asarray(grad, output.dtype))]

    return [np.asarray(result) for result in prepare(run)(*inputs)]


@MODES
@pytest.mark.parametrize(
    ("dtype", "mode"),
    [(f32, "avg"), (f32, "max"), (np.float16, "avg"), (bfloat16, "avg"), (np.float64, "max")],
)
def test_roi_align(prepare, dtype, mode):
    features, grad = FEATURES.astype(dtype), RNG.normal(size=(7, 5, 3, 2)).astype(dtype)
    with jax.enable_x64(dtype == np.float64):
        *found, by_rois = with_gradients(
            lambda *inputs: ops.roi_align(*inputs, (3, 2), 0.5, 2, True, mode=mode),
            prepare, (features, ROIS), grad,
        )  # fmt: skip
    assert [result.dtype for result in found] == [dtype] * 2
    assert_close(found, reference.roi_align(features, ROIS, (3, 2), grad, 0.5, 2, mode=mode))
    assert not by_rois.any()


def test_no_rois():
    gradient = jax.grad(lambda x: ops.roi_align(x, ROIS[:0], 2).sum())(FEATURES)
    np.testing.assert_array_equal(gradient, 0 * FEATURES)


@MODES
@pytest.mark.parametrize("deterministic", [False, True])
def test_attention(prepare, deterministic):
    inputs, grad = (VALUE, LOCATIONS, WEIGHTS), RNG.normal(size=(2, 6, 16)).astype(f32)
    found = with_gradients(
        lambda value, *points: ops.ms_deform_attn(value, SHAPES, STARTS, *points, deterministic=deterministic),
        prepare, inputs, grad,
    )  # fmt: skip
    expected = formulas.with_gradients(
        lambda *a: formulas.ms_deform_attn(*a, SHAPES, STARTS), inputs, grad
    )
    assert_close(found, expected)


@pytest.mark.parametrize("prepare", [lambda f: f, jax.jit, jax.vmap], ids=["eager", "jit", "vmap"])
@pytest.mark.parametrize("labels", [None, LABELS], ids=["plain", "labelled"])
def test_nms(prepare, labels):
    keep, counts = prepare(
        lambda boxes, scores, idxs: ops.nms_padded(
            boxes, scores, 0.3, 50, idxs, score_threshold=0.1
        )
    )(BOXES, SCORES, labels)
    for image in range(3):
        idxs = None if labels is None else labels[image]
        expected = reference.nms(BOXES[image], SCORES[image], 0.3, idxs, score_threshold=0.1)[:50]
        assert counts[image] == len(expected)
        assert keep[image].tolist() == expected + [-1] * (50 - len(expected))


def test_gradients_pass_by_nms():
    def kept_score(scores):
        keep, _ = ops.nms_padded(BOXES[0], scores, 0.3, 4)
        return scores[keep].sum()

    gradient = jax.jit(jax.grad(kept_score))(jax.numpy.asarray(SCORES[0]))
    assert gradient.nonzero()[0].tolist() == sorted(reference.nms(BOXES[0], SCORES[0], 0.3)[:4])


def test_gradients_for_each_of_a_batch():
    loss = jax.grad(
        lambda features: (ops.roi_align(features, ROIS, 2, 0.5, aligned=True) ** 2).sum()
    )
    found = jax.jit(jax.vmap(loss))(np.stack([FEATURES, -3 * FEATURES]))
    output, _ = reference.roi_align(FEATURES, ROIS, (2, 2), np.zeros((7, 5, 2, 2)), 0.5)
    _, expected = reference.roi_align(FEATURES, ROIS, (2, 2), 2 * output, 0.5)
    assert_close(np.asarray(found), [expected, -3 * expected])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ops.roi_align(FEATURES, ROIS[:, 1:], 2), ValueError, r"must be \[k, 5\]"),
        (lambda: ops.roi_align(FEATURES.astype(int), ROIS, 2), TypeError, "input is int32"),
        (lambda: ops.nms_padded(BOXES, SCORES[0], 0.5, 9), ValueError, r"scores has shape \[80\]"),
        (lambda: ops.nms(BOXES[0], SCORES[0], 0.5), TypeError, "needs its _padded form"),
        (
            lambda: ops.ms_deform_attn(VALUE, SHAPES[:1], STARTS, LOCATIONS, WEIGHTS),
            ValueError,
            "has shape",
        ),
    ],
)
def test_bad_arguments_fail_while_tracing(call, error, words):
    with pytest.raises(error, match=words):
        jax.eval_shape(call)


def test_a_failure_at_run_time_brings_its_message(device):
    if device == "cpu":
        with pytest.raises(Exception, match=r"take calls from rtdet\.jax only"):
            jax.block_until_ready(
                jax.ffi.ffi_call("rtdet", jax.ShapeDtypeStruct((1,), f32))(SCORES)
            )
    else:
        with pytest.raises(Exception, match="nms_match: boxes is on GPU 0"):
            ops.nms_match(BOXES[0], SCORES[0], 0.5)


def test_our_declarations_match_xlas_header():
    source = Path(__file__).with_name("xla_declarations.cpp")
    command = ["g++", "-std=c++17", "-fsyntax-only", "-fpermissive", "-w", source]
    subprocess.run([*command, f"-I{ROOT}", f"-I{jax.ffi.include_dir()}"], check=True)


def test_a_derivative_of_the_boxes_alone_or_in_forward_mode_is_refused():
    with pytest.raises(NotImplementedError, match="boxes are constants"):
        jax.grad(lambda rois: ops.roi_align(FEATURES, rois, 2).sum())(ROIS)
    with pytest.raises(TypeError, match="forward-mode"):
        jax.jvp(lambda features: ops.roi_align(features, ROIS, 2), (FEATURES,), (FEATURES,))


def test_a_gradient_that_is_lacking_is_refused_only_if_it_is_needed():
    rotated = np.hstack([BOXES[0], SCORES[0][:, None]])

    def overlaps(boxes):
        return ops.box_iou_rotated(boxes, boxes, angle="radians_cw").sum()

    with pytest.raises(NotImplementedError, match="has no gradient"):
        jax.grad(overlaps)(rotated)
    assert jax.grad(lambda x: x.sum() + jax.lax.stop_gradient(overlaps(x)))(rotated).min() == 1
    with pytest.raises(NotImplementedError, match="class weights"):
        jax.grad(lambda w: ops.softmax_focal_loss(w * BOXES[0], LABELS[0], weight=w).sum())(
            SCORES[0, :4]
        )

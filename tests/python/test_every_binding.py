"""Every operator is in every binding, with the same results, checks and messages."""

import importlib
import os
import re
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._pytree import tree_leaves

import rtdet
import rtdet.torch as ops
from support.calls import CALLS, DIFFERENTIABLE, leaves_of, with_gradients
from support.inputs import Inputs

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def as_numpy(tensor):
    return tensor.detach().cpu().numpy()


def in_jax():
    return pytest.importorskip("jax", "0.6"), importlib.import_module("rtdet.jax")


def run_in(binding, call):
    if binding == "numpy":
        return call.converted(as_numpy)(rtdet)
    if binding == "jax":
        jax, library = in_jax()
        with jax.default_device(jax.devices("cpu")[0]):
            return call.converted(as_numpy)(library)
    mode = FakeTensorMode(shape_env=ShapeEnv()) if binding == "fake" else nullcontext()
    call = call.converted(mode.from_tensor) if binding == "fake" else call
    with mode:
        return call(ops)


def assert_same(found, expected):
    assert len(tree_leaves(found)) == len(tree_leaves(expected))
    for ours, theirs in zip(tree_leaves(found), map(as_numpy, tree_leaves(expected))):
        ours = as_numpy(ours) if torch.is_tensor(ours) else np.asarray(ours)
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
        assert ours.shape == theirs.shape
        assert ours.dtype == theirs.dtype or ours.dtype == np.int32  # JAX's indices


def test_each_has_the_functions_of_the_examples():
    functions = {CALLS[name](Inputs("cpu")).function for name in CALLS}
    others = {"Error", "get_cmake_dir", "get_include", "onnxruntime_library", "preload"}
    assert set(rtdet.__all__) - others == functions
    assert {name for name in ops.__all__ if name.islower()} == functions
    assert set(in_jax()[1].__all__) == functions


@pytest.mark.parametrize("binding", ["numpy", "jax"])
@pytest.mark.parametrize("name", CALLS)
def test_results(binding, name):
    call = CALLS[name](Inputs("cpu"))
    assert_same(run_in(binding, call), call(ops))


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients_in_jax(device, name):
    (jax, library), call = in_jax(), CALLS[name](Inputs("cpu"))
    leaves = leaves_of(call.arguments)

    def function(*values):
        given = dict(zip(map(id, leaves), values))
        return call.converted(lambda t: given[id(t)] if id(t) in given else as_numpy(t))(library)

    def both_ways(*values):
        result, pull_back = jax.vjp(function, *values)
        return result, pull_back(
            np.linspace(-1, 2, result.size, dtype=np.float32).reshape(result.shape)
        )

    with jax.default_device(jax.devices(device)[0]):
        assert_same(list(jax.jit(both_ways)(*map(as_numpy, leaves))), with_gradients(call, ops))


def changed(name, **changes):
    call = CALLS[name](Inputs("cpu"))
    arguments = [
        changes.pop(f"_{index}")(a) if f"_{index}" in changes else a
        for index, a in enumerate(call.arguments)
    ]
    return call._replace(arguments=arguments, keywords={**call.keywords, **changes})


MISTAKES = [
    ("box_iou", {"_1": lambda b: b[:, :3]}, ValueError, "box_iou: boxes2 has shape [4, 3], but must be [m, 4]"),
    ("box_iou", {"mode": "giou"}, ValueError, "mode is 'giou', but must be 'iou' or 'iof'"),
    ("box_iou", {"aligned": True}, ValueError, "with 5 in dimension 0"),
    ("box_iou_rotated", {"angle": "radians"}, ValueError, "angle is 'radians', but must be 'radians_cw' or"),
    ("deform_conv2d", {"_1": lambda o: o[:, :7]}, ValueError, "offset has 7 channels, but must have a multiple of 8"),
    ("deform_conv2d", {"_1": lambda o: o[..., :2]}, ValueError, "with 2 in dimension 3, to match offset"),
    ("deform_conv2d", {"_0": lambda x: x[:, :3]}, ValueError, "input has 3 channels, but must have a multiple of"),
    ("deform_conv2d", {"_2": lambda w: w.half()}, TypeError, "weight is float16, but must be float32"),
    ("deform_conv2d", {"stride": 0}, ValueError, "stride is (0, 0), but must be from 1 to"),
    ("deform_conv2d", {"dilation": 9}, ValueError, "padded height of 4, but must have the 10 that the kernel spans"),
    ("deform_conv2d", {"mask": 1}, TypeError, "mask is a int, but must be a"),
    ("deform_conv2d", {"padding": 0}, ValueError, "offset has a width of 3, but must have the output's 2"),
    ("deform_roi_pool", {"_2": lambda o: o[:, :1]}, ValueError,
     "offset has shape [3, 1, 2, 2], but must be [k, 2, height, width]"),
    ("deform_ps_roi_pool", {"group_size": 3}, ValueError, "must have a multiple of group_size squared, 9"),
    ("deform_ps_roi_pool", {"sample_per_part": 0}, ValueError, "sample_per_part is 0, but must be positive"),
    ("labelled focal loss", {"alpha": 2}, ValueError, "alpha is 2, but must be from 0 to 1, or -1"),
    ("labelled focal loss", {"gamma": -1}, ValueError, "gamma is -1, but must be finite and not negative"),
    ("labelled focal loss", {"reduction": "max"}, ValueError, "reduction is 'max', but must be"),
    ("labelled focal loss", {"_1": lambda t: t[:2]}, ValueError,
     "targets has shape [2], but must be a label for each row"),
    ("labelled focal loss", {"weight": torch.ones(9)}, ValueError, "weight has shape [9], but must be [c] with 3"),
    ("dense focal loss", {"weight": torch.ones(3)}, ValueError, "only labels have class weights"),
    ("ms_deform_attn", {"_3": lambda p: p[..., :1]}, ValueError, "sampling_locations has shape [1, 3, 2, 2, 2, 1]"),
    ("ms_deform_attn", {"_1": lambda s: s.float()}, TypeError, "spatial_shapes is float32, but must be int32"),
    ("multilevel_roi_align", {"_0": lambda f: f[:1]}, ValueError, "must list one for each of 1 levels"),
    ("multilevel_roi_align", {"_0": lambda f: f[0]}, TypeError, ", but must be a list"),
    ("multilevel_roi_align", {"_0": lambda f: [f[0], f[1].half()]}, TypeError, "item 1 of features is float16"),
    ("linear_sum_assignment", {"_1": lambda c: c.repeat(2)}, ValueError, "but must broadcast to the problems"),
    ("select_detections", {"_0": lambda b: b[..., :3]}, ValueError, "boxes has 3 columns, but must have 4 or 8"),
    ("select_detections", {"weights": (1, 2)}, ValueError, "weights is (1, 2), but must be four numbers"),
    ("encode_boxes", {"weights": (1, 1, 0, 1)}, ValueError, "one of weights is 0, but must be positive"),
    ("task_aligned_assignment", {"top_k": 33}, ValueError, "top_k is 33, but must be from 1 to 32"),
    ("paste_masks", {"_1": lambda b: b[:1]}, ValueError, "boxes has shape [1, 4], but must be [k, 4] with 2"),
    ("distance_box_iou_loss", {"reduction": "max"}, ValueError, "reduction is 'max', but must be"),
    ("nms", {"_0": lambda b: b[:, :3]}, ValueError, "nms: boxes has shape [6, 3], but must be [n, 4]"),
    ("nms_padded", {"_1": lambda s: s[0]}, ValueError, "nms: scores has shape [3], but must be [b, n]"),
    ("ps_roi_align", {"_0": lambda x: x[:, :4]}, ValueError, "4 channels, but must have a multiple of the 6 bins"),
    ("roi_align", {"_1": lambda r: r[:, 1:]}, ValueError, "rois has shape [3, 4], but must be [k, 5]"),
    ("roi_align", {"_0": lambda x: x[0, 0, 0]}, ValueError, "input has shape [6], but must be [n, c, h, w]"),
    ("roi_pool", {"_3": lambda _: 0.0}, ValueError, "spatial_scale is 0, but must be positive"),
    ("nms_rotated", {"_0": lambda b: b[:, :4]}, ValueError, "boxes has shape [6, 4], but must be [n, 5]"),
    ("roi_align_rotated", {"_1": lambda r: r[:, :5]}, ValueError, "rois has shape [3, 5], but must be [k, 6]"),
    ("roi_crop", {"_1": lambda g: g[:3]}, ValueError, "grid has 3 items, but must have equally many for each of 2"),
    ("soft_nms", {"method": "gaussian", "sigma": 0}, ValueError, "sigma is 0, but must be positive"),
]  # fmt: skip


@pytest.mark.parametrize("binding", ["numpy", "torch", "fake", "jax"])
@pytest.mark.parametrize(("name", "changes", "error", "words"), MISTAKES)
def test_mistake(binding, name, changes, error, words):
    with pytest.raises(error, match=re.escape(words)):
        run_in(binding, changed(name, **changes))


def test_fake_tensors_must_share_a_device():
    with FakeTensorMode(), pytest.raises(
        ValueError, match="rois is on the host, but must be with input, on GPU 0"
    ):
        ops.roi_align(torch.empty(1, 1, 3, 3, device="cuda"), torch.empty(2, 5), 2)


@pytest.mark.parametrize("columns", [4, 5])
def test_export_checks_sizes_that_depend_on_data(columns):
    class Head(torch.nn.Module):
        def forward(self, features, rois):
            keep = ops.nms(rois[:, 1:], rois[:, 1], 0.5)
            again = ops.nms(rois[keep, 1:], rois[keep, 2], 0.3)
            return ops.roi_align(features, rois[keep][again][:, :columns], 2)

    inputs = tuple(CALLS["roi_align"](Inputs("cpu")).arguments[:2])
    with pytest.raises(ValueError, match=r"must be \[k, 5\]") if columns == 4 else nullcontext():
        torch.testing.assert_close(
            torch.export.export(Head(), inputs, strict=False).module()(*inputs), Head()(*inputs)
        )


def whole(tensor):
    return tensor.round().int()


def by_image(rois):
    return [rois[rois[:, 0] == image, 1:] for image in range(2)]


# Each with what makes the clean input, and what makes the one that people have.
AS_PEOPLE_HAVE_THEM = [
    ("nms", "_0", lambda b: whole(b).float(), whole),
    ("box_iou", "_1", lambda b: whole(b).float(), lambda b: whole(b).to(torch.uint8)),
    ("batched_nms", "_2", lambda t: t, lambda t: t.float()),
    ("batched_nms", "_2", lambda t: t, lambda t: t.to(torch.uint8)),
    ("labelled focal loss", "_1", lambda t: t, lambda t: t.to(torch.int8)),
    ("softmax_focal_loss", "_1", lambda t: t, lambda t: t.half()),
    ("dense focal loss", "_1", lambda t: (t > 0.5).float(), lambda t: t > 0.5),
    ("roi_pool", "_2", lambda size: size, torch.tensor),
    ("roi_pool", "_2", lambda size: size, np.array),
    ("roi_align", "_2", lambda size: size, np.int16),
    ("roi_align", "_1", lambda r: r[[0, 2, 1]], by_image),
    ("roi_align", "_1", lambda r: whole(r[[0, 2, 1]]).float(), lambda r: by_image(whole(r))),
    ("roi_align", "_1", lambda r: r[:0], lambda r: []),
    ("deform_conv2d", "stride", lambda _: (1, 2), lambda _: np.array([1, 2])),
    ("multilevel_roi_align", "_3", lambda scales: scales, torch.tensor),
    ("ms_deform_attn", "_1", lambda t: t, lambda t: [tuple(row) for row in t.tolist()]),
    ("ms_deform_attn", "_2", lambda t: t, list),
    ("linear_sum_assignment", "_0", lambda c: whole(99 * c).float(), lambda c: whole(99 * c)),
    ("linear_sum_assignment", "_1", lambda t: t, lambda t: t.tolist()),
    ("linear_sum_assignment", "_1", lambda t: 0 * t + 2, lambda _: 2),
    ("detr_set_loss", "_2", lambda t: t, lambda t: t.float()),
    ("match_boxes", "_0", lambda b: whole(b).float(), whole),
    ("paste_masks", "_1", lambda b: whole(b).float(), whole),
    ("paste_masks", "_2", lambda size: size, np.array),
]


@pytest.mark.parametrize("binding", ["numpy", "torch", "jax"])
@pytest.mark.parametrize(("name", "place", "clean", "real"), AS_PEOPLE_HAVE_THEM)
def test_inputs_as_people_have_them(binding, name, place, clean, real):
    calls = [
        changed(name, **{place: make if place[0] == "_" else make(None)}) for make in (real, clean)
    ]
    assert_same(run_in(binding, calls[0]), calls[1](ops))

"""Every operator of rtdet.torch under autograd, tracing and compilation, and beside torchvision."""

import re

import numpy as np
import pytest
import torch
import torchvision.ops as tv
from torch.utils._python_dispatch import TorchDispatchMode

import rtdet
import rtdet.torch as ops
from support.calls import CALLS, Inputs, leaves_of, with_gradients

DIFFERENTIABLE = [name for name in CALLS if leaves_of(CALLS[name](Inputs("cpu")).arguments)]


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradcheck(device, name):
    call = CALLS[name](Inputs(device, torch.float64))
    leaves = leaves_of(call.arguments)
    # gradcheck changes the leaves in place, so the call sees them.
    assert torch.autograd.gradcheck(lambda *_: call(ops), leaves, fast_mode=device == "cuda")


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        if operator.namespace == "rtdet":
            self.calls.append((operator, arguments))
        return operator(*arguments, **(keywords or {}))


@pytest.mark.parametrize("name", CALLS)
def test_opcheck(device, name):
    """Of the operator that the function calls, and of its backward one."""
    call = CALLS[name](Inputs("cpu" if name == "nms_match" else device))
    with Recorder() as recorder:
        traced = with_gradients(call, ops)
    torch.testing.assert_close(traced, with_gradients(call, ops))
    assert len(recorder.calls) == 1 + (name in DIFFERENTIABLE)
    for index, (operator, arguments) in enumerate(recorder.calls):
        if index > 0:
            arguments = [a.detach() if isinstance(a, torch.Tensor) else a for a in arguments]
        assert set(torch.library.opcheck(operator, tuple(arguments)).values()) == {"SUCCESS"}


@pytest.mark.parametrize(
    "name", [name for name in CALLS if name not in ("soft_nms", "nms_match", "nms_rotated")]
)
def test_compile_as_one_graph(device, name):
    torch.compiler.reset()
    call = CALLS[name](Inputs(device))
    # On the host, Inductor would spend a minute in the C++ compiler on code that is not ours.
    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled = torch.compile(getattr(ops, call.function), fullgraph=True, backend=backend)
    got = with_gradients(call, ops, lambda _: compiled(*call.arguments, **call.keywords))
    torch.testing.assert_close(got, with_gradients(call, ops))


@pytest.mark.parametrize("name", CALLS)
def test_numpy_arrays_give_the_same(name):
    call = CALLS[name](Inputs("cpu"))
    as_numpy = torch.utils._pytree.tree_map_only(
        torch.Tensor, lambda t: t.detach().numpy(), call._asdict()
    )
    expected = torch.utils._pytree.tree_leaves(call(ops))
    found = torch.utils._pytree.tree_leaves(type(call)(**as_numpy)(rtdet))
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected):
        np.testing.assert_array_equal(ours, theirs.detach().numpy(), strict=True)


def test_both_modules_have_every_operator():
    assert set(ops.__all__) == set(rtdet.__all__) - {
        "Error",
        "get_cmake_dir",
        "get_include",
        "preload",
    }
    tested = {CALLS[name](Inputs("cpu")).function for name in CALLS}
    assert set(ops.__all__) - tested == {"nms", "batched_nms", "nms_padded", "roi_align"}


@pytest.mark.parametrize("name", ["box_iou", "dense focal loss", "deform_conv2d", "roi_pool"])
def test_against_torchvision(device, name):
    call = CALLS[name](Inputs(device))
    torch.testing.assert_close(
        with_gradients(call, ops), with_gradients(call, tv), atol=2e-5, rtol=1e-4
    )


def test_against_multi_scale_roi_align(device):
    draw = Inputs(device)
    features = [draw.leaf(2, 4, side, side) for side in (128, 64, 32, 16)]
    boxes = [20 * draw.boxes(30), 60 * draw.boxes(20)]
    theirs = tv.MultiScaleRoIAlign(list("abcd"), 3, 2)(
        dict(zip("abcd", features)), boxes, [(512, 512)] * 2
    )
    ours = ops.multilevel_roi_align(features, boxes, 3, [1 / 4, 1 / 8, 1 / 16, 1 / 32], 2)
    results = [
        (output, *torch.autograd.grad(output, features, theirs)) for output in (ours, theirs)
    ]
    torch.testing.assert_close(*results, atol=2e-4, rtol=0)


def test_box_iou_takes_integers_and_batches_that_broadcast(device):
    draw = Inputs(device)
    first, second = (
        (10 * draw.boxes(12)).long().view(2, 1, 6, 4),
        (10 * draw.boxes(15)).long().view(3, 5, 4),
    )
    # An older torchvision takes no batches.
    expected = [torch.stack([tv.box_iou(a, b) for b in second]) for a in first[:, 0]]
    torch.testing.assert_close(ops.box_iou(first, second), torch.stack(expected))


@pytest.mark.parametrize("name", ["roi_align_lattice", "roi_align_rotated", "multilevel_roi_align"])
def test_linear_operators_have_second_derivatives(name):
    call = CALLS[name](Inputs("cpu", torch.float64))
    assert torch.autograd.gradgradcheck(
        lambda *_: call(ops), leaves_of(call.arguments), fast_mode=True
    )


@pytest.mark.parametrize(
    "name", ["box_iou", "labelled focal loss", "deform_conv2d", "ms_deform_attn", "roi_pool"]
)
def test_a_second_derivative_is_refused_rather_than_zero(name):
    call = CALLS[name](Inputs("cpu"))
    leaf = leaves_of(call.arguments)[0]
    (gradient,) = torch.autograd.grad(call(ops).square().sum(), leaf, create_graph=True)
    with pytest.raises(NotImplementedError, match="has no second derivative"):
        gradient.sum().backward()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast(device, dtype):
    draw = Inputs(device)
    features, offset, weight = draw.leaf(1, 4, 5, 5), draw.leaf(1, 18, 3, 3), draw.leaf(2, 4, 3, 3)
    labels = torch.tensor([[[0, 1, 3]] * 2], device=device)
    with torch.autocast(device, dtype):
        output = ops.deform_conv2d(features.to(dtype), offset, weight, weight[:, 0, 0, 0])
        losses = [
            ops.sigmoid_focal_loss(output, labels, reduction=reduction)
            for reduction in ("none", "sum")
        ]
    assert [t.dtype for t in (output, *losses)] == [dtype, torch.float32, torch.float32]
    expected = tv.deform_conv2d(features, offset, weight, weight[:, 0, 0, 0])
    torch.testing.assert_close(output.float(), expected, atol=20 * torch.finfo(dtype).eps, rtol=0)
    assert torch.autograd.grad(losses[1], weight)[0].dtype == torch.float32


def test_a_float16_sum_does_not_overflow(device):
    logits = torch.full((10_000, 1), 100, dtype=torch.float16, device=device)
    assert ops.sigmoid_focal_loss(
        logits, torch.zeros_like(logits), reduction="sum"
    ).item() == pytest.approx(750_000)


def test_gradient_of_an_outer_sum_is_broadcast(device):
    draw = Inputs(device)
    logits, targets = draw.leaf(300, 80), (draw.uniform(300, 80) < 0.1).float()
    ours, theirs = (
        torch.autograd.grad(library.sigmoid_focal_loss(logits, targets).sum(), logits)
        for library in (ops, tv)
    )
    torch.testing.assert_close(ours, theirs)


def changed(name, **changes):
    call = CALLS[name](Inputs("cpu"))
    arguments = [
        changes.pop(f"_{index}")(a) if f"_{index}" in changes else a
        for index, a in enumerate(call.arguments)
    ]
    return call._replace(arguments=arguments, keywords={**call.keywords, **changes})


MISTAKES = [
    ("box_iou", {"_1": lambda b: b[:, :3]}, ValueError, "box_iou: boxes2 has shape [4, 3], but must be [n, 4]"),
    ("box_iou", {"mode": "giou"}, ValueError, "mode is 'giou', but must be 'iou' or 'iof'"),
    ("box_iou", {"aligned": True}, ValueError, "with 5 in dimension 0"),
    ("box_iou_rotated", {"angle": "radians"}, ValueError, "angle is 'radians', but must be 'radians_cw' or"),
    ("deform_conv2d", {"_1": lambda o: o[:, :7]}, ValueError, "offset has 7 channels, but must have a multiple of 8"),
    ("deform_conv2d", {"_1": lambda o: o[..., :2]}, ValueError, "offset has shape [1, 16, 3, 2], but must be"),
    ("deform_conv2d", {"_0": lambda x: x[:, :3]}, ValueError, "input has 3 channels, but must have a multiple of"),
    ("deform_conv2d", {"_2": lambda w: w.half()}, TypeError, "weight is float16, but must be float32"),
    ("deform_conv2d", {"stride": 0}, ValueError, "stride is (0, 0), but must be from 1 to"),
    ("deform_conv2d", {"dilation": 9}, ValueError, "padded height of 4, but must have the 10 that the kernel spans"),
    ("deform_conv2d", {"mask": 1}, TypeError, "mask is a int, but must be a tensor"),
    ("deform_roi_pool", {"_2": lambda o: o[:, :1]}, ValueError,
     "offset has shape [3, 1, 2, 2], but must be [k, 2, ph, pw]"),
    ("deform_ps_roi_pool", {"group_size": 3}, ValueError, "must have a multiple of group_size squared, 9"),
    ("deform_ps_roi_pool", {"sample_per_part": 0}, ValueError, "sample_per_part is 0, but must be positive"),
    ("labelled focal loss", {"alpha": 2}, ValueError, "alpha is 2, but must be from 0 to 1, or -1"),
    ("labelled focal loss", {"gamma": -1}, ValueError, "gamma is -1, but must be finite and not negative"),
    ("labelled focal loss", {"reduction": "max"}, ValueError, "reduction is 'max', but must be"),
    ("labelled focal loss", {"_1": lambda t: t[:2]}, ValueError,
     "targets has shape [2], but must be a label for each row"),
    ("labelled focal loss", {"weight": torch.ones(9)}, ValueError, "weight has shape [9], but must be [c] with 3"),
    ("dense focal loss", {"weight": torch.ones(3)}, ValueError, "only labels have class weights"),
    ("softmax_focal_loss", {"_1": lambda t: t.float()}, TypeError, "targets is float32, but must be int32 or int64"),
    ("ms_deform_attn", {"_3": lambda p: p[..., :1]}, ValueError, "sampling_locations has shape [1, 3, 2, 2, 2, 1]"),
    ("ms_deform_attn", {"_1": lambda s: s.float()}, TypeError, "spatial_shapes is float32, but must be int32"),
    ("multilevel_roi_align", {"_0": lambda f: f[:1]}, ValueError, "must list one for each of 1 levels"),
    ("multilevel_roi_align", {"_0": lambda f: f[0]}, TypeError, "features is a Tensor, but must be a list"),
    ("multilevel_roi_align", {"_0": lambda f: [f[0], f[1].half()]}, TypeError, "level 1: output is float32"),
    ("nms_rotated", {"_0": lambda b: b[:, :4]}, ValueError, "boxes has shape [6, 4], but must be [n, 5]"),
    ("roi_align_rotated", {"_1": lambda r: r[:, :5]}, ValueError, "rois has shape [3, 5], but must be [k, 6]"),
    ("roi_crop", {"_1": lambda g: g[:3]}, ValueError, "grid has 3 items, but must have equally many for each of the 2"),
    ("soft_nms", {"method": "gaussian", "sigma": 0}, ValueError, "sigma is 0, but must be positive"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "changes", "error", "words"), MISTAKES)
def test_mistake(name, changes, error, words):
    with pytest.raises(error, match=re.escape(words)):
        changed(name, **changes)(ops)

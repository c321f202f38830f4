"""Every operator of rtdet.torch under autograd, tracing and compilation, and beside torchvision."""

import pytest
import torch
import torchvision.ops as tv
from torch.utils._python_dispatch import TorchDispatchMode

import rtdet.torch as ops
from support.calls import (
    CALLS,
    DIFFERENTIABLE,
    VARYING_IN_LENGTH,
    WITH_A_HELD_WEIGHT,
    leaves_of,
    with_gradients,
)
from support.inputs import Inputs


@pytest.mark.parametrize("name", [n for n in DIFFERENTIABLE if n not in WITH_A_HELD_WEIGHT])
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


@pytest.mark.parametrize("name", [name for name in CALLS if name not in VARYING_IN_LENGTH])
def test_compile_as_one_graph(device, name):
    torch.compiler.reset()
    call = CALLS[name](Inputs(device))
    # On the host, Inductor would spend a minute in the C++ compiler on code that is not ours.
    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled = torch.compile(getattr(ops, call.function), fullgraph=True, backend=backend)
    got = with_gradients(call, ops, lambda _: compiled(*call.arguments, **call.keywords))
    torch.testing.assert_close(got, with_gradients(call, ops))


def test_compile_around_a_transform(device):
    torch.compiler.reset()
    boxes = Inputs(device).boxes(6)

    def gradient(library):
        return torch.func.grad(lambda first: library.box_iou(first, boxes + 1).sum())

    compiled = torch.compile(gradient(ops), fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(boxes), gradient(tv)(boxes))


def test_box_iou_takes_integers_and_batches_that_broadcast(device):
    draw = Inputs(device)
    first, second = (
        (10 * draw.boxes(12)).long().view(2, 1, 6, 4),
        (10 * draw.boxes(15)).long().view(3, 5, 4),
    )
    # An older torchvision takes no batches.
    expected = [torch.stack([tv.box_iou(a, b) for b in second]) for a in first[:, 0]]
    torch.testing.assert_close(ops.box_iou(first, second), torch.stack(expected))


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

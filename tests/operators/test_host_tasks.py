"""Host calls that are large enough to be cut into tasks, on each of the host's paths."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import torchvision

from support import c_api
from support.calls import leaves_of
from support.inputs import Inputs, call
from support.samples import assert_close
from support.through_c import ThroughC

HOST = c_api.Backend(on_gpu=False)


def pooling(function, shape, count, side, *options, levels=None):
    def make(draw):
        corner = draw.uniform(count, 2) * torch.tensor([shape[3], shape[2]]) - side / 4
        boxes = torch.cat([corner, corner + 1 + side * draw.uniform(count, 2)], 1)
        features = draw.leaf(*shape)
        if levels:  # so that maxima tie
            features = (features.detach() * levels).round().requires_grad_()
        return call(function, features, draw.rois((4 * boxes).round() / 4), *options)

    return make


def convolution(channels, outputs, groups, offset_groups):
    return lambda d: call(
        "deform_conv2d", d.leaf(2, channels, 9, 11), d.leaf(2, 18 * offset_groups, 9, 11),
        d.leaf(outputs, channels // groups, 3, 3), d.leaf(outputs), padding=1,
        mask=d.leaf(2, 9 * offset_groups, 9, 11),
    )  # fmt: skip


def focal_loss(gamma, reduction):
    def make(draw):
        logits, targets = (9 * draw.leaf(300, 270)).detach(), draw.uniform(300, 270).round()
        return call("sigmoid_focal_loss", logits.requires_grad_(), targets, 0.3, gamma, reduction)

    return make


CALLS = {
    "average in lanes": pooling("roi_align", (2, 37, 20, 45), 30, 30, (2, 19), 1.0, 2),
    "average in whole groups": pooling("roi_align", (2, 32, 9, 18), 20, 9, 5, 1.0, -1, True),
    "average in planes": pooling("roi_align", (2, 3, 20, 45), 30, 30, (3, 18), 1.0, -1),
    "average of a sparse map": pooling("roi_align", (2, 4, 300, 450), 3, 40, 2, 1.0, 2),
    "maximum in lanes": pooling("roi_pool", (2, 21, 20, 45), 30, 30, (2, 16), 1.0, levels=3),
    "maximum of wide windows": pooling("roi_pool", (2, 2, 30, 70), 30, 60, 2, 1.0, levels=9),
    "position-sensitive": pooling("ps_roi_align", (2, 360, 9, 9), 9, 6, 3, 1.0, 2),
    "convolution": convolution(40, 50, 1, 1),
    "convolution whose groups cross": convolution(60, 21, 3, 2),
    "depthwise convolution": convolution(18, 18, 18, 1),
    "IoU": lambda d: call("box_iou", d.boxes(70).requires_grad_(), d.boxes(4200).requires_grad_()),
    "NMS": lambda d: call(
        "batched_nms", d.boxes(900).double(), d.uniform(900), (3 * d.uniform(900)).long(), 0.8
    ),
    "focal loss": focal_loss(2, "sum"),
    "focal loss of any power": focal_loss(0.7, "none"),
    "cross-entropy": focal_loss(0, "mean"),
}


def on_threads_and_backwards(counts):
    def parallel_for(_, count, task, data):
        counts.append(count)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda index: task(data, index), reversed(range(count))))

    return parallel_for


def results_of(the_call, layout, parallel_for):
    library = ThroughC(HOST, (layout, layout), parallel_for=parallel_for)
    plain = the_call.converted(lambda tensor: tensor.detach().numpy())
    output = library.result_of(plain.function, *plain.arguments, **plain.keywords)
    grad = np.random.default_rng(0).normal(size=output.shape).astype(output.dtype)
    return grad, [output, *(library.gradients(grad) if leaves_of(the_call.arguments) else [])]


@pytest.mark.parametrize("layout", ["contiguous", "channels_last", "scattered"])
@pytest.mark.parametrize("name", CALLS)
def test_results_are_torchvisions_and_the_same_on_any_threads(name, layout):
    the_call, counts = CALLS[name](Inputs("cpu")), []
    grad, found = results_of(the_call, layout, None)
    for ours, again in zip(
        found, results_of(the_call, layout, on_threads_and_backwards(counts))[1]
    ):
        np.testing.assert_array_equal(ours, again)
    assert counts or name == "NMS"

    wide = the_call.converted(lambda t: t.double() if t.is_floating_point() else t)
    expected, leaves = [wide(torchvision.ops)], leaves_of([wide.arguments, wide.keywords])
    if leaves:
        expected += torch.autograd.grad(expected[0], leaves, torch.from_numpy(grad).double())
        assert_close(found[: len(expected)], [each.detach().numpy() for each in expected])
    else:
        np.testing.assert_array_equal(found[0], expected[0])


@pytest.mark.linux("fork")
def test_torchs_threads_are_borrowed_and_a_forked_child_does_without():
    program = """
import os, time, torch, rtdet.torch as ops
logits = torch.randn(1 << 21)

def share_of_other_threads():
    own, whole = time.thread_time(), time.process_time()
    for _ in range(8):
        ops.sigmoid_focal_loss(logits, logits, reduction="sum")
    return 1 - (time.thread_time() - own) / (time.process_time() - whole)

torch.set_num_threads(1)
assert share_of_other_threads() < 0.1
torch.set_num_threads(3)
assert share_of_other_threads() > 0.2
if os.fork() == 0:
    os._exit(int(share_of_other_threads() > 0.1))
assert os.wait()[1] == 0
"""
    if torch.__version__ < "2.10":
        pytest.skip("torch lends its threads from 2.10 on")
    variables = {**os.environ, "OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", program], env=variables, check=True, timeout=200)

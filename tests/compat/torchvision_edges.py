"""What torchvision does without rtdet at its edges, it must do with it. usage: ... DEVICE"""

import io
import sys
import warnings

import torch
import torchvision
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torchvision import ops

import rtdet.compat
from rtdet.compat import _torchvision

DEVICE = sys.argv[1]
ALIGN = sys.modules["torchvision.ops.roi_align"]
torch.manual_seed(0)
FEATURES = torch.randn(1, 2, 32, 32, device=DEVICE)
BOXES = torch.tensor([[3.0, 5, 60, 70], [2, 1, 125, 120], [3, 5, 60, 71]], device=DEVICE)
SCORES, LABELS = BOXES[:, 3], torch.zeros(3, dtype=torch.int64, device=DEVICE)
POOLER = ops.MultiScaleRoIAlign(["0", "1"], 2, 2)


def pyramid(features):
    levels = {"0": features, "1": features[..., ::2, ::2]}
    return POOLER(levels, [BOXES], [(128, 128)])


class Head(torch.nn.Module):
    def forward(self, features, boxes):
        keep = ops.batched_nms(boxes, boxes[:, 3], LABELS, 0.5)
        return ops.roi_align(features, [boxes[keep]], 2, 0.25, 2)


def graphs():
    graph = make_fx(lambda x: ops.batched_nms(x, SCORES, LABELS, 0.5))(BOXES)
    exported = torch.export.export(Head(), (FEATURES, BOXES), strict=False)
    assert "rtdet" not in graph.code + exported.graph_module.code
    return graph(BOXES), exported.module()(FEATURES, BOXES)


def onnx_file():
    if not hasattr(torch.jit, "trace"):
        return 0
    file = io.BytesIO()
    torch.onnx.export(Head(), (FEATURES, BOXES), file, dynamo=False, opset_version=16)
    return file.getvalue().count(b"NonMaxSuppression"), file.getvalue().count(b"RoiAlign")


def gradient_of_boxes():
    """torchvision's plain PyTorch form, which deterministic mode takes on a GPU, has one."""
    rois = torch.nn.functional.pad(BOXES, (1, 0)).requires_grad_()
    with torch.compiler.set_stance("force_eager"):
        output = ALIGN._roi_align(FEATURES, rois, 0.25, 2, 2, 2, False)
        tangent = torch.func.jvp(
            lambda x: ALIGN._roi_align(x, rois, 0.25, 2, 2, 2, False), (FEATURES,), (FEATURES,)
        )
    return torch.autograd.grad(output.sum(), rois), tangent


def with_an_overridden_helper():
    theirs, ops.boxes.nms = ops.boxes.nms, lambda *_: LABELS[:1]
    try:
        return ops.batched_nms(BOXES, SCORES, LABELS, 0.5)
    finally:
        ops.boxes.nms = theirs


def compiled():
    torch.compiler.reset()
    features = FEATURES.clone().requires_grad_()
    output = torch.compile(
        lambda x: pyramid(x).sum() + Head()(x, BOXES).sum(), backend="aot_eager"
    )(features)
    return output, torch.autograd.grad(output, features)


def ties_with_the_threshold():
    """Their IoUs are tenths, which float32 rounds up or down."""
    pairs = [BOXES.new_tensor([[0, 0, 10, 1], [0, 0, tenths, 1]]) for tenths in range(10)]
    return [
        (
            ops.nms(boxes, boxes[:, 2], at / 10),
            ops.batched_nms(boxes, boxes[:, 2], LABELS[:2], at / 10),
        )
        for at, pair in enumerate(pairs)
        for boxes in (pair, pair.double())
    ]


CHECKS = [
    ties_with_the_threshold,
    lambda: ops.deform_conv2d(
        FEATURES[..., :1, :1], FEATURES[..., :1, :1], FEATURES.view(-1, 2, 1, 1)
    ),
    lambda: torch.autograd.functional.jacobian(pyramid, FEATURES, vectorize=True),
    lambda: ops.roi_align(FEATURES, [BOXES], 2, 0.0),  # a scale that rtdet refuses
    graphs,
    onnx_file,
    gradient_of_boxes,
    with_an_overridden_helper,
    compiled,
]


def assert_tangents_are_refused():
    weight, offset = FEATURES[:, :, :1, :1], FEATURES.new_zeros(1, 2, 32, 32)
    functions = [
        pyramid,
        lambda x: ops.roi_align(x, [BOXES], 2),
        lambda x: ops.roi_pool(x, [BOXES], 2),
        lambda x: ops.deform_conv2d(x, offset, weight),
    ]
    for function in functions:
        for push in (by_transform, by_dual_tensor):
            try:
                push(function)
            except RuntimeError:
                continue
            raise AssertionError("a tangent was taken")


def by_transform(function):
    torch.func.jvp(function, (FEATURES,), (FEATURES,))


def by_dual_tensor(function):
    with forward_ad.dual_level():
        function(forward_ad.make_dual(FEATURES, FEATURES))


def main():
    warnings.simplefilter("ignore")
    uncompiled = ALIGN._roi_align
    expected = [check() for check in CHECKS]
    ALIGN._roi_align = uncompiled  # whose first call replaces it
    rtdet.compat.install()
    if not hasattr(torch.library, "get_kernel"):
        _torchvision.take_over(torchvision, DEVICE)  # which users get only on a GPU
    shortcut = ALIGN._roi_align
    for at, check in enumerate(CHECKS):
        torch.testing.assert_close(
            check(), expected[at], rtol=1e-4, atol=1e-4, msg=lambda text, at=at: f"{at}: {text}"
        )
    assert ALIGN._roi_align is shortcut
    assert shortcut.__code__.co_name == "routine"
    assert_tangents_are_refused()
    print("all hold")


if __name__ == "__main__":
    main()

"""rtdet.torch, against torchvision."""

import pytest
import torch
import torchvision.ops as tv
from torch.fx.experimental.proxy_tensor import make_fx

import rtdet
import rtdet.torch as ops


def candidates(n, device="cpu", seed=0):
    generator = torch.Generator().manual_seed(seed)
    corner, size = 40 * torch.rand(2, n, 2, generator=generator)
    boxes = torch.cat([corner, corner + size + 8], 1)
    scores, labels = torch.rand(n, generator=generator), torch.randint(4, (n,), generator=generator)
    return boxes.to(device), scores.to(device), labels.to(device)


def pooling_inputs(device, dtype=torch.float32, shape=(2, 16, 15, 17), count=9, seed=0):
    boxes, _, labels = candidates(count, device, seed)
    features = torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(device, dtype)
    rois = torch.cat([labels[:, None] % shape[0], boxes], 1)
    return features.requires_grad_(), rois.double() if dtype == torch.float64 else rois


def with_gradient(function, features, *arguments, **options):
    output = function(features, *arguments, **options)
    weights = torch.linspace(-1, 1, output.numel(), device=output.device).view(output.shape)
    return output, torch.autograd.grad(output, features, weights.to(output.dtype))[0]


@pytest.mark.parametrize("n", [0, 1, 500])
def test_nms(device, n):
    boxes, scores, labels = candidates(n, device)
    kept = ops.nms(boxes.requires_grad_(), scores, 0.4)
    torch.testing.assert_close(kept, tv.nms(boxes, scores, 0.4))
    torch.testing.assert_close(rtdet.nms(boxes, scores, 0.4), kept)
    expected = tv.batched_nms(boxes, scores, labels, 0.4)
    for idxs in (labels, labels.int(), labels.byte(), labels / 8):
        torch.testing.assert_close(ops.batched_nms(boxes, scores, idxs, 0.4), expected)


def test_nms_padded(device):
    boxes, scores, labels = (t.unflatten(0, (3, 100)) for t in candidates(300, device))
    keep, counts = ops.nms_padded(boxes, scores, 0.2, 100, labels)
    for image, count in enumerate(counts.tolist()):
        expected = tv.batched_nms(boxes[image], scores[image], labels[image], 0.2)
        assert keep[image].tolist() == expected.tolist() + [-1] * (100 - count)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("ratio", [-1, 2])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_roi_align(device, aligned, ratio, layout):
    features, rois = pooling_inputs(device)
    features = features.contiguous(memory_format=layout)
    arguments = (features, rois, (7, 5), 0.25, ratio, aligned)
    output, gradient = with_gradient(ops.roi_align, *arguments)
    torch.testing.assert_close(
        (output, gradient), with_gradient(tv.roi_align, *arguments), atol=1e-4, rtol=0
    )
    assert output.is_contiguous()
    assert gradient.is_contiguous(memory_format=layout)


def test_boxes_as_a_list(device):
    features, rois = pooling_inputs(device)
    boxes = [rois[:4, 1:], rois[4:, 1:]]
    torch.testing.assert_close(
        ops.roi_align(features, boxes, 3, 0.25), tv.roi_align(features, boxes, 3, 0.25)
    )
    assert ops.roi_align(features, [], 3).shape == (0, 16, 3, 3)


@pytest.mark.parametrize("options", [{"aligned": True}, {"plus_one": True}, {"mode": "max"}])
def test_gradcheck(device, options):
    features, rois = pooling_inputs(device, torch.float64, (2, 2, 6, 7), count=3)

    def pool(values):
        return ops.roi_align(values, rois, 2, 0.1, **options)

    assert torch.autograd.gradcheck(pool, features)
    assert "mode" in options or torch.autograd.gradgradcheck(pool, features)


def test_deterministic_mode(device):
    features, rois = pooling_inputs(device, count=200)
    torch.use_deterministic_algorithms(True)
    try:
        first, second = (with_gradient(ops.roi_align, features, rois, 7, 0.25) for _ in range(2))
    finally:
        torch.use_deterministic_algorithms(False)
    torch.testing.assert_close(first, second, atol=0, rtol=0)


def test_tracers_see_the_operators():
    features, rois = pooling_inputs("cpu")

    def pool(values, boxes):
        return ops.roi_align(values, boxes, 2, 0.25)

    expected = tv.roi_align(features, rois.flip(0), 2, 0.25)
    traces = [make_fx(pool)(features, rois)]
    if hasattr(torch.jit, "trace"):
        traces.append(torch.jit.trace(pool, (features, rois)))
    for traced in traces:
        torch.testing.assert_close(traced(features, rois.flip(0)), expected)
    torch.testing.assert_close(
        torch.func.vmap(pool, (0, None))(features[None], rois.flip(0))[0], expected
    )
    assert pool(features.to("meta"), rois.to("meta")).shape == expected.shape


def test_negated_view():
    features, rois = pooling_inputs("cpu")
    negated = torch.complex(features, features).conj().imag
    assert negated.is_neg()
    torch.testing.assert_close(ops.roi_align(negated, rois, 2), -tv.roi_align(features, rois, 2))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_keeps_the_coordinates_precise(device, dtype):
    features, rois = pooling_inputs(device, dtype)
    boxes, scores, _ = candidates(200, device)
    with torch.autocast(device, dtype):
        found = with_gradient(ops.roi_align, features, rois, 4, 0.25)
        kept = ops.nms(boxes, scores, 0.5)
        assert ops.roi_align(features.float(), rois, 4).dtype == torch.float32
    expected = with_gradient(lambda x: tv.roi_align(x.float(), rois, 4, 0.25).to(dtype), features)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=2 * torch.finfo(dtype).eps)
    assert torch.equal(kept, tv.nms(boxes, scores, 0.5))


@pytest.mark.parametrize(
    "name", ["nms", "nms_padded", "roi_align", "roi_align_max", "roi_align_backward"]
)
def test_opcheck(device, name):
    boxes, scores, labels = candidates(20, device)
    features, rois = pooling_inputs(device)
    grad = torch.randn(9, 16, 3, 2, device=device, requires_grad=True)
    arguments = {
        "nms": (boxes, scores, labels, 0.5, 0, 0.1),
        "nms_padded": (boxes[None], scores[None], None, 7, 0.5, 1, None),
        "roi_align": (features, rois, 3, 2, 0.25, 0, 1),
        "roi_align_max": (features, rois, 3, 2, 0.25, 2, 0),
        "roi_align_backward": (grad, rois, None, [2, 16, 15, 17], True, 0.25, 0, 1),
    }[name]
    results = torch.library.opcheck(getattr(torch.ops.rtdet, name).default, arguments)
    assert set(results.values()) == {"SUCCESS"}


class Head(torch.nn.Module):
    """NMS, then RoIAlign of what it keeps."""

    def __init__(self, library, padded=False):
        super().__init__()
        self.library, self.padded = library, padded

    def forward(self, features, boxes, scores):
        if self.padded:
            keep, _ = self.library.nms_padded(boxes, scores, 0.5, 5)
        else:
            keep = self.library.nms(boxes, scores, 0.5)
        return 2 * self.library.roi_align(features + 1, [boxes[keep]], 3, 0.25, aligned=True)


def head_inputs(device, n):
    return (pooling_inputs(device, seed=n)[0], *candidates(n, device, seed=n)[:2])


@pytest.mark.filterwarnings("error:Dynamo does not know how to trace")
@pytest.mark.parametrize("padded", [True, False])
def test_compile(device, padded):
    torch.compiler.reset()
    # On the host, Inductor would spend a minute in the C++ compiler on code that is not ours.
    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled = torch.compile(Head(ops, padded), fullgraph=padded, dynamic=True, backend=backend)
    for n in (40, 57):
        inputs = head_inputs(device, n)
        expected = with_gradient(lambda *a: Head(tv)(*a)[: 5 if padded else None], *inputs)
        torch.testing.assert_close(with_gradient(compiled, *inputs), expected, atol=1e-4, rtol=0)


def test_export(device):
    count = torch.export.Dim("count")
    shapes = (None, {0: count}, {0: count})
    program = torch.export.export(Head(ops), head_inputs(device, 40), dynamic_shapes=shapes)
    inputs = head_inputs(device, 57)
    torch.testing.assert_close(program.module()(*inputs), Head(tv)(*inputs), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (
            lambda b, s, x: ops.nms(b.numpy(), s, 0.5),
            TypeError,
            "boxes is a ndarray, but must be a tensor",
        ),
        (
            lambda b, s, x: rtdet.nms(b, s.numpy(), 0.5),
            TypeError,
            "scores is from numpy, but must be from torch",
        ),
        (lambda b, s, x: ops.nms(b, s.long(), 0.5), TypeError, "scores is int64"),
        (lambda b, s, x: ops.nms(b, s, "half"), TypeError, "iou_threshold"),
        (lambda b, s, x: ops.nms(b, s[:3], 0.5), ValueError, "scores has shape [3]"),
        (lambda b, s, x: ops.roi_align(x, b, 2), ValueError, "must be [k, 5]"),
        (lambda b, s, x: ops.roi_align(x, [s], 2), ValueError, "boxes[0] has shape [9]"),
        (lambda b, s, x: ops.roi_align(x, [b], 2, 1.0, 2.5), TypeError, "sampling_ratio"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error) as caught:
        call(*candidates(9)[:2], pooling_inputs("cpu")[0])
    assert words in str(caught.value)

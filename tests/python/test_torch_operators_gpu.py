"""What only a real GPU shows of each operator: graphs, streams, TF32, full sizes and giant tensors."""

import pytest
import torch
import torchvision.ops as tv
from torch.utils._pytree import tree_leaves

import rtdet.torch as ops
from support import formulas
from support.calls import CALLS, VARYING_IN_LENGTH, leaves_of, with_gradients
from support.inputs import Inputs

pytestmark = pytest.mark.real_gpu
WITHOUT_A_WAIT = [name for name in CALLS if name not in VARYING_IN_LENGTH]


def halve_the_first(call):
    with torch.no_grad():
        next(filter(torch.is_floating_point, tree_leaves(call.arguments))).mul_(0.5)


@pytest.mark.parametrize("name", WITHOUT_A_WAIT)
def test_cuda_graph(name):
    call, on_host, graph = (
        CALLS[name](Inputs("cuda")),
        CALLS[name](Inputs("cpu")),
        torch.cuda.CUDAGraph(),
    )
    with torch.cuda.graph(graph):
        results = with_gradients(call, ops)
    for _ in range(2):
        halve_the_first(call)
        halve_the_first(on_host)
        graph.replay()
        torch.testing.assert_close(results, with_gradients(on_host, ops), check_device=False)


@pytest.mark.parametrize("name", WITHOUT_A_WAIT)
def test_side_stream_behind_slow_work(name):
    on_host = CALLS[name](Inputs("cpu"))
    with torch.cuda.stream(torch.cuda.Stream()):
        call = CALLS[name](Inputs("cuda"))
        # Loading a kernel may wait, ours or torch's.
        for each in (call, on_host):
            halve_the_first(each)
            with_gradients(each, ops)
        torch.cuda._sleep(400_000_000)
        halve_the_first(call)
        results = with_gradients(call, ops)
        assert not torch.cuda.current_stream().query(), "something waited"
    torch.cuda.synchronize()
    halve_the_first(on_host)
    torch.testing.assert_close(results, with_gradients(on_host, ops), check_device=False)


def test_reported_convolution_on_a_side_stream_and_in_a_graph():
    """Other kernels went to the default stream, whatever the current one was."""
    pixels = torch.tensor([[[[1.0, 2], [3, 4]]]], device="cuda")
    offset, weight = pixels.new_full((1, 2, 2, 2), 0.5), pixels.new_full((1, 1, 1, 1), 2)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = ops.deform_conv2d(pixels + 0, offset, weight)
    graph.replay()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        late = ops.deform_conv2d(pixels + 0, offset, weight)
    torch.cuda.synchronize()
    assert captured.tolist() == late.tolist() == [[[[5, 3], [3.5, 2]]]]


def error_of(found, exact):
    return float((found.detach().double() - exact.detach()).norm() / exact.detach().norm())


def convolution(images, channels, outputs, side, groups=1, offset_groups=1):
    """Input, offset, weight, bias and mask, which every type holds exactly."""
    torch.manual_seed(0)
    slots = 9 * offset_groups
    shapes = [
        (images, channels, side, side),
        (images, 2 * slots, side, side),
        (outputs, channels // groups, 3, 3),
        (outputs,),
        (images, slots, side, side),
    ]
    tensors = [torch.randn(shape, device="cuda") for shape in shapes]
    tensors[1] = (32 * tensors[1]).round() / 16
    return tensors


def convolve(library, tensors, dtype):
    *leaves, mask = tensors = [t.detach().to(dtype).requires_grad_() for t in tensors]
    output = library.deform_conv2d(*leaves, padding=(1, 1), mask=mask)
    torch.manual_seed(1)
    grad = torch.randn(output.shape, device="cuda").bfloat16().to(dtype)
    return (output, *torch.autograd.grad(output, tensors, grad))


@pytest.mark.giant
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float16, 1e-3), (torch.bfloat16, 8e-3), (torch.float32, 2e-6)]
)
@pytest.mark.parametrize(
    "sizes", [(2, 256, 256, 61), (1, 520, 300, 19, 2, 4), (3, 64, 96, 40, 32, 2), (9, 256, 16, 128)]
)
def test_convolution_at_full_size(sizes, dtype, tolerance):
    """The last needs several batches of images."""
    tensors = [t.to(dtype) for t in convolution(*sizes)]
    for found, exact in zip(convolve(ops, tensors, dtype), convolve(tv, tensors, torch.float64)):
        assert error_of(found, exact) < tolerance


@pytest.mark.giant
def test_tf32_follows_torch_and_strict_is_as_good_as_torchvision(monkeypatch):
    tensors = convolution(2, 256, 256, 61)
    exact = convolve(tv, tensors, torch.float64)
    ours, theirs = (
        [error_of(*pair) for pair in zip(convolve(library, tensors, torch.float32), exact)]
        for library in (ops, tv)
    )
    print("strict errors", ours, "against", theirs)
    assert all(mine <= 2 * other for mine, other in zip(ours, theirs))
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    assert error_of(convolve(ops, tensors, torch.float32)[0], exact[0]) < 1e-3


def attention(images, queries):
    torch.manual_seed(0)
    shapes = torch.tensor([[50, 84], [25, 42], [13, 21], [7, 11]], device="cuda")
    areas = shapes.prod(1)
    points = (images, queries or int(areas.sum()), 8, 4, 4)
    value = torch.randn(images, int(areas.sum()), 8, 32, device="cuda")
    # Off every pixel centre, where the gradient of a location jumps.
    sizes = shapes.flip(1)[:, None]
    locations = (torch.rand(*points, 2, device="cuda") * (sizes + 2) * 8).floor().add(0.5).div(
        8
    ).sub(1) / sizes
    return value, shapes, areas.cumsum(0) - areas, locations, torch.rand(points, device="cuda")


@pytest.mark.giant
@pytest.mark.parametrize(("images", "queries"), [(2, None), (2, 300), (25, None)])
def test_attention_at_full_size(images, queries):
    """The last needs several batches of images."""
    value, shapes, starts, locations, weights = attention(images, queries)
    leaves = [t.requires_grad_() for t in (value, locations, weights)]
    output = ops.ms_deform_attn(value, shapes, starts, locations, weights)
    grad = torch.randn_like(output)
    ends = [0, -1]
    exact = formulas.ms_deform_attn(*(t[ends].double() for t in leaves), shapes, starts)
    assert error_of(output[ends], exact) < 1e-5
    for found, expected in zip(
        torch.autograd.grad(output, leaves, grad),
        torch.autograd.grad(exact, leaves, grad[ends].double()),
    ):
        assert error_of(found[ends], expected[ends]) < 1e-5


def crowded_calls():
    draw = Inputs("cuda")
    features, rois = draw.leaf(2, 64, 9, 9), draw.rois(draw.boxes(2000))
    value, *table, locations, weights = attention(1, None)
    input, offset, weight, _, _ = convolution(2, 32, 32, 50)
    return [
        (ops.roi_pool, features, rois, 7),
        (ops.roi_crop, features, 2 * draw.uniform(2000, 7, 7, 2) - 1),
        (ops.roi_align_lattice, features, rois, 7),
        (ops.deform_roi_pool, features, rois, draw.leaf(2000, 2, 7, 7), 7),
        (
            lambda *a: ops.roi_align_rotated(*a, angle="radians_cw"),
            features,
            draw.rois(draw.rotated(2000)),
            7,
        ),
        (ops.ms_deform_attn, value.requires_grad_(), *table, locations.requires_grad_(), weights),
        (
            ops.deform_conv2d,
            input.requires_grad_(),
            offset.requires_grad_(),
            weight.requires_grad_(),
            None,
            1,
            1,
        ),
    ]


@pytest.mark.giant
def test_deterministic_gradients_repeat_and_agree_with_the_others():
    for function, *arguments in crowded_calls():
        output, leaves = function(*arguments), leaves_of(arguments)
        grad = torch.randn_like(output)
        plain = torch.autograd.grad(output, leaves, grad, retain_graph=True)
        torch.use_deterministic_algorithms(True)
        try:
            first, *rest = (
                torch.autograd.grad(output, leaves, grad, retain_graph=True) for _ in range(4)
            )
        finally:
            torch.use_deterministic_algorithms(False)
        torch.testing.assert_close(rest, [first] * 3, atol=0, rtol=0)
        assert all(error_of(*pair) < 1e-5 for pair in zip(first, plain))
        assert torch.equal(function(*arguments), output)


def half_ones(*shape):
    return torch.ones(shape, dtype=torch.float16, device="cuda")


def many_rois(*box):
    return torch.tensor([0.0, *box], device="cuda").repeat(43_000, 1)


def filled(value, *shape):
    return torch.full(shape, value, device="cuda")


def one_level():
    return filled(2, 1, 2), filled(0, 1)


# A function of a tensor of ones, that tensor's shape, and the value of all of the result.
GIANTS = {
    "roi_pool": (lambda x: ops.roi_pool(x, many_rois(1, 1, 14, 14), 14), (1, 256, 16, 16), 1),
    "roi_align_rotated": (
        lambda x: ops.roi_align_rotated(x, many_rois(8, 8, 9, 9, 1), 14, angle="radians_cw"),
        (1, 256, 16, 16),
        1,
    ),
    "roi_crop of a giant map": (
        lambda x: ops.roi_crop(x, filled(1.0, 3, 2, 2, 2)),
        (3, 16, 7000, 7000),
        1,
    ),
    "focal loss": (
        lambda x: ops.sigmoid_focal_loss(x, filled(80, 27_000_000)),
        (27_000_000, 80),
        0.5264,
    ),
    "deform_conv2d": (
        lambda x: ops.deform_conv2d(
            x, filled(0.0, 1, 2, 1, 1).expand(33, 2, 1024, 1024), half_ones(64, 64, 1, 1)
        ),
        (33, 64, 1024, 1024),
        64,
    ),
    "ms_deform_attn": (
        lambda x: ops.ms_deform_attn(
            x,
            *one_level(),
            filled(0.5, 1).expand(2, 4_200_000, 8, 1, 1, 2),
            filled(1.0, 1).expand(2, 4_200_000, 8, 1, 1),
        ),
        (2, 4, 8, 32),
        1,
    ),
}


@pytest.mark.giant
@pytest.mark.parametrize("name", GIANTS)
def test_over_2_to_the_31_elements(name):
    function, shape, expected = GIANTS[name]
    ones = half_ones(*shape).requires_grad_(name != "ms_deform_attn")
    output = function(ones)
    assert max(output.numel(), ones.numel()) > 2**31
    assert [float(x) for x in output.detach().aminmax()] == pytest.approx([expected] * 2, rel=1e-3)
    if ones.requires_grad:
        grad = torch.zeros_like(output)
        grad.view(-1)[-1] = 1
        (gradient,) = torch.autograd.grad(output, ones, grad)
        total = 0.5762 if name == "focal loss" else expected
        assert float(gradient[-1].sum()) == pytest.approx(total, rel=2e-3)
        assert not gradient[:-1].any()


@pytest.mark.giant
def test_iou_of_over_2_to_the_31_pairs():
    boxes = torch.tensor([0.0, 0, 2, 2, 0], device="cuda").repeat(46_500, 1)
    for iou in (
        lambda: ops.box_iou(boxes[:, :4], boxes[:, :4]),
        lambda: ops.box_iou_rotated(boxes, boxes, angle="degrees_cw"),
    ):
        assert [float(x) for x in iou().aminmax()] == [1, 1]


@pytest.mark.giant
def test_pasting_into_over_2_to_the_31_pixels():
    masks, boxes = (
        torch.ones(3, 4, 4, device="cuda"),
        torch.tensor([[29990.0, 29990, 30000, 30000]] * 3),
    )
    images = ops.paste_masks(masks, boxes.cuda(), (30000, 30000), threshold=0.25, placement="exact")
    assert images[:, -10:, -10:].all()
    assert not images[:, :-12].any()


@pytest.mark.giant
def test_selecting_from_over_2_to_the_31_scores():
    scores = torch.zeros(3, 1_000_000, 800, dtype=torch.float16, device="cuda")
    scores[2, -1, -1] = 1
    boxes = scores.new_ones(4).expand(3, 1_000_000, 4)
    *_, classes, keep, counts = ops.select_detections(
        boxes, scores, 0.5, 2, score_threshold=0.5, top_k=9
    )
    assert (counts.tolist(), keep[2, 0].item(), classes[2, 0].item()) == ([0, 0, 1], 999_999, 799)

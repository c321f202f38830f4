"""What works with a function or module of torchvision.ops works with its namesake in rtdet.torch."""

import io
import pickle

import numpy as np
import pytest
import shapely
import torch
import torchvision.ops as tv

import rtdet
import rtdet.torch as ops
from support.calls import CALLS, DIFFERENTIABLE, with_gradients
from support.inputs import Inputs, call

NAMESAKES = ["batched_nms", "box_iou", "deform_conv2d", "dense focal loss", "masked deform_conv2d", "nms",
             "ps_roi_align", "ps_roi_pool", "roi_align", "roi_pool", "generalized_box_iou",
             "generalized_box_iou_loss", "distance_box_iou_loss", "complete_box_iou_loss"]  # fmt: skip
UNSCRIPTABLE = ["box_iou_3d", "box_iou_loss", "box_iou_rotated", "connected_components", "deform_ps_roi_pool",
                "detr_set_loss", "linear_sum_assignment", "nms_match", "polygon_iou", "softmax_focal_loss"]  # fmt: skip
needs_torchscript = pytest.mark.skipif(
    not hasattr(torch.jit, "script"), reason="this torch has no TorchScript"
)


def assert_close(found, expected):
    torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-4)


def test_every_namesake_is_tried():
    tried = {CALLS[name](Inputs("cpu")).function for name in NAMESAKES} | set(MODULES)
    assert tried == set(ops.__all__) & set(dir(tv))


@pytest.mark.parametrize("name", NAMESAKES)
def test_results_and_gradients(device, name):
    the_call = CALLS[name](Inputs(device))
    assert_close(with_gradients(the_call, ops), with_gradients(the_call, tv))


OTHER_FORMS = {
    "no boxes in any shape": lambda d: call("batched_nms", d.uniform(0), d.uniform(0), d.uniform(0), 0.5),
    "no boxes": lambda d: call("nms", d.boxes(0), d.uniform(0), 0.5),
    "no first boxes": lambda d: call("box_iou", d.boxes(0).requires_grad_(), d.boxes(3)),
    "integer boxes": lambda d: call("box_iou", *[(9 * d.boxes(4)).short()] * 2),
    "a mean of no losses": lambda d: call("generalized_box_iou_loss", *[d.boxes(0).requires_grad_()] * 2, "mean"),
    "a loss of one box": lambda d: call("distance_box_iou_loss", d.boxes(1)[0].requires_grad_(), d.boxes(1)[0]),
    "a loss of a batch": lambda d: call(
        "complete_box_iou_loss", d.boxes(6).view(2, 3, 4).requires_grad_(), d.boxes(6).view(2, 3, 4), "mean"
    ),
    "a loss of integers": lambda d: call("generalized_box_iou_loss", *(9 * d.boxes(4)).long().chunk(2), "sum"),
    "no logits": lambda d: call("sigmoid_focal_loss", d.leaf(0, 3), d.uniform(0, 3), reduction="sum"),
    "one logit": lambda d: call("sigmoid_focal_loss", d.leaf(), d.uniform(), -1.0),
    "six dimensions": lambda d: call("sigmoid_focal_loss", d.leaf(2, 1, 2, 1, 2, 3), d.uniform(2, 1, 2, 1, 2, 3)),
    "no images": lambda d: call("deform_conv2d", d.leaf(0, 2, 4, 4), d.leaf(0, 2, 4, 4), d.leaf(3, 2, 1, 1)),
    "a list with an empty image": lambda d: call("roi_align", d.features(), [d.boxes(0), d.boxes(3)], [2, 3], 0.5, 2),
    "a list for ps_roi_align": lambda d: call("ps_roi_align", d.features(4), [d.boxes(2)] * 2, 2, 0.5, 2),
    "no RoIs": lambda d: call("roi_pool", d.features(), d.uniform(0, 5), 2),
    "no RoIs for ps_roi_pool": lambda d: call("ps_roi_pool", d.features(4), d.uniform(0, 5), 2),
}  # fmt: skip


@pytest.mark.parametrize("name", OTHER_FORMS)
def test_other_forms_of_arguments(device, name):
    the_call = OTHER_FORMS[name](Inputs(device))
    assert_close(with_gradients(the_call, ops), with_gradients(the_call, tv))


@needs_torchscript
@pytest.mark.parametrize("name", [*CALLS, *OTHER_FORMS])
def test_scripted(device, name):
    the_call = {**CALLS, **OTHER_FORMS}[name](Inputs(device))
    if name in UNSCRIPTABLE:
        with pytest.raises(NotImplementedError, match="cannot be scripted"):
            torch.jit.script(getattr(ops, the_call.function))
        return
    function = torch.jit.script(getattr(ops, the_call.function))
    if name in (
        "labelled focal loss",
        "masked deform_conv2d",
        "max roi_align",
        "multilevel_roi_align",
    ):
        with pytest.raises(RuntimeError):  # these go beyond torchvision's arguments for TorchScript
            function(*the_call.arguments, **the_call.keywords)
        return
    found = with_gradients(
        the_call, None, lambda _: function(*the_call.arguments, **the_call.keywords)
    )
    assert_close(found, with_gradients(the_call, ops))


@pytest.mark.parametrize("name", CALLS)
def test_symbolic_trace(name):
    the_call = CALLS[name](Inputs("cpu"))

    def function(first, second):
        traced = [first, second][: len(constants)]
        return getattr(ops, the_call.function)(*traced, *constants[2:], **keywords)

    constants, keywords = the_call.converted(torch.Tensor.detach)[1:]
    assert_close(torch.fx.symbolic_trace(function)(*[*the_call.arguments, None][:2]), the_call(ops))


@pytest.mark.parametrize("name", CALLS)
def test_the_profiler_shows_each_call_by_name(name):
    the_call = CALLS[name](Inputs("cpu"))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        with_gradients(the_call, ops)
    ours = {event.name for event in profile.events() if event.name.startswith("rtdet::")}
    assert len(ours) == 1 + (name in DIFFERENTIABLE)
    assert name != "roi_align" or ours == {"rtdet::roi_align", "rtdet::roi_align_backward"}


def pooling_inputs(draw):
    return draw.features(4), [draw.boxes(2), draw.boxes(3)]


def pyramid_inputs(draw):
    sides = {"a": 128, "b": 64, "unused": 50, "c": 32, "d": 16}
    features = {name: draw.leaf(2, 3, side, side) for name, side in sides.items()}
    return features, [20 * draw.boxes(30), 60 * draw.boxes(20)], [(500, 512), (512, 400)]


MODULES = {
    "RoIAlign": ((2, 0.5, 2, True), pooling_inputs),
    "RoIPool": (((2, 3), 1.0), pooling_inputs),
    "PSRoIAlign": ((2, 0.5, -1), pooling_inputs),
    "PSRoIPool": ((2, 0.5), pooling_inputs),
    "MultiScaleRoIAlign": ((list("abcd"), 3, 2), pyramid_inputs),
    "DeformConv2d": ((4, 6, (3, 1), 1, (1, 0), 1, 2),
                     lambda d: (d.features(4), d.leaf(2, 6, 5, 6), d.leaf(2, 3, 5, 6))),
}  # fmt: skip


def saved_and_loaded(module):
    file = io.BytesIO()
    torch.jit.save(torch.jit.script(module), file)
    return torch.jit.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    "prepare",
    [
        lambda module: module,
        lambda module: pickle.loads(pickle.dumps(module)),
        pytest.param(saved_and_loaded, marks=needs_torchscript),
    ],
    ids=["eager", "pickled", "scripted"],
)
@pytest.mark.parametrize("name", MODULES)
def test_modules(device, name, prepare):
    settings, make_inputs = MODULES[name]
    modules = []
    for library in (ops, tv):
        torch.manual_seed(0)
        modules.append(getattr(library, name)(*settings).to(device))
    assert_close(*(module.state_dict() for module in modules))
    ours, inputs = prepare(modules[0]), make_inputs(Inputs(device))
    the_call = call(
        "",
        *[x for x in inputs if not isinstance(x, dict)],
        *[inputs[0][k] for k in "abcd" if isinstance(inputs[0], dict)],
    )
    found, expected = (
        with_gradients(the_call, None, lambda _, m=m: m(*inputs)) for m in (ours, modules[1])
    )
    torch.testing.assert_close(found, expected, atol=2e-4, rtol=1e-4)
    assert repr(modules[0]).startswith(repr(modules[1])[:25])


def corners_of(boxes):
    """Top left, top right, bottom right, bottom left; y points down, and degrees turn anticlockwise."""
    centre, turn = boxes[:, 0] + 1j * boxes[:, 1], np.exp(-1j * np.radians(boxes[:, 4]))
    own = boxes[:, 2:3] * [-1, 1, 1, -1] + 1j * boxes[:, 3:4] * [-1, -1, 1, 1]
    points = centre[:, None] + turn[:, None] * own / 2
    return np.stack([points.real, points.imag], -1)


@pytest.mark.parametrize("fmt", ["cxcywhr", "xywhr", "xyxyxyxy"])
def test_rotated_formats(device, fmt):
    boxes = np.random.default_rng(0).uniform([0, 0, 2, 2, -180], [9, 9, 8, 8, 180], (12, 5))
    corners = corners_of(boxes)
    given = {
        "cxcywhr": boxes,
        "xywhr": np.hstack([corners[:, 0], boxes[:, 2:]]),
        "xyxyxyxy": corners.reshape(12, 8),
    }[fmt]
    shapes = shapely.polygons(corners)
    expected = np.array([[(a & b).area / (a | b).area for b in shapes] for a in shapes[:5]])
    np.testing.assert_allclose(rtdet.box_iou(given[:5], given, fmt), expected, atol=1e-9)
    tensor = torch.tensor(given, dtype=torch.float32, device=device)
    for function in [
        ops.box_iou,
        *[torch.jit.script(ops.box_iou) for _ in range(hasattr(torch.jit, "script"))],
    ]:
        assert_close(
            function(tensor[None, :5], tensor, fmt), torch.tensor(expected[None]).to(tensor)
        )
    with pytest.raises(ValueError, match=f"are not {fmt}"):
        ops.box_iou(tensor[:, :4], tensor, fmt)

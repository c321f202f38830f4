"""A derivative that is asked for is right or refused, and no tracer loses a call."""

import pytest
import torch
import torchvision
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

import rtdet
import rtdet.torch as ops
from support.calls import CALLS, DIFFERENTIABLE, IOU_LOSSES, WITH_A_HELD_WEIGHT, leaves_of
from support.inputs import Inputs

WITH_A_FORMULA = [
    "box_iou",
    "dense focal loss",
    "labelled focal loss",
    "softmax_focal_loss",
    "generalized_box_iou",
    *IOU_LOSSES,
]
LINEAR = [
    "bezier_align",
    "multilevel_roi_align",
    "ps_roi_align",
    "ps_roi_pool",
    "roi_align",
    "roi_align_lattice",
    "roi_align_rotated",
    "rotated_feature_align",
]
LIBRARIES = pytest.mark.parametrize("library", [rtdet, ops], ids=["rtdet", "rtdet.torch"])


def functions_of_one_tensor(name, library):
    """For each floating-point tensor of the call: that tensor, and the results as its function."""
    the_call = CALLS[name](Inputs("cpu", torch.float64))
    values, layout = tree_flatten((the_call.arguments, the_call.keywords))
    values = [value.detach() if torch.is_tensor(value) else value for value in values]
    for at, value in enumerate(values):

        def function(tensor, at=at):
            arguments, keywords = tree_unflatten([*values[:at], tensor, *values[at + 1 :]], layout)
            results = getattr(library, the_call.function)(*arguments, **keywords)
            return tuple(tree_leaves(results))

        if torch.is_tensor(value) and value.is_floating_point():
            yield value, function


def by_transform(function, tensor):
    return torch.func.jvp(function, (tensor,), (tensor,))[1]


def by_dual_tensor(function, tensor):
    with forward_ad.dual_level():
        results = map(forward_ad.unpack_dual, function(forward_ad.make_dual(tensor, tensor)))
        return tuple(primal if tangent is None else tangent for primal, tangent in results)


def under_vmap(function, tensor):
    return tuple(each[0] for each in by_transform(torch.func.vmap(function), tensor[None]))


@LIBRARIES
@pytest.mark.parametrize("push", [by_transform, by_dual_tensor, under_vmap])
@pytest.mark.parametrize("name", CALLS)
def test_forward_mode_is_right_or_refused(library, push, name):
    for tensor, function in functions_of_one_tensor(name, library):
        if library is ops and name in WITH_A_HELD_WEIGHT:
            (jacobian,) = torch.autograd.functional.jacobian(function, tensor)
            torch.testing.assert_close(push(function, tensor), ((jacobian * tensor).sum((1, 2)),))
        elif library is ops and name in WITH_A_FORMULA:
            (above,), (below,) = function(tensor * (1 + 1e-6)), function(tensor * (1 - 1e-6))
            torch.testing.assert_close(push(function, tensor), ((above - below) / 2e-6,))
        elif any(result.is_floating_point() for result in function(tensor)):
            with pytest.raises(RuntimeError):
                push(function, tensor)
        elif push is by_dual_tensor:
            torch.testing.assert_close(push(function, tensor), function(tensor))


def test_a_tangent_of_a_gradient_is_refused():
    the_call = CALLS["roi_align"](Inputs("cpu"))
    output = the_call(ops)
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        output.backward(forward_ad.make_dual(output.detach(), output.detach()))


@pytest.mark.parametrize("name", CALLS)
def test_the_array_functions_refuse_a_gradient_when_it_is_asked_for(name):
    for tensor, function in functions_of_one_tensor(name, rtdet):
        results = function(tensor.clone().requires_grad_())
        torch.testing.assert_close(results, function(tensor))
        for result in filter(torch.is_floating_point, results):
            with pytest.raises(NotImplementedError, match=r"use rtdet\.torch"):
                result.sum().backward()


@pytest.mark.parametrize("name", [name for name in CALLS if name not in DIFFERENTIABLE])
def test_an_operator_with_no_gradient_refuses_one(name):
    for tensor, function in functions_of_one_tensor(name, ops):
        for result in filter(torch.is_floating_point, function(tensor.clone().requires_grad_())):
            with pytest.raises(NotImplementedError, match="has no gradient; detach"):
                result.sum().backward()


def test_the_set_loss_refuses_a_gradient_of_its_targets():
    the_call = CALLS["detr_set_loss"](Inputs("cpu"))
    the_call.arguments[3].requires_grad_()
    with pytest.raises(NotImplementedError, match="targets are constants"):
        the_call(ops).sum().backward()


@pytest.mark.parametrize(
    ("library", "name", "option"),
    [
        (rtdet, "softmax_focal_loss", "gamma"),
        (rtdet, "labelled focal loss", "alpha"),
        (ops, "roi_align", "spatial_scale"),
        (ops, "deform_roi_pool", "gamma"),
        (ops, "soft_nms", "sigma"),
    ],
)
def test_a_learned_number_is_refused(library, name, option):
    the_call, learned = CALLS[name](Inputs("cpu")), torch.tensor(0.5, requires_grad=True)
    the_call.keywords[option] = learned
    with pytest.raises(TypeError, match=f"{option} asks for a derivative"):
        the_call(library)
    with torch.no_grad():
        found, the_call.keywords[option] = the_call(library), 0.5
        torch.testing.assert_close(found, the_call(library))


@pytest.mark.parametrize("function", [ops.sigmoid_focal_loss, ops.softmax_focal_loss])
def test_a_focal_loss_learns_its_options_and_class_weights(function):
    draw = Inputs("cpu", torch.float64)
    logits, labels = draw.leaf(5, 3), draw.integers(0, 3, -1, 2, 2)
    learned = [
        tensor.requires_grad_() for tensor in (draw.uniform(), 1 + draw.uniform(), draw.uniform(3))
    ]

    def loss(alpha, gamma, weight):
        return function(logits, labels, alpha, gamma, "mean", weight=weight)

    with torch.no_grad():
        by_the_kernel = loss(*learned)
    torch.testing.assert_close(loss(*learned), by_the_kernel)
    assert torch.autograd.gradcheck(loss, learned)


def test_a_computed_threshold_is_taken():
    boxes, scores = Inputs("cpu").boxes(3), torch.arange(3.0, requires_grad=True)
    assert ops.nms(boxes, scores, 1.0, score_threshold=scores.mean()).tolist() == [2]


def test_a_focal_loss_of_six_dimensions():
    logits = Inputs("cpu").leaf(2, 1, 2, 3, 2, 2)
    for targets in ((logits > 0).float(), (logits[..., 0] > 0).long()):
        merged = ops.sigmoid_focal_loss(logits.flatten(0, 3), targets.flatten(0, 3))
        torch.testing.assert_close(
            ops.sigmoid_focal_loss(logits, targets), merged.view(logits.shape)
        )


@pytest.mark.parametrize("name", CALLS)
def test_the_array_functions_refuse_to_be_traced(name):
    tensor, function = next(functions_of_one_tensor(name, rtdet))
    tracers = [lambda: make_fx(lambda x: function(x))(tensor)]
    if hasattr(torch.jit, "trace"):
        tracers.append(lambda: torch.jit.trace(lambda x: function(x), tensor))
    for trace in tracers:
        with pytest.raises(RuntimeError, match="cannot be traced or exported"):
            trace()


def as_function_of_leaves(name, device="cpu"):
    the_call = CALLS[name](Inputs(device, torch.float64))
    leaves = leaves_of(the_call.arguments)

    def function(*values):
        given = dict(zip(map(id, leaves), values))
        return the_call.converted(lambda tensor: given.get(id(tensor), tensor))(ops)

    return function, tuple(leaves)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_second_derivatives_are_right_or_refused(name):
    function, leaves = as_function_of_leaves(name)
    if name in WITH_A_HELD_WEIGHT:
        pair = function, getattr(torchvision.ops, name)
        hessians = [
            torch.autograd.functional.hessian(lambda *x, f=f: f(*x).sum(), leaves) for f in pair
        ]
        torch.testing.assert_close(*hessians)
        return
    if name in LINEAR + WITH_A_FORMULA:
        assert torch.autograd.gradgradcheck(function, leaves, fast_mode=True)
        return
    (gradient,) = torch.autograd.grad(
        function(*leaves).square().sum(), leaves[0], create_graph=True
    )
    with pytest.raises(NotImplementedError, match="has no second derivative"):
        gradient.sum().backward()
    with pytest.raises(NotImplementedError, match="has no second derivative"):
        torch.func.grad(
            lambda *x: torch.func.grad(lambda *y: function(*y).square().sum())(*x).sum()
        )(*leaves)


@pytest.mark.parametrize(
    "keywords", [{"fmt": "xywh", "mode": "iof"}, {"fmt": "cxcywh", "aligned": True}, {"offset": 1}]
)
def test_the_iou_of_a_set_with_itself_has_the_same_gradient_when_that_is_recorded(keywords):
    boxes = Inputs("cpu", torch.float64).boxes(5)
    boxes = torch.cat([boxes, torch.zeros(1, 4)]).requires_grad_()
    loss = (
        ops.box_iou(boxes, boxes.flip(0) if "aligned" in keywords else boxes, **keywords)[:5]
        .square()
        .sum()
    )
    found = [
        torch.autograd.grad(loss, boxes, create_graph=flag, retain_graph=True)
        for flag in (True, False)
    ]
    torch.testing.assert_close(*found)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_transforms_agree_with_plain_autograd(device, name):
    function, leaves = as_function_of_leaves(name, device)
    places, close = tuple(range(len(leaves))), torch.testing.assert_close
    jacobian = torch.autograd.functional.jacobian(function, leaves)
    close(torch.autograd.functional.jacobian(function, leaves, vectorize=True), jacobian)
    close(torch.func.jacrev(function, places)(*leaves), jacobian)

    def loss(*values):
        return function(*values).square().sum()

    items = [leaves, [(0.9 * leaf).detach().requires_grad_() for leaf in leaves]]
    batch = [torch.stack(each, -1) for each in zip(*items)]
    gradients = [
        torch.stack(each)
        for each in zip(*(torch.autograd.grad(loss(*item), item) for item in items))
    ]
    mapped = torch.vmap(function, -1)(*batch)
    close(mapped, torch.stack([function(*item) for item in items]))
    close(torch.vmap(torch.func.grad(loss, places), -1)(*batch), tuple(gradients))
    close(torch.autograd.grad(mapped.square().sum(), leaves), tuple(each[0] for each in gradients))


def test_a_transform_refuses_the_gradient_of_the_boxes_alone():
    features, rois, size = CALLS["roi_align"](Inputs("cpu")).arguments
    with pytest.raises(NotImplementedError, match="boxes are constants"):
        torch.func.grad(lambda boxes: ops.roi_align(features, boxes, size).sum())(rois)

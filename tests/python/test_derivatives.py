"""A derivative that is asked for is right or refused, and no tracer loses a call."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

import rtdet
import rtdet.torch as ops
from support.calls import CALLS, Inputs, call

EVERY_CALL = {
    **CALLS,
    "roi_align": lambda d: call("roi_align", d.features(), d.rois(d.boxes(3)), 2),
    "max roi_align": lambda d: call("roi_align", d.features(), d.rois(d.boxes(3)), 2, mode="max"),
    "nms": lambda d: call("nms", d.boxes(6), d.uniform(6), 0.2),
}
LIBRARIES = pytest.mark.parametrize("library", [rtdet, ops], ids=["rtdet", "rtdet.torch"])


def functions_of_one_tensor(name, library):
    """For each floating-point tensor of the call: that tensor, and the results as its function."""
    the_call = EVERY_CALL[name](Inputs("cpu", torch.float64))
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
        return function(forward_ad.make_dual(tensor, tensor))


def under_vmap(function, tensor):
    return by_transform(torch.func.vmap(function), tensor[None])


@LIBRARIES
@pytest.mark.parametrize("push", [by_transform, by_dual_tensor, under_vmap])
@pytest.mark.parametrize("name", EVERY_CALL)
def test_forward_mode_is_refused(library, push, name):
    for tensor, function in functions_of_one_tensor(name, library):
        if any(result.is_floating_point() for result in function(tensor)):
            with pytest.raises(RuntimeError):
                push(function, tensor)
        elif push is by_dual_tensor:
            torch.testing.assert_close(push(function, tensor), function(tensor))


def test_a_tangent_of_a_gradient_is_refused():
    the_call = EVERY_CALL["roi_align"](Inputs("cpu"))
    output = the_call(ops)
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        output.backward(forward_ad.make_dual(output.detach(), output.detach()))


@pytest.mark.parametrize("name", EVERY_CALL)
def test_the_array_functions_refuse_a_gradient_when_it_is_asked_for(name):
    for tensor, function in functions_of_one_tensor(name, rtdet):
        results = function(tensor.clone().requires_grad_())
        torch.testing.assert_close(results, function(tensor))
        for result in filter(torch.is_floating_point, results):
            with pytest.raises(NotImplementedError, match=r"use rtdet\.torch"):
                result.sum().backward()


@pytest.mark.parametrize("name", ["box_iou_rotated", "soft_nms", "soft_nms_padded"])
def test_an_operator_with_no_gradient_refuses_one(name):
    for tensor, function in functions_of_one_tensor(name, ops):
        (result,) = filter(torch.is_floating_point, function(tensor.clone().requires_grad_()))
        with pytest.raises(NotImplementedError, match="has no gradient; detach"):
            result.sum().backward()


@LIBRARIES
@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("softmax_focal_loss", "gamma"),
        ("labelled focal loss", "alpha"),
        ("roi_align", "spatial_scale"),
        ("deform_roi_pool", "gamma"),
        ("soft_nms", "sigma"),
    ],
)
def test_a_learned_number_is_refused(library, name, option):
    the_call, learned = EVERY_CALL[name](Inputs("cpu")), torch.tensor(0.5, requires_grad=True)
    the_call.keywords[option] = learned
    with pytest.raises(TypeError, match=f"{option} asks for a derivative"):
        the_call(library)
    with torch.no_grad():
        found, the_call.keywords[option] = the_call(library), 0.5
        torch.testing.assert_close(found, the_call(library))


def test_learned_class_weights_are_refused_but_a_computed_threshold_is_taken():
    the_call = EVERY_CALL["labelled focal loss"](Inputs("cpu"))
    the_call.keywords["weight"].requires_grad_()
    with pytest.raises(TypeError, match="weight asks for a derivative"):
        the_call(ops)
    boxes, scores = Inputs("cpu").boxes(3), torch.arange(3.0, requires_grad=True)
    assert ops.nms(boxes, scores, 1.0, score_threshold=scores.mean()).tolist() == [2]


def test_a_focal_loss_of_six_dimensions():
    logits = Inputs("cpu").leaf(2, 1, 2, 3, 2, 2)
    for targets in ((logits > 0).float(), (logits[..., 0] > 0).long()):
        merged = ops.sigmoid_focal_loss(logits.flatten(0, 3), targets.flatten(0, 3))
        torch.testing.assert_close(
            ops.sigmoid_focal_loss(logits, targets), merged.view(logits.shape)
        )


@pytest.mark.parametrize("name", EVERY_CALL)
def test_the_array_functions_refuse_to_be_traced(name):
    tensor, function = next(functions_of_one_tensor(name, rtdet))
    tracers = [lambda: make_fx(lambda x: function(x))(tensor)]
    if hasattr(torch.jit, "trace"):
        tracers.append(lambda: torch.jit.trace(lambda x: function(x), tensor))
    for trace in tracers:
        with pytest.raises(RuntimeError, match="cannot be traced or exported"):
            trace()

"""What torch's two exporters make of rtdet.torch, as ONNX Runtime runs it."""

import pytest
import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

import rtdet.torch as ops
from rtdet._generated.nodes import NODES
from support.calls import CALLS
from support.deployed_models import MODELS, Deployed
from support.inputs import Call, Inputs
from support.onnx_files import Function, exported, kinds_in, results_of, session_of
from support.python import Python

HAS_TORCHSCRIPT = hasattr(torch.jit, "trace")
needs_torchscript = pytest.mark.skipif(not HAS_TORCHSCRIPT, reason="this torch has no TorchScript")


def assert_same(model, session, tensors, tolerance=2e-5):
    with torch.no_grad():
        expected = tree_leaves(model(*tensors))
    found = results_of(session, tensors)
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def all_calls(dtype):
    """One function of tensors that makes every call and gives the results by name; and tensors."""
    calls = {
        name: make(Inputs("cpu", dtype)) for name, make in CALLS.items() if name != "nms_match"
    }
    leaves, structure = tree_flatten({name: list(call[1:]) for name, call in calls.items()})
    places = [at for at, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]

    def function(*tensors):
        given = dict(zip(places, tensors))
        rebuilt = tree_unflatten([given.get(*item) for item in enumerate(leaves)], structure)
        return {name: Call(calls[name].function, *rebuilt[name])(ops) for name in calls}

    return function, [leaves[at].detach().contiguous() for at in places]


@pytest.mark.usefixtures("without_standard_forms")
@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [
        (torch.float32, 2e-5),
        pytest.param(torch.float64, 1e-12, marks=pytest.mark.thorough),
        pytest.param(torch.float16, 4e-3, marks=pytest.mark.thorough),
    ],
    ids=str,
)
def test_every_operator_is_a_node_that_gives_torchs_results(exporter, provider, dtype, tolerance):
    function, tensors = all_calls(dtype)
    model = exported(lambda *each: tuple(tree_leaves(function(*each))), tensors, exporter)
    assert kinds_in(model, "rtdet") == {node.name for node in NODES.values()} - {"nms_match"}
    expected = function(*tensors)
    found = tree_unflatten(
        results_of(session_of(model, provider), tensors), tree_flatten(expected)[1]
    )
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


@pytest.mark.parametrize("name", MODELS)
def test_a_detector_gives_torchs_results_at_other_sizes(exporter, provider, name):
    deployed = Deployed(MODELS[name])
    varying = [deployed.dynamic.get(each, ()) for each in deployed.names]
    model = exported(deployed.model, deployed.inputs(0), exporter, varying)
    session = session_of(model, provider, threads=2)
    for variant in (0, 1):
        assert_same(deployed.model, session, deployed.inputs(variant))


def crowd(count, seed):
    """With tied scores, an inverted box, an empty one, and labels that lie far apart."""
    generator = torch.Generator().manual_seed(seed)
    start = 8 * torch.rand(count, 2, generator=generator)
    boxes = torch.cat([start, start + 1 + 7 * torch.rand(count, 2, generator=generator)], 1)
    boxes[1:2], boxes[2:3, 2] = boxes[:1, [2, 3, 0, 1]], boxes[2:3, 0]
    scores = torch.randint(-6, 6, (count,), generator=generator) / 4
    return boxes, scores, torch.randint(-1, 2, (count,), generator=generator) * 2**40


def standard_operators(features, boxes, scores, labels, grid):
    rois = torch.cat([(labels > 0).to(boxes.dtype)[:, None], boxes], 1)
    upright = torch.cat([rois[:, :3], rois[:, 3:].maximum(rois[:, 1:3] + 0.5)], 1)
    return (
        ops.nms(boxes, scores, 0.3),
        ops.nms(boxes, scores, 0.5, score_threshold=0.25),
        ops.batched_nms(boxes, scores, labels, 0.2),
        ops.batched_nms(boxes, scores, labels.float(), 0.0, score_threshold=-0.5),
        ops.roi_align(features, rois, (2, 3), 0.5),
        ops.roi_align(features, rois, 2, 0.7, 2, aligned=True),
        ops.roi_align(features, upright, 3, 0.7, aligned=True),
        ops.roi_pool(features, rois, (3, 2), 0.6),
        ops.roi_crop(features, grid),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_standard_forms_are_exact_and_need_no_library(exporter, provider, dtype):
    def inputs(count, height, grids):
        features = torch.randn(2, 3, height, 7).to(dtype)
        grid = 2.4 * torch.rand(2 * grids, 2, height, 2) - 1.2
        return (features, *crowd(count, seed=count), grid)

    torch.manual_seed(0)
    varying = [[2], [0], [0], [0], [0, 2]]
    model = exported(standard_operators, inputs(9, 5, 2), exporter, varying)
    assert kinds_in(model, "") > {"NonMaxSuppression", "RoiAlign", "MaxRoiPool", "GridSample"}
    session = session_of(model, provider, with_library=False)
    for sizes in ((60, 8, 3), (1, 4, 1), (0, 4, 0)):
        assert_same(standard_operators, session, inputs(*sizes), 40 * torch.finfo(dtype).eps)


def test_calls_that_onnx_would_compute_otherwise_stay_ours(exporter, provider):
    def function(features, boxes, scores):
        return (
            ops.roi_align(features, [boxes], 2, 0.5, mode="max"),
            ops.roi_align(features, [boxes], 2, 0.5, plus_one=True),
            ops.roi_align(features.double(), [boxes], 2, 0.1),
            ops.roi_align(features, [boxes], (features.shape[2], 2), 0.5),
            ops.roi_pool(features, [boxes], 2, 0.5, rounded=False),
            ops.nms(boxes, scores, 0.3, offset=1),
            ops.nms(boxes.double(), scores, 0.3),
            ops.nms(boxes.long(), scores, 0.3),
            ops.nms(boxes, scores, -0.1),
        )

    model = exported(
        function, (torch.rand(1, 2, 6, 6), *crowd(7, 0)[:2]), exporter, [[2], [0], [0]]
    )
    assert not kinds_in(model, "") & {"NonMaxSuppression", "RoiAlign", "MaxRoiPool"}
    session = session_of(model, provider)
    for count in (30, 0):
        assert_same(function, session, (torch.rand(1, 2, 9, 6), *crowd(count, 1)[:2]))


def test_convolution_is_standard_from_opset_19(exporter):
    from onnx.reference import ReferenceEvaluator

    call = CALLS["deform_conv2d"](Inputs("cpu")).converted(torch.Tensor.detach)
    tensors = (*call.arguments, call.keywords.pop("mask"))

    def function(input, offset, weight, bias, mask):
        return (
            ops.deform_conv2d(input, offset, weight, bias, mask=mask, **call.keywords),
            ops.deform_conv2d(input, offset, weight, mask=mask, **call.keywords),
        )

    model = exported(function, tensors, exporter, opset=19)
    assert not kinds_in(model, "rtdet")
    feed = {f"x{at}": tensor.numpy() for at, tensor in enumerate(tensors)}
    found = tuple(map(torch.from_numpy, ReferenceEvaluator(model).run(None, feed)))
    torch.testing.assert_close(found, function(*tensors))


def test_sizes_in_a_list_follow_the_inputs(exporter):
    def function(map, locations, weights):
        value = map.flatten(1, 2)
        return ops.ms_deform_attn(value, [(map.shape[1], map.shape[2])], [0], locations, weights)

    points = torch.rand(1, 4, 2, 1, 3, 2), torch.rand(1, 4, 2, 1, 3)
    model = exported(function, (torch.rand(1, 3, 5, 2, 4), *points), exporter, [[1, 2], [], []])
    assert_same(function, session_of(model), (torch.rand(1, 5, 3, 2, 4), *points))


def test_a_program_that_is_already_traced_or_exported_exports(exporter):
    def function(masks, boxes, like):
        return ops.paste_masks(masks, boxes, like.shape, threshold=0.5)

    module, example = Function(function), (torch.rand(4, 3, 3), crowd(4, 0)[0], torch.empty(6, 7))
    other, varying = (*example[:2], torch.empty(12, 9)), [[], [], [0, 1]]
    if exporter == "tracing":
        if not HAS_TORCHSCRIPT:
            pytest.skip("this torch has no TorchScript")
        program = torch.jit.trace(module, example)
        assert torch.equal(program(*other), function(*other))
    else:
        shapes = tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in varying)
        program = torch.export.export(module, example, dynamic_shapes=(shapes,))
    assert_same(function, session_of(exported(program, example, exporter, varying)), other)


@needs_torchscript
def test_a_scripted_module_exports():
    class Head(torch.nn.Module):
        def forward(self, features, rois):
            return torch.ops.rtdet.ps_roi_align(2 * features, rois, features.size(2), 2, 0.5, 2)

    module = Head()
    tensors = torch.rand(1, 12, 6, 6), torch.nn.functional.pad(crowd(3, 0)[0], (1, 0))
    assert_same(module, session_of(exported(torch.jit.script(module), tensors, "tracing")), tensors)


@needs_torchscript
def test_the_tracer_warns_of_an_option_that_it_fixes():
    def function(logits, like):
        return ops.mask_scores(logits, like.shape)

    with pytest.warns(torch.jit.TracerWarning, match="treated as a constant"):
        torch.jit.trace(function, (torch.rand(2, 3, 3), torch.empty(4, 4)), check_trace=False)


def test_a_setting_that_makes_no_sense_is_refused(monkeypatch):
    monkeypatch.setenv("RTDET_ONNX_STANDARD", "no")
    with pytest.raises(ValueError, match="RTDET_ONNX_STANDARD is 'no', but must be 0 or 1"):
        exported(lambda *each: ops.nms(*each, 0.3), crowd(6, 0)[:2], "tracing")


def test_groups_of_varying_sizes_are_refused(exporter):
    with pytest.raises(Exception, match=r"nms_match cannot be exported|data-dependent"):
        exported(lambda *each: ops.nms_match(*each, 0.3), crowd(6, 0)[:2], exporter)


@pytest.mark.thorough
def test_an_exporter_is_taught_whichever_is_imported_first(exporter, tmp_path):
    program = """
import sys, torch
{first}
import rtdet.torch as ops
print("torch.onnx" in sys.modules)
class Model(torch.nn.Module):
    def forward(self, boxes):
        return ops.box_iou(boxes, boxes)
torch.onnx.export(Model(), (torch.rand(3, 4),), "model.onnx", dynamo={dynamo}, verbose=False)
print(b"box_iou" in open("model.onnx", "rb").read())
"""
    python, dynamo = Python(tmp_path), exporter == "dynamo"
    early = f"torch.onnx.export(torch.nn.ReLU(), (torch.rand(1),), 'a.onnx', dynamo={dynamo}, verbose=False)"
    assert python("-c", program.format(first="", dynamo=dynamo)).stdout == "False\nTrue\n"
    assert python("-c", program.format(first=early, dynamo=dynamo)).stdout == "True\nTrue\n"


@pytest.mark.thorough
def test_under_run_a_model_exports_to_the_operators_that_it_does_without(exporter, tmp_path):
    program = f"""
import collections, onnx, torch, torchvision
class Head(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.pool = torchvision.ops.MultiScaleRoIAlign(["0", "1"], 2, 2)
    def forward(self, fine, coarse, boxes, scores, labels):
        ops = torchvision.ops
        kept = [boxes[ops.batched_nms(boxes, scores, labels, 0.3)]]
        pooled = ops.roi_align(fine, kept, 2, 0.25, 2), ops.box_iou(boxes, boxes)
        if {exporter == "dynamo"}:  # which cannot export the rest
            return pooled
        levels = self.pool({{"0": fine, "1": coarse}}, kept, [(32, 32)])
        return (*pooled, levels, ops.roi_pool(fine, kept, 2))
boxes = torch.rand(5, 4).cumsum(1) * 9
tensors = torch.rand(1, 2, 8, 8), torch.rand(1, 2, 4, 4), boxes, torch.rand(5), torch.arange(5) % 2
torch.onnx.export(Head().eval(), tensors, "model.onnx", dynamo={exporter == "dynamo"}, verbose=False)
print(sorted(collections.Counter(f"{{n.domain}}:{{n.op_type}}" for n in onnx.load("model.onnx").graph.node).items()))
"""
    python = Python(tmp_path)
    plain = python("-c", program).stdout
    assert ":NonMaxSuppression" in plain
    assert python("-m", "rtdet", "run", python.executable, "-c", program).stdout == plain

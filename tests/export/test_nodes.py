"""Nodes of the domain rtdet that are written by hand: ONNX's test vectors, and faults."""

import importlib
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import helper
from onnxruntime import OrtValue

import rtdet
from support import reference
from support.commands import exported_by
from support.onnx_files import CUDA, model_of_node, run_node, session_of

f32, i64 = np.float32, np.int64
FEATURES = np.random.default_rng(0).random((1, 2, 6, 6), f32)
ROIS = f32([[0, 0, 0, 4, 5], [0, 1, 2, 3, 6]])
ALIGNING = {"spatial_scale": 1.0, "sampling_ratio": 2, "convention": 1, "pool": 0}
PYRAMID = {
    "spatial_scales": [1.0, 0.5], "canonical_size": 224.0, "roi_scale": 1.0, "levels": 2, "rule": 0,
    "canonical_level": 4, "sampling_ratio": 2, "convention": 1,
}  # fmt: skip


def vectors_of(module, kind):
    """ONNX's own cases: the attributes, the inputs and the output of each."""
    importlib.import_module(f"onnx.backend.test.case.node.{module}")
    for case in importlib.import_module("onnx.backend.test.case.node")._NodeTestCases:
        (node, *_), ((inputs, (output, *_)), *_) = case.model.graph.node, case.data_sets
        if node.op_type == kind:
            yield {a.name: helper.get_attribute_value(a) for a in node.attribute}, inputs, output


def test_onnxs_vectors_of_average_roi_align(provider):
    cases = [case for case in vectors_of("roialign", "RoiAlign") if case[0].get("mode") != b"max"]
    assert len(cases) >= 2
    for given, (features, boxes, images), expected in cases:
        (found,) = run_node(
            provider,
            "rtdet::roi_align",
            [features, f32(np.c_[images, boxes]), given["output_height"], given["output_width"]],
            spatial_scale=given["spatial_scale"],
            sampling_ratio=given["sampling_ratio"],
            convention=int(given["coordinate_transformation_mode"] == b"half_pixel"),
            pool=0,
        )
        np.testing.assert_allclose(found, expected, atol=1e-4)  # they have four decimals


def test_onnxs_vectors_of_nms(provider):
    """Of those whose boxes are corners, the lesser first."""
    cases = [
        case
        for case in vectors_of("nonmaxsuppression", "NonMaxSuppression")
        if not case[0] and (case[1][0][..., :2] <= case[1][0][..., 2:]).all()
    ]
    assert len(cases) >= 7
    for _, (boxes, scores, most, iou, least), expected in cases:
        images, classes, count = scores.shape
        keep, _ = run_node(
            provider,
            "rtdet::nms",
            [boxes.repeat(classes, 0), scores.reshape(-1, count), None, most],
            [i64, i64],
            iou_threshold=iou.item(),
            score_threshold=least.item(),
            use_score_threshold=1,
            offset=0,
        )
        keep = keep.reshape(images, classes, -1)
        assert np.c_[np.argwhere(keep >= 0)[:, :2], keep[keep >= 0]].tolist() == expected.tolist()


def test_onnxs_vectors_of_deformable_convolution(provider):
    cases = list(vectors_of("deformconv", "DeformConv"))
    assert len(cases) >= 4
    for given, inputs, expected in cases:
        features, weight, offset, bias, mask = [*inputs, None, None][:5]
        geometry = {"stride": [1, 1], "padding": given["pads"][:2], "dilation": [1, 1]}
        tensors = [features, offset, mask, weight, bias]
        (found,) = run_node(provider, "rtdet::deform_conv", tensors, **geometry)
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_onnxs_vectors_of_grid_sampling(provider):
    cases = [
        (inputs, expected)
        for given, inputs, expected in vectors_of("gridsample", "GridSample")
        if given.get("align_corners") and given.get("mode") == b"linear" and expected.ndim == 4
        if given.get("padding_mode", b"zeros") == b"zeros"
    ]
    assert len(cases) >= 2
    for (features, grid), expected in cases:
        (found,) = run_node(provider, "rtdet::roi_crop", [features, grid[..., ::-1].copy()])
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_nms_match_runs_on_the_host_whatever_the_provider(provider):
    boxes, scores = f32([[0, 0, 4, 4], [9, 9, 11, 11], [0, 0, 4, 5]]), f32([1, 2, 3])
    members, sizes = run_node(
        provider, "rtdet::nms_match", [boxes, scores], [i64, i64], iou_threshold=0.5, offset=0
    )
    assert (members.tolist(), sizes.tolist()) == ([2, 0, 1], [2, 1, 0])


def test_a_session_runs_on_its_threads_and_from_many(provider):
    rng = np.random.default_rng(0)
    features, rois = rng.random((1, 32, 20, 20), f32), np.tile(ROIS, (40, 1))
    model, feed = model_of_node("rtdet::roi_align", [features, rois, 7, 7], [f32], **ALIGNING)
    session = session_of(model, provider, threads=3)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: session.run(None, feed)[0], range(12)))
    expected, _ = reference.roi_align(features, ROIS, (7, 7), np.zeros((2, 32, 7, 7)), ratio=2)
    np.testing.assert_allclose(results[0], np.tile(expected, (40, 1, 1, 1)), atol=1e-5)
    assert all(np.array_equal(each, results[0]) for each in results)


def test_a_cuda_graph_of_the_session_holds_the_node(provider):
    """So the node runs on the session's stream, and neither allocates nor waits."""
    if provider != CUDA:
        pytest.skip("only a GPU has such graphs")
    rng = np.random.default_rng(0)
    features, offset, weight = (
        rng.random(shape, f32) for shape in ((1, 32, 9, 9), (1, 18, 7, 7), (32, 32, 3, 3))
    )
    geometry = {"stride": [1, 1], "padding": [0, 0], "dilation": [1, 1]}
    model, feed = model_of_node(
        "rtdet::deform_conv", [features, offset, None, weight], [f32], **geometry
    )
    session = session_of(model, CUDA, cuda_graph=True)
    binding = session.io_binding()
    values = {name: OrtValue.ortvalue_from_numpy(each, "cuda") for name, each in feed.items()}
    output = OrtValue.ortvalue_from_shape_and_type((1, 32, 7, 7), f32, "cuda")
    for item in values.items():
        binding.bind_ortvalue_input(*item)
    binding.bind_ortvalue_output("y0", output)
    (once,) = session_of(model).run(None, feed)
    for factor in range(1, 5):
        values["x0"].update_inplace(factor * features)
        session.run_with_iobinding(binding)
        np.testing.assert_allclose(output.numpy(), factor * once, rtol=1e-4)


def aligning(inputs=(FEATURES, ROIS, 2, 2), outputs=(f32,), **changes):
    return "rtdet::roi_align", inputs, outputs, {**ALIGNING, **changes}


def pyramid(levels=2, **changes):
    inputs = (ROIS, 2, 2, *[FEATURES] * levels)
    return "rtdet::multilevel_roi_align", inputs, [f32], {**PYRAMID, **changes}


FAULTS = {
    "attribute spatial_scale is missing": aligning(spatial_scale=None),
    "attribute spatial_scale must be one float": aligning(spatial_scale="wide"),
    "spatial_scale must be one float": aligning(spatial_scale=np.ones(3)),
    "scale must be one float": aligning(spatial_scale=np.ones(1, np.int8)),
    "attribute sampling_ratio must be one integer": aligning(sampling_ratio=2.0),
    "attribute deterministic must be one integer": aligning(deterministic=[1, 1]),
    "has 4294967298, which is out of range": aligning(sampling_ratio=2**32 + 2),
    "spatial_scale is -1, but must be positive": aligning(spatial_scale=-1.0),
    "convention is 9": aligning(convention=9),
    "rois has shape [2, 4]": aligning((FEATURES, ROIS[:, :4].copy(), 2, 2)),
    "input has shape [2, 6, 6]": aligning((FEATURES[0], ROIS, 2, 2)),
    "has 9 dimensions": aligning((np.zeros([1] * 9, f32), ROIS, 2, 2)),
    "input is int32": aligning((FEATURES.astype(np.int32), ROIS, 2, 2)),
    "element type 8": aligning((FEATURES, np.array([["a"] * 5], object), 2, 2)),
    "type 8, which no operator takes": aligning(outputs=[object]),
    "height is -2": aligning((FEATURES, ROIS, -2, 2)),
    "width is 1099511627776": aligning((FEATURES, ROIS, 2, 2**40)),
    "input 2 must be one number": aligning((FEATURES, ROIS, i64([]), 2)),
    "output is float64": aligning(outputs=[np.float64]),
    "only max pooling has one": aligning(outputs=[f32, f32]),
    "it has 3 outputs": aligning(outputs=[f32] * 3),
    "features has a length of 3": pyramid(3),
    "it has 33 inputs": pyramid(30),
    "spatial_scales must be 1 to 16 floats": pyramid(spatial_scales=[1.0] * 17),
    "an item of spatial_scales is 0": pyramid(spatial_scales=[1.0]),
    "count is NULL": (
        "rtdet::nms", (ROIS[:, 1:].copy(), f32([1, 2]), None, 2), [i64],
        {"iou_threshold": 0.5, "score_threshold": 0.0, "offset": 0},
    ),
}  # fmt: skip


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_gives_an_error_that_names_the_node(provider, words):
    kind, inputs, outputs, attributes = FAULTS[words]
    with pytest.raises(Exception, match=f'{kind} node "ours": .*{re.escape(words)}'):
        run_node(provider, kind, inputs, outputs, **attributes)


@pytest.mark.parametrize(
    "inputs", [(FEATURES, ROIS), (FEATURES, None, 2, 2), (FEATURES, ROIS, 2.0, 2)]
)
def test_onnx_runtime_itself_refuses_inputs_that_are_missing_or_no_sizes(inputs):
    with pytest.raises(Exception, match="ours"):
        run_node("CPUExecutionProvider", "rtdet::roi_align", inputs, **ALIGNING)


@pytest.mark.linux("nm")
def test_the_library_has_one_export():
    assert exported_by(rtdet.onnxruntime_library()) - {"_init", "_fini"} == {"RegisterCustomOps"}

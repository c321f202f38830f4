"""mmcv's and mmdeploy's nodes, with the attributes that those write, against references."""

import re

import numpy as np
import pytest
import shapely.affinity
import torch

from references import carafe, precise_roi_pool, rotated_feature_align
from support import formulas, reference
from support.onnx_files import run_node
from support.python import Python
from support.samples import assert_close, random_rois

f32, i64 = np.float32, np.int64
RNG = np.random.default_rng(0)
SHAPE = (2, 4, 7, 9)
FEATURES, ROIS = RNG.standard_normal(SHAPE, f32), random_rois(RNG, 6, SHAPE, 0.5)
ROTATED = f32(np.c_[ROIS[:, 0], RNG.uniform(2, 12, (6, 4)), RNG.uniform(-2, 2, 6)])
CONVOLUTION = {
    "stride": [1, 2],
    "padding": [1, 0],
    "dilation": [2, 1],
    "groups": 2,
    "deform_groups": 2,
}
OFFSET, MASK = RNG.standard_normal((2, 24, 7, 4), f32), RNG.random((2, 12, 7, 4), f32)
WEIGHT, BIAS = RNG.standard_normal((6, 2, 2, 3), f32), RNG.random(6, f32)
BINS = {"output_height": 2, "output_width": 3, "sampling_ratio": 2}
PYRAMID = {
    **BINS, "pool_mode": 1, "roi_scale_factor": 1.0, "finest_scale": 3, "featmap_strides": [2.0, 4.0],
    "aligned": 1,
}  # fmt: skip
SAMPLING = {"interpolation_mode": 0, "padding_mode": 0, "align_corners": 0}


def wide(*arrays):
    return [None if array is None else torch.tensor(array).double() for array in arrays]


def assert_node(provider, kind, inputs, expected, **attributes):
    found = run_node(provider, kind, inputs, [inputs[0].dtype], **attributes)
    assert_close(found, [np.asarray(expected)])


def aligned(features, rois, scale, **options):
    grad = np.zeros((len(rois), 4, 2, 3))
    return reference.roi_align(features, rois, (2, 3), grad, scale, 2, **options)[0]


@pytest.mark.parametrize("domain", ["mmcv", "mmdeploy"])
def test_convolutions(provider, domain):
    def convolved(mask, bias):
        tensors = wide(FEATURES, OFFSET, mask, WEIGHT, bias)
        return formulas.deform_conv(*tensors, (1, 2), (1, 0), (2, 1))

    masked, inputs = f"{domain}::MMCVModulatedDeformConv2d", [FEATURES, OFFSET, MASK, WEIGHT]
    assert_node(provider, masked, [*inputs, BIAS], convolved(MASK, BIAS), **CONVOLUTION)
    assert_node(provider, masked, inputs, convolved(MASK, None), **CONVOLUTION)
    own = {"padding": [1, 1, 0, 0]} if domain == "mmdeploy" else {"bias": 0, "im2col_step": 2}
    plain, inputs = f"{domain}::MMCVDeformConv2d", [FEATURES, OFFSET, WEIGHT]
    assert_node(provider, plain, inputs, convolved(None, None), **{**CONVOLUTION, **own})


@pytest.mark.parametrize(("mode", "is_aligned", "dtype"), [("avg", 1, np.float16), ("max", 0, f32)])
def test_roi_align(provider, mode, is_aligned, dtype):
    features, convention = FEATURES.astype(dtype), "aligned" if is_aligned else "unaligned"
    expected = aligned(features, ROIS, 0.5, convention=convention, mode=mode)
    attributes = {**BINS, "spatial_scale": 0.5, "mode": mode, "aligned": is_aligned}
    assert_node(provider, "mmcv::MMCVRoiAlign", [features, ROIS], expected, **attributes)


def test_a_pyramid(provider):
    coarse = FEATURES[:, :, ::2, ::2].copy()
    is_large = np.sqrt((ROIS[:, 3:] - ROIS[:, 1:3]).prod(1)) >= 2 * PYRAMID["finest_scale"]
    assert 0 < is_large.sum() < len(ROIS)
    expected = np.where(
        is_large[:, None, None, None], aligned(coarse, ROIS, 0.25), aligned(FEATURES, ROIS, 0.5)
    )
    kind = "mmdeploy::MMCVMultiLevelRoiAlign"
    assert_node(provider, kind, [ROIS, FEATURES, coarse], expected, **PYRAMID)


@pytest.mark.parametrize("flag", [0, 1])
def test_rotated_roi_align(provider, flag):
    expected = formulas.roi_align_rotated(
        *wide(FEATURES), ROTATED, (2, 3), 0.5, 2, flag, 1 - 2 * flag
    )
    attributes = {**BINS, "spatial_scale": 0.5, "aligned": flag, "clockwise": flag}
    kind = "mmdeploy::MMCVRoIAlignRotated"
    assert_node(provider, kind, [FEATURES, ROTATED], expected, **attributes)


def test_deformable_and_precise_pooling(provider):
    pooling = {"pooled_height": 2, "pooled_width": 3, "spatial_scale": 0.5}
    offset = np.random.default_rng(1).standard_normal((6, 2, 2, 3), f32)
    for given, meant in ((offset, offset), (None, 0 * offset), (f32([]), 0 * offset)):
        expected = formulas.deform_roi_pool(*wide(FEATURES, meant), ROIS, (2, 3), 0.5, 2, 0.25)
        attributes = {**pooling, "sampling_ratio": 2.0, "gamma": 0.25}
        assert_node(
            provider, "mmcv::MMCVDeformRoIPool", [FEATURES, ROIS, given], expected, **attributes
        )
    expected = precise_roi_pool.reference(*wide(FEATURES, ROIS), (2, 3), 0.5)
    assert_node(provider, "mmcv::PrRoIPool", [FEATURES, ROIS], expected, **pooling)


def test_attention(provider):
    rng = np.random.default_rng(1)
    value, shapes, starts = rng.random((2, 16, 2, 4), f32), i64([[3, 4], [2, 2]]), i64([0, 12])
    locations, weights = rng.random((2, 5, 2, 2, 3, 2), f32), rng.random((2, 5, 2, 2, 3), f32)
    expected = formulas.ms_deform_attn(*wide(value, locations, weights), shapes, starts)
    inputs = [value, shapes, starts, locations, weights]
    kind = "mmdeploy::MMCVMultiScaleDeformableAttention"
    assert_node(provider, kind, inputs, expected, im2col_step=64)


def test_carafe_and_rotated_features(provider):
    rng = np.random.default_rng(1)
    weights, boxes = rng.random((2, 18, 14, 18), f32), f32(rng.uniform(0, 12, (2, 7, 9, 5)))
    expected = carafe.reference(*wide(FEATURES, weights), 3, 2, 2)
    attributes = {"kernel_size": 3, "group_size": 2, "scale_factor": 2.0}
    for kind in ("mmcv::MMCVCARAFE", "mmcv::MMCVCARAFENaive"):
        assert_node(provider, kind, [FEATURES, weights], expected, **attributes)
    expected = rotated_feature_align.reference(*wide(FEATURES), boxes, 0.5, corners=True)
    kind, inputs = "mmcv::MMCVRotatedFeatureAlign", [FEATURES, boxes.reshape(-1, 5)]
    assert_node(provider, kind, inputs, expected, spatial_scale=0.5, points=5)


@pytest.mark.parametrize("codes", [(0, 0, 0), (1, 1, 1), (2, 2, 0)])
def test_grid_sampler(provider, codes):
    grid = f32(np.random.default_rng(1).uniform(-1.2, 1.2, (2, 3, 5, 2)))
    expected = torch.grid_sampler(*wide(FEATURES, grid), *codes[:2], bool(codes[2]))
    kind = "mmdeploy::grid_sampler"
    assert_node(provider, kind, [FEATURES, grid], expected, **dict(zip(SAMPLING, codes)))


def upright(rng, *shape):
    start = rng.uniform(0, 12, (*shape, 2))
    return f32(np.concatenate([start, start + rng.uniform(2, 9, start.shape)], -1))


@pytest.mark.parametrize("count", [40, 0])
def test_nms_and_soft_nms(provider, count):
    rng = np.random.default_rng(1)
    inputs = [upright(rng, count), rng.random(count, f32)]
    (keep,) = run_node(
        provider, "mmcv::NonMaxSuppression", inputs, [i64], iou_threshold=0.25, offset=1
    )
    assert keep.tolist() == list(reference.nms(*inputs, 0.25, offset=1))
    options = {"iou_threshold": 0.25, "sigma": 0.5, "min_score": 0.125, "method": 2, "offset": 0}
    rows, keep = run_node(provider, "mmcv::SoftNonMaxSuppression", inputs, [f32, i64], **options)
    emitted, lowered = reference.soft_nms(*inputs, None, **options, strict=False)
    assert keep.tolist() == emitted
    assert_close([rows], [np.c_[inputs[0][emitted], lowered]])


def rotated_survivors(boxes, scores, threshold):
    """Angles turn from x towards y."""
    shapes = [
        shapely.affinity.rotate(shapely.box(x - w / 2, y - h / 2, x + w / 2, y + h / 2), a, use_radians=True)
        for x, y, w, h, a in boxes.tolist()
    ]  # fmt: skip
    kept = []
    for index in np.argsort(-scores):
        own = shapes[index]
        if all((own & shapes[k]).area <= threshold * (own | shapes[k]).area for k in kept):
            kept.append(index)
    return kept


@pytest.mark.parametrize("count", [16, 0])
def test_rotated_nms_of_each_class(provider, count):
    rng = np.random.default_rng(1)
    boxes, scores = f32(rng.uniform(1, 12, (2, count, 5))), rng.random((2, 3, count), f32)
    attributes = {"iou_threshold": 0.25, "score_threshold": 0.375}
    (rows,) = run_node(provider, "mmdeploy::NMSRotated", [boxes, scores], [i64], **attributes)
    assert rows.shape[1] == 3
    assert rows.tolist() == [
        [image, label, index]
        for image, label in np.ndindex(2, 3)
        for index in rotated_survivors(boxes[image], scores[image, label], 0.25)
        if scores[image, label, index] > 0.375
    ]


@pytest.mark.parametrize("count", [30, 0])
def test_nms_match_of_each_class(provider, count):
    rng = np.random.default_rng(1)
    boxes, scores = upright(rng, 2, count), rng.random((2, 3, count), f32)
    (rows,) = run_node(
        provider, "mmdeploy::NMSMatch", [boxes, scores, f32([0.25]), f32([0.75])], [i64]
    )
    assert rows.shape[1] == 4
    assert rows.tolist() == [
        [image, label, first, other]
        for image, label in np.ndindex(2, 3)
        for first, *others in reference.nms_match(boxes[image], scores[image, label], 0.25)
        for other in others
        if scores[image, label, first] > 0.75
    ]


CONVOLVED, BOXES, SCORES = [FEATURES, OFFSET, WEIGHT], ROIS[:, 1:].copy(), ROIS[:, 1].copy()
GREEDY = {"iou_threshold": 0.5, "score_threshold": 0.0, "offset": 0}
FAULTS = {
    "not 4 groups of 2": ("MMCVDeformConv2d", CONVOLVED, {**CONVOLUTION, "groups": 4}),
    "not 1 groups of 12": ("MMCVDeformConv2d", CONVOLVED, {**CONVOLUTION, "deform_groups": 1}),
    "stride must be 2 integers": ("MMCVDeformConv2d", CONVOLVED, {**CONVOLUTION, "stride": [1]}),
    "opposite sides": ("MMCVDeformConv2d", CONVOLVED, {**CONVOLUTION, "padding": [1, 0, 1, 0]}),
    "weight has shape": ("MMCVDeformConv2d", [FEATURES, OFFSET, BIAS], CONVOLUTION),
    'mode must be "avg" or "max"': (
        "MMCVRoiAlign", [FEATURES, ROIS], {**BINS, "spatial_scale": 1.0, "aligned": 1, "mode": "sum"}
    ),
    "pool_mode must be 1": ("MMCVMultiLevelRoiAlign", [ROIS, FEATURES, FEATURES], {**PYRAMID, "pool_mode": 0}),
    "has a length of 1": ("MMCVMultiLevelRoiAlign", [ROIS, FEATURES], PYRAMID),
    "scale_factor is 1.5": ("MMCVCARAFE", [FEATURES] * 2, {"kernel_size": 1, "group_size": 4, "scale_factor": 1.5}),
    "points is 3": ("MMCVRotatedFeatureAlign", [FEATURES, ROIS], {"spatial_scale": 1.0, "points": 3}),
    "boxes has shape [6, 5]": ("MMCVRotatedFeatureAlign", [FEATURES, ROIS], {"spatial_scale": 1.0, "points": 1}),
    "padding_mode is 3": ("grid_sampler", [FEATURES] * 2, {**SAMPLING, "padding_mode": 3}),
    "input and grid must be": ("grid_sampler", [FEATURES] * 2, SAMPLING),
    "boxes must be [n, 4]": ("NonMaxSuppression", [SCORES, SCORES], GREEDY),
    "scores has shape [5]": ("NonMaxSuppression", [BOXES, SCORES[:5]], GREEDY),
    "must be [b, n, 5] and": ("NMSRotated", [BOXES[None], SCORES[None, None]], GREEDY),
    "input 2 must be one number": ("NMSMatch", [BOXES[None], SCORES[None, None], f32([]), f32([0])], {}),
}  # fmt: skip


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_gives_an_error_that_names_the_node(provider, words):
    name, inputs, attributes = FAULTS[words]
    outputs = [i64 if name.startswith("N") else f32]
    with pytest.raises(Exception, match=f'mmcv::{name} node "ours": .*{re.escape(words)}'):
        run_node(provider, f"mmcv::{name}", inputs, outputs, **attributes)


@pytest.mark.thorough
def test_a_file_that_mmcv_itself_writes_runs(tmp_path):
    pytest.importorskip("mmcv")
    program = """
import io, onnxruntime, rtdet, torch
from mmcv import ops
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.plain = ops.DeformConv2dPack(4, 4, 3, padding=(1, 1))
        self.masked = ops.ModulatedDeformConv2dPack(4, 4, 3, padding=1, deform_groups=2)
        self.upsample, self.pool = ops.CARAFEPack(4, 2, 3), ops.DeformRoIPoolPack(2, 4, 8)
        self.rotated, self.precise = ops.RoIAlignRotated(2, 0.5, 2, clockwise=True), ops.PrRoIPool(2)
        for parameter in self.parameters():
            torch.nn.init.normal_(parameter, std=0.2)
    def forward(self, x, rois):
        x = self.upsample(self.masked(self.plain(x)))
        return self.pool(x, rois[:, :5]), self.rotated(x, rois), self.precise(x, rois[:, :5])
torch.manual_seed(0)
model, x, rois = Model().eval(), torch.rand(1, 4, 6, 7), torch.tensor([[0, 2, 3, 8, 9, 0.4]])
file, options = io.BytesIO(), onnxruntime.SessionOptions()
torch.onnx.export(model, (x, rois), file, input_names=["x", "rois"], dynamo=False, opset_version=17)
options.register_custom_ops_library(rtdet.onnxruntime_library())
session = onnxruntime.InferenceSession(file.getvalue(), options, ["CPUExecutionProvider"])
found = session.run(None, {"x": 2 * x.numpy(), "rois": rois.numpy()})
torch.testing.assert_close(tuple(map(torch.tensor, found)), model(2 * x, rois))
print(file.getvalue().count(b":\\x04mmcv"))
"""
    python = Python(tmp_path)
    assert python("-m", "rtdet", "run", python.executable, "-c", program).stdout == "7\n"

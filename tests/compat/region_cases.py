"""The operators on regions of a feature map."""

import math

import numpy as np

from compat.case import EMPTY, Case, Written, added, f32
from compat.conv_cases import random
from support import formulas, reference
from support.samples import random_rois

SHAPE, SIZE, SCALE, RATIO = (2, 4, 9, 11), (3, 2), 0.5, 2
MMCV = "mmcv._ext"
POOLED = {"pooled_height": 3, "pooled_width": 2, "spatial_scale": SCALE}


def align_cases(x, rois, grad):
    def expected(convention, mode="avg"):
        return reference.roi_align(x, rois, SIZE, grad, SCALE, RATIO, convention, mode)

    out, by_x = expected("plus_one")
    solo = "mmdet.ops.roi_align.roi_align_cuda"
    yield Case(solo, "forward", [x, rois, *SIZE, SCALE, RATIO, Written(out)], returns=1)
    yield Case(solo, "backward", [grad, rois, *SIZE, SCALE, RATIO, added(by_x)], returns=1)

    for module, last, convention in (
        ("model._C", [], "unaligned"),
        ("maskrcnn_benchmark._C", [], "unaligned"),
        ("detectron2._C", [False], "unaligned"),
        ("detectron2._C", [True], "aligned"),
    ):
        out, by_x = expected(convention)
        yield Case(module, "roi_align_forward", [x, rois, SCALE, *SIZE, RATIO, *last], returns=out)
        arguments = [grad, rois, SCALE, *SIZE, *SHAPE, RATIO, *last]
        yield Case(module, "roi_align_backward", arguments, returns=by_x)
    yield Case(
        "torchvision.ops", "roi_align", [x, rois, list(SIZE), SCALE, RATIO],
        returns=list(expected("unaligned")), trainable=(0,), grad=grad,
    )  # fmt: skip

    for aligned in (False, True):
        out, by_x = expected("aligned" if aligned else "unaligned")
        options = {"aligned_height": 3, "aligned_width": 2, "spatial_scale": SCALE,
                   "sampling_ratio": RATIO, "pool_mode": 1, "aligned": aligned}  # fmt: skip
        yield Case(MMCV, "roi_align_forward", [x, rois, Written(out), EMPTY, EMPTY], options)
        yield Case(MMCV, "roi_align_backward", [grad, rois, EMPTY, EMPTY, added(by_x)], options)


def max_align_cases():
    """On a map that rises along y and falls along x, the winning samples are known."""
    x = f32(10 * np.arange(4)[:, None] - np.arange(5))[None, None]
    rois, y_at, x_at = f32([[0, 1, 0, 3, 3]]), f32([[[[2.25]]]]), f32([[[[1.5]]]])
    by_x = np.zeros(x.shape)
    by_x[0, 0, 2:, 1:3] = 21 * np.outer([0.75, 0.25], [0.5, 0.5])
    options = {"aligned_height": 1, "aligned_width": 1, "spatial_scale": 1.0,
               "sampling_ratio": 2, "pool_mode": 0, "aligned": False}  # fmt: skip
    out = 10 * y_at - x_at
    yield Case(MMCV, "roi_align_forward", [x, rois, *map(Written, (out, y_at, x_at))], options)
    yield Case(MMCV, "roi_align_backward", [out, rois, y_at, x_at, added(by_x)], options)


def pool_cases(x, rois, grad):
    out, argmax, by_x = reference.roi_pool(x, rois, grad, SCALE, rounded=False)
    results, argmax = [Written(out), Written(argmax, np.int32)], np.int32(argmax)
    solo = "mmdet.ops.roi_pool.roi_pool_cuda"
    yield Case(solo, "forward", [x, rois, *SIZE, SCALE, *results], returns=1)
    yield Case(solo, "backward", [grad, rois, argmax, SCALE, added(by_x)], returns=1)
    yield Case(MMCV, "roi_pool_forward", [x, rois, *results], POOLED)
    yield Case(MMCV, "roi_pool_backward", [grad, rois, argmax, added(by_x)], POOLED)

    out, argmax, by_x = reference.roi_pool(x, rois, grad, SCALE, rounded=True)
    argmax = np.int32(argmax)
    arguments = [grad, x, rois, argmax, SCALE, *SIZE, *SHAPE]
    for module in ("model._C", "maskrcnn_benchmark._C"):
        yield Case(module, "roi_pool_forward", [x, rois, SCALE, *SIZE], returns=[out, argmax])
        yield Case(module, "roi_pool_backward", arguments, returns=by_x)
    recorded = {"returns": [out, by_x], "trainable": (0,), "grad": grad}
    yield Case("torchvision.ops", "roi_pool", [x, rois, list(SIZE), SCALE], **recorded)
    module = "rtdet.compat._faster_rcnn"
    yield Case(module, "RoIPoolFunction", [x, rois], constructed_with=(*SIZE, SCALE), **recorded)

    everywhere = np.arange(x.size).reshape(*SHAPE[:2], -1)[rois[:, 0].astype(int)]
    flat = np.take_along_axis(everywhere, argmax.reshape(*out.shape[:2], -1), 2).reshape(out.shape)
    flat = np.int32(np.where(argmax < 0, -1, flat))
    module = "model.roi_pooling._ext.roi_pooling"
    for entry, tensors in {
        "roi_pooling_forward": [x.transpose(0, 2, 3, 1), rois, Written(out)],
        "roi_pooling_forward_cuda": [x, rois, Written(out), Written(flat, np.int32)],
        "roi_pooling_backward_cuda": [grad, rois, Written(by_x), flat],
    }.items():
        yield Case(module, entry, [*SIZE, SCALE, *tensors], returns=1)


def lattice_cases(x, rois, grad):
    out, by_x = formulas.with_gradients(
        lambda x: formulas.roi_align_lattice(x, rois, SIZE, SCALE), [x], grad
    )
    module = "model.roi_align._ext.roi_align"
    for suffix in ("", "_cuda"):
        forward, backward = [x, rois, Written(out)], [grad, rois, added(by_x)]
        yield Case(module, f"roi_align_forward{suffix}", [*SIZE, SCALE, *forward], returns=1)
        yield Case(module, f"roi_align_backward{suffix}", [*SIZE, SCALE, *backward], returns=1)
    yield Case(
        "rtdet.compat._faster_rcnn", "RoIAlignFunction", [x, rois], returns=[out, by_x],
        constructed_with=(*SIZE, SCALE), trainable=(0,), grad=grad,
    )  # fmt: skip


def crop_cases(rng, x, grad):
    grid = rng.uniform(-1.2, 1.2, (len(grad), *SIZE, 2)).astype(f32)
    out, by_x, _ = formulas.with_gradients(formulas.roi_crop, [x, grid], grad)
    same, last, first = (0, 1, 2, 3), (0, 2, 3, 1), (0, 3, 1, 2)
    for entry, maps, grids in (
        ("BilinearSamplerBHWD_{}_cuda", same, same),
        ("BilinearSamplerBHWD_{}", last, same),
        ("BilinearSamplerBCHW_{}", same, first),
    ):
        inputs, module = [x.transpose(maps), grid.transpose(grids)], "model.roi_crop._ext.roi_crop"
        arguments = [*inputs, Written(out.transpose(maps))]
        yield Case(module, entry.format("updateOutput"), arguments, returns=1)
        arguments = [*inputs, added(by_x.transpose(maps)), 0 * inputs[1], grad.transpose(maps)]
        yield Case(module, entry.format("updateGradInput"), arguments, returns=1)
    yield Case(
        "rtdet.compat._faster_rcnn", "RoICropFunction", [x, grid], returns=[out, by_x],
        constructed_with=(), trainable=(0,), grad=grad,
    )  # fmt: skip


def deformed_cases(rng, x, rois, grad):
    options = {**POOLED, "sampling_ratio": RATIO, "gamma": 0.2}
    for offset in (None, *random(rng, (len(rois), 2, *SIZE))):
        out, by_x, *by_offset = formulas.with_gradients(
            lambda *a: formulas.deform_roi_pool(*a, rois, SIZE, SCALE, RATIO, 0.2),
            [x, offset],
            grad,
        )
        inputs = [x, rois, EMPTY if offset is None else offset]
        gradients = [added(by_x), added(*by_offset) if by_offset else EMPTY]
        yield Case(MMCV, "deform_roi_pool_forward", [*inputs, Written(out)], options)
        yield Case(MMCV, "deform_roi_pool_backward", [grad, *inputs, *gradients], options)


def count_samples(rois, trans, shape, samples, spread):
    counts = np.ones(shape)
    for k, channel, *place in np.ndindex(*shape):
        for axis in (0, 1):
            low, high = (formulas.round_away(rois[k, column - axis]) for column in (2, 4))
            start = low * SCALE - 0.5
            extent = max((high + 1) * SCALE - 0.5 - start, 0.1)
            cell = tuple(at * 2 // shape[2] for at in place)
            shift = 0 if trans is None else trans[(k, 2 * channel + 1 - axis, *cell)] * spread
            at = start + extent * (shift + (place[axis] + np.arange(samples) / samples) / shape[2])
            counts[(k, channel, *place)] *= ((at >= -0.5) & (at <= SHAPE[2 + axis] - 0.5)).sum()
    return counts


def position_sensitive_cases(rng, rois):
    x, offset, grad = random(rng, (2, 8, 9, 11), (len(rois), 4, 2, 2), (len(rois), 2, 4, 4))
    for trans in (None, offset):
        out, by_x, *by_trans = formulas.with_gradients(
            lambda *a: formulas.deform_ps_roi_pool(*a, rois, (4, 4), SCALE, 2, 0.2, 2),
            [x, trans],
            grad,
        )
        count = count_samples(rois, trans, out.shape, 2, 0.2)
        assert len(np.unique(count)) > 2
        inputs = [x, rois, EMPTY if trans is None else trans]
        gradients = [added(by_x), added(*by_trans) if by_trans else EMPTY]
        options = [trans is None, SCALE, 2, 2, 4, 2, 2, 0.2]
        for module, entry in (
            ("mmdet.ops.dcn.deform_pool_cuda", "deform_psroi_pooling_cuda_"),
            ("deform_pool_cuda", "deform_psroi_pooling_cuda_"),
            ("deform_pool_cpu", "deform_psroi_pooling_cpu_"),
            ("maskrcnn_benchmark._C", "deform_psroi_pooling_"),
        ):
            yield Case(module, entry + "forward", [*inputs, Written(out), Written(count), *options])
            yield Case(
                module, entry + "backward", [grad, *inputs, f32(count), *gradients, *options]
            )


def rotated_cases(rng, x, grad):
    rois = f32(rng.uniform([0, 4, 4, 1, 1, -3], [2, 18, 14, 12, 12, 3], (len(grad), 6)))

    def expected(aligned, unit):
        return formulas.with_gradients(
            lambda x: formulas.roi_align_rotated(x, rois, SIZE, SCALE, RATIO, aligned, unit),
            [x],
            grad,
        )

    out, by_x = expected(True, math.pi / 180)
    for module in ("detectron2._C", "torch.ops.detectron2"):
        yield Case(module, "roi_align_rotated_forward", [x, rois, SCALE, *SIZE, RATIO], returns=out)
        arguments = [grad, rois, SCALE, *SIZE, *SHAPE, RATIO]
        yield Case(module, "roi_align_rotated_backward", arguments, returns=by_x)
    for ratio, aligned, clockwise in (("sample_num", True, False), ("sampling_ratio", False, True)):
        out, by_x = expected(aligned, -1 if clockwise else 1)
        options = {**POOLED, ratio: RATIO, "aligned": aligned, "clockwise": clockwise}
        yield Case(MMCV, "roi_align_rotated_forward", [x, rois, Written(out)], options)
        yield Case(MMCV, "roi_align_rotated_backward", [grad, rois, added(by_x)], options)


def cases(rng, on_gpu):
    x, grad = random(rng, SHAPE, (6, SHAPE[1], *SIZE))
    rois = random_rois(rng, 6, SHAPE, SCALE)
    yield from align_cases(x, rois, grad)
    yield from max_align_cases()
    yield from pool_cases(x, rois, grad)
    yield from lattice_cases(x, rois, grad)
    yield from crop_cases(rng, x, grad)
    yield from deformed_cases(rng, x, rois, grad)
    yield from position_sensitive_cases(rng, rois)
    yield from rotated_cases(rng, x, grad)
    yield Case(
        "model._C", "roi_align_forward", [x, rois[:, :4], SCALE, *SIZE, RATIO],
        raises="RuntimeError: roi_align: rois has shape [6, 4]",
    )  # fmt: skip

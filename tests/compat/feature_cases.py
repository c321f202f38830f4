"""CARAFE, and features along curved, precise, deformed and rotated boxes."""

import math

import numpy as np
import torch

from compat.case import EMPTY, Case, Written, added, f32
from compat.conv_cases import random
from compat.region_cases import MMCV, POOLED, RATIO, SCALE, SHAPE, SIZE
from references import bezier_align, carafe, precise_roi_pool, rotated_feature_align
from support import formulas
from support.samples import random_rois


def carafe_cases(rng):
    x, masks, grad = random(rng, (2, 4, 3, 5), (2, 18, 6, 10), (2, 4, 6, 10))
    out, *gradients = formulas.with_gradients(
        lambda *a: carafe.reference(*a, 3, 2, 2), [x, masks], grad
    )
    options, gradients = (
        {"kernel_size": 3, "group_size": 2, "scale_factor": 2},
        list(map(added, gradients)),
    )
    yield Case(MMCV, "carafe_naive_forward", [x, masks, added(out)], options)
    yield Case(MMCV, "carafe_naive_backward", [grad, x, masks, *gradients], options)
    yield Case(MMCV, "carafe_forward", [x, masks, added(x), EMPTY, EMPTY, added(out)], options)
    yield Case(MMCV, "carafe_backward", [grad, x, masks, *[EMPTY] * 4, *gradients], options)


def bezier_cases(rng, x, grad):
    rois = f32(np.hstack([rng.integers(0, 2, (len(grad), 1)), rng.uniform(0, 20, (len(grad), 16))]))
    for aligned in (False, True):
        out, by_x = formulas.with_gradients(
            lambda x, a=aligned: bezier_align.reference(x, rois, SIZE, SCALE, RATIO, a), [x], grad
        )
        options = {"aligned_height": SIZE[0], "aligned_width": SIZE[1], "spatial_scale": SCALE,
                   "sampling_ratio": RATIO, "aligned": aligned}  # fmt: skip
        yield Case(MMCV, "bezier_align_forward", [x, rois, added(out)], options)
        yield Case(MMCV, "bezier_align_backward", [grad, rois, added(by_x)], options)
        yield Case(
            "adet._C", "bezier_align_forward", [x, rois, SCALE, *SIZE, RATIO, aligned], returns=out
        )
        arguments = [grad, rois, SCALE, *SIZE, *SHAPE, RATIO, aligned]
        yield Case("adet._C", "bezier_align_backward", arguments, returns=by_x)


def deformed_cases(rng, x, rois, grad):
    (offsets,) = random(rng, (len(rois), 2, *SIZE))
    start = rois[:, 1:3] * SCALE
    unaligned = np.hstack([start, np.maximum(rois[:, 3:] * SCALE, start + 1)])
    for aligned, boxes in (
        (True, rois),
        (False, np.hstack([rois[:, :1], (unaligned + 0.5) / SCALE])),
    ):
        out, by_x, by_offsets = formulas.with_gradients(
            lambda *a, b=boxes: formulas.deform_roi_pool(*a, b, SIZE, SCALE, RATIO, 0.2),
            [x, offsets],
            grad,
        )
        last = [RATIO, 0.2, aligned]
        yield Case(
            "adet._C", "def_roi_align_forward", [x, rois, offsets, SCALE, *SIZE, *last], returns=out
        )
        arguments = [x, grad, rois, offsets, added(by_offsets), SCALE, *SIZE, *SHAPE, *last]
        yield Case("adet._C", "def_roi_align_backward", arguments, returns=by_x)


def precise_cases(x, rois, grad):
    out, by_x, by_rois = formulas.with_gradients(
        lambda *a: precise_roi_pool.reference(*a, SIZE, SCALE), [x, rois], grad
    )
    yield Case(MMCV, "prroi_pool_forward", [x, rois, added(out)], POOLED)
    yield Case(MMCV, "prroi_pool_backward", [grad, rois, added(by_x)], POOLED)
    yield Case(MMCV, "prroi_pool_coor_backward", [f32(out), grad, x, rois, added(by_rois)], POOLED)
    yield Case("_prroi_pooling", "prroi_pooling_forward_cuda", [x, rois, *SIZE, SCALE], returns=out)
    arguments = [x, rois, f32(out), grad, *SIZE, SCALE]
    yield Case("_prroi_pooling", "prroi_pooling_backward_cuda", arguments, returns=by_x)
    yield Case("_prroi_pooling", "prroi_pooling_coor_backward_cuda", arguments, returns=by_rois)


def rotation_invariant_cases(rng):
    x, grad = random(rng, (2, 8, 9, 11), (6, 8, *SIZE))
    rois = f32(rng.uniform([0, 4, 4, 1, 1, -6], [2, 18, 14, 12, 12, 6], (6, 6)))
    for clockwise in (False, True):

        def formula(x, unit=-1 if clockwise else 1):
            pooled = formulas.roi_align_rotated(x, rois, SIZE, SCALE, RATIO, False, unit)
            turned = []
            for own, steps in zip(
                pooled.unflatten(1, (2, 4)), rois[:, 5].astype(float) * 2 / math.pi
            ):
                whole, share = math.floor(steps), steps % 1
                turned.append((1 - share) * own.roll(whole, 1) + share * own.roll(whole - 1, 1))
            return torch.stack(turned).flatten(1, 2)

        out, by_x = formulas.with_gradients(formula, [x], grad)
        options = {**POOLED, "num_samples": RATIO, "num_orientations": 4, "clockwise": clockwise}
        yield Case(MMCV, "riroi_align_rotated_forward", [x, rois, added(out)], options)
        yield Case(MMCV, "riroi_align_rotated_backward", [grad, rois, added(by_x)], options)


def refinement_cases(rng):
    x, grad = random(rng, *[(2, 3, 4, 6)] * 2)
    boxes = f32(rng.uniform([-3, -3, 1, 1, -3], [11, 15, 9, 9, 3], (2, 4, 6, 5)))
    for points in (1, 5):
        out, by_x = formulas.with_gradients(
            lambda x, corners=points == 5: rotated_feature_align.reference(
                x, boxes, SCALE, corners=corners
            ),
            [x],
            grad,
        )
        options = {"spatial_scale": SCALE, "points": points}
        yield Case(MMCV, "rotated_feature_align_forward", [x, boxes, Written(out)], options)
        yield Case(MMCV, "rotated_feature_align_backward", [grad, boxes, added(by_x)], options)


def cases(rng, on_gpu):
    x, grad = random(rng, SHAPE, (6, SHAPE[1], *SIZE))
    rois = random_rois(rng, 6, SHAPE, SCALE)
    yield from carafe_cases(rng)
    yield from bezier_cases(rng, x, grad)
    yield from deformed_cases(rng, x, rois, grad)
    yield from precise_cases(x, rois, grad)
    yield from rotation_invariant_cases(rng)
    yield from refinement_cases(rng)

import ctypes as c

import numpy as np
import pytest
import torch
from ml_dtypes import bfloat16

from support import c_api, reference
from support.samples import DTYPES, LAYOUTS, NAN, assert_close, bad_rois, f32, random_rois

TORCHVISION, DETECTRON2, MMDET = range(3)


def pool(
    backend,
    features,
    rois,
    grad,
    scales,
    layouts=("contiguous",) * 2,
    convention="aligned",
    **values,
):
    """The output, then each level's gradient."""
    values = {
        "canonical_size": 224,
        "canonical_level": 4,
        "convention": c_api.CONVENTIONS[convention],
        **values,
    }
    settings = c_api.options(
        "multilevel_roi_align",
        spatial_scales=(c.c_double * len(scales))(*scales),
        levels=len(scales),
        **values,
    )

    def listed(arrays):
        return (c.POINTER(c_api.Tensor) * len(arrays))(
            *(c.pointer(array.tensor) for array in arrays)
        )

    maps, boxes = (
        [backend.array(level, layouts[0]) for level in features],
        backend.array(rois, layouts[0]),
    )
    output, given = (
        backend.empty(grad.shape, grad.dtype, layouts[1]),
        backend.array(grad, layouts[1]),
    )
    gradients = [backend.empty(level.shape, level.dtype, layouts[0]) for level in features]
    for way, tensors in (
        ("forward", (listed(maps), boxes, output)),
        ("backward", (given, boxes, listed(gradients))),
    ):
        name = f"rtdet_multilevel_roi_align_{way}"
        c_api.call(name, *tensors, settings, backend.queue(f"{name}_workspace", *tensors, settings))
    return [array.read() for array in (output, *gradients)]


def levels_of(rois, rule, size, first, count, plus_one=False):
    """As each code base computes it, in torch's float32."""
    side = (torch.from_numpy(rois[:, 3:] - rois[:, 1:3]) + plus_one).prod(1).sqrt()
    level = [
        torch.floor(4 + torch.log2(side / size) + 1e-6) - first,
        torch.floor(4 + torch.log2(side / size + 1e-8)) - first,
        torch.floor(torch.log2(side / size + 1e-6)),
    ][rule]
    return level.nan_to_num(0).clamp(0, count - 1).long().numpy()


def by_formula(features, rois, levels, grad, scales, ratio, convention="aligned"):
    expected = [np.zeros(grad.shape)]
    for level, scale in enumerate(scales):
        own = levels == level
        expected[0][own], gradient = reference.roi_align(
            features[level], rois[own], grad.shape[2:], grad[own], scale, ratio, convention
        )
        expected.append(gradient)
    return expected


@pytest.mark.parametrize("seed", range(12))
def test_random_pyramids(backend, seed):
    rng, rule, dtype = np.random.default_rng(seed), seed % 3, DTYPES[seed % 4]
    strides, channels = [4, 8, 16, 32][seed % 2 : 2 + seed // 4], int(rng.choice([3, 16]))
    features = [
        rng.normal(size=(2, channels, 96 // stride, 128 // stride)).astype(dtype)
        for stride in strides
    ]
    rois = np.vstack(
        [
            random_rois(rng, 12, (2, 0, 96, 128), largest=3),
            bad_rois(2),
            f32([[-2, 0, 0, 9, 9], [0, 9, 0, 0, 9]]),
        ]
    )
    grad = rng.normal(size=(len(rois), channels, 2, 3)).astype(dtype)
    convention, ratio, growth = (
        list(c_api.CONVENTIONS)[seed // 4],
        int(rng.choice([0, 2])),
        1.5 if seed % 5 == 0 else 1,
    )
    size, scales = 6 if rule == MMDET else 24, [1 / stride for stride in strides]
    found = pool(
        backend,
        features,
        rois,
        grad,
        scales,
        rng.choice(LAYOUTS, 2),
        convention,
        rule=rule,
        canonical_size=size,
        sampling_ratio=ratio,
        roi_scale=growth,
    )

    with np.errstate(invalid="ignore"):
        levels = levels_of(
            rois, rule, size, np.log2(strides[0]), len(strides), convention == "plus_one"
        )
        corners = rois[:, 1:].astype(np.float64)
        grown = np.hstack(
            [rois[:, :1], corners + (growth - 1) / 2 * (corners - np.roll(corners, 2, 1))]
        )
    assert_close(found, by_formula(features, grown, levels, grad, scales, ratio, convention))


@pytest.mark.parametrize(
    ("count", "dtype", "bins", "copies"),
    [
        (2, f32, (2, 2), 150),  # each level has a crowded tile
        (3, bfloat16, (20, 3), 1),  # RoIs are cut into pieces, on the finest level shorter ones
        (5, np.float16, (2, 2), 2),
        (6, f32, (2, 2), 1),
    ],
)
def test_every_level_in_use_and_repeating(gpu_with, count, dtype, bins, copies):
    rng, scales = np.random.default_rng(count), [2.0**-level for level in range(count)]
    layouts = [LAYOUTS[count % 3]] * 2
    features = [rng.normal(size=(1, 20, int(160 * s), int(32 * s))).astype(dtype) for s in scales]
    levels = rng.permutation(np.arange(count).repeat(copies))
    corners = rng.uniform(0, 8, (len(levels), 2))
    rois = f32(np.column_stack([0 * levels, corners, corners + 3 * 2.0 ** levels[:, None]]))
    grad = rng.normal(size=(len(rois), 20, *bins)).astype(dtype)
    runs = [
        pool(
            gpu_with(EMULATED_ORDER=order),
            features, rois, grad, scales, layouts, rule=MMDET, canonical_size=2,
        )
        for order in ("reverse", "shuffled")
    ]  # fmt: skip
    assert_close(runs[0], by_formula(features, rois, levels, grad, scales, 0))
    assert all(a.tobytes() == b.tobytes() for a, b in zip(*runs))


@pytest.mark.linux("stderr that the library shares with Python")
@pytest.mark.parametrize(("count", "is_joint"), [(1, False), (2, True), (5, True), (6, False)])
def test_up_to_five_levels_share_their_gradients_launches(gpu_with, capfd, count, is_joint):
    ones = np.ones((1, 16, 2, 2), f32)
    pool(gpu_with(RTDET_LOG="info"), [ones] * count, f32([[0, 0, 0, 1, 1]]), ones, [1] * count)
    assert ("roi_joint_backward" in capfd.readouterr().err) == is_joint


@pytest.mark.parametrize("rule", [TORCHVISION, DETECTRON2, MMDET])
def test_levels_at_their_boundaries(host_or_gpu, rule):
    """Each level holds its own number."""
    sides = np.outer([56, 112, 224, 448, 896], 1 + np.arange(-24, 4) * 2.0**-24).ravel()
    rois = f32([[0, 0, 0, side, side] for side in [*sides, 0, 1e4]])
    features = [np.full((1, 1, 1, 1), level, f32) for level in range(4)]
    size, grad = 56 if rule == MMDET else 224, np.ones((len(rois), 1, 1, 1), f32)
    scales = [0.25, 2e-5, 1e-5, 1e-6]
    output = pool(
        host_or_gpu,
        features,
        rois,
        grad,
        scales,
        convention="unaligned",
        rule=rule,
        canonical_size=size,
        sampling_ratio=1,
    )[0]
    assert output.ravel().tolist() == levels_of(rois, rule, size, 2, 4).tolist()


@pytest.mark.parametrize("count", [0, 1])
def test_levels_without_an_roi_get_zeros(host_or_gpu, count):
    features = [np.ones((1, 2, 8, 8), f32), np.full((1, 2, 4, 4), NAN, f32)]
    rois, grad = f32([[0, 4, 4, 12, 12]])[:count], np.ones((count, 2, 1, 1), f32)
    output, fine, coarse = pool(host_or_gpu, features, rois, grad, [0.25, 0.125])
    assert (output == 1).all()
    assert fine.sum() == 2 * count
    assert not coarse.any()


def test_message_names_the_level():
    features, grad = (
        [np.ones((1, 2, 8, 8), f32), np.ones((2, 2, 4, 4), f32)],
        np.ones((1, 2, 1, 1), f32),
    )
    with pytest.raises(
        c_api.Failure,
        match=r"multilevel_roi_align: item 1 of features has shape .* with 1 in dimension 0",
    ):
        pool(c_api.Backend(on_gpu=False), features, np.zeros((1, 5), f32), grad, [0.25, 0.125])

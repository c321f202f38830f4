"""RoI crop, the lattice RoIAlign and the deformable RoI poolings."""

import time

import numpy as np
import pytest
from ml_dtypes import bfloat16

from support import formulas
from support.c_api import Result, like, options
from support.samples import (
    DTYPES,
    INF,
    LAYOUTS,
    NAN,
    WILD_NUMBERS,
    assert_close,
    bad_rois,
    f32,
    random_rois,
)

PLAIN = ("contiguous",) * 2


def draw(seed, channels=(1, 3, 40, 130)):
    """A generator, features, a pooled size, layouts, and whether gradients must repeat."""
    rng = np.random.default_rng(seed)
    shape = (rng.integers(1, 3), channels[seed // 4 % len(channels)], *rng.integers(1, 14, 2))
    features = rng.normal(size=shape).astype(DTYPES[seed % 4])
    return rng, features, tuple(rng.choice([1, 2, 3, 7], 2)), rng.choice(LAYOUTS, 2), seed % 3 == 0


def crop(backend, features, grid, grad, layouts=PLAIN, deterministic=False):
    settings = options("roi_crop", deterministic=deterministic)
    return backend.run(
        "roi_crop_forward", [features, grid, like(grad)], settings, layouts
    ) + backend.run(
        "roi_crop_backward", [grad, features, grid, like(features), like(grid)], settings, layouts
    )


def lattice(backend, features, rois, grad, scale=1.0, layouts=PLAIN, deterministic=False):
    settings = options("roi_align_lattice", spatial_scale=scale, deterministic=deterministic)
    return backend.run(
        "roi_align_lattice_forward", [features, rois, like(grad)], settings, layouts
    ) + backend.run("roi_align_lattice_backward", [grad, rois, like(features)], settings, layouts)


def deformed(backend, features, offset, rois, grad, layouts=PLAIN, **values):
    settings = options("deform_roi_pool", **{"spatial_scale": 1.0, "offset_scale": 0.1, **values})
    inputs = [features, rois, offset]
    return backend.run(
        "deform_roi_pool_forward", [*inputs, like(grad)], settings, layouts
    ) + backend.run(
        "deform_roi_pool_backward", [grad, *inputs, like(features), like(offset)], settings, layouts
    )


def coordinates(features):
    return np.float64 if features.dtype == np.float64 else f32


@pytest.mark.parametrize("seed", range(16))
def test_crop(backend, seed):
    rng, features, size, layouts, deterministic = draw(seed)
    grid = rng.uniform(-1.3, 1.3, (3 * len(features), *size, 2)).astype(coordinates(features))
    grad = rng.normal(size=(len(grid), features.shape[1], *size)).astype(features.dtype)
    expected = formulas.with_gradients(formulas.roi_crop, [features, grid], grad)
    assert_close(crop(backend, features, grid, grad, layouts, deterministic), expected)


@pytest.mark.parametrize("seed", range(16))
def test_lattice(backend, seed):
    rng, features, size, layouts, deterministic = draw(seed + 16)
    rois = np.vstack([random_rois(rng, 5, features.shape, 0.25), bad_rois(len(features))])
    grad = rng.normal(size=(len(rois), features.shape[1], *size)).astype(features.dtype)
    expected = formulas.with_gradients(
        lambda x: formulas.roi_align_lattice(x, rois, size, 0.25), [features], grad
    )
    assert_close(lattice(backend, features, rois, grad, 0.25, layouts, deterministic), expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_enough_channels_to_pack_a_contiguous_map(gpu, dtype):
    rng = np.random.default_rng(0)
    features, grad = (rng.normal(size=(n, 128, 5, 3)).astype(dtype) for n in (1, 4))
    rois = random_rois(rng, 4, features.shape, 0.25)
    grid = rng.uniform(-1.3, 1.3, (4, 5, 3, 2)).astype(coordinates(features))
    expected = formulas.with_gradients(formulas.roi_crop, [features, grid], grad)
    assert_close(crop(gpu, features, grid, grad), expected)
    expected = formulas.with_gradients(
        lambda x: formulas.roi_align_lattice(x, rois, (5, 3), 0.25), [features], grad
    )
    assert_close(lattice(gpu, features, rois, grad, 0.25), expected)


def test_lattice_extrapolates_past_the_last_pixel(host_or_gpu):
    features, grad = f32([[[[1, 3], [1, 3]]]]), f32([[[[0, 1]]]])
    output, gradient = lattice(host_or_gpu, features, f32([[0, 0, 0, 0.5, 0]]), grad)
    assert output.tolist() == [[[[1, 4]]]]
    assert gradient.tolist() == [[[[-0.5, 1.5], [0, 0]]]]


@pytest.mark.parametrize("seed", range(16))
def test_deformable(backend, seed):
    rng, features, size, layouts, deterministic = draw(seed + 32)
    rois = np.vstack([random_rois(rng, 4, features.shape, 0.5), bad_rois(len(features))[::2]])
    offset = (
        None if seed == 5 else rng.normal(size=(len(rois), 2, *size)).astype(coordinates(features))
    )
    grad = rng.normal(size=(len(rois), features.shape[1], *size)).astype(features.dtype)
    ratio = int(rng.choice([0, 0, 1, 3]))
    expected = formulas.with_gradients(
        lambda x, moves: formulas.deform_roi_pool(x, moves, rois, size, 0.5, ratio, 0.1),
        [features, offset],
        grad,
    )
    found = deformed(
        backend,
        features,
        offset,
        rois,
        grad,
        layouts,
        spatial_scale=0.5,
        sampling_ratio=ratio,
        deterministic=deterministic,
    )
    assert_close(found, expected)


@pytest.mark.parametrize("seed", range(12))
def test_position_sensitive(backend, seed):
    group, classes, channels = [(1, 1, 130), (2, 3, 24), (3, 2, 36)][seed // 4]
    rng, features, _, layouts, deterministic = draw(seed, [channels])
    size, cells, samples = (4, 4), rng.choice([1, 2, 4, 8], 2), int(rng.choice([1, 2, 4]))
    rois = np.vstack([random_rois(rng, 3, features.shape, 0.25), bad_rois(len(features))[::3]])
    offset = (
        None
        if seed == 5
        else rng.normal(size=(len(rois), 2 * classes, *cells)).astype(coordinates(features))
    )
    grad = rng.normal(size=(len(rois), channels // group**2, *size)).astype(features.dtype)
    expected = formulas.with_gradients(
        lambda x, moves: formulas.deform_ps_roi_pool(
            x, moves, rois, size, 0.25, samples, 0.1, group
        ),
        [features, offset],
        grad,
    )
    settings = {
        "spatial_scale": 0.25,
        "sampling_ratio": samples,
        "group_size": group,
        "deterministic": deterministic,
    }
    assert_close(deformed(backend, features, offset, rois, grad, layouts, **settings), expected)


@pytest.mark.parametrize(
    ("group_size", "box", "slope"), [(0, [0.5, 0.5, 2.5, 2.5], 0.2), (1, [3, 3, 4, 4], 0)]
)
def test_slope_at_a_whole_pixel(host_or_gpu, group_size, box, slope):
    """mmcv's form takes it from the right, and the position-sensitive one has none."""
    ramp, ones = np.indices((1, 1, 4, 4), f32)[3], np.ones((1, 1, 1, 1), f32)
    settings = {
        "spatial_scale": 0.5 if group_size else 1,
        "sampling_ratio": 1,
        "group_size": group_size,
    }
    output, _, by_offset = deformed(
        host_or_gpu, ramp, np.zeros((1, 2, 1, 1), f32), f32([[0, *box]]), ones, **settings
    )
    assert output.item() == 1
    assert by_offset.ravel().tolist() == pytest.approx([slope, 0])


def test_offset_gradient_is_zero_where_samples_are_clamped(host_or_gpu):
    ramp, ones = np.indices((1, 1, 4, 4), f32)[3], np.ones((2, 1, 1, 1), f32)
    rois = f32([[0, -0.5, 1, 0.5, 2], [0, 3.5, 1, 4.5, 2]])
    output, _, by_offset = deformed(
        host_or_gpu, ramp, np.zeros((2, 2, 1, 1), f32), rois, ones, sampling_ratio=1
    )
    assert output.ravel().tolist() == [0, 3]
    assert not by_offset.any()


def test_few_rois_on_a_large_map_are_read_in_place(backend):
    rng = np.random.default_rng(0)
    features, grid = (
        rng.normal(size=(1, 5, 40, 50)).astype(f32),
        rng.uniform(-1, 1, (1, 2, 2, 2)).astype(f32),
    )
    grad = rng.normal(size=(1, 5, 2, 2)).astype(f32)
    assert_close(
        crop(backend, features, grid, grad),
        formulas.with_gradients(formulas.roi_crop, [features, grid], grad),
    )


@pytest.mark.parametrize("shape", [(0, 2, 4, 4), (1, 0, 4, 4), (1, 2, 0, 4), (1, 2, 4, 4)])
@pytest.mark.parametrize("count", [0, 2])
def test_empty_tensors(host_or_gpu, shape, count):
    features, rois = np.ones(shape, f32), f32([[0, 0, 0, 2, 2]] * count).reshape(count, 5)
    grad, offset = np.ones((count, shape[1], 2, 2), f32), np.zeros((count, 2, 2, 2), f32)
    results = lattice(host_or_gpu, features, rois, grad) + deformed(
        host_or_gpu, features, offset, rois, grad
    )
    if shape[0] or not count:
        results += crop(host_or_gpu, features, offset, grad, deterministic=True)
    assert all(np.isfinite(result).all() for result in results)
    assert any(result.any() for result in results) == bool(features.size and count)


@pytest.mark.parametrize("group_size", [0, 1])
def test_wild_values_stay_in_bounds_and_end_soon(host_or_gpu, group_size):
    rng = np.random.default_rng(0)
    features, grad = np.ones((1, 2, 6, 5), f32), np.ones((100, 2, 2, 2), f32)
    rois, offset = (
        f32(rng.choice(WILD_NUMBERS, (100, 5))),
        f32(rng.choice(WILD_NUMBERS, (100, 2, 2, 2))),
    )
    rois[:, 0] = 0
    results = crop(host_or_gpu, features, offset, grad)[:2] + lattice(
        host_or_gpu, features, rois, grad
    )
    results += deformed(
        host_or_gpu, features, offset, rois, grad, group_size=group_size, sampling_ratio=group_size
    )[:2]
    assert all(np.isfinite(result).all() for result in results)
    start = time.monotonic()
    huge = deformed(host_or_gpu, features, None, f32([[0, 0, 0, 1e6, 1e6]]), grad[:1, :, :1, :1])[0]
    assert time.monotonic() - start < 5
    assert huge.ravel().tolist() == pytest.approx([7 * 6 / 1e12] * 2, rel=1e-3, abs=0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_gradients_repeat_in_any_thread_order(gpu, monkeypatch, dtype):
    rng = np.random.default_rng(0)
    features, grid = np.zeros((1, 3, 3, 3), dtype), rng.uniform(-1, 1, (20, 7, 7, 2)).astype(f32)
    grad = rng.normal(size=(20, 3, 7, 7)).astype(dtype)
    gradients = set()
    for order in ("forward", "reverse", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        gradients.add(crop(gpu, features, grid, grad, deterministic=True)[1].tobytes())
    assert len(gradients) == 1


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_repeatable_sums_keep_their_range_and_their_infinities(gpu, scale):
    grid = np.full((2, 1, 1, 2), -1, f32)
    grad = f32([[1, INF, -INF, INF, NAN, 1e-4], [2, 1, 1, -INF, 1, 0]])[..., None, None] * f32(
        scale
    )
    tensors = [grad, None, grid, Result((1, 6, 1, 1), f32), None]
    (gradient,) = gpu.run("roi_crop_backward", tensors, options("roi_crop", deterministic=1))
    np.testing.assert_allclose(gradient.ravel() / scale, [3, INF, -INF, NAN, NAN, 1e-4], rtol=1e-6)


@pytest.mark.parametrize("dtype", [f32, bfloat16, np.float64])
@pytest.mark.parametrize("size", [(1, 1), (7, 7)])
def test_an_outlier_in_one_image_leaves_the_repeatable_gradient_of_the_others(gpu, dtype, size):
    """Samples hang over the edges, where one image's pixels follow another's in memory."""
    rng = np.random.default_rng(0)
    features, grid = np.zeros((3, 70, 2, 2), dtype), rng.uniform(-2, 2, (12, *size, 2))
    grid, grad = grid.astype(coordinates(features)), rng.normal(size=(12, 70, *size)).astype(dtype)
    grad[4:8, -1] *= dtype(1e30)
    found = crop(gpu, features, grid, grad, deterministic=True)[1]
    expected = formulas.with_gradients(formulas.roi_crop, [features, grid], grad)[1]
    assert_close(found, expected)  # image by image

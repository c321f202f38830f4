import numpy as np
import pytest

from support import reference
from support.c_api import Failure, Result, like, options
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

COUNTING = np.arange(1, 65, dtype=f32).reshape(1, 1, 8, 8)


def pool(
    backend,
    features,
    rois,
    grad,
    scale=1.0,
    rounded=True,
    layouts=("contiguous",) * 2,
    deterministic=False,
):
    settings = options(
        "roi_pool", spatial_scale=scale, convention=not rounded, deterministic=deterministic
    )
    results = [like(grad), Result(grad.shape, np.int32)]
    output, argmax = backend.run("roi_pool_forward", [features, rois, *results], settings, layouts)
    (alone,) = backend.run(
        "roi_pool_forward", [features, rois, results[0], None], settings, layouts
    )
    assert alone.tobytes() == output.tobytes()
    (gradient,) = backend.run(
        "roi_pool_backward", [grad, rois, argmax, like(features)], settings, layouts
    )
    return output, argmax, gradient


def check(backend, features, rois, size, scale=1.0, rounded=True, **rest):
    grad = (
        np.random.default_rng(0)
        .normal(size=(len(rois), features.shape[1], *size))
        .astype(features.dtype)
    )
    output, argmax, gradient = pool(backend, features, rois, grad, scale, rounded, **rest)
    expected = reference.roi_pool(features, rois, grad, scale, rounded)
    np.testing.assert_array_equal(output.astype(np.float64), expected[0])
    np.testing.assert_array_equal(argmax, expected[1])
    assert_close([gradient], expected[2:])


class TestReportedCases:
    def test_four_columns_are_refused(self, host_or_gpu):
        ones = np.ones((1, 1, 2, 2), f32)
        with pytest.raises(
            Failure, match=r"roi_pool: rois has shape \[1, 4\], but must be \[k, 5\]"
        ):
            pool(host_or_gpu, COUNTING, f32([[0, 0, 3, 3]]), ones)
        assert pool(host_or_gpu, COUNTING, f32([[0, 0, 0, 3, 3]]), ones)[0].ravel().tolist() == [
            10,
            12,
            26,
            28,
        ]

    @pytest.mark.parametrize(
        ("rounded", "expected"), [(True, [10, 12, 26, 28]), (False, [19, 21, 35, 37])]
    )
    def test_two_dialects(self, host_or_gpu, rounded, expected):
        rois, ones = f32([[0, 0.25, 0.25, 3.25, 3.25]]), np.ones((1, 1, 2, 2), f32)
        assert (
            pool(host_or_gpu, COUNTING, rois, ones, rounded=rounded)[0].ravel().tolist() == expected
        )


@pytest.mark.parametrize("seed", range(16))
def test_random_shapes_and_options(backend, seed):
    rng = np.random.default_rng(seed)
    shape = (rng.integers(1, 3), [1, 3, 20, 130][seed // 4], *rng.integers(1, 24, 2))
    # Few values, so that there are ties.
    features = rng.integers(-9, 0, shape).astype(DTYPES[seed % 4])
    rois = np.vstack(
        [random_rois(rng, 6, shape, 0.3), bad_rois(shape[0])[::2], f32([[0, 9, 9, 2, 2]])]
    )
    size = tuple(rng.choice([1, 2, 3, 7], 2))
    check(
        backend,
        features,
        rois,
        size,
        0.3,
        bool(rng.integers(2)),
        layouts=rng.choice(LAYOUTS, 2),
        deterministic=seed % 3 == 0,
    )


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize(
    ("shape", "count", "size"),
    [
        ((2, 9, 150, 170), 9, (3, 2)),
        ((2, 1, 9, 9), 600, (1, 2)),
        ((2, 32, 9, 9), 600, (1, 1)),
        ((1, 9, 91, 91), 2, (18, 17)),
        ((1, 9, 20, 20), 2, (18, 17)),
        ((1, 9, 20, 20), 1, (33, 32)),
    ],
)
def test_many_pixels_rois_or_bins(host_or_gpu, shape, count, size, deterministic):
    rng = np.random.default_rng(1)
    check(
        host_or_gpu,
        rng.normal(size=shape).astype(f32),
        random_rois(rng, count, shape),
        size,
        deterministic=deterministic,
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("channels", "layout"), [(1, "contiguous"), (6, "channels_last"), (63, "contiguous")]
)
def test_crowded_maps(gpu, channels, layout, dtype):
    """63 channels are too few for tiles, and too many bins for a thread to each channel."""
    rng, shape = np.random.default_rng(3), (2, channels, 5, 7)
    rois = np.vstack([random_rois(rng, 24, shape), bad_rois(2)[::3]])
    check(gpu, rng.integers(-9, 0, shape).astype(dtype), rois, (14, 14), layouts=(layout,) * 2)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("side", "layout"), [(20, "channels_last"), (92, "contiguous")])
def test_jobs_large_enough_for_tiles(gpu, side, layout, dtype):
    rng, shape = np.random.default_rng(2), (1, 130, side, side)
    rois = np.vstack([random_rois(rng, 18, shape), bad_rois(1)[::3]])
    check(gpu, rng.integers(-9, 0, shape).astype(dtype), rois, (14, 14), layouts=(layout,) * 2)


def test_halves_round_away_from_zero(host_or_gpu):
    output = pool(host_or_gpu, COUNTING, f32([[0, 0.5, 0, 2.5, 0]]), np.ones((1, 1, 1, 3), f32))[0]
    assert output.ravel().tolist() == [2, 3, 4]


def test_nan_never_wins_and_any_number_can(host_or_gpu):
    features = f32([[[[NAN, -3e38, NAN, NAN, -INF, -INF]]]])
    output, argmax, gradient = pool(
        host_or_gpu, features, f32([[0, 0, 0, 5, 0]]), f32([[[[1, 2, 3]]]])
    )
    assert output.ravel().tolist() == [f32(-3e38), 0, -INF]
    assert argmax.ravel().tolist() == [1, -1, 4]
    assert gradient.ravel().tolist() == [0, 1, 0, 0, 3, 0]


@pytest.mark.parametrize("rounded", [True, False])
def test_wild_boxes_stay_in_bounds(host_or_gpu, rounded):
    rois = f32(np.random.default_rng(0).choice(WILD_NUMBERS, (300, 5)))
    rois[:, 0] = 0
    output, argmax, _ = pool(
        host_or_gpu, COUNTING, rois, np.ones((300, 1, 2, 2), f32), rounded=rounded
    )
    assert (output == argmax + 1).all()


@pytest.mark.parametrize("deterministic", [False, True])
def test_wild_argmax_is_skipped(host_or_gpu, deterministic):
    argmax = np.int32([[[[-2, 64, 2**31 - 1, -(2**31), 5]]]])
    tensors = [np.ones(argmax.shape, f32), f32([[0, 0, 0, 7, 7]]), argmax, like(COUNTING)]
    (gradient,) = host_or_gpu.run(
        "roi_pool_backward",
        tensors,
        options("roi_pool", spatial_scale=1, deterministic=deterministic),
    )
    assert np.flatnonzero(gradient).tolist() == [5]


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize(
    ("shape", "count"), [((0, 2, 4, 4), 1), ((1, 0, 4, 4), 1), ((1, 2, 0, 4), 1), ((1, 2, 4, 4), 0)]
)
def test_empty_tensors(host_or_gpu, shape, count, deterministic):
    grad = np.ones((count, shape[1], 2, 2), f32)
    output, argmax, gradient = pool(
        host_or_gpu,
        np.ones(shape, f32),
        np.zeros((count, 5), f32),
        grad,
        deterministic=deterministic,
    )
    assert not output.any()
    assert not gradient.any()
    assert (argmax == -1).all()


def test_gradient_repeats_in_any_thread_order(gpu, monkeypatch):
    rng = np.random.default_rng(0)
    rois, grad = random_rois(rng, 60, COUNTING.shape), rng.normal(size=(60, 1, 7, 7)).astype(f32)
    gradients = set()
    for order in ("forward", "reverse", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        gradients.add(pool(gpu, COUNTING, rois, grad, deterministic=True)[2].tobytes())
    assert len(gradients) == 1

import time

import numpy as np
import pytest
from ml_dtypes import bfloat16

from support import c_api, reference
from support.build import DRIVER
from support.samples import LAYOUTS, TOLERANCE, assert_close, random_rois

f32 = np.float32
NAN, INF = float("nan"), float("inf")
RAMP = f32([[[[0, 1, 2, 3], [10, 11, 12, 13], [20, 21, 22, 23], [30, 31, 32, 33]]]])
CENTRE = f32([[[[0, 0, 0, 0], [0, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 0]]]]) / 4
# On a GPU, a few channels go through another kernel than more do.
FEW_AND_MORE = pytest.mark.parametrize("channels", [2, 5])


def check(backend, shape, rois, size, dtype=f32, layouts=("contiguous",) * 2, **options):
    """Compares both directions with the float64 reference."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=shape).astype(dtype)
    grad = rng.normal(size=(len(rois), shape[1], *size)).astype(dtype)
    output, argmax = backend.roi_align(features, rois, size, layouts, **options)
    grad_input = backend.roi_align_backward(grad, rois, shape, argmax, layouts, **options)
    expected = reference.roi_align(features, rois, size, grad, **options)
    assert_close((output, grad_input), expected)
    if backend.on_gpu and argmax is None:
        for way in (gradient_by_index, gradient_in_any_order):
            assert_close([way(backend, grad, rois, shape, layouts, **options)], expected[1:])


def gradient_in_any_order(backend, grad, rois, shape, layouts=("contiguous",) * 2, **options):
    """On a GPU, few channels then add atomically."""
    return backend.roi_align_backward(
        grad, rois, shape, None, layouts, deterministic=False, **options
    )


def gradient_by_index(backend, grad, rois, shape, layouts=("contiguous",) * 2, **options):
    """On a GPU, only a job of over 1,024 RoIs is sure to build an index. These add nothing."""
    grad, rois = (
        np.concatenate([t, np.full((1025, *t.shape[1:]), -1, t.dtype)]) for t in (grad, rois)
    )
    return backend.roi_align_backward(grad, rois, shape, None, layouts, **options)


def gradient_of_sum(backend, rois, size, **options):
    return backend.roi_align_backward(
        np.ones((len(rois), 1, *size), f32), rois, RAMP.shape, **options
    )


class TestReportedCases:
    """Inputs on which other libraries went wrong."""

    @pytest.mark.parametrize(
        ("convention", "expected"),
        [("aligned", [[0, 1], [10, 11]]), ("unaligned", [[5.5, 6.5], [15.5, 16.5]])],
    )
    def test_half_pixel(self, backend, convention, expected):
        rois = f32([[0, 0, 0, 2, 2]])
        output, _ = backend.roi_align(RAMP, rois, (2, 2), ratio=1, convention=convention)
        assert output.tolist() == [[expected]]

    def test_empty_box_has_no_samples(self, backend):
        rois = f32([[0, 2, 2, 2, 2]])
        assert not backend.roi_align(RAMP, rois, (2, 2))[0].any()
        assert not gradient_of_sum(backend, rois, (2, 2)).any()

    def test_max_interpolates_first(self, backend):
        rois = f32([[0, 0.5, 0.5, 1.5, 1.5]])
        output, _ = backend.roi_align(
            np.full((1, 1, 2, 2), 8, f32), rois, (1, 1), ratio=1, mode="max"
        )
        assert output.item() == 8

    @pytest.mark.parametrize(
        ("bad", "ratio"),
        [
            ([[0, NAN, 0, NAN, 1], [0, INF, INF, INF, INF]], 1),
            ([[1, 1, 1, 3, 3], [-1, 1, 1, 3, 3]], 2),
        ],
        ids=["non-finite", "bad index"],
    )
    def test_bad_rois_leave_the_others_alone(self, backend, bad, ratio):
        rois = f32([*bad, [0, 1, 1, 3, 3]])
        assert backend.roi_align(RAMP, rois, (1, 1), ratio=ratio)[0].ravel().tolist() == [
            0,
            0,
            16.5,
        ]
        assert (gradient_of_sum(backend, rois, (1, 1), ratio=ratio) == CENTRE).all()

    def test_channels_last(self, backend):
        features = f32([[[[0, 1], [10, 11]], [[100, 101], [110, 111]]]])
        layouts = ("channels_last", "contiguous")
        output, _ = backend.roi_align(features, f32([[0, 0, 0, 2, 2]]), (2, 2), layouts, ratio=1)
        assert (output == features).all()

    def test_no_rois(self, backend):
        rois = np.zeros((0, 5), f32)
        assert backend.roi_align(RAMP, rois, (2, 2), ratio=2)[0].shape == (0, 1, 2, 2)
        assert not gradient_of_sum(backend, rois, (2, 2), ratio=2).any()

    def test_huge_roi_costs_no_more_than_the_map(self, backend):
        backend.roi_align(RAMP, f32([[0, 0, 0, 1, 1]]), (1, 1))  # loads the module
        start = time.monotonic()
        output, _ = backend.roi_align(RAMP, f32([[0, 0, 0, 1e6, 1e6]]), (1, 1))
        assert time.monotonic() - start < 1
        assert output.item() == pytest.approx(4.95e-10, rel=1e-3, abs=0)


@pytest.mark.parametrize("seed", range(24))
def test_random_shapes_and_options(backend, seed):
    rng = np.random.default_rng(seed)
    shape = (int(rng.integers(1, 3)), int(rng.choice([1, 3, 16, 21, 32])), *rng.integers(1, 36, 2))
    scale = float(rng.choice([1, 0.25, 0.3]))
    check(
        backend,
        shape,
        random_rois(rng, int(rng.integers(1, 12)), shape, scale),
        size=tuple(rng.choice([1, 2, 3, 7, 14], 2)),
        dtype=[f32, np.float64, np.float16, bfloat16][seed % 4],
        layouts=rng.choice(LAYOUTS, 2),
        scale=scale,
        ratio=int(rng.choice([0, 0, 1, 2, 3])),
        convention=list(c_api.CONVENTIONS)[seed % 3],
        mode="max" if seed >= 16 else "avg",
    )


@pytest.mark.parametrize("dtype", list(TOLERANCE))
def test_channels_last_on_both_sides(backend, dtype):
    shape = (1, 48, 18, 20)
    rois = random_rois(np.random.default_rng(1), 12, shape)
    check(backend, shape, rois, (7, 7), dtype, ("channels_last",) * 2)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float64])
def test_coordinates_of_other_types(backend, dtype):
    shape = (2, 5, 9, 11)
    check(
        backend,
        shape,
        random_rois(np.random.default_rng(2), 5, shape).astype(dtype),
        (3, 3),
        dtype,
        ratio=2,
    )


@pytest.mark.parametrize("mode", ["avg", "max"])
@FEW_AND_MORE
def test_outputs_of_several_pieces(backend, mode, channels):
    shape = (1, channels, 20, 30)
    check(backend, shape, random_rois(np.random.default_rng(3), 4, shape), (17, 35), mode=mode)


@pytest.mark.parametrize("layout", LAYOUTS[:2])
@pytest.mark.parametrize(("width", "ratio"), [(150, 0), (700, 0), (150, 2)])
def test_wide_boxes(backend, layout, width, ratio):
    """Boxes that need several passes, that overflow the weights, and whose samples are sparse."""
    rois = f32([[0, 1, 0, width - 2, 7]] * (12 if width == 150 else 1))
    check(
        backend,
        (1, 64 if width == 150 else 5, 6, width),
        rois,
        (7, 7),
        layouts=(layout,) * 2,
        ratio=ratio,
    )


@pytest.mark.parametrize(("channels", "layout"), list(zip([1, 2, 3, 4], LAYOUTS * 2)))
@pytest.mark.parametrize("ratio", [0, 2])
def test_crops_of_an_image_enlarged_and_reduced(host_or_gpu, channels, layout, ratio):
    rois = f32([[1, 3.3, 2.1, 7.9, 6.2], [0, -4.2, 1.7, 199.1, 141.3], [1, 20.1, 9.3, 180.7, 21.9]])
    check(host_or_gpu, (2, channels, 140, 190), rois, (20, 18), layouts=(layout,) * 2, ratio=ratio)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, f32, np.float64])
@pytest.mark.parametrize(("channels", "layout"), list(zip([1, 6, 9], LAYOUTS)))
def test_enlarged_crops_of_some_channels(gpu, channels, layout, dtype):
    rois = f32([[1, 3.3, 2.1, 7.9, 6.2], [0, -4.2, 1.7, 20.1, 11.3]])
    check(gpu, (2, channels, 14, 19), rois, (33, 35), dtype, (layout,) * 2)


@pytest.mark.parametrize(("height", "width", "size"), [(200, 9, 17), (9, 500, 19), (3, 2100, 18)])
def test_masks_on_a_large_map_are_cut_into_small_pieces(gpu, height, width, size):
    rois = f32([[0, 0.3, -1.2, width - 0.6, height + 0.7], [0, 2.2, 0.4, 8.1, 2.7]])
    check(gpu, (1, 5, height, width), rois, (size, size))


def test_more_windows_than_blocks(gpu):
    check(gpu, (1, 1, 3, 2300), f32([[0, 1.2, 0.1, 2290.7, 2.3]]), (2, 9))


@pytest.mark.parametrize("deterministic", [False, True])
def test_nan_gradient_reaches_only_the_pixels_of_its_bin(backend, deterministic):
    grad = np.ones((1, 2, 2, 2), f32)
    grad[0, 1, 0, 1] = NAN
    gradient = backend.roi_align_backward(
        grad, f32([[0, 0, 0, 4, 4]]), (1, 2, 5, 5), deterministic=deterministic
    )
    assert np.argwhere(np.isnan(gradient[0])).tolist() == [
        [1, y, x] for y in (0, 1) for x in (2, 3)
    ]


def test_many_rois_on_one_tile(backend):
    shape = (1, 2, 16, 16)
    check(backend, shape, random_rois(np.random.default_rng(4), 40, shape, largest=3), (14, 14))


def test_over_1024_rois(gpu):
    shape = (40, 1, 3, 3)
    check(gpu, shape, random_rois(np.random.default_rng(5), 1100, shape), (1, 1), ratio=1)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("ratio", [0, 2, 12])
@FEW_AND_MORE
def test_mirrored_collapsed_and_outlying_boxes(backend, mode, ratio, channels):
    rois = f32([[0, 9.2, 8.1, 1.3, 0.7], [0, -90.3, -70.1, 80.2, 60.9], [0, 30, 30, 40, 40],
                [0, 70.4, 3.3, -60.1, 5.2], [-0.5, 1.1, 2.2, 6.3, 7.4], [0, 3.3, 2.1, 3.3, 6.5]])  # fmt: skip
    check(backend, (1, channels, 10, 12), rois, (2, 3), ratio=ratio, mode=mode)


@FEW_AND_MORE
def test_samples_exactly_on_the_border_count(backend, channels):
    rois = f32([[0, -1.5, -1.5, -0.5, -0.5], [0, 3.5, 3.5, 4.5, 4.5], [0, 3.6, 3.5, 4.6, 4.5]])
    output, _ = backend.roi_align(
        RAMP.repeat(channels, 1) + 1, rois, (1, 1), ratio=1, convention="unaligned"
    )
    assert output[:, -1].ravel().tolist() == [1, 34, 0]


def test_first_of_equal_maxima_wins(backend):
    """Also against the zeros off the map, which take no gradient."""
    rois = f32([[0, 0, 0, 4, 4], [0, -40, 0, 4, 4], [0, 0, 0, 44, 4]])
    _, argmax = backend.roi_align(np.zeros_like(RAMP), rois, (1, 1), mode="max")
    assert argmax.reshape(3, 2).tolist() == [[0, 0], [-2, -2], [0, 0]]


@FEW_AND_MORE
def test_nan_reaches_only_the_bins_that_sample_it(backend, channels):
    features = np.ones((1, channels, 12, 12), f32)
    features[0, 0, 2:4, :] = features[0, 0, :, 2:4] = features[0, 0, 7, 7] = NAN
    output, _ = backend.roi_align(features, f32([[0, -1.2, -1.2, 14.8, 14.8]]), (2, 2), ratio=2)
    assert np.isnan(output).ravel().tolist() == [False] * 4 * channels
    features[0, 0, 0, 0] = NAN
    output, _ = backend.roi_align(features, f32([[0, -1.2, -1.2, 14.8, 14.8]]), (2, 2), ratio=2)
    assert np.isnan(output).ravel().tolist() == [True] + [False] * (4 * channels - 1)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("ratio", [0, 2])
@FEW_AND_MORE
def test_wild_values_cannot_escape_or_hang(backend, mode, ratio, channels):
    rng = np.random.default_rng(6)
    values = f32([0, 0, 1, 5, -1, 1e-40, 3e7, -3e7, 3e9, -3e9, 1e20, -1e20, 3e38, -3e38, INF, NAN])
    rois = rng.choice(values, (80, 5))
    rois[:60, 0] = 0
    features = rng.random((1, channels, 18, 7), f32)
    output, argmax = backend.roi_align(features, rois, (3, 2), ratio=ratio, mode=mode)
    assert ((output >= 0) & (output <= 1.001)).all()
    assert not output[~np.isfinite(rois).all(1)].any()
    if argmax is not None:
        argmax[::2] = rng.choice(values, argmax[::2].shape)
    gradient = backend.roi_align_backward(
        output, rois, features.shape, argmax, ratio=ratio, mode=mode
    )
    assert np.isfinite(gradient).all()
    if argmax is None:
        for way in (gradient_by_index, gradient_in_any_order):
            assert np.isfinite(way(backend, output, rois, features.shape, ratio=ratio)).all()


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((0, 2, 4, 4), (2, 2)),
        ((1, 0, 4, 4), (2, 2)),
        ((1, 2, 0, 4), (2, 2)),
        ((1, 2, 4, 4), (0, 2)),
    ],
)
def test_empty_tensors(backend, shape, size):
    rois = f32([[0, 0, 0, 2, 2]])
    output, _ = backend.roi_align(np.ones(shape, f32), rois, size)
    assert not output.any()
    assert not backend.roi_align_backward(np.ones_like(output), rois, shape).any()
    assert not gradient_in_any_order(backend, np.ones_like(output), rois, shape).any()


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_every_16_bit_value_is_rounded_as_numpy_rounds(backend, dtype):
    """Pools each value with the next, which lands halfway between the two."""
    values = np.arange(2**16, dtype=np.uint16).view(dtype).reshape(1, 16, 1, 4096)
    with np.errstate(all="ignore"):
        wide = values.astype(f32)
        halfway = (wide[..., :-1] / 2 + wide[..., 1:] / 2).astype(dtype).astype(f32)
    output, _ = backend.roi_align(values, f32([[0, 0.5, 0, 4095.5, 1]]), (1, 4095), ratio=1)
    np.testing.assert_array_equal(output.astype(f32), halfway)


def test_results_repeat_bit_for_bit_in_any_thread_order(gpu, monkeypatch):
    rng = np.random.default_rng(7)
    features = rng.normal(size=(1, 8, 20, 20)).astype(f32)
    rois = random_rois(rng, 30, features.shape)
    results = set()
    for order in ("forward", "reverse", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        output, _ = gpu.roi_align(features, rois, (7, 7))
        arguments = output, rois, features.shape
        gradients = gpu.roi_align_backward(*arguments), gradient_by_index(gpu, *arguments)
        results.add(b"".join(result.tobytes() for result in (output, *gradients)))
    assert len(results) == 1


def crowded_rois(rng, shape):
    """Zeros as padding, a crowd on the corner of four tiles, and some boxes anywhere."""
    crowd = f32([shape[0] - 1, 12, 12, 19, 19]) + rng.random((130, 5)) * [0, 2, 2, 2, 2]
    rois = np.vstack([np.zeros((150, 5)), crowd, random_rois(rng, 20, shape)])
    return f32(rng.permutation(rois))


@pytest.mark.parametrize(
    ("dtype", "channels", "mode", "layout"),
    [
        (f32, 20, "avg", "contiguous"),
        (bfloat16, 16, "avg", "channels_last"),
        (np.float64, 9, "avg", "scattered"),
        (f32, 3, "max", "contiguous"),
    ],
)
def test_crowded_tiles_are_split_and_still_repeat(gpu, monkeypatch, dtype, channels, mode, layout):
    rng, shape, options = (
        np.random.default_rng(0),
        (2, channels, 20, 35),
        {"ratio": 1, "mode": mode},
    )
    rois, features = crowded_rois(rng, shape), rng.normal(size=shape).astype(dtype)
    grad = rng.normal(size=(len(rois), channels, 2, 2)).astype(dtype)
    argmax = c_api.Backend(on_gpu=False).roi_align(features, rois, (2, 2), **options)[1]
    gradients = set()
    for order in ("reverse", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        found = gpu.roi_align_backward(grad, rois, shape, argmax, (layout,) * 2, **options)
        gradients.add(found.tobytes())
    assert len(gradients) == 1
    assert_close([found], reference.roi_align(features, rois, (2, 2), grad, **options)[1:])


@pytest.mark.parametrize(("channels", "mode"), [(90, "avg"), (270, "avg"), (70, "max")])
def test_tiles_with_few_rois_keep_their_plans_for_several_groups(gpu, channels, mode):
    """That needs a map that fills the GPU many times."""
    rng, shape = np.random.default_rng(0), (1, channels, 5, 14_000 if DRIVER == "real" else 100)
    rois = f32([[-1, 0, 0, 0, 0]] * 290)
    rois[::20] = [0, 1, 0, 9, 3] + rng.random((15, 5)) * [0, 1, 1, 1, 1]
    rois[7::99] = [0, 13, 0, 22, 3] + rng.random((3, 5)) * [0, 1, 1, 1, 1]
    features = rng.normal(size=shape).astype(f32)
    grad = rng.normal(size=(len(rois), channels, 2, 2)).astype(f32)
    options = {"ratio": 1, "mode": mode}
    argmax = c_api.Backend(on_gpu=False).roi_align(features, rois, (2, 2), **options)[1]
    found = gpu.roi_align_backward(grad, rois, shape, argmax, **options)
    expected = reference.roi_align(features[..., :40], rois, (2, 2), grad, **options)[1:]
    assert_close([found[..., :40]], expected)
    assert not found[..., 40:].any()


@pytest.mark.real_gpu
def test_crowds_that_need_every_helper(gpu):
    """With 2,048 channels there are four helpers, and each of two tiles has exactly two shares."""
    rois = f32([[0, 1, 1, 2, 2], [0, 17, 1, 18, 2]]).repeat(144, 0)
    grad = np.random.default_rng(0).integers(-4, 5, (288, 2048, 1, 1)).astype(f32)
    found = gpu.roi_align_backward(grad, rois, (1, 2048, 3, 20), ratio=1)
    expected = np.zeros_like(found)
    expected[0, :, 1, [1, 17]] = grad.reshape(2, 144, -1).sum(1)
    np.testing.assert_array_equal(found, expected)

import numpy as np
import pytest

from support import formulas
from support.c_api import Result, like, options
from support.samples import DTYPES, LAYOUTS, NAN, assert_close, f32, random_boxes


def iou(backend, first, second, grad=None, layouts=("contiguous",) * 2, **values):
    settings = options("box_iou", **values)
    shape = first.shape[:-1] + (() if settings.aligned else second.shape[-2:-1])
    result = Result(shape, np.float64 if np.float64 in (first.dtype, second.dtype) else f32)
    grad = np.ones(*result) if grad is None else grad.astype(result.dtype)
    return backend.run("box_iou_forward", [first, second, result], settings, layouts) + backend.run(
        "box_iou_backward", [grad, first, second, like(first), like(second)], settings, layouts
    )


@pytest.mark.parametrize("seed", range(24))
def test_random_shapes_and_options(backend, seed):
    rng = np.random.default_rng(seed)
    n, m = [(1, 1), (70, 3), (23, 600), (130, 130), (5, 257), (300, 300)][seed // 4]
    batch = (2,) if seed % 3 == 0 else ()
    settings = {
        "aligned": n == 300,
        "mode": int(rng.integers(2)),
        "offset": int(rng.integers(2)),
        "format": int(rng.integers(3)),
    }
    # On a coarse grid, so that edges coincide.
    first, second = (
        random_boxes(rng, count * (1 + len(batch)))
        .round()
        .reshape(*batch, count, 4)
        .astype(DTYPES[seed % 4])
        for count in (n, m)
    )
    grad = rng.normal(size=(*batch, n) if settings["aligned"] else (*batch, n, m))
    expected = formulas.with_gradients(
        lambda a, b: formulas.box_iou(a, b, **settings), [first, second], grad
    )
    assert_close(iou(backend, first, second, grad, rng.choice(LAYOUTS, 2), **settings), expected)


@pytest.mark.parametrize("scale", [1, 1e-3, 1e-18, 1e15])
def test_quotient_is_correctly_rounded(host_or_gpu, scale):
    first, second = (random_boxes(np.random.default_rng(n), n) * f32(scale) for n in (133, 1023))
    a, b = first[:, None], second[None]
    shared = np.maximum(np.minimum(a, b)[..., 2:] - np.maximum(a, b)[..., :2], 0).prod(-1)
    union = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared
    np.testing.assert_array_equal(iou(host_or_gpu, first, second)[0], shared / union)


@pytest.mark.parametrize("mode", [0, 1])
def test_degenerate_boxes(host_or_gpu, mode):
    boxes = f32([[1, 1, 1, 1], [3, 3, 0, 0], [0, 0, 2, 2], [NAN, 0, 2, 2]])
    result, *gradients = iou(host_or_gpu, boxes, boxes, mode=mode)
    np.testing.assert_array_equal(
        result, [[0, 0, 0, NAN], [0, 0, 0, NAN], [0, 0, 1, NAN], [NAN] * 4]
    )
    assert np.isfinite(gradients).all()


def test_float16_areas_do_not_overflow(host_or_gpu):
    first, second = np.float16([[0, 0, 400, 400]]), np.float16([[0, 0, 400, 800]])
    assert iou(host_or_gpu, first, second)[0].item() == 0.5


@pytest.mark.parametrize(("n", "m"), [(0, 3), (3, 0), (0, 0)])
def test_no_boxes(host_or_gpu, n, m):
    result, *gradients = iou(host_or_gpu, np.ones((n, 4), f32), np.ones((m, 4), f32))
    assert result.shape == (n, m)
    assert not any(gradient.any() for gradient in gradients)

import numpy as np
import pytest
from ml_dtypes import finfo

from support import formulas
from support.c_api import Result, like, options
from support.samples import DTYPES, INF, LAYOUTS, NAN, TOLERANCE, f32

NONE, SUM, MEAN = range(3)


def focal(
    backend,
    kind,
    logits,
    targets,
    weight=None,
    grad=None,
    layouts=("contiguous",) * 2,
    by_targets=False,
    **values,
):
    """[loss, gradient of the logits], and that of the targets if asked for."""
    settings = options("focal_loss", **{"alpha": 0.25, "gamma": 2, **values})
    shape = logits.shape if kind == "sigmoid" else logits.shape[:1]
    total = Result((), np.float64 if logits.dtype == np.float64 else f32)
    loss = total if settings.reduction else Result(shape, logits.dtype)
    gradients = [like(logits)] + [like(targets) if by_targets else None] * (kind == "sigmoid")
    inputs = [logits, targets, weight]
    return backend.run(
        f"{kind}_focal_loss_forward", [*inputs, loss], settings, layouts
    ) + backend.run(f"{kind}_focal_loss_backward", [grad, *inputs, *gradients], settings, layouts)


def assert_accurate(results, references, absolute=0.0):
    """Element by element: a small loss must be right too."""
    assert len(results) == len(references)
    for found, expected in zip(results, references):
        is_double = found.dtype == np.float64
        relative = 1e-11 if is_double else TOLERANCE[found.dtype.type][0] + 3e-5
        least = max(
            float(finfo(found.dtype).smallest_subnormal),
            1e-36,
            absolute * (1e-8 if is_double else 1),
        )
        np.testing.assert_allclose(
            found.astype(np.float64), expected, relative, least, equal_nan=False
        )


# Logits, labels, further arguments, loss, and gradient.
BACKGROUND = [0.1299650964, 0.5264012276], [0.2237150964, 0.5761760424]
THIRD_OF_FOUR = (
    [[0.1538685471, 0.2830587006, 0.02065548081, 0.211442806]],
    [[0.2546959619, 0.3946138664, -0.04089036086, 0.3221298556]],
)
REPORTED_CASES = {
    "saturation": ([[20, -100]], [1], {}, [[14.99999994, 25]], [[0.7500000572, -0.25]]),
    "labels from 0": ([[0.1, 0.5, 0.4, 0.3]], [2], {}, *THIRD_OF_FOUR),
    "labels from 1": ([[0.1, 0.5, 0.4, 0.3]], [3], {"first_label": 1}, *THIRD_OF_FOUR),
    "negative is background": ([[0, 1]] * 2, [-1, 2], {"negative_is_background": 1}, *([x] * 2 for x in BACKGROUND)),
    "negative is ignored": ([[0, 1]] * 2, [-1, 2], {}, *([[0, 0], x] for x in BACKGROUND)),
    "background has weight 1": ([[0, 1]], [2], {"weight": f32([2, 3])}, *([x] for x in BACKGROUND)),
}  # fmt: skip


@pytest.mark.parametrize("name", REPORTED_CASES)
def test_reported_case(host_or_gpu, name):
    logits, labels, arguments, *expected = REPORTED_CASES[name]
    assert_accurate(
        focal(host_or_gpu, "sigmoid", f32(logits), np.int64(labels), **arguments), expected
    )


def draw(seed, shapes):
    rng = np.random.default_rng(seed)
    logits = (4 * rng.normal(size=shapes[seed // 4 % len(shapes)])).astype(DTYPES[seed % 4])
    settings = {
        "alpha": float(rng.choice([0.25, 0.9, -1])),
        "gamma": float(rng.choice([2, 0, 0.5, 1, 3.5])),
    }
    layouts = ("contiguous",) * 2 if seed % 3 else rng.choice(LAYOUTS, 2)
    return rng, logits, settings, int(rng.integers(3)), layouts


# The large ones fill some chunks, with vectors that lie in one row or in two.
SHAPES = [(5, 3), (230, 80), (190, 91), (2, 3, 4, 9), (9000, 1), (7,)]


@pytest.mark.parametrize("seed", range(24))
def test_labels(backend, seed):
    rng, logits, settings, reduction, layouts = draw(seed, SHAPES)
    classes = logits.shape[-1]
    labels = np.array(
        rng.integers(-2, classes + 3, logits.shape[:-1]), rng.choice(["int32", "int64"])
    )
    weight = rng.uniform(0, 2, classes).astype(f32) if seed % 5 < 2 else None
    settings.update(first_label=int(rng.integers(2)), negative_is_background=int(rng.integers(2)))
    grad = np.array(rng.normal(size=() if reduction else logits.shape), logits.dtype)
    expected = formulas.with_gradients(
        lambda x: formulas.reduced(
            formulas.labelled_focal_loss(x, labels, weight, **settings), reduction
        ),
        [logits],
        grad,
    )
    assert_accurate(
        focal(
            backend,
            "sigmoid",
            logits,
            labels,
            weight,
            grad,
            layouts,
            reduction=reduction,
            **settings,
        ),
        expected,
    )


@pytest.mark.parametrize("seed", range(20))
def test_dense_targets(host_or_gpu, seed):
    rng, logits, settings, reduction, layouts = draw(
        seed, [(5, 3), (230, 80), (2, 16, 20, 21), (1, 2, 3, 2, 2), (40,)]
    )
    layouts = ("channels_last",) * 2 if seed // 4 == 2 else layouts
    targets = rng.choice([0, 0, 1, 0.25, 0.75], logits.shape).astype(
        logits.dtype if seed % 5 else np.float64
    )
    grad = np.array(rng.normal(size=() if reduction else logits.shape), logits.dtype)
    expected = formulas.with_gradients(
        lambda x, t: formulas.reduced(formulas.dense_focal_loss(x, t, **settings), reduction),
        [logits, targets],
        grad,
    )
    by_targets = seed % 3 == 0 and targets.dtype == logits.dtype
    found = focal(
        host_or_gpu,
        "sigmoid",
        logits,
        targets,
        None,
        grad,
        layouts,
        by_targets,
        reduction=reduction,
        **settings,
    )
    # A soft target's gradient is a difference, and may be far smaller than its terms.
    assert_accurate(found[:1], expected[:1])
    assert_accurate(found[1:], expected[1 : 2 + by_targets], absolute=1e-5 * abs(expected[1]).max())


@pytest.mark.parametrize("seed", range(16))
def test_softmax(backend, seed):
    rng, logits, settings, reduction, layouts = draw(seed, [(5, 2), (70, 9), (20, 81), (3, 1204)])
    labels = rng.integers(-1, logits.shape[1] + 2, len(logits))
    weight = rng.uniform(0, 2, logits.shape[1]).astype(f32) if seed % 5 < 2 else None
    settings.update(first_label=int(rng.integers(2)))
    grad = np.array(rng.normal(size=() if reduction else len(logits)), logits.dtype)
    expected = formulas.with_gradients(
        lambda x: formulas.reduced(
            formulas.softmax_focal_loss(x, labels, weight, **settings), reduction
        ),
        [logits],
        grad,
    )
    assert_accurate(
        focal(
            backend,
            "softmax",
            logits,
            labels,
            weight,
            grad,
            layouts,
            reduction=reduction,
            **settings,
        ),
        expected,
        1e-7,
    )


def test_softmax_of_given_probabilities(host_or_gpu):
    logits, labels = np.random.default_rng(0).normal(size=(6, 5)), np.arange(-1, 5)
    expected = formulas.with_gradients(
        lambda x: formulas.softmax_focal_loss(x, labels, None, 0.25, 2), [logits], np.ones(6)
    )
    chances = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    assert_accurate(focal(host_or_gpu, "softmax", chances, labels, normalized=1), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("gamma", [0, 0.5, 2])
@pytest.mark.parametrize("form", ["labels", "dense", "softmax"])
def test_saturated_logits(host_or_gpu, dtype, gamma, form):
    """A certain mistake costs its logit, with a slope of 1. A certain success costs nothing."""
    sizes = np.array([30, 100, 1000, 32768.0])
    logits = np.stack(
        [np.r_[-sizes, sizes], np.full(8, 0 if form == "softmax" else -32768)], 1
    ).astype(dtype)
    targets = np.eye(2, dtype=dtype)[[0] * 8] if form == "dense" else np.zeros(8, np.int64)
    loss, gradient = focal(
        host_or_gpu, "softmax" if form == "softmax" else "sigmoid", logits, targets, gamma=gamma
    )
    np.testing.assert_allclose(
        loss.reshape(8, -1)[:, 0].astype(f32), np.r_[sizes / 4, [0] * 4], 1e-5, 1e-12
    )
    np.testing.assert_allclose(gradient[:, 0].astype(f32), [-0.25] * 4 + [0] * 4, 1e-5, 1e-12)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("gamma", [0, 0.5, 2])
@pytest.mark.parametrize("form", ["labels", "dense", "softmax"])
@pytest.mark.parametrize(("column", "wrong"), [(5, -INF), (6, INF)], ids=["positive", "negative"])
def test_an_infinite_mistake_shows_in_loss_and_gradient(
    host_or_gpu, dtype, gamma, form, column, wrong
):
    """In a row that is read by vectors, and in one that is not. GradScaler reads the gradient."""
    kind, rows = "softmax" if form == "softmax" else "sigmoid", [3, 1099]
    logits, labels = np.zeros((1100, 16), dtype), np.full(1100, 5)
    logits[rows, column] = wrong
    targets = np.eye(16, dtype=dtype)[labels] if form == "dense" else labels
    loss, gradient = focal(host_or_gpu, kind, logits, targets, gamma=gamma)
    for result in (loss, gradient):
        is_finite = np.isfinite(result.astype(np.float64)).reshape(1100, -1).all(1)
        assert np.flatnonzero(~is_finite).tolist() == rows
    total, _ = focal(host_or_gpu, kind, logits, targets, gamma=gamma, reduction=MEAN)
    assert total == INF or (np.isnan(total) and (form, wrong) == ("softmax", INF))

    if kind == "sigmoid":
        logits[rows, column] = -wrong
        for result in focal(host_or_gpu, kind, logits, targets, gamma=gamma):
            assert result[rows, column].tolist() == [0, 0]


@pytest.mark.parametrize("kind", ["sigmoid", "softmax"])
def test_nan_spreads_unless_its_row_is_ignored(host_or_gpu, kind):
    loss, gradient = focal(
        host_or_gpu, kind, f32([[NAN, 0], [NAN, INF], [0, -INF]]), np.int64([0, -1, 0])
    )
    assert np.isnan([loss.ravel()[0], gradient[0, 0]]).all()
    assert not loss[1].any()
    assert not gradient[1].any()
    assert np.isfinite([*loss[2].ravel(), *gradient[2]]).all()


@pytest.mark.parametrize("kind", ["sigmoid", "softmax"])
def test_wild_labels_read_no_weight(host_or_gpu, kind):
    labels = np.int64([2**63 - 1, -(2**63), 2**32 + 1, 3])
    loss, _ = focal(host_or_gpu, kind, np.zeros((4, 2), f32), labels, f32([5, 7]), first_label=1)
    background = 2 * BACKGROUND[0][0] * (kind == "sigmoid")
    assert loss.reshape(4, -1).sum(1).tolist() == pytest.approx(
        [background, 0, background, background]
    )


@pytest.mark.parametrize("kind", ["sigmoid", "softmax"])
def test_no_rows(host_or_gpu, kind):
    none, total, mean = (
        focal(host_or_gpu, kind, np.zeros((0, 3), f32), np.zeros(0, np.int64), reduction=r)[0]
        for r in (NONE, SUM, MEAN)
    )
    assert (none.size, total) == (0, 0)
    assert np.isnan(mean)

"""Each function of tests/references against its reference, through the C API."""

import itertools

import numpy as np
import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import references
from support import formulas
from support.samples import DTYPES, LAYOUTS, WILD_NUMBERS, Draw, assert_close, f32
from support.through_c import ThroughC

MODULES = references.modules()
EACH = pytest.mark.parametrize("name", MODULES)


def arguments_of(name, draw, dtype):
    """The first array has `dtype`, and the other floats the type that it is computed with."""
    (first, *rest), keywords = MODULES[name].random_arguments(draw)
    real = np.float64 if dtype == np.float64 else f32
    rest, keywords = tree_map_only(
        np.ndarray, lambda a: a.astype(real) if a.dtype == np.float64 else a, (rest, keywords)
    )
    return [first.astype(dtype) if first.dtype == np.float64 else first, *rest], keywords


def both_ways(library, name, arguments, keywords):
    results = tree_leaves(library.result_of(name, *arguments, **keywords))
    grad = np.random.default_rng(0).normal(size=results[0].shape).astype(results[0].dtype)
    return grad, results + (library.gradients(grad) if hasattr(MODULES[name], "GRADIENTS") else [])


def expected_of(module, arguments, keywords, grad):
    places = getattr(module, "GRADIENTS", [])

    def function(*leaves):
        given = dict(zip(places, leaves))
        return module.reference(*(given.get(*each) for each in enumerate(arguments)), **keywords)

    if places:
        return formulas.with_gradients(function, [arguments[at] for at in places], grad)
    return [np.asarray(result) for result in tree_leaves(function())]


def assert_right(library, name, arguments, keywords):
    grad, found = both_ways(library, name, arguments, keywords)
    module = MODULES[name]
    with torch.set_grad_enabled(hasattr(module, "GRADIENTS")):
        expected = expected_of(module, arguments, keywords, grad)
    if hasattr(module, "compared"):
        found, expected = (module.compared(r, *arguments, **keywords) for r in (found, expected))
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected):
        if ours.dtype.kind in "ib":
            np.testing.assert_array_equal(ours, theirs)
            assert ours.shape == theirs.shape
        else:
            assert_close([ours], [theirs])


@EACH
@pytest.mark.parametrize("seed", range(12))
def test_random_calls(host_or_gpu, name, seed, monkeypatch):
    monkeypatch.setenv("EMULATED_ORDER", ("forward", "reverse", "shuffled")[seed % 3])
    draw = Draw(seed)
    library = ThroughC(host_or_gpu, draw.choice(LAYOUTS, 2), deterministic=seed % 3 == 0)
    assert_right(library, name, *arguments_of(name, draw, DTYPES[seed % 4]))


@pytest.mark.parametrize(
    "name", ["bezier_align", "precise_roi_pool", "ps_roi_align", "ps_roi_pool"]
)
def test_summed_gradients_repeat_when_asked_to(gpu, name, monkeypatch):
    found = []
    for order in ("forward", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        (first, second, *rest), keywords = arguments_of(name, Draw(4), f32)
        arguments = [first, np.tile(second, (20, 1)), *rest]
        found.append(both_ways(ThroughC(gpu, deterministic=True), name, arguments, keywords)[1][1])
    assert found[0].any()
    np.testing.assert_array_equal(*found)


def test_the_gradient_of_crowded_boxes_always_repeats(gpu, monkeypatch):
    draw, found = Draw(0), set()
    arguments = [f32(draw.normal(size=(2, 3, 9, 11))), f32(draw.random((2, 9, 11, 5))), 1.0]
    for order in ("forward", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        results = both_ways(ThroughC(gpu), "rotated_feature_align", arguments, {"corners": True})[1]
        found.add(results[1].tobytes())
    assert len(found) == 1


@EACH
def test_each_dimension_may_be_empty(host_or_gpu, name):
    for place in itertools.count():
        draw = Draw(place, emptied=place)
        arguments, keywords = arguments_of(name, draw, (f32, np.float16)[place % 2])
        if place >= draw.sizes_given:
            break
        assert_right(ThroughC(host_or_gpu), name, arguments, keywords)
    assert place > 0


@EACH
@pytest.mark.parametrize("seed", range(3))
def test_wild_numbers_cause_no_stray_access_or_hang(host_or_gpu, name, seed):
    """The sanitizers are the judges, beside the indices that come out."""
    draw = Draw(seed)
    tame = arguments_of(name, draw, f32)
    most = max(max(a.shape) for a in tree_leaves(tame) if isinstance(a, np.ndarray))

    def wild(array):
        numbers = WILD_NUMBERS if array.dtype == f32 else [-(2**40), -2, -1, 0, most, 2**31, 2**40]
        spoilt = draw.choice(np.array(numbers).astype(array.dtype), array.shape)
        return np.where(draw.random(array.shape) < 0.3, spoilt, array)

    for result in both_ways(ThroughC(host_or_gpu), name, *tree_map_only(np.ndarray, wild, tame))[1]:
        if result.dtype.kind == "i" and name not in ("mask_scores", "connected_components"):
            assert ((result >= -2) & (result <= max((most, *result.shape[-1:])))).all()


@pytest.mark.parametrize(
    "name", ["bezier_align", "precise_roi_pool", "ps_roi_align", "ps_roi_pool"]
)
def test_wild_rois_give_finite_results(host_or_gpu, name):
    draw = Draw(2)
    (first, tame, *rest), keywords = arguments_of(name, draw, f32)
    rois = draw.choice(f32(WILD_NUMBERS), (300, tame.shape[1]))
    rois[::2, 0] = 0
    for result in both_ways(ThroughC(host_or_gpu), name, [first, rois, *rest], keywords)[1]:
        assert np.isfinite(result).all()

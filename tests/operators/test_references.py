"""Each operator of tests/references against its reference, through the C API."""

import numpy as np
import pytest

import references
from support import formulas
from support.samples import DTYPES, LAYOUTS, WILD_NUMBERS, assert_close, f32
from support.through_c import ThroughC

EACH = pytest.mark.parametrize("name", references.modules())


def arguments_of(name, seed, dtype):
    """The first array has `dtype`, and the others the type that it is computed with."""
    rng = np.random.default_rng(seed)
    first, *rest = references.modules()[name].random_arguments(rng)
    real = np.float64 if dtype == np.float64 else f32
    return rng, [
        first.astype(dtype),
        *(a.astype(real) if isinstance(a, np.ndarray) else a for a in rest),
    ]


def both_ways(library, name, arguments, rng):
    output = library.result_of(name, *arguments)
    grad = rng.normal(size=output.shape).astype(output.dtype)
    return grad, [output, *library.gradients(grad)]


@EACH
@pytest.mark.parametrize("seed", range(16))
def test_random_calls(host_or_gpu, name, seed):
    rng, arguments = arguments_of(name, seed, DTYPES[seed % 4])
    library = ThroughC(host_or_gpu, rng.choice(LAYOUTS, 2), deterministic=seed % 3 == 0)
    grad, found = both_ways(library, name, arguments, rng)
    reference = references.modules()[name].reference
    assert_close(
        found, formulas.with_gradients(lambda x: reference(x, *arguments[1:]), arguments[:1], grad)
    )


@EACH
def test_gradients_repeat_when_asked_to(gpu, name, monkeypatch):
    found = []
    for order in ("forward", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        rng, (first, second, *rest) = arguments_of(name, 3, f32)
        arguments = [first, np.tile(second, (20, 1)), *rest]
        found.append(both_ways(ThroughC(gpu, deterministic=True), name, arguments, rng)[1][1])
    assert found[0].any()
    np.testing.assert_array_equal(*found)


@EACH
@pytest.mark.parametrize("dtype", [f32, np.float16])
def test_each_dimension_may_be_empty(host_or_gpu, name, dtype):
    rng, (first, second, *rest) = arguments_of(name, 1, dtype)
    firsts = [first.take([], axis) for axis in range(first.ndim)]
    for tensors in [*((each, second) for each in firsts), (first, second[:0])]:
        output, gradient = both_ways(ThroughC(host_or_gpu), name, [*tensors, *rest], rng)[1]
        assert gradient.shape == tensors[0].shape
        assert not output.any()
        assert not gradient.any()


@EACH
def test_wild_numbers_cause_no_stray_access_or_hang(host_or_gpu, name):
    rng, (first, second, *rest) = arguments_of(name, 2, f32)
    wild = rng.choice(f32(WILD_NUMBERS), (300, *second.shape[1:]))
    wild[::2, 0] = 0
    for result in both_ways(ThroughC(host_or_gpu), name, [first, wild, *rest], rng)[1]:
        assert np.isfinite(result).all()

"""The paths that the small, random shapes of test_references.py do not reach."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from references import deform_aggregate
from support import formulas
from support.samples import WILD_NUMBERS, assert_close, f32
from support.through_c import ThroughC

# The map, the groups and their channels; the kernel, stride, padding and dilation; skip_centre.
LAYERS = {
    "InternImage's": ((9, 19), 3, 16, (3, 3), (1, 1), (1, 1), (1, 1), False),
    "no centre": ((7, 10), 1, 32, (3, 3), (2, 1), (1, 2), (1, 2), True),
    "odd vectors": ((4, 5), 2, 24, (2, 3), (1, 1), (1, 0), (2, 1), False),
    "more taps than a round": ((5, 6), 1, 16, (5, 5), (1, 1), (2, 2), (1, 1), True),
    "one tap": ((3, 2), 5, 16, (1, 1), (1, 1), (0, 0), (1, 1), False),
}


def draw(name, dtype):
    size, groups, channels, *geometry, skip_centre = LAYERS[name]
    rng = np.random.default_rng(0)
    queries = np.prod([len(at) for at, _ in map(deform_aggregate.windows, size, *geometry)])
    points = 2, queries, groups, np.prod(geometry[0]) - skip_centre
    value = rng.normal(size=(2, np.prod(size), groups, channels))
    grad = rng.normal(size=(2, queries, groups * channels))
    tensors = value, rng.normal(size=(*points, 2)), rng.normal(size=points), grad
    return [tensor.astype(dtype) for tensor in tensors]


def aggregate(backend, name, value, offsets, weights, grad):
    size, _, _, *geometry, skip_centre = LAYERS[name]
    library, keywords = ThroughC(backend), {"offset_scale": 2.0, "skip_centre": skip_centre}
    output = library.result_of(
        "deform_aggregate", value, offsets, weights, size, *geometry, **keywords
    )
    return [output, *library.gradients(grad)]


@pytest.mark.parametrize("dtype", [f32, np.float16, bfloat16])
@pytest.mark.parametrize("name", LAYERS)
def test_layers(gpu, name, dtype):
    size, _, _, *geometry, skip_centre = LAYERS[name]
    *inputs, grad = draw(name, dtype)

    def formula(*tensors):
        return deform_aggregate.reference(
            *tensors, size, *geometry, offset_scale=2.0, skip_centre=skip_centre
        )

    assert_close(
        aggregate(gpu, name, *inputs, grad), formulas.with_gradients(formula, inputs, grad)
    )


def test_wild_offsets_sample_nothing(gpu):
    value, offsets, weights, grad = draw("no centre", f32)
    wild = f32([x for x in WILD_NUMBERS if not abs(x) < 99])
    offsets[..., ::2, 0] = np.resize(wild, offsets[..., ::2, 0].shape)
    offsets[..., 1::2, 1] = np.resize(wild, offsets[..., 1::2, 1].shape)
    results = aggregate(gpu, "no centre", value, offsets, weights, grad)
    assert not any(result.any() for result in results)

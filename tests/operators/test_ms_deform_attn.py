import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16

from support import formulas
from support.build import DRIVER
from support.c_api import Result, like, options
from support.samples import DTYPES, LAYOUTS, NAN, WILD_NUMBERS, assert_close, f32


def attend(
    backend,
    value,
    shapes,
    starts,
    locations,
    weights,
    grad=None,
    layouts=("contiguous",) * 2,
    wanted=range(3),
    deterministic=0,
):
    """The output, and given `grad` the gradients of value, locations and weights."""
    settings = options("ms_deform_attn", deterministic=deterministic)
    inputs = [value, np.asarray(shapes), np.asarray(starts), locations, weights]
    output = Result((*weights.shape[:2], value.shape[2] * value.shape[3]), value.dtype)
    results = backend.run("ms_deform_attn_forward", [*inputs, output], settings, layouts)
    if grad is not None:
        gradients = [
            like(t) if i in wanted else None for i, t in enumerate((value, locations, weights))
        ]
        results += backend.run(
            "ms_deform_attn_backward", [grad, *inputs, *gradients], settings, layouts
        )
    return results


def draw(shapes, queries, heads, channels, points, images=2, dtype=f32, seed=0):
    """The arguments, and a gradient of the output. With no `queries`, there is one for each row."""
    rng, shapes = np.random.default_rng(seed), np.int64(shapes).reshape(-1, 2)
    areas = shapes.prod(1)
    size = (images, areas.sum() if queries is None else queries, heads, len(shapes), points)
    real = np.float64 if dtype == np.float64 else f32
    value = rng.normal(size=(images, areas.sum(), heads, channels)).astype(dtype)
    locations, weights = (
        rng.uniform(-0.3, 1.3, (*size, 2)).astype(real),
        rng.normal(size=size).astype(dtype),
    )
    grad = rng.normal(size=(*size[:2], heads * channels)).astype(dtype)
    return value, shapes, areas.cumsum() - areas, locations, weights, grad


def reference(value, shapes, starts, locations, weights, grad):
    return formulas.with_gradients(
        lambda *a: formulas.ms_deform_attn(*a, shapes, starts), [value, locations, weights], grad
    )


class TestReportedCases:
    VALUE = np.outer([1, 2, 3], [1, 2, 3, 4]).astype(f32).reshape(3, 4, 1, 1)
    LOCATIONS = np.tile(f32([[0.5, 0.5], [0, 0]]), (3, 1, 1, 1, 1, 1))
    WEIGHTS = np.tile(f32([0.75, 0.25]), (3, 1, 1, 1, 1))

    def test_any_batch(self, host_or_gpu):
        (output,) = attend(host_or_gpu, self.VALUE, [[2, 2]], [0], self.LOCATIONS, self.WEIGHTS)
        assert output.ravel().tolist() == [1.9375, 3.875, 5.8125]

    @pytest.mark.parametrize(
        ("shape", "start"),
        [
            ([4000, 4000], 0),
            ([2, 2], 1),
            ([2, 2], -1),
            ([-2, -2], 0),
            ([2**32, 2**32], 0),
            ([2, 2], 2**63 - 1),
            ([0, 2], 0),
        ],
    )
    def test_table_that_does_not_fit_the_values(self, host_or_gpu, shape, start):
        results = attend(
            host_or_gpu,
            self.VALUE,
            [shape],
            [start],
            self.LOCATIONS,
            self.WEIGHTS,
            np.ones((3, 1, 1), f32),
        )
        assert not any(result.any() for result in results)

    def test_float32_locations_beside_bfloat16(self, host_or_gpu):
        value = (np.arange(256) % 2).astype(bfloat16).reshape(1, 256, 1, 1)
        locations = f32([0.7847031354904175, 0.5]).reshape(1, 1, 1, 1, 1, 2)
        (output,) = attend(host_or_gpu, value, [[1, 256]], [0], locations, np.ones((1,) * 5, f32))
        assert float(output.item()) == pytest.approx(0.3840026855, abs=0.004)


# Levels, queries, heads, channels and points.
SHAPES = {
    "encoder": ([(5, 11), (3, 2), (1, 1)], None, 2, 32, 4),
    "decoder": ([(7, 6), (1, 5), (4, 1)], 3, 3, 8, 1),
    "odd channels": ([(4, 5)], 9, 2, 5, 7),
    "more channels than a warp holds": ([(2, 3), (2, 2)], 4, 1, 272, 3),
    "crowded": ([(2, 2)], 70, 1, 16, 2),
}
# From sm_90 on, their gradients are merged on the chip.
ENCODERS = {
    "several patches, wider than the buckets": ([(3, 37), (7, 3), (1, 1)], None, 2, 16, 4),
    "one point": ([(26, 11)], None, 1, 32, 1),
    "rounds that straddle levels": ([(5, 7), (2, 1)], None, 1, 64, 19),
    "a warp to a team": ([(3, 3)], None, 2, 128, 3),
}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", SHAPES)
def test_shapes(host_or_gpu, name, dtype):
    turn = list(SHAPES).index(name) + DTYPES.index(dtype)
    arguments = draw(*SHAPES[name], dtype=dtype, seed=turn)
    layouts = ("contiguous",) * 2 if turn % 4 else (LAYOUTS[1 + turn // 4], LAYOUTS[2 - turn // 4])
    assert_close(
        attend(host_or_gpu, *arguments, layouts, deterministic=turn % 2), reference(*arguments)
    )


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
def test_odd_channels_sorted_or_not(gpu, dtype, deterministic):
    arguments = draw(*SHAPES["odd channels"], dtype=dtype)
    assert_close(attend(gpu, *arguments, deterministic=deterministic), reference(*arguments))


@pytest.mark.parametrize("name", ["decoder", "crowded"])
def test_any_thread_order(backend, name):
    arguments = draw(*SHAPES[name])
    assert_close(attend(backend, *arguments), reference(*arguments))


@pytest.mark.parametrize("name", ENCODERS)
def test_merged_gradients(backend, name):
    dtype = [f32, np.float16, bfloat16][list(ENCODERS).index(name) % 3]
    arguments = draw(*ENCODERS[name], dtype=dtype)
    assert_close(attend(backend, *arguments), reference(*arguments))


def test_merged_gradients_on_the_floor(floor):
    arguments = draw(*SHAPES["encoder"])
    assert_close(attend(floor, *arguments), reference(*arguments))


def test_levels_in_any_order_with_rows_to_spare(host_or_gpu):
    value, _, _, *rest = draw([(4, 5), (2, 3)], None, 1, 4, 2)
    arguments = (value, np.int32([[3, 3], [2, 4]]), np.int32([15, 2]), *rest)
    assert_close(attend(host_or_gpu, *arguments), reference(*arguments))


def test_level_that_shares_rows_with_an_earlier_one_gives_nothing(host_or_gpu):
    value, shapes, _, locations, weights, grad = draw([(4, 5), (2, 3)], None, 1, 4, 2)
    found = attend(host_or_gpu, value, shapes, [0, 19], locations, weights, grad)
    expected = reference(value, shapes[:1], np.int64([0]), locations, weights, grad)
    assert_close(found, expected)


@pytest.mark.parametrize("name", ["encoder", "decoder"])
@pytest.mark.parametrize("index", range(3))
def test_one_gradient_alone(host_or_gpu, index, name):
    arguments = draw(*SHAPES[name])
    assert_close(
        attend(host_or_gpu, *arguments, wanted=[index])[1:], [reference(*arguments)[1 + index]]
    )


@pytest.mark.parametrize("queries", [40, None])
def test_wild_locations_sample_nothing_not_even_nan(host_or_gpu, queries):
    value, shapes, starts, locations, weights, grad = draw([(3, 3)], queries, 1, 16, 4)
    wild = f32(
        np.random.default_rng(0).choice(
            [x for x in WILD_NUMBERS if not 0 <= x < 1], locations.shape
        )
    )
    wild[..., ::2, 0] = 0.5
    results = attend(host_or_gpu, value * f32(NAN), shapes, starts, wild, weights, grad)
    assert not any(result.any() for result in results)


@pytest.mark.parametrize("culprit", [4, 5], ids=["weight", "gradient"])
@pytest.mark.parametrize("queries", [1, None])
def test_nan_in_a_last_column_reaches_no_other_row_or_level(gpu, culprit, queries):
    arguments = list(draw([(2, 2), (1, 2)], queries, 1, 16, 1, images=1))
    arguments[3][:] = f32([[0.9, 0.9], [9, 9]])[:, None]
    arguments[culprit][:] = NAN
    assert np.isnan(attend(gpu, *arguments)[1]).any(3).ravel().tolist() == [0, 0, 0, 1, 0, 0]


@pytest.mark.parametrize(
    "sizes",
    [
        ([], 2, 2, 4, 1),
        ([(2, 2)], 0, 2, 4, 1),
        ([(2, 2)], 2, 0, 4, 1),
        ([(2, 2)], 2, 2, 0, 1),
        ([(2, 2)], 2, 2, 4, 0),
        ([(2, 2)], 2, 2, 4, 1, 0),
    ],
)
def test_empty_tensors(host_or_gpu, sizes):
    assert not any(result.any() for result in attend(host_or_gpu, *draw(*sizes)))


def test_gradients_repeat_in_any_thread_order(gpu, monkeypatch):
    gradients = set()
    for order in ("forward", "reverse", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        results = attend(gpu, *draw(*SHAPES["crowded"]), deterministic=1)
        gradients.add(b"".join(result.tobytes() for result in results))
    assert len(gradients) == 1


@pytest.mark.parametrize(
    ("queries", "points"),
    [(256, 4), (205, 5), (700, 8), pytest.param(2100, 32, marks=pytest.mark.thorough)],
)
def test_repeatable_gradient_of_crowded_points(gpu, monkeypatch, queries, points):
    """A cell's list is sorted in runs of 1,024, which are then merged 64 at a time."""
    *inputs, locations, weights, grad = draw([(3, 4)], queries, 2, 4, points, images=1)
    locations[:, :, 0] = 0.5 + locations[:, :, 0] / 20 + [0, 0.1]
    gradients = set()
    for order in ("reverse", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        found = attend(gpu, *inputs, locations, weights, grad, wanted=[0], deterministic=1)
        gradients.add(found[1].tobytes())
    assert len(gradients) == 1
    assert_close(found, reference(*inputs, locations, weights, grad)[:2])


@pytest.mark.skipif(DRIVER == "real", reason="a real GPU takes its own path in the tests above")
def test_the_same_on_a_gpu_that_merges_gradients():
    """A process keeps its emulated GPU, which is otherwise an sm_86."""
    files = __file__, Path(__file__).with_name("test_deform_aggregate.py")
    chosen = "(merged or layers or wild or nan or (alone and encoder)) and not host"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qs",
        "-p",
        "no:cacheprovider",
        "-k",
        chosen,
        *files,
    ]
    variables = {**os.environ, "EMULATED_GPUS": "90", "RTDET_LOG": "info"}
    result = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout
    for family in ("ms_deform_attn", "deform_aggregate"):
        assert all(f"{family}_merged_{type} " in result.stderr for type in ("f16", "bf16", "f32"))

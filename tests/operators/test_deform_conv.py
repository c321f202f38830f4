import ctypes as c
import re
from typing import NamedTuple

import numpy as np
import pytest
from ml_dtypes import bfloat16

from support import c_api, formulas
from support.c_api import Failure, Result, like, options
from support.samples import DTYPES, INF, LAYOUTS, WILD_NUMBERS, assert_close, f32

ONE = {"stride": (1, 1), "padding": (0, 0), "dilation": (1, 1)}
# The columns and their gradient are rounded to the tensors' type too.
ROUNDING = {f32: 5e-6, np.float64: 1e-12, np.float16: 2e-3, bfloat16: 1.5e-2}


class Shape(NamedTuple):
    channels: int
    outputs: int
    size: tuple = (5, 6)
    kernel: tuple = (3, 3)
    groups: int = 1
    offset_groups: int = 1
    images: int = 2
    stride: tuple = (1, 1)
    padding: tuple = (1, 1)
    dilation: tuple = (1, 1)

    def geometry(self):
        return {name: getattr(self, name) for name in ONE}

    def draw(self, dtype=f32, seed=0):
        """[input, offset, mask, weight, bias], and a gradient of the output."""
        rng = np.random.default_rng(seed)
        sides = zip(self.size, self.padding, self.dilation, self.kernel, self.stride)
        size = [
            (side + 2 * pad - spacing * (taps - 1) - 1) // step + 1
            for side, pad, spacing, taps, step in sides
        ]
        slots = self.offset_groups * self.kernel[0] * self.kernel[1]
        shapes = [
            (self.images, self.channels, *self.size), (self.images, 2 * slots, *size), (self.images, slots, *size),
            (self.outputs, self.channels // self.groups, *self.kernel), (self.outputs,),
            (self.images, self.outputs, *size),
        ]  # fmt: skip
        *inputs, grad = (rng.normal(size=shape).astype(dtype) for shape in shapes)
        # Positions are then exact in every type, and some are whole.
        inputs[1] = (np.round(32 * inputs[1].astype(f32)) / 16).astype(dtype)
        return inputs, grad


def forward(backend, inputs, output, layouts=("contiguous",) * 2, **values):
    return backend.run(
        "deform_conv_forward",
        [*inputs, output],
        options("deform_conv", **{**ONE, **values}),
        layouts,
    )


def backward(backend, inputs, grad, layouts=("contiguous",) * 2, wanted=range(5), **values):
    gradients = [like(tensor) if index in wanted else None for index, tensor in enumerate(inputs)]
    tensors = [grad, *inputs[:4], *gradients]
    return backend.run(
        "deform_conv_backward", tensors, options("deform_conv", **{**ONE, **values}), layouts
    )


def reference(shape, inputs, grad):
    return formulas.with_gradients(
        lambda *a: formulas.deform_conv(*a, **shape.geometry()), inputs, grad
    )


def check(
    backend, shape, dtype=f32, layouts=("contiguous",) * 2, absent=(), tolerance=None, **values
):
    inputs, grad = shape.draw(dtype)
    inputs = [None if index in absent else tensor for index, tensor in enumerate(inputs)]
    values.update(shape.geometry())
    found = forward(backend, inputs, like(grad), layouts, **values) + backward(
        backend, inputs, grad, layouts, **values
    )
    assert_close(found, reference(shape, inputs, grad), tolerance or ROUNDING[dtype])


class TestReportedCases:
    INPUT, HALVES, TWO = f32([[[[1, 2], [3, 4]]]]), np.full((1, 2, 2, 2), 0.5, f32), f32([[[[2]]]])

    @pytest.mark.parametrize("images", [1, 33, 128])
    def test_any_batch(self, host_or_gpu, images):
        factors = np.arange(1, images + 1, dtype=f32)[:, None, None, None]
        inputs = [self.INPUT * factors, self.HALVES.repeat(images, 0), None, self.TWO, None]
        (output,) = forward(host_or_gpu, inputs, like(inputs[0]))
        np.testing.assert_allclose(output, f32([[5, 3], [3.5, 2]]) * factors, 1e-6)

    def test_offset_left_on_the_host(self, gpu):
        arrays = [
            gpu.array(self.INPUT),
            c_api.Backend(on_gpu=False).array(self.HALVES),
            None,
            gpu.array(self.TWO),
            None,
        ]
        with pytest.raises(
            Failure, match="offset is on the host, but must be with input, on GPU 0"
        ):
            c_api.call(
                "rtdet_deform_conv_forward",
                *arrays,
                gpu.empty((1, 1, 2, 2), f32),
                options("deform_conv", **ONE),
                None,
            )
        self.test_any_batch(gpu, 1)


# On a GPU, small groups go through other kernels than larger ones do.
FEW_AND_MORE = pytest.mark.parametrize("channels", [2, 4, 13])

SHAPES = {
    "odd channels": Shape(11, 5),
    "groups that cross offset groups": Shape(
        30, 6, groups=2, offset_groups=3, kernel=(2, 1), padding=(0, 2)
    ),
    "strided, dilated": Shape(9, 2, (9, 11), stride=(2, 3), dilation=(2, 1), padding=(2, 0)),
    "few channels": Shape(3, 12),
    "small groups that cross offset groups": Shape(
        12, 6, groups=2, offset_groups=3, kernel=(2, 1), padding=(0, 2)
    ),
    "depthwise, strided, dilated": Shape(
        3, 3, (9, 11), groups=3, stride=(2, 3), dilation=(2, 1), padding=(2, 0)
    ),
    "input smaller than the kernel": Shape(24, 2, (1, 2), images=1),
    "several strips and tiles": Shape(
        8, 70, (4, 21), kernel=(1, 2), padding=(0, 0), offset_groups=2
    ),
}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", SHAPES)
def test_shapes(host_or_gpu, name, dtype):
    turn = list(SHAPES).index(name) + DTYPES.index(dtype)
    layouts = LAYOUTS[turn % 3], LAYOUTS[turn // 2 % 3]
    check(
        host_or_gpu,
        SHAPES[name],
        dtype,
        layouts,
        absent=[(), (2, 4), (4,)][turn % 3],
        deterministic=turn % 2,
    )


# Every way to multiply: a type, and the variables that force the way.
PRODUCTS = {
    "float16 on the floor": (np.float16, {"RTDET_MAX_TIER": 50}),
    "float16 on Volta": (np.float16, {"RTDET_MAX_TIER": 70}),
    "float16 on Turing": (np.float16, {"RTDET_MAX_TIER": 75}),
    "float16 on Ampere": (np.float16, {"RTDET_MAX_TIER": 80}),
    "float16": (np.float16, {}),
    "bfloat16 on the floor": (bfloat16, {"RTDET_MAX_TIER": 50}),
    "float32, plain": (f32, {"RTDET_FLOAT32_PRODUCTS": "plain"}),
    "float32, split": (f32, {"RTDET_FLOAT32_PRODUCTS": "split"}),
    "float32, split on the floor": (f32, {"RTDET_FLOAT32_PRODUCTS": "split", "RTDET_MAX_TIER": 50}),
}
TILES = {
    "groups that cross offset groups": SHAPES["groups that cross offset groups"],
    "several strips and tiles": SHAPES["several strips and tiles"],
    "large tiles of several steps": Shape(72, 136, (9, 8), (1, 3), padding=(0, 1), images=1),
}


@pytest.mark.parametrize("product", PRODUCTS)
@pytest.mark.parametrize("name", TILES)
def test_every_way_to_multiply(gpu_with, name, product):
    dtype, variables = PRODUCTS[product]
    check(gpu_with(**variables), TILES[name], dtype)


@pytest.mark.parametrize("layout", ["contiguous", "channels_last"])
@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_large_tiles_with_an_edge(gpu, dtype, layout):
    """More steps than there are stages, and a second half of columns that is nearly empty."""
    shape = Shape(200, 136, (11, 13), (1, 1), padding=(0, 0), images=1)
    check(gpu, shape, dtype, (layout,) * 2)


@pytest.mark.linux("stderr that the library shares with Python")
@pytest.mark.parametrize(("way", "module"), [("plain", "f32"), (" Split\r", "split_f32")])
def test_float32_products_can_be_forced(gpu_with, capfd, way, module):
    check(gpu_with(RTDET_FLOAT32_PRODUCTS=way, RTDET_LOG="info"), SHAPES["odd channels"])
    loaded = re.findall(r"rtdet: deform_conv_(\w+) on GPU", capfd.readouterr().err)
    assert loaded == [f"forward_{module}", f"backward_{module}"]


@pytest.mark.parametrize("way", ["plain", "split"])
@pytest.mark.parametrize("features", [3, -INF])
def test_an_infinity_stays_infinite(gpu_with, way, features):
    """3 has no low part, and that of 1.0003 could have either sign."""
    gpu, weight = gpu_with(RTDET_FLOAT32_PRODUCTS=way), np.full((3, 16, 1, 1), 1.0003, f32)
    weight[:2, 5, 0, 0] = INF, -INF
    values = np.full((1, 16, 1, 1), 1.0007, f32)
    values[0, 5] = features
    # Halfway between four pixels, so that no weight of 0 meets the infinity.
    inputs = [np.tile(values, (1, 1, 2, 2)), np.full((1, 2, 1, 1), 0.5, f32), None, weight, None]
    (output,) = forward(gpu, inputs, Result((1, 3, 1, 1), f32), stride=(2, 2))
    np.testing.assert_allclose(output.ravel(), (np.float64(weight) * values).sum((1, 2, 3)), 1e-6)


THIN = {
    "a channel to an offset group": Shape(7, 64, offset_groups=7),
    "two channels to an offset group": Shape(
        6, 11, (9, 11), (2, 3), offset_groups=3, stride=(2, 1), dilation=(2, 1), padding=(2, 0)
    ),
    "whole chunks": Shape(8, 9, kernel=(2, 2), offset_groups=8),
    "many outputs": Shape(3, 65, (4, 5), offset_groups=3),
    "many outputs, two channels": Shape(2, 128, (4, 5)),
    "too many outputs": Shape(2, 129, (4, 5), offset_groups=2),
}


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, f32])
@pytest.mark.parametrize("name", THIN)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_thin_offset_groups(gpu, name, dtype, layout):
    absent = (2, 4) if layout == "channels_last" else ()
    check(gpu, THIN[name], dtype, (layout,) * 2, absent)


@pytest.mark.parametrize(
    ("dtype", "offset_type", "mask_type"),
    [(np.float16, f32, bfloat16), (f32, np.float16, f32), (f32, np.float64, f32)],
)
def test_thin_offset_groups_of_mixed_types(gpu, dtype, offset_type, mask_type):
    shape = THIN["two channels to an offset group"]
    inputs, grad = shape.draw(dtype)
    inputs[1:3] = inputs[1].astype(offset_type), inputs[2].astype(mask_type)
    found = forward(gpu, inputs, like(grad), **shape.geometry())
    found += backward(gpu, inputs, grad, **shape.geometry())
    for own, expected in zip(found, reference(shape, inputs, grad)):
        assert_close([own], [expected], max(ROUNDING[own.dtype.type], ROUNDING[dtype]))


def test_thin_offset_groups_with_more_tiles_than_blocks(gpu):
    check(gpu, Shape(2, 3, (130, 191), (1, 1), padding=(0, 0)), tolerance=2e-5)


def test_thin_offset_groups_repeat_all_but_the_input_gradient(gpu, monkeypatch):
    shape, gradients = Shape(2, 3, (9, 11)), set()
    for order in ("forward", "reverse", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        found = backward(gpu, *shape.draw(), **shape.geometry())
        gradients.add(b"".join(gradient.tobytes() for gradient in found[1:]))
    assert len(gradients) == 1


WIDE = Shape(72, 260, (3, 5), kernel=(1, 1), padding=(0, 0), images=1)
DEEP = Shape(64, 3, (12, 23), images=2)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        (WIDE, np.float16),
        (WIDE._replace(channels=8), f32),
        (DEEP, np.float16),
        (DEEP._replace(size=(4, 5)), bfloat16),
        (DEEP, np.float64),
    ],
)
def test_wide_tiles_and_split_products(host_or_gpu, shape, dtype):
    check(host_or_gpu, shape, dtype)


@pytest.mark.real_gpu
@pytest.mark.parametrize("product", [*PRODUCTS, "bfloat16", "TF32"])
def test_enough_large_tiles_to_fill_a_gpu(gpu_with, product):
    dtype, variables = {**PRODUCTS, "bfloat16": (bfloat16, {}), "TF32": (f32, {})}[product]
    values = {"tolerance": 2e-3, "allow_tf32": 1} if product == "TF32" else {}
    check(gpu_with(**variables), WIDE._replace(size=(83, 85)), dtype, **values)


@pytest.mark.parametrize(("channels", "offset_groups"), [(4, 1), (4, 4), (24, 1)])
def test_any_thread_order(backend, channels, offset_groups):
    check(backend, Shape(channels, 8, (4, 5), offset_groups=offset_groups, images=1), np.float16)


@pytest.mark.parametrize("shape", [SHAPES["odd channels"], Shape(3, 40), Shape(32, 3)])
def test_tf32(gpu, shape):
    check(gpu, shape, tolerance=2e-3, allow_tf32=1, deterministic=shape.channels == 3)


@pytest.mark.parametrize("way", ["plain", "split"])
def test_strict_float32_is_as_accurate_as_plain_float32(gpu_with, way):
    """Against a float32 sum of one product after another, over 2,304 terms of one sign."""
    gpu, rng = gpu_with(RTDET_FLOAT32_PRODUCTS=way), np.random.default_rng(0)
    features, weight = f32(rng.random((1, 2304, 2, 8))), f32(rng.random((8, 2304, 1, 1)))
    inputs = [features, np.zeros((1, 2, 2, 8), f32), None, weight, None]
    (output,) = forward(gpu, inputs, Result((1, 8, 2, 8), f32))
    exact = (features.astype(np.float64) * weight).sum(1)
    plain = (features * weight).cumsum(1, dtype=f32)[:, -1]
    assert np.linalg.norm(output[0] - exact) <= 2 * np.linalg.norm(plain - exact)


@FEW_AND_MORE
@pytest.mark.parametrize("index", range(5))
def test_one_gradient_alone(host_or_gpu, channels, index):
    shape = Shape(channels, 3, (3, 3), kernel=(2, 2))
    inputs, grad = shape.draw()
    found = backward(host_or_gpu, inputs, grad, wanted=[index], **shape.geometry())
    assert_close(found, [reference(shape, inputs, grad)[1 + index]])


@FEW_AND_MORE
@pytest.mark.parametrize(("flat_at_edge", "slope"), [(0, 7), (1, 0)])
def test_derivative_at_minus_one(host_or_gpu, channels, flat_at_edge, slope):
    ones = np.ones((1, channels, 1, 1), f32)
    inputs = [7 * ones, f32([-1, 0]).reshape(1, 2, 1, 1), None, ones, None]
    (gradient,) = backward(host_or_gpu, inputs, ones[:, :1], wanted=[1], flat_at_edge=flat_at_edge)
    assert gradient.ravel().tolist() == [slope * channels, 0]


@FEW_AND_MORE
def test_wild_offsets_sample_nothing(host_or_gpu, channels):
    shape = Shape(channels, 40 // channels)
    inputs, grad = shape.draw()
    wild = f32(np.random.default_rng(0).choice(WILD_NUMBERS, inputs[1].shape))
    tame = [inputs[0], np.where(abs(wild) < 100, wild, 100), *inputs[2:]]
    inputs[1] = wild
    found = forward(host_or_gpu, inputs, like(grad), **shape.geometry()) + backward(
        host_or_gpu, inputs, grad, **shape.geometry()
    )
    assert_close(found, reference(shape, tame, grad))


@FEW_AND_MORE
@pytest.mark.parametrize(
    "emptiness",
    [{"images": 0}, {"channels": 0}, {"outputs": 0}, {"size": (0, 4), "padding": (2, 1)}],
)
def test_empty_tensors(host_or_gpu, channels, emptiness):
    shape = Shape(channels, 40 // channels)._replace(**emptiness)
    inputs, grad = shape.draw()
    (output,) = forward(host_or_gpu, inputs, like(grad), **shape.geometry())
    *gradients, by_bias = backward(host_or_gpu, inputs, grad, **shape.geometry())
    assert (output == inputs[4][:, None, None]).all()
    assert not any(gradient.any() for gradient in gradients)
    assert_close([by_bias], [grad.sum((0, 2, 3))])


@FEW_AND_MORE
def test_gradients_repeat_in_any_thread_order(gpu, monkeypatch, channels):
    shape = Shape(channels, 2, (3, 3))
    gradients = set()
    for order in ("forward", "reverse", "shuffled"):
        monkeypatch.setenv("EMULATED_ORDER", order)
        found = backward(gpu, *shape.draw(), deterministic=1, **shape.geometry())
        gradients.add(b"".join(gradient.tobytes() for gradient in found))
    assert len(gradients) == 1


def test_forward_has_no_column_buffer():
    def described(*shape):
        return c_api.Tensor(None, 0, 0, 4, 2, 16, 1, (c.c_int64 * 4)(*shape))

    features, size = described(2, 256, 100, 168), c.c_size_t()
    tensors = [
        features,
        described(2, 18, 100, 168),
        None,
        described(256, 256, 3, 3),
        None,
        features,
    ]
    c_api.call(
        "rtdet_deform_conv_forward_workspace",
        *tensors,
        options("deform_conv", **{**ONE, "padding": (1, 1)}),
        size,
    )
    assert size.value < 1.5 * 2 * (2 * 256 * 100 * 168)


def test_repeatable_gradient_of_taps_that_all_meet_in_one_cell(gpu):
    shape = Shape(9, 2, (12, 11), images=1)
    inputs, grad = shape.draw()
    taps, pixels = np.mgrid[-1:2, -1:2].reshape(2, 9, 1, 1), np.mgrid[:12, :11][:, None]
    inputs[1] = f32(4.25 - taps - pixels).swapaxes(0, 1).reshape(inputs[1].shape)
    found = backward(gpu, inputs, grad, wanted=[0], deterministic=1, **shape.geometry())
    assert np.count_nonzero(found[0]) == 9 * 4
    assert_close(found, reference(shape, inputs, grad)[1:2])

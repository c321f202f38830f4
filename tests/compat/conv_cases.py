"""Deformable and masked convolution, corner pooling and deformable attention."""

import functools

import numpy as np
import torch

from compat.case import EMPTY, Case, Written, added, f32
from support import formulas

# No two sizes are equal, so that a swap of height and width shows.
KERNEL, STRIDE, PADDING, DILATION, GROUPS, OFFSET_GROUPS = (3, 2), (2, 1), (1, 2), (1, 3), 2, 3
WIDTH_FIRST = {"kW": 2, "kH": 3, "dW": 1, "dH": 2, "padW": 2, "padH": 1, "dilationW": 3,
               "dilationH": 1, "group": 2, "deformable_group": 3}  # fmt: skip
HEIGHT_FIRST = {"kernel_h": 3, "kernel_w": 2, "stride_h": 2, "stride_w": 1, "pad_h": 1, "pad_w": 2,
                "dilation_h": 1, "dilation_w": 3, "group": 2, "deformable_group": 3}  # fmt: skip
V1 = ("deform_conv_forward", "deform_conv_backward_input", "deform_conv_backward_parameters")
V2 = ("modulated_deform_conv_forward", "modulated_deform_conv_backward")
ENTRIES = {
    **{
        f"{parent}deform_conv_{device}": (
            *(f"{name}_{device}" for name in V1),
            *(name.replace("conv_", f"conv_{device}_") for name in V2),
        )
        for parent, device in (("mmdet.ops.dcn.", "cuda"), ("", "cuda"), ("", "cpu"))
    },
    "maskrcnn_benchmark._C": (*V1, *V2),
    "dyhead._C": (*V1, *V2),
    "detectron2._C": (*V1[:2], "deform_conv_backward_filter", *V2),
    "mmcv._ext": (*V1, *V2),
}
# They have the adapters of SOLO or of DynamicHead, so the host is enough.
ALIASES = ("deform_conv_cuda", "deform_conv_cpu", "maskrcnn_benchmark._C")
convolve = functools.partial(
    formulas.deform_conv, stride=STRIDE, padding=PADDING, dilation=DILATION
)


def random(rng, *shapes):
    return [rng.normal(size=shape).astype(f32) for shape in shapes]


def conv_inputs(rng, size=(3, 7)):
    """Features, offset, mask, weight, bias and the output's gradient."""
    return random(
        rng, (2, 6, 5, 6), (2, 36, *size), (2, 18, *size), (4, 3, *KERNEL), (4,), (2, 4, 3, 7)
    )


def conv_case(module, entry, tensors, options, **rest):
    if module == "mmcv._ext":
        return Case(module, entry, tensors, options, **rest)
    return Case(module, entry, [*tensors, *options.values()], **rest)


def v1_cases(rng, module, entries):
    x, offset, _, weight, _, grad = conv_inputs(rng)
    out, by_x, by_offset, by_weight = formulas.with_gradients(
        convolve, (x, offset, None, weight, None), grad
    )
    case = functools.partial(conv_case, module, returns=None if module == "mmcv._ext" else 1)
    options = {**WIDTH_FIRST, "im2col_step": 2}
    yield case(entries[0], [x, weight, offset, Written(out), EMPTY, EMPTY], options)
    yield case(
        entries[1], [x, offset, grad, added(by_x), Written(by_offset), weight, EMPTY], options
    )
    summed = Written(1 + 3 * by_weight, arrives_as=1)
    scaled = {**WIDTH_FIRST, "scale": 3, "im2col_step": 2}
    yield case(entries[2], [x, offset, grad, summed, EMPTY, EMPTY], scaled)
    yield case(
        entries[0], [x, weight, offset[:, :12], Written(out), EMPTY, EMPTY], options,
        raises="RuntimeError: deform_conv: offset has 12 channels, but must have 36",
    )  # fmt: skip


def flat_prefix(tensor):
    channels = tensor.shape[1]
    return tensor.reshape(2, -1)[:, : channels * 21].reshape(2, channels, 3, 7)


def v2_cases(rng, module, entries, size, with_bias, raises=""):
    x, offset, mask, weight, bias, grad = conv_inputs(rng, size)
    options = {**HEIGHT_FIRST, "with_bias": with_bias}
    if raises:
        tensors = [x, weight, bias, EMPTY, offset, mask, Written(grad), EMPTY]
        yield conv_case(module, entries[0], tensors, options, raises=raises)
        return
    out, by_x, by_offset, by_mask, by_weight, *by_bias = formulas.with_gradients(
        lambda x, offset, mask, *rest: convolve(x, flat_prefix(offset), flat_prefix(mask), *rest),
        (x, offset, mask, weight, bias if with_bias else None),
        grad,
    )
    bias, by_bias = (bias, added(*by_bias)) if with_bias else (f32([9]), f32([8]))
    inputs = [x, weight, bias, EMPTY, offset, mask]
    yield conv_case(module, entries[0], [*inputs, Written(out), EMPTY], options)
    gradients = [added(by_x), added(by_weight), by_bias, added(by_offset), added(by_mask)]
    yield conv_case(module, entries[1], [*inputs, EMPTY, *gradients, grad], options)


def edge_case(module, entry):
    """A tap at exactly -1 moves nothing, in every code base but torchvision."""
    x, offset, weight = np.ones((1, 1, 1, 1), f32), f32([-1, 0]).reshape(1, 2, 1, 1), f32([[[[2]]]])
    options = {**dict.fromkeys(WIDTH_FIRST, 1), "padW": 0, "padH": 0, "im2col_step": 1}
    tensors = [x, offset, x, added(0 * x), Written(0 * offset), weight, EMPTY]
    return conv_case(module, entry, tensors, options, returns=None if "mmcv" in module else 1)


def torchvision_case(rng):
    x, offset, _, weight, bias, grad = conv_inputs(rng)
    expected = formulas.with_gradients(convolve, (x, offset, None, weight, bias), grad)
    arguments = [x, offset, weight, bias, list(STRIDE), list(PADDING), list(DILATION)]
    return Case(
        "torchvision.ops",
        "deform_conv2d",
        arguments,
        {},
        expected,
        trainable=(0, 1, 2, 3),
        grad=grad,
    )


def masked_cases(rng):
    (image,) = random(rng, (1, 3, 5, 6))
    rows, columns = np.int64([0, 2, 4, 4]), np.int64([0, 3, 1, 5])
    taps = torch.nn.functional.unfold(torch.from_numpy(image), (3, 5), padding=(1, 2))
    gathered = Written(taps[0].numpy()[:, rows * 6 + columns])
    (col,) = random(rng, (3, 4))
    scattered = np.zeros((1, 3, 5, 5))
    scattered[0][:, rows[:3], columns[:3]] = col[:, :3]  # The last position is outside.
    for entry, tensors, result, options in (
        ("masked_im2col_forward", [image, rows, columns], gathered,
         {"kernel_h": 3, "kernel_w": 5, "pad_h": 1, "pad_w": 2}),
        ("masked_col2im_forward", [col, rows, columns], added(scattered),
         {"height": 5, "width": 5, "channels": 3}),
    ):  # fmt: skip
        yield Case("mmcv._ext", entry, [*tensors, result], options, is_native=False)
        arguments = [*tensors, *options.values(), result]
        module = "mmdet.ops.masked_conv.masked_conv2d_cuda"
        yield Case(module, entry, arguments, returns=1, is_native=False)


def corner_cases(rng):
    x, (grad,) = rng.integers(4, size=(2, 2, 5, 7)).astype(f32), random(rng, (2, 2, 5, 7))
    for side, axis, step in (("top", 2, -1), ("bottom", 2, 1), ("left", 3, -1), ("right", 3, 1)):
        out, by_x = np.zeros_like(x), np.zeros_like(x)
        lines = [np.moveaxis(a, axis, 3)[..., ::step] for a in (x, grad, out, by_x)]
        for *line, end in np.ndindex(lines[0].shape):
            values, grads, maxima, sums = (a[tuple(line)] for a in lines)
            winner = values[: end + 1].argmax()
            maxima[end] = values[winner]
            sums[winner] += grads[end]
        yield Case("mmcv._ext", f"{side}_pool_forward", [x], returns=out, is_native=False)
        yield Case("mmcv._ext", f"{side}_pool_backward", [x, grad], returns=by_x, is_native=False)


def attention_cases(rng):
    shapes, starts = np.int64([[3, 4], [2, 1]]), np.int64([0, 12])
    value, weights, grad = random(rng, (2, 14, 2, 4), (2, 5, 2, 2, 3), (2, 5, 8))
    locations = rng.uniform(-0.1, 1.1, (2, 5, 2, 2, 3, 2)).astype(f32)
    out, *gradients = formulas.with_gradients(
        lambda *a: formulas.ms_deform_attn(*a, shapes, starts), (value, locations, weights), grad
    )
    inputs = [value, shapes, starts, locations, weights]
    for module in ("MultiScaleDeformableAttention", "groundingdino._C", "detrex._C"):
        yield Case(module, "ms_deform_attn_forward", [*inputs, 64], returns=out)
        yield Case(module, "ms_deform_attn_backward", [*inputs, grad, 64], returns=gradients)
    step = {"im2col_step": 64}
    yield Case("mmcv._ext", "ms_deform_attn_forward", inputs, step, out)
    yield Case(
        "mmcv._ext", "ms_deform_attn_backward", [*inputs, grad, *map(added, gradients)], step
    )


def cases(rng, on_gpu):
    for module, entries in ENTRIES.items():
        if on_gpu and module in ALIASES:
            continue
        yield from v1_cases(rng, module, entries)
        yield edge_case(module, entries[1])
        yield from v2_cases(rng, module, entries[3:], (3, 7), with_bias=True)
        yield from v2_cases(rng, module, entries[3:], (3, 7), with_bias=False)
        refusal = "offset"
        is_strict = module == "detectron2._C"
        yield from v2_cases(rng, module, entries[3:], (6, 13), True, refusal * is_strict)
        yield from v2_cases(rng, module, entries[3:], (2, 7), True, refusal)
    yield torchvision_case(rng)
    yield from masked_cases(rng)
    yield from corner_cases(rng)
    yield from attention_cases(rng)

"""DCNv2 to DCNv4, and Sparse4D's aggregation."""

import functools

import numpy as np
import torch

from compat.case import EMPTY, Case, added, f32
from compat.conv_cases import DILATION, KERNEL, PADDING, STRIDE, convolve, random
from compat.region_cases import SCALE, SHAPE, count_samples
from references import deform_aggregate
from support import formulas
from support.samples import random_rois

OLD_FUNCTIONS = "rtdet.compat._dcn_v2"


def v2_cases(rng):
    *inputs, grad = random(
        rng, (2, 6, 5, 6), (2, 36, 3, 7), (2, 18, 3, 7), (4, 6, *KERNEL), (4,), (2, 4, 3, 7)
    )
    out, *gradients = formulas.with_gradients(convolve, inputs, grad)
    tensors = [inputs[at] for at in (0, 3, 4, 1, 2)]
    sizes = [*KERNEL, *STRIDE, *PADDING, *DILATION, 3]
    for module in ("_ext", "DCNv2._ext"):
        yield Case(module, "dcn_v2_forward", [*tensors, *sizes], returns=out)
        yield Case(module, "dcn_v2_backward", [*tensors, grad, *sizes], returns=gradients)
    yield Case(
        "_ext", "dcn_v2_forward", [*tensors, *sizes[:-1], 1], raises="offset has 36 channels"
    )

    *inputs, grad = random(
        rng, (1, 2, 5, 6), (1, 18, 2, 2), (1, 9, 2, 2), (3, 2, 3, 3), (3,), (1, 3, 2, 2)
    )
    formula = functools.partial(
        formulas.deform_conv, stride=(2, 2), padding=(1, 1), dilation=(2, 2)
    )
    yield Case(
        OLD_FUNCTIONS, "DCNv2Function", inputs, returns=formulas.with_gradients(formula, inputs, grad),
        constructed_with=(2, 1, 2), trainable=tuple(range(5)), grad=grad,
    )  # fmt: skip


def v2_pooling_cases(rng):
    rois = random_rois(rng, 3, SHAPE, SCALE)
    x, offset, grad = random(rng, (2, 8, 9, 11), (3, 4, 2, 2), (3, 2, 4, 4))
    for trans in (None, offset):
        out, *gradients = formulas.with_gradients(
            lambda *a: formulas.deform_ps_roi_pool(*a, rois, (4, 4), SCALE, 2, 0.2, 2),
            [x, trans],
            grad,
        )
        count, inputs = count_samples(rois, trans, out.shape, 2, 0.2), [x, rois, EMPTY]
        if trans is not None:  # with rows to spare
            inputs[2], gradients[1] = (
                np.vstack([trans, trans]),
                np.vstack([gradients[1], 0 * trans]),
            )
        options, entry = [int(trans is None), SCALE, 2, 2, 4, 2, 2, 0.2], "dcn_v2_psroi_pooling_"
        for module in ("_ext", "DCNv2._ext"):
            yield Case(module, entry + "forward", [*inputs, *options], returns=[out, count])
            arguments = [grad, *inputs, f32(count), *options]
            yield Case(module, entry + "backward", arguments, returns=[*gradients, EMPTY][:2])
        yield Case(
            OLD_FUNCTIONS, "DCNv2PoolingFunction", inputs, returns=[out, *gradients], grad=grad,
            constructed_with=(SCALE, 4, 2, trans is None, 2, 2, 2, 0.2), trainable=(0, 2)[: len(gradients)],
        )  # fmt: skip


def aggregate(kernel, skip_centre, x, offsets, weights):
    """Of a map [2, 5, 6, 8] with two groups."""
    points = 2, -1, 2, kernel[0] * kernel[1] - skip_centre
    output = deform_aggregate.reference(
        x.reshape(2, 30, 2, 4), offsets.reshape(*points, 2), weights.reshape(points), (5, 6), kernel,
        STRIDE, PADDING, DILATION, offset_scale=1.5, skip_centre=skip_centre,
    )  # fmt: skip
    return output.view(2, 3, -1, 8)


def layer(kernel):
    return [*kernel, *STRIDE, *PADDING, *DILATION, 2, 4, 1.5]


def v3_cases(rng):
    for module, kernel, last in (
        ("detrex._C", KERNEL, []),
        ("DCNv3", KERNEL, [0]),
        ("DCNv3", (3, 3), [1]),
    ):
        windows, taps = (2, 3, 7 if kernel == KERNEL else 4), kernel[0] * kernel[1] - sum(last)
        *inputs, grad = random(
            rng, (2, 5, 6, 8), (*windows, 4 * taps), (*windows, 2 * taps), (*windows, 8)
        )
        formula = functools.partial(aggregate, kernel, sum(last))
        out, *gradients = formulas.with_gradients(formula, inputs, grad)
        yield Case(module, "dcnv3_forward", [*inputs, *layer(kernel), 256, *last], returns=out)
        yield Case(
            module, "dcnv3_backward", [*inputs, *layer(kernel), grad, 256, *last], returns=gradients
        )
    yield Case(
        "DCNv3",
        "dcnv3_forward",
        [*inputs, *layer(kernel)[:-3], 4, 4, 1.0, 256],
        raises="[n, h, w, 16]",
    )


def v4_cases(rng):
    *inputs, grad = random(rng, (2, 5, 6, 8), (2, 3, 7, 40), (2, 3, 7, 8))
    for softmax in (False, True):

        def formula(x, packed, softmax=softmax):
            offsets, weights = packed[..., :36].unflatten(3, (2, 18)).split(12, 4)
            return aggregate(KERNEL, 0, x, offsets, weights.softmax(4) if softmax else weights)

        out, *gradients = formulas.with_gradients(formula, inputs, grad)
        first, last = [*inputs, *layer(KERNEL), 256], [0, 8, 64, softmax]
        yield Case("DCNv4.ext", "dcnv4_forward", [*first, *last], returns=out)
        yield Case("DCNv4.ext", "dcnv4_backward", [*first, grad, *last], returns=gradients)


def flash_attention_cases(rng):
    shapes, starts = np.int64([[3, 4], [2, 1]]), np.int64([0, 12])
    (value, grad), packed = random(rng, (2, 14, 2, 4), (2, 5, 8)), f32(rng.random((2, 5, 2, 18)))

    def formula(value, packed):
        locations, weights = packed[..., :12].unflatten(3, (2, 3, 2)), packed[..., 12:].softmax(3)
        return formulas.ms_deform_attn(
            value, locations, weights.unflatten(3, (2, 3)), shapes, starts
        )

    out, *gradients = formulas.with_gradients(formula, [value, packed], grad)
    inputs, last = [value, shapes, starts, packed], [64, 3, 8, 128]
    yield Case("DCNv4.ext", "flash_deform_attn_forward", [*inputs, *last], returns=out)
    yield Case("DCNv4.ext", "flash_deform_attn_backward", [*inputs, grad, *last], returns=gradients)


def sparse4d_cases(rng):
    shapes, starts = np.int32([[[3, 4], [2, 1]]] * 3), np.int32([[0, 12], [14, 26], [28, 40]])
    features, weights, grad = random(rng, (2, 42, 8), (2, 5, 4, 3, 2, 2), (2, 5, 8))
    places = f32(rng.uniform(-0.2, 1.2, (2, 5, 4, 3, 2)))

    def formula(features, places, weights):
        output = 0
        for camera, scale in np.ndindex(3, 2):
            (height, width), start, own = (
                shapes[camera, scale],
                starts[camera, scale],
                places[..., camera, :],
            )
            image = (
                features[:, start : start + height * width]
                .transpose(1, 2)
                .unflatten(2, (height, width))
            )
            samples = torch.nn.functional.grid_sample(image, 2 * own - 1, align_corners=False)
            shares = weights[..., camera, scale, :] * ((own > 0) & (own < 1)).all(3, keepdim=True)
            output = output + torch.einsum(
                "bcap,bapc->bac", samples, shares.repeat_interleave(4, 3)
            )
        return output

    out, *gradients = formulas.with_gradients(formula, [features, places, weights], grad)
    module, inputs = "deformable_aggregation_ext", [features, shapes, starts, places, weights]
    yield Case(module, "deformable_aggregation_forward", inputs, returns=out)
    yield Case(module, "deformable_aggregation_backward", [*inputs, grad, *map(added, gradients)])


def cases(rng, on_gpu):
    for family in (
        v2_cases,
        v2_pooling_cases,
        v3_cases,
        v4_cases,
        flash_attention_cases,
        sparse4d_cases,
    ):
        yield from family(rng)

"""mmcv's entries that are composed of torch's or NumPy's operations. The references are plain loops."""

import collections
import functools

import numpy as np
import torch

from compat import case
from compat.case import Written, added, f32
from compat.conv_cases import random
from support import formulas

Case = functools.partial(case.Case, "mmcv._ext", is_native=False)


def batch_norm_cases(rng):
    x, weight, bias, grad = random(rng, (2, 3, 5), (3,), (3,), (2, 3, 5))
    running = torch.ones(2, 3, dtype=torch.float64)
    out, by_x, by_weight, by_bias = formulas.with_gradients(
        lambda x, *affine: torch.nn.functional.batch_norm(x, *running.unbind(), *affine, True, 0.3, 0.01),
        [x, weight, bias], grad,
    )  # fmt: skip
    mean, var = x.mean((0, 2)), x.var((0, 2))
    std = np.sqrt(var + f32(0.01))
    norm, moved = (
        (x - mean[:, None]) / std[:, None],
        [Written(r.numpy(), arrives_as=1) for r in running],
    )
    yield Case("sync_bn_forward_mean", [x, added(mean)])
    yield Case("sync_bn_forward_var", [x, mean, added(var)])
    arguments = [x, mean, var, weight, bias, *moved, *map(added, (norm, std, out))]
    yield Case("sync_bn_forward_output", arguments, {"eps": 0.01, "momentum": 0.3, "group_size": 1})
    yield Case("sync_bn_backward_param", [grad, norm, added(by_weight), added(by_bias)])
    yield Case(
        "sync_bn_backward_data",
        [grad, weight, f32(by_weight), f32(by_bias), norm, std, added(by_x)],
    )


def both_ways(entry, formula, x, shape, rng, options=None, others=()):
    """For an entry that takes `others` between its input and its result, in both directions."""
    (grad,) = random(rng, shape)
    out, by_x = formulas.with_gradients(formula, [x], grad)
    yield Case(f"{entry}_forward", [x, *others, added(out)], options or {})
    yield Case(f"{entry}_backward", [grad, *others, added(by_x)], options or {})


def psa_cases(rng):
    (x,) = random(rng, (2, 15, 2, 4))
    for kind in (0, 1):

        def formula(x, kind=kind):
            maps = x.new_zeros(2, 2, 4, 2, 4)
            for i, j, h, w in np.ndindex(3, 5, 2, 4):
                other = h + i - 1, w + j - 2
                if 0 <= other[0] < 2 and 0 <= other[1] < 4:
                    maps[(..., h, w, *other) if kind else (..., *other, h, w)] = x[
                        :, 5 * i + j, h, w
                    ]
            return maps.flatten(1, 2)

        options = {"psa_type": kind, "num_": 2, "h_feature": 2, "w_feature": 4, "h_mask": 3, "w_mask": 5,
                   "half_h_mask": 1, "half_w_mask": 2}  # fmt: skip
        yield from both_ways("psamask", formula, x, (2, 8, 2, 4), rng, options)


def shift_cases(rng):
    (x,), shift = random(rng, (2, 4, 6, 3)), np.int32([[1, 0, -2], [9, -1, 3]])

    def formula(x):
        moved = torch.zeros_like(x)
        for clip, time, channel in np.ndindex(2, 4, 6):
            if 0 <= time + shift[clip, channel // 2] < 4:
                moved[clip, time + shift[clip, channel // 2], channel] = x[clip, time, channel]
        return moved

    yield from both_ways("tin_shift", formula, x, x.shape, rng, others=[shift])


def filter_cases(rng):
    (x,), places = (
        random(rng, (2, 3, 2, 3, 3)),
        np.stack([rng.permutation(18) for _ in range(4)], 1),
    )

    def formula(x):
        return torch.stack([x.flatten(2)[..., order] for order in places.argsort(0).T], 1).view(
            8, 6, 3, 3
        )

    indices = np.int32(places + 1).reshape(2, 3, 3, 4)
    yield from both_ways("active_rotated_filter", formula, x, (8, 6, 3, 3), rng, others=[indices])


def correlation_cases(rng):
    first, second, grad = random(rng, (2, 3, 4, 5), (2, 3, 4, 5), (2, 3, 3, 2, 5))

    def formula(first, second):
        output = first.new_zeros(grad.shape)
        for down, right, y, x, i, j in np.ndindex(3, 3, 2, 5, 2, 3):
            here = np.array([2 * y - 1 + 2 * i, x - 1 + j])
            there = here + np.array([down - 1, 2 * right - 2])
            if all(((at >= 0) & (at < [4, 5])).all() for at in (here, there)):
                output[:, down, right, y, x] += (first[(..., *here)] * second[(..., *there)]).sum(1)
        return output

    out, *gradients = formulas.with_gradients(formula, [first, second], grad)
    options = {"kH": 2, "kW": 3, "patchH": 3, "patchW": 3, "padH": 1, "padW": 1, "dilationH": 2,
               "dilationW": 1, "dilation_patchH": 1, "dilation_patchW": 2, "dH": 2, "dW": 1}  # fmt: skip
    yield Case("correlation_forward", [first, second, added(out)], options)
    yield Case("correlation_backward", [grad, first, second, *map(added, gradients)], options)


def border_cases(rng):
    x, grad = random(rng, (2, 8, 4, 6), (2, 2, 7, 4))
    boxes = f32(rng.uniform([-2, -2, 2, 2], [3, 2, 8, 5], (2, 7, 4)))
    corners = formulas.tensor(boxes)[..., [[0, 1], [2, 1], [0, 3], [2, 3]]]
    starts, ends = corners[:, :, [0, 0, 3, 3], None], corners[:, :, [1, 2, 2, 1], None]
    at = starts + (ends - starts) * torch.arange(5)[:, None] / 4
    tents = formulas.clamped_tent(at[..., 1], 4), formulas.clamped_tent(at[..., 0], 6)

    def greatest(x):
        samples = torch.einsum("nbsph,nbspw,nschw->ncbsp", *tents, x.unflatten(1, (4, 2)))
        return samples, samples.detach().round(decimals=9).argmax(4, True)

    out, by_x = formulas.with_gradients(
        lambda x: greatest(x)[0].gather(4, greatest(x)[1])[..., 0], [x], grad
    )
    winners = np.int32(greatest(formulas.tensor(x))[1][..., 0].numpy())
    # Samples that are clamped to one pixel tie.
    given = Written(winners, np.int32, is_checked=False)
    yield Case("border_align_forward", [x, boxes, added(out), given], {"pool_size": 4})
    yield Case("border_align_backward", [grad, boxes, winners, added(by_x)], {"pool_size": 4})


def chamfer_cases(rng):
    first, second, *grads = random(rng, (2, 5, 2), (2, 3, 2), (2, 5), (2, 3))
    squares = ((first[:, :, None] - second[:, None]) ** 2).sum(3)
    nearest = [np.int32(squares.argmin(axis)) for axis in (2, 1)]
    results = [
        added(squares.min(2)),
        added(squares.min(1)),
        *(Written(each, np.int32) for each in nearest),
    ]
    yield Case("chamfer_distance_forward", [first, second, *results])
    _, *gradients = formulas.with_gradients(
        lambda a, b: torch.cat([(torch.cdist(a, b) ** 2).amin(axis) for axis in (2, 1)], 1),
        [first, second], np.hstack(grads),
    )  # fmt: skip
    gradients = list(map(added, gradients))
    yield Case("chamfer_distance_backward", [first, second, *nearest, *grads, *gradients])
    yield Case("chamfer_distance_backward", [first, second, *gradients, *grads, *nearest])


def vertex_cases():
    vertices, mask = np.zeros((1, 3, 24, 2), f32), np.zeros((1, 3, 24), bool)
    square = [[1, 1], [-1, 1], [-1, -1], [1, -1]]
    for at, places, points in (
        (0, [3, 8, 9, 20], np.roll(square, 1, 0)),
        (1, [0, 8], square[:2]),
        (2, range(12), [*square, *square, [0, 1], [1, 0.5], [-1, 0], [0.3, -1]]),
    ):
        vertices[0, at, places], mask[0, at, places] = points, True

    def is_right(result):
        rings = np.reshape(result["items"], (3, 9))
        x, y = vertices[0, 2, rings[2]].T
        is_whole = (x[:-1] * y[1:] - y[:-1] * x[1:]).sum() == 8
        is_padded = not mask[0, 0, rings[0, 5:]].any() and not mask[0, 1, rings[1]].any()
        return (
            rings[0, :5].tolist() == [8, 9, 20, 3, 8]
            and is_whole
            and is_padded
            and rings[1].min() > 8
        )

    arguments = [vertices, mask, np.int32(mask.sum(2))]
    yield Case("diff_iou_rotated_sort_vertices_forward", arguments, returns=is_right)


def grown(labels, seeds, moves, admits):
    labels, queue = labels.copy(), collections.deque(map(tuple, np.argwhere(seeds)))
    while queue:
        here = queue.popleft()
        for y, x in np.add(here, moves):
            if 0 <= y < 12 and 0 <= x < 14 and not labels[y, x] and admits(y, x, labels[here]):
                labels[y, x] = labels[here]
                queue.append((y, x))
    return labels


def text_cases(rng):
    labels, masks = np.zeros((12, 14), np.int32), rng.random((3, 12, 14)) < 0.8
    labels[2:4, 2:5], labels[8:10, 7:11], labels[3, 11] = 2, 1, 3
    moves, large = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]]), labels * (labels < 3)
    expected = grown(large, large, moves, lambda y, x, _: masks[0, y, x]).tolist()
    yield Case("contour_expand", [np.uint8(masks), labels, 2, 4], returns=expected, memory="host")

    (vectors,), scores = random(rng, (12, 14, 3)), f32(rng.random((12, 14)))
    contours = np.uint8(rng.random((12, 14)) < 0.7)

    def admits(y, x, label):
        return (
            masks[0, y, x]
            and np.linalg.norm(vectors[labels == label].mean(0) - vectors[y, x]) < 2.2
        )

    found = grown(labels, labels * contours, moves[:, ::-1], admits)
    groups = [[0, 0]] + [
        [scores[found == n].mean(), (found == n).sum(), *np.argwhere(found == n)[:, ::-1].ravel()]
        for n in (1, 2, 3)
    ]

    def is_right(result):
        return len(result) == 4 and all(np.allclose(*pair) for pair in zip(result, groups))

    arguments = [scores, masks[0], vectors, labels, contours, 4, 2.2]
    yield Case("pixel_group", arguments, returns=is_right, memory="host")


def cases(rng, on_gpu):
    for family in (batch_norm_cases, psa_cases, shift_cases, filter_cases, correlation_cases, border_cases,
                   chamfer_cases, text_cases):  # fmt: skip
        yield from family(rng)
    yield from vertex_cases()

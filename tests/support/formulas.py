"""Differentiable operators from their definitions, in torch's float64. Autograd gives the gradients.

Nothing here shares a method with the library: a sample is a product with a matrix of tent weights.
"""

import math

import numpy as np
import torch
from torch.nn import functional


def tensor(values):
    if values is None or values.dtype.kind == "i":
        return None if values is None else torch.from_numpy(values.astype(np.int64))
    return torch.from_numpy(values.astype(np.float64))


def with_gradients(formula, inputs, grad):
    """[result, then the gradient of each input that is not None], as NumPy arrays."""
    leaves = [None if values is None else tensor(values).requires_grad_() for values in inputs]
    result = formula(*leaves)
    present = [leaf for leaf in leaves if leaf is not None]
    total = (result * tensor(grad)).sum() + sum(
        0 * leaf.nan_to_num(0, 0, 0).sum() for leaf in present
    )
    return [t.detach().numpy() for t in (result, *torch.autograd.grad(total, present))]


def tent(position, size):
    """[..., size]: the weight of each pixel, with the derivative from the right."""
    distance = position[..., None] - torch.arange(size)
    rising, falling = (distance >= -1) & (distance < 0), (distance >= 0) & (distance < 1)
    return rising * (1 + distance) + falling * (1 - distance)


def clamped_tent(position, size, reach=1.0):
    is_on_map = (position >= -reach) & (position <= size - 1 + reach)
    inside = (position >= 0) & (position < size - 1)
    clamped = torch.where(inside, position, position.detach().clamp(0, size - 1))
    return tent(clamped, size) * is_on_map[..., None]


def valid_rois(rois, images):
    for k, (index, *box) in enumerate(tensor(rois).tolist()):
        if np.isfinite([index, *box]).all() and 0 <= int(index) < images:
            yield k, int(index), box


def roi_crop(features, grid):
    repeated = features.repeat_interleave(len(grid) // len(features), 0)
    return functional.grid_sample(repeated, grid.flip(-1), align_corners=True)


def roi_align_lattice(features, rois, size, scale):
    def weights(low, high, count, pixels):
        position = low * scale + np.linspace(0, max((high - low) * scale + 1, 0), count)
        matrix = torch.zeros(count, pixels, dtype=torch.float64)
        for row, at in enumerate(position):
            if 0 <= at < pixels:
                left = min(math.floor(at), pixels - 2)
                matrix[row, left] += 1 - (at - left)
                matrix[row, left + 1] += at - left
        return matrix

    output = features.new_zeros(len(rois), features.shape[1], *size)
    for k, image, (x1, y1, x2, y2) in valid_rois(rois, len(features)):
        rows, columns = (
            weights(y1, y2, size[0], features.shape[2]),
            weights(x1, x2, size[1], features.shape[3]),
        )
        output[k] = rows @ features[image] @ columns.T
    return output


def deform_roi_pool(features, offset, rois, size, scale, ratio, gamma):
    output = features.new_zeros(len(rois), features.shape[1], *size)
    for k, image, (x1, y1, x2, y2) in valid_rois(rois, len(features)):
        weights = []
        for axis, (low, high) in enumerate([(y1, y2), (x1, x2)]):
            extent = (high - low) * scale
            samples = ratio if ratio > 0 else max(math.ceil(extent / size[axis]), 0)
            bins = tensor(np.indices(size)[axis])[..., None]
            steps = bins + (torch.arange(samples, dtype=torch.float64) + 0.5) / samples
            shift = 0 if offset is None else gamma * extent * offset[k, 1 - axis, ..., None]
            position = low * scale - 0.5 + steps * extent / size[axis] + shift
            weights.append(
                clamped_tent(position, features.shape[2 + axis]).sum(2) / max(samples, 1)
            )
        output[k] = torch.einsum("ijh,chw,ijw->cij", weights[0], features[image], weights[1])
    return output


def round_away(value):
    return math.copysign(math.floor(abs(value) + 0.5), value)


def deform_ps_roi_pool(features, offset, rois, size, scale, samples, spread, group):
    channels = features.shape[1] // group**2
    maps = features.unflatten(1, (channels, group, group))
    output = features.new_zeros(len(rois), channels, *size)
    for k, image, (x1, y1, x2, y2) in valid_rois(rois, len(features)):
        for place in np.ndindex(*size):
            weights = []
            for axis, (low, high) in enumerate([(y1, y2), (x1, x2)]):
                start = round_away(low) * scale - 0.5
                extent = max((round_away(high) + 1) * scale - 0.5 - start, 0.1)
                steps = place[axis] + torch.arange(samples, dtype=torch.float64) / samples
                position = (start + steps * extent / size[axis]).expand(channels, -1)
                if offset is not None:
                    cell = [place[a] * offset.shape[2 + a] // size[a] for a in (0, 1)]
                    shifts = offset[k, 1 - axis :: 2, cell[0], cell[1]]
                    position = (
                        position
                        + spread
                        * extent
                        * shifts.repeat_interleave(channels // len(shifts))[:, None]
                    )
                position = torch.where(position == position.floor(), position.detach(), position)
                summed = clamped_tent(position, features.shape[2 + axis], reach=0.5).sum(1)
                weights.append(summed / summed.sum(1, keepdim=True).detach().round().clamp(min=1))
            planes = maps[image, :, place[0] * group // size[0], place[1] * group // size[1]]
            output[k, :, place[0], place[1]] = torch.einsum(
                "ch,chw,cw->c", weights[0], planes, weights[1]
            )
    return output


def deform_conv(
    features, offset, mask, weight, bias, stride=(1, 1), padding=(0, 0), dilation=(1, 1)
):
    kernel, size = weight.shape[2:], offset.shape[2:]
    offset = offset.unflatten(1, (-1, *kernel, 2))
    taps, pixels = tensor(np.indices(kernel))[..., None, None], tensor(np.indices(size))
    rows, columns = (
        tent(
            pixels[a] * stride[a] - padding[a] + taps[a] * dilation[a] + offset[:, :, :, :, a],
            features.shape[2 + a],
        )
        for a in (0, 1)
    )
    if mask is not None:
        rows = rows * mask.unflatten(1, (-1, *kernel))[..., None]
    by_offset_group = features.unflatten(1, (offset.shape[1], -1))
    blended = torch.einsum("ndijyxh,ndchw->ndcijyxw", rows, by_offset_group)
    sampled = (
        (blended * columns[:, :, None]).sum(-1).flatten(1, 2).unflatten(1, (-1, weight.shape[1]))
    )
    grouped = weight.unflatten(0, (sampled.shape[1], -1))
    output = torch.einsum("ngcijyx,gocij->ngoyx", sampled, grouped).flatten(1, 2)
    return output if bias is None else output + bias[:, None, None]


def roi_align_rotated(features, rois, size, scale, ratio, aligned, radians_per_unit):
    """Angles are counter-clockwise, once multiplied by `radians_per_unit`."""
    output = features.new_zeros(len(rois), features.shape[1], *size)
    for k, image, (x, y, width, height, angle) in valid_rois(rois, len(features)):
        local = []
        for bins, side in zip(size, (height, width)):
            extent = side * scale if aligned else max(side * scale, 1)
            samples = bins * (ratio if ratio > 0 else max(math.ceil(extent / bins), 0))
            local.append(
                ((torch.arange(samples, dtype=torch.float64) + 0.5) / samples - 0.5) * extent
            )
        if all(len(axis) for axis in local):
            v, u = torch.meshgrid(*local, indexing="ij")
            cos, sin = math.cos(angle * radians_per_unit), math.sin(angle * radians_per_unit)
            rows = clamped_tent(y * scale - aligned / 2 - u * sin + v * cos, features.shape[2])
            columns = clamped_tent(x * scale - aligned / 2 + u * cos + v * sin, features.shape[3])
            output[k] = functional.adaptive_avg_pool2d(
                torch.einsum("ijh,ijw,chw->cij", rows, columns, features[image]), size
            )
    return output


def ms_deform_attn(value, locations, weights, shapes, starts):
    output = 0
    for level, ((height, width), start) in enumerate(zip(shapes.tolist(), starts.tolist())):
        maps = (
            value[:, start : start + height * width]
            .permute(0, 2, 3, 1)
            .flatten(0, 1)
            .unflatten(2, (height, width))
        )
        grid = 2 * locations[:, :, :, level].transpose(1, 2).flatten(0, 1) - 1
        samples = functional.grid_sample(maps, grid, align_corners=False).unflatten(
            0, (len(value), value.shape[2])
        )
        output = output + torch.einsum("nmdqp,nqmp->nqmd", samples, weights[:, :, :, level])
    return output.flatten(2)


def reduced(loss, reduction):
    return [loss, loss.sum(), loss.mean()][reduction]


def dense_focal_loss(logits, targets, alpha, gamma):
    entropy = -targets * functional.logsigmoid(logits) - (1 - targets) * functional.logsigmoid(
        -logits
    )
    miss = targets * torch.sigmoid(-logits) + (1 - targets) * torch.sigmoid(logits)
    return (
        entropy * miss**gamma * (1 if alpha < 0 else alpha * targets + (1 - alpha) * (1 - targets))
    )


def labelled_focal_loss(
    logits, labels, weight, alpha, gamma, first_label=0, negative_is_background=0
):
    labels = tensor(labels)[..., None]
    targets = (labels - first_label == torch.arange(logits.shape[-1])).double()
    loss = dense_focal_loss(logits, targets, alpha, gamma)
    if weight is not None:
        loss = loss * (1 + (targets * (tensor(weight) - 1)).sum(-1, keepdim=True))
    return loss if negative_is_background else loss * (labels >= 0)


def softmax_focal_loss(logits, labels, weight, alpha, gamma, first_label=0):
    targets = tensor(labels)[:, None] - first_label == torch.arange(logits.shape[1])
    log_p = (logits.log_softmax(1) * targets).sum(1)
    miss = (logits.softmax(1) * ~targets).sum(1)
    weights = 1 if weight is None else (tensor(weight) * targets).sum(1)
    return -(1 if alpha < 0 else alpha) * weights * miss**gamma * log_p


def box_iou(first, second, mode=0, aligned=0, offset=0, format=0):
    def corners(boxes):
        point, size = boxes[..., :2], boxes[..., 2:]
        return [(point, size), (point, point + size), (point - size / 2, point + size / 2)][format]

    if not aligned:
        first, second = first[..., None, :], second[..., None, :, :]
    (a1, a2), (b1, b2) = corners(first), corners(second)
    shared = (torch.minimum(a2, b2) - torch.maximum(a1, b1) + offset).clamp(min=0).prod(-1)
    area, other_area = (a2 - a1 + offset).prod(-1), (b2 - b1 + offset).prod(-1)
    return shared / (area if mode else area + other_area - shared).clamp(min=offset)

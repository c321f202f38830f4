"""The operators straight from their definitions, in NumPy. Slow, and independent of the library."""

import math

import numpy as np


def nms(boxes, scores, iou_threshold, labels=None, offset=0, score_threshold=None):
    """IoU is taken in float32, as in every peer, unless the boxes are float64."""
    real = np.float64 if boxes.dtype == np.float64 else np.float32
    x1, y1, x2, y2 = boxes.astype(real).T
    offset, threshold = real(offset), real(iou_threshold)
    labels = np.zeros(len(boxes)) if labels is None else labels
    score_real = np.float64 if scores.dtype == np.float64 else np.float32
    scores = scores.astype(score_real)
    order = sorted(
        range(len(boxes)), key=lambda i: (0, 0) if np.isnan(scores[i]) else (1, -scores[i])
    )
    alive = np.ones(len(boxes), bool)
    if score_threshold is not None:
        alive = scores > score_real(score_threshold)
    kept = []
    with np.errstate(all="ignore"):
        area = (x2 - x1 + offset) * (y2 - y1 + offset)
        for i in order:
            if alive[i]:
                kept.append(i)
                width = np.maximum(np.minimum(x2, x2[i]) - np.maximum(x1, x1[i]) + offset, 0)
                height = np.maximum(np.minimum(y2, y2[i]) - np.maximum(y1, y1[i]) + offset, 0)
                shared = width * height
                alive &= ~((shared / (area + area[i] - shared) > threshold) & (labels == labels[i]))
    return kept


def _sampling_matrix(low, high, bins, size, scale, ratio, convention):
    """[bins, samples, size]: the weight that each sample gives to each pixel of an axis."""
    start = low * scale - (0.5 if convention == "aligned" else 0)
    extent = {
        "aligned": (high - low) * scale,
        "unaligned": max((high - low) * scale, 1),
        "plus_one": max((high + 1 - low) * scale, 0),
    }[convention]
    samples = ratio if ratio > 0 else max(math.ceil(extent / bins), 0)
    steps = np.arange(bins)[:, None] + (np.arange(samples) + 0.5) / max(samples, 1)
    position = (start + steps * extent / bins)[..., None]
    tent = np.maximum(1 - abs(np.clip(position, 0, size - 1) - np.arange(size)), 0)
    return tent * ((position >= -1) & (position <= size))


def roi_align(features, rois, size, grad, scale=1.0, ratio=0, convention="aligned", mode="avg"):
    """(output, gradient of the input), in float64."""
    features, grad = features.astype(np.float64), grad.astype(np.float64)
    images, channels, height, width = features.shape
    output, grad_input = np.zeros(grad.shape), np.zeros(features.shape)
    for k, (index, x1, y1, x2, y2) in enumerate(rois.astype(np.float64)):
        if not np.isfinite([index, x1, y1, x2, y2]).all() or not 0 <= int(index) < images:
            continue
        wy = _sampling_matrix(y1, y2, size[0], height, scale, ratio, convention)
        wx = _sampling_matrix(x1, x2, size[1], width, scale, ratio, convention)
        if not wy.size or not wx.size:
            continue
        samples = np.einsum("iah,chw,jbw->cijab", wy, features[int(index)], wx, optimize=True)
        flat = samples.reshape(channels, *size, wy.shape[1] * wx.shape[1])
        if mode == "max":
            share = np.arange(flat.shape[-1]) == flat.argmax(-1)[..., None]
        else:
            share = np.full(flat.shape, 1 / flat.shape[-1])
        output[k] = (flat * share).sum(-1)
        spread = (grad[k][..., None] * share).reshape(samples.shape)
        grad_input[int(index)] += np.einsum("iah,cijab,jbw->chw", wy, spread, wx, optimize=True)
    return output, grad_input


def _windows(low, high, bins, size, scale, rounded, real):
    """Slices of an axis. They are decided in the type that the operator computes in."""
    low, high, scale = real(low), real(high), real(scale)
    if rounded:
        start, end = (
            real(math.copysign(math.floor(abs(float(x * scale)) + 0.5), x)) for x in (low, high)
        )
        step = max(end - start + real(1), real(1)) / real(bins)
        ends = [
            (math.floor(real(j) * step) + start, math.ceil(real(j + 1) * step) + start)
            for j in range(bins)
        ]
    else:
        start = low * scale
        step = ((high + real(1)) * scale - start) / real(bins)
        ends = [
            (math.floor(real(j) * step + start), math.ceil(real(j + 1) * step + start))
            for j in range(bins)
        ]
    return [slice(*(int(min(max(x, 0), size)) if step > 0 else 0 for x in pair)) for pair in ends]


def roi_pool(features, rois, grad, scale, rounded):
    """(output, argmax, gradient of the input)."""
    real = np.float64 if features.dtype == np.float64 else np.float32
    features, grad = features.astype(np.float64), grad.astype(np.float64)
    images, channels, height, width = features.shape
    output, argmax, grad_input = (
        np.zeros(grad.shape),
        np.full(grad.shape, -1),
        np.zeros(features.shape),
    )
    pixels, each = np.arange(height * width).reshape(height, width), np.arange(channels)
    for k, (index, x1, y1, x2, y2) in enumerate(rois.astype(np.float64)):
        if not np.isfinite([index, x1, y1, x2, y2]).all() or not 0 <= int(index) < images:
            continue
        for i, rows in enumerate(_windows(y1, y2, grad.shape[2], height, scale, rounded, real)):
            for j, columns in enumerate(
                _windows(x1, x2, grad.shape[3], width, scale, rounded, real)
            ):
                window = features[int(index), :, rows, columns].reshape(channels, -1)
                if window.size:
                    output[k, :, i, j] = window.max(1)
                    argmax[k, :, i, j] = winners = pixels[rows, columns].ravel()[window.argmax(1)]
                    grad_input[int(index), each, winners // width, winners % width] += grad[
                        k, :, i, j
                    ]
    return output, argmax, grad_input


def _iou_with(box, others, offset):
    sides = np.maximum(
        np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2]) + offset, 0
    )
    areas = (others[:, 2:] - others[:, :2] + offset).prod(1)
    return sides.prod(1) / ((box[2:] - box[:2] + offset).prod() + areas - sides.prod(1))


def soft_nms(boxes, scores, labels, iou_threshold, sigma, min_score, method, offset, strict):
    """(indices, scores), in the boxes' own type, which decides ties."""
    real = boxes.dtype.type
    scores, left, emitted = scores.astype(real), list(range(len(boxes))), []
    labels = np.zeros(len(boxes)) if labels is None else labels
    while left:
        best = int(np.argmax(scores[left]))
        left[0], left[best] = left[best], left[0]
        emitted.append(left.pop(0))
        iou = _iou_with(boxes[emitted[-1]], boxes, real(offset)) * (labels == labels[emitted[-1]])
        is_over = iou > real(iou_threshold) if strict else iou >= real(iou_threshold)
        gaussian = np.exp((-(iou * iou) / real(sigma)).astype(np.float64))
        scores[left] *= [1 - is_over, 1 - is_over * iou, gaussian][method].astype(real)[left]
        is_dropped = (scores < real(min_score)) & ((iou > 0) | (not strict))
        place = 0
        while place < len(left):
            if is_dropped[left[place]]:
                left[place] = left[-1]
                left.pop()
            else:
                place += 1
    return emitted, scores[emitted]


def nms_match(boxes, scores, iou_threshold, offset=0):
    left, groups = np.argsort(-scores, kind="stable"), []
    while len(left):
        joins = _iou_with(boxes[left[0]], boxes[left], np.float32(offset)) >= np.float32(
            iou_threshold
        )
        joins[0] = True
        groups.append(left[joins].tolist())
        left = left[~joins]
    return groups

"""Seeded draws of realistic shapes, to find where we lose to torchvision."""

from __future__ import annotations

import functools
import random
from typing import Iterable

import torch

from rtdet._benchmark.box_rows import iou, nms
from rtdet._benchmark.deformable_rows import attention, convolution
from rtdet._benchmark.loss_rows import loss
from rtdet._benchmark.roi_rows import Pooling
from rtdet._benchmark.row import Row, both_ways

DRAWS = 60
_DTYPES = {"float32": torch.float32, "float16": torch.float16}
_LAYOUTS = {"": torch.contiguous_format, ", channels-last": torch.channels_last}


def _count(rng: random.Random, least: int, most: int) -> int:
    """Uniform in its logarithm."""
    return round(least * float((most / least) ** rng.random()))


def _pooling(rng: random.Random) -> Iterable[Row]:
    dtype, layout = rng.choice(list(_DTYPES)), rng.choice(list(_LAYOUTS))
    channels = rng.choice([1, 3, 16, 48, 64, 80, 128, 256, 512])
    size = rng.choice([3, 7, 7, 14, 28] if channels <= 80 else [3, 7, 7, 14])
    stride, images = rng.choice([4, 8, 16, 32]), rng.choice([1, 2, 4])
    rois, largest, ratio = _count(rng, 4, 1000), rng.choice([112, 224, 600]), rng.choice([0, 2])
    job = Pooling(
        channels, stride, rois, largest, size, images, ratio, _DTYPES[dtype], _LAYOUTS[layout]
    )
    shape = f"{images} x {rois} RoIs up to {largest} to {size}, {channels} at stride {stride}, {dtype}{layout}"
    if rng.random() < 0.3:
        return both_ways(f"RoIPool, {shape}", job.pool)
    return both_ways(f"RoIAlign, {shape}, ratio {ratio}", job.align)


def _convolution(rng: random.Random) -> Iterable[Row]:
    channels, stride = rng.choice([16, 32, 64, 96, 128, 256, 512]), rng.choice([8, 16, 32])
    groups, offset_groups = rng.choice([1, 1, 1, 4, 16]), rng.choice([1, 1, 2, 4, 8])
    dtype, images = rng.choice(list(_DTYPES)), rng.choice([1, 2, 4])
    name = f"Convolution {images} x {channels} at stride {stride}, {groups} and {offset_groups} groups, {dtype}"
    return both_ways(
        name, convolution(channels, stride, _DTYPES[dtype], groups, images, offset_groups)
    )


def _attention(rng: random.Random) -> Iterable[Row]:
    queries, images, channels = (
        _count(rng, 20, 5000),
        rng.choice([1, 2, 8]),
        rng.choice([16, 24, 32, 64]),
    )
    name = f"Attention, {images} x {queries} queries, {channels} channels"
    return both_ways(name, attention(queries, images=images, channels=channels))


def _boxes(rng: random.Random) -> Iterable[Row]:
    count, threshold = _count(rng, 10, 30_000), rng.choice([0.3, 0.5, 0.7])
    targets, kinds = _count(rng, 1, 500), rng.choice([1, 20, 80, 365])
    return [
        Row(f"NMS {count:,} at {threshold}", nms(count, threshold)),
        Row(f"Box IoU {targets} x {count:,}", iou(targets, count)),
        *both_ways(
            f"Focal loss, {count:,} x {kinds}", functools.partial(loss, anchors=count, kinds=kinds)
        ),
    ]


def rows(seed: int) -> list[Row]:
    rng = random.Random(seed)
    kinds = (_pooling, _convolution, _pooling, _attention, _pooling, _boxes)
    return [row for draw in range(DRAWS) for row in kinds[draw % len(kinds)](rng)]

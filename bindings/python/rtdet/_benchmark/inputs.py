"""Seeded inputs with the shapes of real detectors, for an image of 800 x 1344."""

from __future__ import annotations

import math

import torch
from torch import Tensor

HEIGHT, WIDTH = 800, 1344
OBJECTS = 30
LEVELS = ((100, 168), (50, 84), (25, 42), (13, 21))


def _generator(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(seed)


def _anywhere(
    count: int, smallest: float, largest: float, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Centres and sizes. The side, and the aspect from 1/3 to 3, are uniform in their logarithm."""
    x, y, side_draw, aspect_draw = torch.rand(count, 4, generator=generator).unbind(1)
    side = smallest * (largest / smallest) ** side_draw
    stretch = torch.sqrt(3.0 ** (2 * aspect_draw - 1))
    return torch.stack([x * WIDTH, y * HEIGHT], 1), torch.stack([side * stretch, side / stretch], 1)


def proposals(count: int, largest: float = 600, seed: int = 0, smallest: float = 16) -> Tensor:
    """Corners, shuffled. Half of the boxes crowd around a few objects, and half lie anywhere."""
    generator, crowded = _generator(seed), count // 2
    object_centres, object_sizes = _anywhere(OBJECTS, smallest, largest, generator)
    owner = torch.randint(OBJECTS, (crowded,), generator=generator)
    shift, log_growth = (0.12 * torch.randn(crowded, 4, generator=generator)).chunk(2, 1)
    lone_centres, lone_sizes = _anywhere(count - crowded, smallest, largest, generator)

    centres = torch.cat([object_centres[owner] + shift * object_sizes[owner], lone_centres])
    halves = torch.cat([object_sizes[owner] * log_growth.exp(), lone_sizes]) / 2
    corners = torch.cat([centres - halves, centres + halves], 1)
    corners[:, 0::2].clamp_(0, WIDTH)
    corners[:, 1::2].clamp_(0, HEIGHT)
    return corners[torch.randperm(count, generator=generator)]


def rotated_boxes(count: int, seed: int = 0) -> Tensor:
    """As in aerial images, with angles in radians."""
    start, end = proposals(count, 200, seed, smallest=12).chunk(2, 1)
    angle = math.pi * (torch.rand(count, 1, generator=_generator(seed + 3)) - 0.5)
    return torch.cat([(start + end) / 2, (end - start).clamp(min=1), angle], 1)


def distinct_scores(count: int) -> Tensor:
    return (torch.randperm(count, generator=_generator(1)) + 0.5) / count


def classes(count: int, kinds: int) -> Tensor:
    return torch.randint(kinds, (count,), generator=_generator(2))


def rois(images: int, per_image: int, largest: float, smallest: float = 16) -> Tensor:
    rows = [
        torch.nn.functional.pad(proposals(per_image, largest, image, smallest), (1, 0), value=image)
        for image in range(images)
    ]
    return torch.cat(rows)


def share_covered(regions: Tensor) -> float:
    """Of the images' area, by upright RoIs."""
    cells = (regions.float().cpu() / torch.tensor([1, 4, 4, 4, 4])).long()
    is_covered = torch.zeros(int(cells[:, 0].max()) + 1, HEIGHT // 4, WIDTH // 4, dtype=torch.bool)
    for image, left, top, right, bottom in cells.tolist():
        is_covered[image, top : bottom + 1, left : right + 1] = True
    return float(is_covered.float().mean())


def feature_map(images: int, channels: int, stride: int, device: str) -> Tensor:
    shape = (images, channels, HEIGHT // stride, WIDTH // stride)
    return torch.randn(shape, generator=torch.Generator(device).manual_seed(4), device=device)


def grids(regions: Tensor, size: int) -> Tensor:
    """For RoI crop: points (y, x) from each region's start to its end."""
    steps = torch.linspace(0, 1, size, device=regions.device)
    ys, xs = (
        2 * torch.lerp(regions[:, start, None], regions[:, start + 2, None], steps) / side - 1
        for start, side in ((2, HEIGHT), (1, WIDTH))
    )
    return torch.stack([ys[:, :, None].expand(-1, -1, size), xs[:, None].expand(-1, size, -1)], 3)


def anchor_logits(anchors: int, kinds: int) -> tuple[Tensor, Tensor]:
    """RetinaNet's logits for two images, and labels. One anchor in a thousand is an object."""
    generator = _generator(5)
    logits = 1.5 * torch.randn(anchors, kinds, generator=generator) - 4.6
    is_background = torch.rand(anchors, generator=generator) >= 0.001
    return logits, classes(anchors, kinds).masked_fill(is_background, kinds)


def convolution(images: int, channels: int, stride: int, device: str) -> list[Tensor]:
    """Features, offsets, mask and weight of a 3 x 3 convolution that keeps the map's size."""
    generator, features = _generator(6), feature_map(images, channels, stride, device)
    size = features.shape[2:]
    offset = torch.randn((images, 18, *size), generator=generator) * 2
    mask = torch.rand((images, 9, *size), generator=generator)
    weight = torch.randn(channels, channels, 3, 3, generator=generator)
    return [features, offset, mask, weight / (3 * channels**0.5)]


def attention(
    queries: int | None, images: int = 2, channels: int = 32, spread: float = 2.5
) -> list[Tensor]:
    """The arguments of Deformable DETR's attention: in its decoder, or with None in its encoder."""
    generator, shapes = _generator(7), torch.tensor(LEVELS)
    areas, width_and_height = shapes.prod(1), shapes.flip(1)
    if queries is None:
        pixels = [torch.ones(level).nonzero().flip(1) for level in LEVELS]
        homes = torch.cat([(xy + 0.5) / size for xy, size in zip(pixels, width_and_height)])
    else:
        homes = torch.rand(queries, 2, generator=generator)
    points = (images, len(homes), 8, len(LEVELS), 4)
    steps = spread * torch.randn((*points, 2), generator=generator) / width_and_height[:, None]
    weights = torch.randn((*points[:3], 16), generator=generator).softmax(3).view(points)
    value = torch.randn((images, int(areas.sum()), 8, channels), generator=generator)
    return [value, shapes, areas.cumsum(0) - areas, homes.view(-1, 1, 1, 1, 2) + steps, weights]


def chain(count: int) -> Tensor:
    """At IoU 0.5 each box suppresses just the next, so every verdict hangs on the one before."""
    return torch.arange(count)[:, None] * torch.tensor([3.0, 0, 3, 0]) + torch.tensor(
        [0, 0, 10, 10]
    )


def identical(count: int) -> Tensor:
    return torch.tensor([10.0, 10, 50, 50]).repeat(count, 1)


def disjoint(count: int) -> Tensor:
    index = torch.arange(count)
    corner = 3.0 * torch.stack([index % 1000, index // 1000], 1)
    return torch.cat([corner, corner + 2], 1)

"""Seeded inputs with the shapes of real detectors, for an image of 800 x 1344."""

from __future__ import annotations

import torch
from torch import Tensor

HEIGHT, WIDTH = 800, 1344
OBJECTS = 30
SMALLEST_SIDE = 16


def _generator(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(seed)


def _anywhere(count: int, largest: float, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Centres and sizes. The side, and the aspect from 1/3 to 3, are uniform in their logarithm."""
    x, y, side_draw, aspect_draw = torch.rand(count, 4, generator=generator).unbind(1)
    side = SMALLEST_SIDE * (largest / SMALLEST_SIDE) ** side_draw
    stretch = torch.sqrt(3.0 ** (2 * aspect_draw - 1))
    return torch.stack([x * WIDTH, y * HEIGHT], 1), torch.stack([side * stretch, side / stretch], 1)


def proposals(count: int, largest: float = 600, seed: int = 0) -> Tensor:
    """Corners, shuffled. Half of the boxes crowd around a few objects, and half lie anywhere."""
    generator, crowded = _generator(seed), count // 2
    object_centres, object_sizes = _anywhere(OBJECTS, largest, generator)
    owner = torch.randint(OBJECTS, (crowded,), generator=generator)
    shift, log_growth = (0.12 * torch.randn(crowded, 4, generator=generator)).chunk(2, 1)
    lone_centres, lone_sizes = _anywhere(count - crowded, largest, generator)

    centres = torch.cat([object_centres[owner] + shift * object_sizes[owner], lone_centres])
    halves = torch.cat([object_sizes[owner] * log_growth.exp(), lone_sizes]) / 2
    corners = torch.cat([centres - halves, centres + halves], 1)
    corners[:, 0::2].clamp_(0, WIDTH)
    corners[:, 1::2].clamp_(0, HEIGHT)
    return corners[torch.randperm(count, generator=generator)]


def distinct_scores(count: int) -> Tensor:
    return (torch.randperm(count, generator=_generator(1)) + 0.5) / count


def classes(count: int, kinds: int) -> Tensor:
    return torch.randint(kinds, (count,), generator=_generator(2))


def rois(images: int, per_image: int, largest: float) -> Tensor:
    rows = [
        torch.nn.functional.pad(proposals(per_image, largest, seed=image), (1, 0), value=image)
        for image in range(images)
    ]
    return torch.cat(rows)


def feature_map(images: int, channels: int, stride: int) -> Tensor:
    return torch.randn(images, channels, HEIGHT // stride, WIDTH // stride, generator=_generator(4))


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

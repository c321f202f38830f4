"""Seeded tensors, and a call of a public function with them."""

from typing import NamedTuple

import torch
from torch.utils._pytree import tree_map_only


class Inputs:
    """Seeded tensors."""

    def __init__(self, device, dtype=torch.float32):
        self.device, self.dtype, self.generator = device, dtype, torch.Generator().manual_seed(0)

    def uniform(self, *shape):
        return torch.rand(shape, generator=self.generator).to(self.device, self.dtype)

    def leaf(self, *shape):
        return (2 * self.uniform(*shape) - 1).requires_grad_()

    def integers(self, *values):
        return torch.tensor(values, device=self.device)

    def boxes(self, count):
        start = 3 * self.uniform(count, 2)
        return torch.cat([start, start + 1 + 4 * self.uniform(count, 2)], 1)

    def rotated(self, count):
        return 1 + 3 * self.uniform(count, 5)

    def rois(self, boxes):
        return torch.cat([torch.arange(len(boxes), device=self.device)[:, None] % 2, boxes], 1)

    def features(self, channels=2):
        return self.leaf(2, channels, 5, 6)


class Call(NamedTuple):
    function: str
    arguments: list
    keywords: dict

    def __call__(self, library):
        return getattr(library, self.function)(*self.arguments, **self.keywords)

    def converted(self, convert):
        """With convert(tensor) for each tensor."""
        return Call(
            self.function, *tree_map_only(torch.Tensor, convert, [self.arguments, self.keywords])
        )


def call(function, *arguments, **keywords):
    return Call(function, list(arguments), keywords)

"""BorderDet's BorderAlign: the greatest sample along each side of a box, from that side's channels.

Here tensors are [n, sides, channels, boxes or pixels]. The sides are top, left, bottom and right.
"""

from __future__ import annotations

import itertools
from typing import Iterator

import torch

from rtdet.compat._bridge import Tensor, by_name, library, widened


def _places(boxes: Tensor, shares: Tensor | float) -> tuple[Tensor, Tensor]:
    """y and x, so far along each side. The first two start at the upper left corner."""
    x1, y1, x2, y2 = widened(boxes)[:, None].unbind(3)
    starts = torch.stack([y1, y1, y2, y2], 1), torch.stack([x1, x1, x2, x2], 1)
    ends = torch.stack([y1, y2, y2, y1], 1), torch.stack([x2, x1, x1, x2], 1)
    y, x = (start + (end - start) * shares for start, end in zip(starts, ends))
    return y, x


def _taps(at: Tensor, size: int) -> list[tuple[Tensor, Tensor]]:
    """Two pixels and their weights, as in RoIAlign."""
    is_on_map = (at >= -1) & (at <= size)
    clamped = at.masked_fill(~is_on_map, 0).clamp(0, size - 1)
    low, fraction = clamped.long(), clamped - clamped.floor()
    return [
        (low, (1 - fraction) * is_on_map.to(at.dtype)),
        ((low + 1).clamp(max=size - 1), fraction),
    ]


def _corners(y: Tensor, x: Tensor, height: int, width: int) -> Iterator[tuple[Tensor, Tensor]]:
    for (row, of_row), (column, of_column) in itertools.product(_taps(y, height), _taps(x, width)):
        yield row * width + column, of_row * of_column


def border_align_forward(
    input: Tensor, boxes: Tensor, output: Tensor, argmax_idx: Tensor, pool_size: int
) -> None:
    images, channels, height, width = input.shape
    maps = input.reshape(images, 4, channels // 4, height * width)
    best, winners = output.permute(0, 3, 1, 2), argmax_idx.permute(0, 3, 1, 2)
    for step in range(pool_size + 1):
        corners = _corners(*_places(boxes, step / max(pool_size, 1)), height, width)
        samples: Tensor = sum(
            maps.gather(3, at.expand_as(best)).to(w.dtype) * w for at, w in corners
        )
        samples = samples.to(best.dtype)
        wins = samples > best if step else torch.ones_like(best, dtype=torch.bool)
        best.copy_(torch.where(wins, samples, best))
        winners.masked_fill_(wins, step)


def border_align_backward(
    grad_output: Tensor, boxes: Tensor, argmax_idx: Tensor, grad_input: Tensor, pool_size: int
) -> None:
    images, channels, height, width = grad_input.shape
    shares = library().cast(argmax_idx, library().real_type(boxes)) / max(pool_size, 1)
    grad = grad_output.permute(0, 3, 1, 2).to(shares.dtype)
    sums = grad.new_zeros(images, 4, channels // 4, height * width)
    for pixels, weights in _corners(*_places(boxes, shares.permute(0, 3, 1, 2)), height, width):
        sums.scatter_add_(3, pixels, grad * weights)
    grad_input.copy_(sums.view(grad_input.shape))


ENTRIES = by_name(border_align_backward, border_align_forward)

"""Corner pooling, composed of torch operations."""

from __future__ import annotations

import functools
from typing import Any

import torch

from rtdet.compat._bridge import Tensor


def _winners(input: Tensor, dim: int, is_reversed: bool) -> Tensor:
    """Where each running maximum is. Of equal values, the first along the scan wins.

    torch.cummax lets the last win, and torch 1.4 lacks it. So the scan doubles its reach instead.
    """
    length = input.shape[dim]
    places = torch.arange(length, device=input.device)
    winners = (places if dim == 3 else places[:, None]).expand_as(input)
    reach = 1
    while reach < length:
        earlier = (places + (reach if is_reversed else -reach)).clamp(0, length - 1)
        rivals = winners.index_select(dim, earlier)
        holds = input.gather(dim, winners) > input.gather(dim, rivals)
        winners = torch.where(holds, winners, rivals)
        reach *= 2
    return winners


def _forward(dim: int, is_reversed: bool, input: Tensor) -> Tensor:
    return input.gather(dim, _winners(input, dim, is_reversed))


def _backward(dim: int, is_reversed: bool, input: Tensor, grad_output: Tensor) -> Tensor:
    return torch.zeros_like(input).scatter_add_(dim, _winners(input, dim, is_reversed), grad_output)


_SCANS = {"top": (2, True), "bottom": (2, False), "left": (3, True), "right": (3, False)}
ENTRIES: dict[str, Any] = {
    **{f"{side}_pool_forward": functools.partial(_forward, *scan) for side, scan in _SCANS.items()},
    **{
        f"{side}_pool_backward": functools.partial(_backward, *scan)
        for side, scan in _SCANS.items()
    },
}

"""Points in boxes, and the two RoI poolings of points."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch

from rtdet._generated import constants, entries
from rtdet.compat._bridge import Tensor, run, written_as
from rtdet.compat._point_sets import add_up

_MAXIMUM, _AVERAGE = 0, 1


def _filled_bins(lists: Tensor, method: int) -> tuple[Tensor, Tensor]:
    """Their numbers, and their rows: a count, and then the points. Most bins are empty."""
    if method not in (_MAXIMUM, _AVERAGE):
        raise ValueError(f"pool_method is {method}, but must be 0 or 1")
    rows = lists.flatten(0, 3)
    filled = (rows[:, 0] > 0).nonzero(as_tuple=True)[0]
    return filled, rows[filled]


class Convention(NamedTuple):
    from_bottom: bool
    margin: float = 0.0
    is_turned: bool = False  # as before mmdet3d 1.0: the other way, from another axis

    def _arguments(self, points: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        if self.is_turned and boxes.shape[-1] == 7:
            centres, width, length, height, angle = boxes.split([3, 1, 1, 1, 1], -1)
            boxes = torch.cat([centres, length, width, height, -math.pi / 2 - angle], -1)
        return points, boxes

    def first_box(self, boxes: Tensor, points: Tensor, indices: Tensor) -> None:
        tensors = (*self._arguments(points, boxes), indices)
        entries.points_in_boxes(
            *tensors, first=True, from_bottom=self.from_bottom, margin=self.margin
        )

    def all_boxes(self, boxes: Tensor, points: Tensor, flags: Tensor) -> None:
        options = False, self.from_bottom, self.margin
        flags.copy_(run("points_in_boxes", *self._arguments(points, boxes), *options))

    def all_points(self, boxes: Tensor, points: Tensor, flags: Tensor) -> None:
        self.all_boxes(boxes, points, flags.t())

    def pool_points(
        self, points: Tensor, boxes: Tensor, features: Tensor, pooled: Tensor, is_empty: Tensor
    ) -> None:
        """A box repeats its points in turn, until it has enough."""
        batch, rois, count, columns = pooled.shape
        options = count, 1, 1, 1, self.from_bottom, self.margin
        members, sizes = run("box_query", *self._arguments(points, boxes), *options)
        slots = torch.arange(count, device=points.device) % sizes.flatten(2).clamp(min=1).long()
        sources = members.flatten(2).gather(2, slots).flatten(1)
        both = torch.cat([points.to(features.dtype), features], 2)
        with written_as(pooled, batch, rois * count, columns) as rows:
            entries.pool_points_forward(both, None, sources, None, rows)
        is_empty.copy_(sizes.flatten(1) == 0)

    def pool_bins(
        self, boxes: Tensor, points: Tensor, features: Tensor, argmax: Tensor, lists: Tensor,
        pooled: Tensor, pool_method: int,
    ) -> None:  # fmt: skip
        tensors = (*self._arguments(points, boxes), lists[..., 1:], lists[..., 0])
        entries.box_query(*tensors, from_bottom=self.from_bottom, margin=self.margin)
        lists[..., 0].clamp_(max=lists.shape[4] - 1)
        filled, rows = _filled_bins(lists, pool_method)
        sources, shape = rows[:, 1:].flatten(), (len(filled), features.shape[1])
        values = features.new_empty(shape)
        winners = argmax.new_empty(shape) if pool_method == _MAXIMUM else None
        reduction = constants.POINTS_MEAN if winners is None else constants.POINTS_MAX
        entries.pool_points_forward(
            features, None, sources, None, values, winners, reduction=reduction
        )
        _spread(values, filled, pooled.zero_())
        if winners is not None:
            _spread(sources[winners.long()], filled, argmax.fill_(-1))


def _spread(values: Tensor, filled: Tensor, bins: Tensor) -> None:
    with written_as(bins, bins.shape[:4].numel(), bins.shape[4]) as rows:
        rows[filled] = values


def pool_bins_backward(
    lists: Tensor, argmax: Tensor, grad: Tensor, grad_features: Tensor, pool_method: int
) -> None:
    if pool_method == _MAXIMUM:  # Each channel has its own links, and so is an item of a batch.
        channels, sources = grad.flatten(0, 3).t()[..., None], argmax.flatten(0, 3).t()
        add_up(channels, None, sources, grad_features.t()[..., None])
        return
    filled, rows = _filled_bins(lists, pool_method)
    shares = grad.flatten(0, 3)[filled] / rows[:, :1].to(grad.dtype)
    add_up(shares, None, rows[:, 1:].flatten(), grad_features)

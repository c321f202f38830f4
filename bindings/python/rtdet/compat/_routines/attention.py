"""Deformable attention, which the libraries compose of `grid_sample`."""

from __future__ import annotations

import itertools
from typing import Any, Callable, Sequence

import torch
from torch import Tensor

import rtdet.torch as ops
from rtdet.compat._fingerprints import look_up
from rtdet.compat._routines.replacing import relying_on
from rtdet.compat._routines.tensors import is_autocasting, kept, loss_type, require


def _tables(device: torch.device, shapes: Any, points: Any) -> list[Tensor]:
    starts = [0, *itertools.accumulate(height * width for height, width in shapes)][:-1]
    return [torch.tensor(values, device=device) for values in (shapes, starts, points) if values]


def _attend(
    value: Tensor, shapes: Any, locations: Tensor, weights: Tensor, points: Sequence[int] = ()
) -> Tensor:
    shapes = shapes.tolist() if isinstance(shapes, Tensor) else shapes
    shapes = tuple((int(height), int(width)) for height, width in shapes)
    require(sum(h * w for h, w in shapes) == value.shape[1], "levels that fill the values")
    if len(set(points)) == 1:
        locations, points = locations.unflatten(3, (len(points), points[0])), ()
    tables = kept(_tables, value.device, shapes, tuple(points))
    attend: Callable[..., Tensor] = ops.ms_deform_attn_uneven if points else ops.ms_deform_attn
    require(not points or sum(points) == locations.shape[3], "a level for each point")
    output = attend(value, *tables, locations, weights.reshape(locations.shape[:-1]))
    sampled = loss_type(value) if is_autocasting(value) else value.dtype
    return output.to(torch.promote_types(sampled, weights.dtype))


def of_function(
    value: Tensor, value_spatial_shapes: Any, sampling_locations: Tensor, attention_weights: Tensor
) -> Tensor:
    """ultralytics may have all the levels' points in one dimension."""
    if sampling_locations.ndim == 5:
        sampling_locations = sampling_locations.unflatten(3, (len(value_spatial_shapes), -1))
    return _attend(value, value_spatial_shapes, sampling_locations, attention_weights)


def of_module(
    self: Any, value: Tensor, value_spatial_shapes: Any, value_spatial_shapes_list: Any,
    level_start_index: Any, sampling_locations: Tensor, attention_weights: Tensor, im2col_step: int,
) -> Tensor:  # fmt: skip
    return _attend(value, value_spatial_shapes_list, sampling_locations, attention_weights)


def with_listed_points(
    value: Tensor, value_spatial_shapes: Any, sampling_locations: Tensor, attention_weights: Tensor,
    num_points_list: Sequence[int], method: str = "default",
) -> Tensor:  # fmt: skip
    require(method == "default", "bilinear sampling")
    return _attend(
        value, value_spatial_shapes, sampling_locations, attention_weights, num_points_list
    )


@relying_on("_bilinear_grid_sample")
def of_rfdetr(
    value: Tensor, value_spatial_shapes: Any, sampling_locations: Tensor, attention_weights: Tensor,
    value_spatial_shapes_hw: Any = None, grid_sample: Any = None,
) -> Tensor:  # fmt: skip
    usual = look_up("rfdetr.models.ops.functions.ms_deform_attn_func:_bilinear_grid_sample")
    require(grid_sample in (None, usual), "the usual sampler")
    shapes = value_spatial_shapes if value_spatial_shapes_hw is None else value_spatial_shapes_hw
    rows = value.permute(0, 3, 1, 2).contiguous()
    return of_function(rows, shapes, sampling_locations, attention_weights)

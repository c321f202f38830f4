"""Deformable convolution and attention."""

from __future__ import annotations

from typing import Any, Callable, Iterator

import torch
from torch import Tensor
from torch.nn import functional

from rtdet._benchmark import inputs
from rtdet._benchmark.libraries import ops_of
from rtdet._benchmark.row import Case, Row, both_ways


def convolution(
    channels: int,
    stride: int,
    dtype: torch.dtype,
    groups: int = 1,
    images: int = 2,
    offset_groups: int = 1,
) -> Callable[[str, str], Case]:
    def case(library: str, device: str) -> Case:
        features, offset, mask, weight = (
            t.to(device, dtype) for t in inputs.convolution(images, channels, stride, device)
        )
        weight = weight[:, : channels // groups].contiguous()
        offset, mask = (
            torch.cat([t.roll(group, 3) for group in range(offset_groups)], 1)
            for t in (offset, mask)
        )
        function = ops_of(library).deform_conv2d
        # TF32 runs at half the rate of float16, and strict float32 takes three such products.
        cost = 1 if dtype != torch.float32 else 2 if torch.backends.cuda.matmul.allow_tf32 else 6
        return Case(
            lambda: function(features, offset, weight, padding=(1, 1), mask=mask),
            [features, offset, mask, weight],
            half_operations=2 * cost * weight.numel() * features.numel() / channels,
        )

    return case


def _convolution_rows(
    name: str,
    case: Callable[[str, str], Case],
    must: tuple[float, float],
    goal: tuple[float, float],
    fixed_peers: Any,
    **traits: Any,
) -> Iterator[Row]:
    return both_ways(
        f"Deformable convolution {name}",
        case,
        must,
        goal,
        fixed_peers,
        may_vary=True,
        peers=("torchvision", "mmcv"),
        **traits,
    )


def _attend_with_grid_sample(
    value: Tensor, shapes: Tensor, starts: Tensor, locations: Tensor, weights: Tensor
) -> Tensor:
    """What is left to a program that has no kernel for it."""
    planes = value.permute(0, 2, 3, 1).flatten(0, 1).split([h * w for h, w in inputs.LEVELS], 2)
    grids, shares = (t.transpose(1, 2).flatten(0, 1) for t in (2 * locations - 1, weights))
    total = torch.zeros((), device=value.device)
    for level, size in enumerate(inputs.LEVELS):
        maps = planes[level].unflatten(2, size)
        samples = functional.grid_sample(maps, grids[:, :, level], align_corners=False)
        total = total + (samples * shares[:, None, :, level]).sum(3)
    return total.reshape(len(value), -1, locations.shape[1]).transpose(1, 2)


def attention(
    queries: int | None, dtype: torch.dtype = torch.float32, **sizes: Any
) -> Callable[[str, str], Case]:
    def case(library: str, device: str) -> Case:
        value, shapes, starts, locations, weights = (
            t.to(device) for t in inputs.attention(queries, **sizes)
        )
        value = value.to(dtype)
        if library == "deformops":
            weights = weights.to(dtype)
        if library == "mmcv":  # which takes one dtype
            locations, weights = locations.to(dtype), weights.to(dtype)
        function = getattr(ops_of(library), "ms_deform_attn", _attend_with_grid_sample)
        return Case(
            lambda: function(value, shapes, starts, locations, weights), [value, locations, weights]
        )

    return case


def _attention_rows(
    name: str,
    queries: int | None,
    dtype: torch.dtype,
    must: tuple[float, float],
    goal: tuple[float, float],
    mmcv: tuple[float, float],
) -> Iterator[Row]:
    fixed_peers = (("mmcv", mmcv[0]), ("mmcv", mmcv[1]))
    title = f"Deformable attention {name}"
    return both_ways(
        title,
        attention(queries, dtype),
        must,
        goal,
        fixed_peers,
        may_vary=True,
        # grid_sample cannot mix types.
        peers=("torchvision",) * (dtype == torch.float32) + ("deformops", "mmcv"),
    )


_HALF, _SINGLE = convolution(256, 8, torch.float16), convolution(256, 8, torch.float32)

ROWS = [
    *_convolution_rows("float16", _HALF, (3.7, 14), (5, 20), (("mmcv", 552), None)),
    *_convolution_rows("float32", _SINGLE, (1.5, 3.4), (2.5, 6), (("mmcv", 1204), None)),
    *_convolution_rows(
        "TF32",
        _SINGLE,
        (3.4, 5.8),
        (5, 10),
        (("strict mmcv", 1204), ("strict torchvision", 7078)),
        allows_tf32=True,
    ),
    *_convolution_rows(
        "512 at stride 32, float16",
        convolution(512, 32, torch.float16),
        (1.5, 7),
        (3, 10),
        (("mmcv", 139), None),
    ),
    *_attention_rows("float32", None, torch.float32, (4, 4), (5, 6), (660, 2360)),
    *_attention_rows("float16", None, torch.float16, (6, 12), (10, 18), (936, 6691)),
    *_attention_rows("900 queries", 900, torch.float32, (1.6, 1.4), (2, 2.5), (45, 135)),
]

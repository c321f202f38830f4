"""InternImage's `DCNv3`, `DCNv4.ext` and `detrex._C`. Their maps are channels-last."""

from __future__ import annotations

import contextlib
import functools
import importlib
import warnings
from types import ModuleType, SimpleNamespace
from typing import Any, Iterator

import torch

from rtdet._generated import entries
from rtdet.compat import _deformable_detr
from rtdet.compat._bridge import Tensor, library, run


class _Layer:
    """Reads the numbers that all the entries share, and views their tensors as the C API's."""

    def __init__(
        self, input: torch.Size, per_window: torch.Size, sizes: Any, remove_center: int
    ) -> None:
        *geometry, self.groups, channels, offset_scale = sizes
        if len(input) != 4 or len(per_window) != 4 or input[3] != self.groups * channels:
            raise ValueError(
                f"dcn: input and offset have shapes {list(input)} and {list(per_window)}, "
                f"but must be [n, h, w, {self.groups * channels}] and [n, ho, wo, ...]"
            )
        self.output_shape = (*per_window[:3], input[3])
        self.taps = geometry[0] * geometry[1] - bool(remove_center)
        names = "kernel_size", "stride", "padding", "dilation"
        self.options = {
            **{name: geometry[2 * at : 2 * at + 2] for at, name in enumerate(names)},
            "height": input[1],
            "width": input[2],
            "offset_scale": offset_scale,
            "skip_centre": remove_center,
        }

    def by_group(self, tensor: Tensor, *last: int) -> Tensor:
        images, height, width, channels = tensor.shape
        last = last or (channels // self.groups,)
        return tensor.reshape(images, height * width, self.groups, *last)

    def unpacked(self, packed: Tensor) -> tuple[Tensor, Tensor]:
        """DCNv4's rows are padded."""
        images, height, width, row = packed.shape
        if row < self.groups * 3 * self.taps:
            raise ValueError(
                f"dcn: offset has {row} channels, but must have {self.groups * 3 * self.taps}"
            )
        packed, shape = packed.contiguous(), (images, height * width, self.groups, self.taps)
        steps = height * width * row, row, 3 * self.taps
        return (
            packed.as_strided((*shape, 2), (*steps, 2, 1)),
            packed.as_strided(shape, (*steps, 1), packed.storage_offset() + 2 * self.taps),
        )

    def forward(self, input: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
        output = input.new_empty(*self.output_shape)
        entries.deform_aggregate_forward(
            self.by_group(input), offsets, weights, output.flatten(1, 2), **self.options
        )
        return output

    def backward(self, grad: Tensor, input: Tensor, *points_and_gradients: Tensor) -> Tensor:
        offsets, weights, *gradients = points_and_gradients
        by_input = input.new_empty(input.shape)
        tensors = self.by_group(input), offsets, weights, self.by_group(by_input), *gradients
        entries.deform_aggregate_backward(grad.flatten(1, 2), *tensors, **self.options)
        return by_input


# A small layer's time is the host's.
_layer_of = functools.lru_cache(256)(_Layer)


def _split(packed: Tensor, *points: int) -> tuple[Tensor, Tensor]:
    """Each head has x and y for all its points, and then their weights."""
    heads, count = packed.shape[:3], packed.shape[3] // 3
    places, weights = packed[..., : 2 * count], packed[..., 2 * count :]
    return places.reshape(*heads, *points, 2), weights.reshape(*heads, *points)


def _shares(logits: Tensor) -> Tensor:
    """The softmax over a head's points."""
    real = getattr(torch, library().real_type(logits))
    return logits.flatten(3).softmax(3, dtype=real).view(logits.shape)


def _by_logits(shares: Tensor, by_shares: Tensor) -> Tensor:
    weighted, mean_shape = shares * by_shares, (*shares.shape[:3], *[1] * (shares.dim() - 3))
    return weighted - shares * weighted.flatten(3).sum(3).view(mean_shape)


def _v3_points(layer: _Layer, offset: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    return layer.by_group(offset, layer.taps, 2), layer.by_group(mask, layer.taps)


def _v3_forward(input: Tensor, offset: Tensor, mask: Tensor, *numbers: Any) -> Tensor:
    """After the eleven that describe the layer come im2col_step and, from 1.1, remove_center."""
    layer = _layer_of(input.shape, offset.shape, numbers[:11], any(numbers[12:]))
    return layer.forward(input, *_v3_points(layer, offset, mask))


def _v3_backward(input: Tensor, offset: Tensor, mask: Tensor, *rest: Any) -> list[Tensor]:
    layer = _layer_of(input.shape, offset.shape, rest[:11], any(rest[13:]))
    gradients = offset.new_empty(offset.shape), mask.new_empty(mask.shape)
    points = *_v3_points(layer, offset, mask), *_v3_points(layer, *gradients)
    return [layer.backward(rest[11], input, *points), *gradients]


def _v4_forward(input: Tensor, packed: Tensor, *numbers: Any) -> Tensor:
    _, remove_center, _, _, softmax = numbers[11:]
    layer = _layer_of(input.shape, packed.shape, numbers[:11], remove_center)
    offsets, weights = layer.unpacked(packed)
    return layer.forward(input, offsets, _shares(weights) if softmax else weights)


def _v4_backward(input: Tensor, packed: Tensor, *rest: Any) -> list[Tensor]:
    _, grad, remove_center, _, _, softmax = rest[11:]
    layer, by_packed = (
        _layer_of(input.shape, packed.shape, rest[:11], remove_center),
        packed.new_zeros(packed.shape),
    )
    (offsets, weights), (by_offsets, by_weights) = map(layer.unpacked, (packed, by_packed))
    if not softmax:
        return [layer.backward(grad, input, offsets, weights, by_offsets, by_weights), by_packed]
    shares = _shares(weights)
    by_shares = torch.empty_like(shares)
    by_input = layer.backward(grad, input, offsets, shares, by_offsets, by_shares)
    by_weights.copy_(_by_logits(shares, by_shares))
    return [by_input, by_packed]


def _attention_forward(
    value: Tensor, shapes: Tensor, starts: Tensor, packed: Tensor, step: int, points: int,
    *tuning: int,
) -> Tensor:  # fmt: skip
    locations, logits = _split(packed, len(shapes), points)
    return run("ms_deform_attn", value, locations, _shares(logits), shapes, starts)


def _attention_backward(
    value: Tensor, shapes: Tensor, starts: Tensor, packed: Tensor, grad: Tensor, step: int,
    points: int, *tuning: int,
) -> list[Tensor]:  # fmt: skip
    by_value, by_packed = torch.empty_like(value), packed.new_empty(packed.shape)
    locations, logits = _split(packed, len(shapes), points)
    by_locations, by_logits = _split(by_packed, len(shapes), points)
    shares = _shares(logits)
    by_shares = torch.empty_like(shares)
    entries.ms_deform_attn_backward(
        grad, value, shapes, starts, locations, shares, by_value, by_locations, by_shares
    )
    by_logits.copy_(_by_logits(shares, by_shares))
    return [by_value, by_packed]


def declare_version(module: ModuleType) -> None:
    """The wrapper of 1.1 asks pkg_resources for it. That of 1.0 does not need it to exist."""
    with contextlib.suppress(ImportError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pkg_resources = importlib.import_module("pkg_resources")
        # This leaves an installed one in place.
        ours = pkg_resources.Distribution(__file__, project_name="DCNv3", version="1.1")
        pkg_resources.working_set.add(ours, insert=False)


@contextlib.contextmanager
def on_a_known_gpu() -> Iterator[None]:
    """At import, DCNv4 refuses a GPU whose shared memory it has no figure for. rtdet needs none."""
    asking: Any = torch.cuda.get_device_properties
    known = SimpleNamespace(major=8, minor=0)
    vars(torch.cuda)["get_device_properties"] = lambda device=None: known
    try:
        yield
    finally:
        vars(torch.cuda)["get_device_properties"] = asking


V3 = {"dcnv3_forward": _v3_forward, "dcnv3_backward": _v3_backward}
V4 = {
    "dcnv4_forward": _v4_forward,
    "dcnv4_backward": _v4_backward,
    "flash_deform_attn_forward": _attention_forward,
    "flash_deform_attn_backward": _attention_backward,
}
DETREX = {**_deformable_detr.ATTENTION, **V3}

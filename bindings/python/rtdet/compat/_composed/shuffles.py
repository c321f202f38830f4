"""The entries that only move elements: PSANet's masks, TIN's shift and S2ANet's rotated filters."""

from __future__ import annotations

import torch

from rtdet.compat._bridge import Tensor, by_name


def _gathered(tensor: Tensor, dim: int, places: Tensor) -> Tensor:
    """`places` broadcasts to the result. One that is out of range gives 0."""
    shape = [places.shape[at] if at == dim else size for at, size in enumerate(tensor.shape)]
    inside = places.clamp(0, tensor.shape[dim] - 1)
    return tensor.gather(dim, inside.expand(shape)).masked_fill(inside != places, 0)


def _slid(windows: Tensor, size: tuple[int, int], half: tuple[int, int], way: int) -> Tensor:
    """Of [n, rows, columns, h, w]: each pixel's window, moved by where the pixel lies."""
    for axis in (0, 1):
        targets, pixels = [1] * 5, [1] * 5
        targets[1 + axis], pixels[3 + axis] = size[axis], windows.shape[3 + axis]
        target, pixel = (
            torch.arange(max(shape), device=windows.device).view(shape)
            for shape in (targets, pixels)
        )
        windows = _gathered(windows, 1 + axis, target + way * (half[axis] - pixel))
    return windows


def psamask_forward(
    input: Tensor, output: Tensor, psa_type: int, num_: int, h_feature: int, w_feature: int,
    h_mask: int, w_mask: int, half_h_mask: int, half_w_mask: int,
) -> None:  # fmt: skip
    """Type 0 collects, and 1 distributes: its two pixels change places."""
    size = h_feature, w_feature
    maps = _slid(input.reshape(num_, h_mask, w_mask, *size), size, (half_h_mask, half_w_mask), 1)
    output.copy_((maps.permute(0, 3, 4, 1, 2) if psa_type else maps).flatten(1, 2))


def psamask_backward(
    grad_output: Tensor, grad_input: Tensor, psa_type: int, num_: int, h_feature: int,
    w_feature: int, h_mask: int, w_mask: int, half_h_mask: int, half_w_mask: int,
) -> None:  # fmt: skip
    maps = grad_output.reshape(num_, h_feature, w_feature, h_feature, w_feature)
    maps = maps.permute(0, 3, 4, 1, 2) if psa_type else maps
    grad_input.copy_(_slid(maps, (h_mask, w_mask), (half_h_mask, half_w_mask), -1).flatten(1, 2))


def tin_shift_forward(input: Tensor, shift: Tensor, output: Tensor) -> None:
    """Moves each group of channels of [n, times, c, pixels] along the times."""
    clips, times, channels, pixels = input.shape
    grouped = input.reshape(clips, times, shift.shape[1], channels // shift.shape[1] * pixels)
    sources = torch.arange(times, device=input.device)[:, None] - shift.long()[:, None]
    output.copy_(_gathered(grouped, 1, sources[..., None]).view(input.shape))


def tin_shift_backward(grad_output: Tensor, shift: Tensor, grad_input: Tensor) -> None:
    """mmcv's own moves the gradient the same way as the input, which is not its transpose."""
    tin_shift_forward(grad_output, -shift, grad_input)


def _filter_places(indices: Tensor, outputs: int, inputs: int) -> Tensor:
    """[outputs, rotations, inputs, taps]: where each tap goes. mmcv counts from 1."""
    return (indices.flatten(0, -2).t().long() - 1)[None, :, None].expand(outputs, -1, inputs, -1)


def active_rotated_filter_forward(input: Tensor, indices: Tensor, output: Tensor) -> None:
    places = _filter_places(indices, *input.shape[:2])
    taps = input.flatten(2)[:, None].expand_as(places)
    output.copy_(input.new_zeros(places.shape).scatter_(3, places, taps).view(output.shape))


def active_rotated_filter_backward(grad_out: Tensor, indices: Tensor, grad_in: Tensor) -> None:
    places = _filter_places(indices, *grad_in.shape[:2])
    grad_in.copy_(grad_out.reshape(places.shape).gather(3, places).sum(1).view(grad_in.shape))


ENTRIES = by_name(
    active_rotated_filter_backward, active_rotated_filter_forward, psamask_backward, psamask_forward,
    tin_shift_backward, tin_shift_forward,
)  # fmt: skip

"""Deformable position-sensitive pooling, as mmdet 1.0 has it and others have copied it."""

from __future__ import annotations

from typing import Any

from rtdet._generated import entries
from rtdet.compat._bridge import Tensor, library


def _pooling_options(
    no_trans: bool,
    spatial_scale: float,
    output_dim: int,
    group_size: int,
    pooled_size: int,
    part_size: int,
    sample_per_part: int,
    trans_std: float,
) -> dict[str, Any]:
    return {
        "spatial_scale": spatial_scale,
        "offset_scale": trans_std,
        "group_size": group_size,
        "sampling_ratio": sample_per_part,
    }


def _count_samples(
    input: Tensor, rois: Tensor, trans: Tensor | None, count: Tensor, options: dict[str, Any]
) -> None:
    """Writes how many of each bin's samples lie on the map. Our backward pass has no use for it."""
    torch = library().module
    scale, samples = options["spatial_scale"], options["sampling_ratio"]
    channels, size = count.shape[1:3]
    corners = rois[:, 1:].double()
    corners = corners.sign() * (corners.abs() + 0.5).floor()
    bins = torch.arange(size, device=rois.device)
    shifts = corners.new_zeros(len(rois), 2, size, size)
    if trans is not None:
        cells = (bins.float() / size * trans.shape[2]).long()
        shifts = trans.double()[:, :, cells][:, :, :, cells] * options["offset_scale"]
    steps = torch.arange(samples, device=rois.device).double() / samples
    product = 1
    for axis, places in enumerate((bins.double(), bins.double()[:, None])):
        start = (corners[:, axis] * scale - 0.5).view(-1, 1, 1, 1, 1)
        end = ((corners[:, axis + 2] + 1) * scale - 0.5).view(-1, 1, 1, 1, 1)
        shares = shifts[:, axis::2, :, :, None] + (places[..., None] + steps) / size
        at = start + (end - start).clamp(min=0.1) * shares
        product = product * ((at >= -0.5) & (at <= input.shape[3 - axis] - 0.5)).sum(4)
    count.copy_(torch.repeat_interleave(product, channels // (shifts.shape[1] // 2), 1))


def forward(
    input: Tensor, rois: Tensor, trans: Tensor, output: Tensor, count: Tensor, *settings: Any
) -> None:
    """`trans` may have rows to spare, as it has in DCNv2's tests."""
    offset, options = None if settings[0] else trans[: len(rois)], _pooling_options(*settings)
    entries.deform_roi_pool_forward(input, rois, offset, output, **options)
    if count.numel():
        _count_samples(input, rois, offset, count, options)


def backward(
    grad: Tensor,
    input: Tensor,
    rois: Tensor,
    trans: Tensor,
    count: Tensor,
    grad_input: Tensor,
    grad_trans: Tensor,
    *settings: Any,
) -> None:
    offset, grad_offset = (
        (None, None) if settings[0] else (trans[: len(rois)], grad_trans[: len(rois)])
    )
    tensors = (grad, input, rois, offset, grad_input, grad_offset)
    entries.deform_roi_pool_backward(*tensors, **_pooling_options(*settings))


def _entries_for(device: str) -> dict[str, Any]:
    prefix = f"deform_psroi_pooling_{device}"
    return {f"{prefix}_forward": forward, f"{prefix}_backward": backward}


CUDA, CPU = _entries_for("cuda"), _entries_for("cpu")

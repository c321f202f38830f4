"""The gather and the scatter of masked convolution, composed of torch operations."""

from __future__ import annotations

import torch

from rtdet.compat._bridge import Tensor


def im2col(
    im: Tensor,
    mask_h_idx: Tensor,
    mask_w_idx: Tensor,
    col: Tensor,
    kernel_h: int,
    kernel_w: int,
    pad_h: int,
    pad_w: int,
) -> None:
    height, width = im.shape[2:]
    rows = torch.arange(kernel_h, device=im.device)[:, None, None] + (mask_h_idx - pad_h)
    columns = torch.arange(kernel_w, device=im.device)[:, None] + (mask_w_idx - pad_w)
    is_outside = (rows < 0) | (rows >= height) | (columns < 0) | (columns >= width)
    taps = im[0][:, rows.clamp(0, height - 1), columns.clamp(0, width - 1)]
    col.copy_(taps.masked_fill(is_outside, 0).reshape(col.shape))


def col2im(
    col: Tensor,
    mask_h_idx: Tensor,
    mask_w_idx: Tensor,
    im: Tensor,
    height: int,
    width: int,
    channels: int,
) -> None:
    # Too little padding leaves some positions outside the output.
    inside = (mask_h_idx >= 0) & (mask_h_idx < height) & (mask_w_idx >= 0) & (mask_w_idx < width)
    im[0][:, mask_h_idx[inside], mask_w_idx[inside]] = col[:, inside]

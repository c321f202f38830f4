"""What torchvision's detectors do around their layers: anchors, normalising, scaling and pasting."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor

import rtdet.torch as ops
from rtdet._torch.operator import OPERATORS
from rtdet.compat._routines.replacing import relying_on
from rtdet.compat._routines.tensors import (
    exp_type,
    kept,
    require,
    require_constant,
    require_wide,
    table,
)

# A step makes this call for each layer, and nothing is watching it.
_fold = OPERATORS["fold_batch_norm"].infer


def _shifts(device: torch.device, cells: int, stride: int, is_x: bool) -> Tensor:
    """Of each cell along an axis, for the four numbers of a box."""
    steps = torch.arange(cells, dtype=torch.int32, device=device) * stride
    return steps[:, None, None] * steps.new_tensor([is_x, not is_x] * 2)


@relying_on(self="AnchorGenerator.grid_anchors")
def anchors(self: Any, image_list: Any, feature_maps: list[Tensor]) -> list[Tensor]:
    (height, width), first = image_list.tensors.shape[-2:], feature_maps[0]
    self.set_cell_anchors(first.dtype, first.device)
    require(len(self.cell_anchors) == len(feature_maps), "anchors for each level")
    require_constant(*self.cell_anchors)
    shapes = [
        (*level.shape[-2:], len(own), 4) for level, own in zip(feature_maps, self.cell_anchors)
    ]
    sizes = [rows * columns * count for rows, columns, count, _ in shapes]
    whole = first.new_empty(sum(sizes), 4)
    for part, shape, own in zip(whole.split_with_sizes(sizes), shapes, self.cell_anchors):
        down = kept(_shifts, first.device, shape[0], height // shape[0], False)
        across = kept(_shifts, first.device, shape[1], width // shape[1], True)
        torch.add(down[:, None] + across, own, out=part.view(shape))
    return [whole.clone() if image else whole for image in range(len(image_list.image_sizes))]


def _by_channel(device: torch.device, values: Any, dtype: torch.dtype) -> Tensor:
    return torch.tensor(values, dtype=dtype, device=device)[:, None, None]


def normalize(self: Any, image: Tensor) -> Tensor:
    require(image.is_floating_point(), "an image of floats")
    require(
        not (torch.is_tensor(self.image_mean) or torch.is_tensor(self.image_std)),
        "listed statistics",
    )
    mean, deviation = (
        kept(_by_channel, image.device, tuple(values), image.dtype)
        for values in (self.image_mean, self.image_std)
    )
    return (image - mean) / deviation  # type: ignore[no-any-return]


def frozen_norm(self: Any, x: Tensor) -> Tensor:
    """The original's seven launches are a third of those of a detector's inference."""
    weight, bias, mean, variance = buffers = (
        self.weight,
        self.bias,
        self.running_mean,
        self.running_var,
    )
    require(x.ndim == 4 and weight.dtype == torch.float32 and x.element_size() <= 4, "float32")
    if not torch.is_grad_enabled():
        uses_cudnn = torch.backends.cudnn.enabled
        return torch.batch_norm(x.float(), *buffers, False, 0, self.eps, uses_cudnn)
    # That would hold its input for the backward pass. And with the original's very bits, no ReLU turns.
    require(
        not (
            weight.requires_grad
            or bias.requires_grad
            or mean.requires_grad
            or variance.requires_grad
        ),
        "constants",
    )
    scale, shift = _fold(*buffers, float(self.eps))
    return (x * scale).add_(shift)  # type: ignore[no-any-return]


def resize_boxes(boxes: Tensor, original_size: Sequence[int], new_size: Sequence[int]) -> Tensor:
    require_wide(boxes)
    require(boxes.shape[1:] == (4,) and all(original_size), "boxes in an image")
    down, across = (new / old for new, old in zip(new_size, original_size))
    return boxes * table([across, down] * 2, boxes.device, torch.float32)


@relying_on("expand_masks expand_boxes paste_mask_in_image")
def paste_masks(masks: Tensor, boxes: Tensor, img_shape: Sequence[int], padding: int = 1) -> Tensor:
    require(padding == 1, "a frame of one pixel")
    require_constant(masks)
    require_wide(boxes)
    masks = masks.to(exp_type(masks)) if len(masks) else masks
    return ops.paste_masks(masks[:, 0], boxes.detach(), img_shape)[:, None]

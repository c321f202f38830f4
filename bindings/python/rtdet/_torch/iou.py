"""How much boxes overlap."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor

from rtdet import _iou, _native
from rtdet._torch.operator import TORCH, Operator, require_tensors


def _backward(
    grad: Tensor, gradients: Sequence[Tensor | None], boxes1: Tensor, boxes2: Tensor, *options: Any
) -> None:
    TORCH.call(_native.box_iou_backward, (grad, boxes1, boxes2, *gradients), options)


_IOU = Operator(
    "box_iou(Tensor boxes1, Tensor boxes2, int mode, bool aligned, int offset, int format) -> Tensor",
    _iou.run_iou,
    _iou.new_iou,
)
_IOU.add_backward(2, _backward)


def over_batches(operator: Operator, boxes1: Tensor, boxes2: Tensor, *options: Any) -> Tensor:
    """Takes integer boxes too, and any batch dimensions that broadcast."""
    boxes1, boxes2 = (b if b.is_floating_point() else b.float() for b in (boxes1, boxes2))
    if max(boxes1.ndim, boxes2.ndim) == 2 or min(boxes1.ndim, boxes2.ndim) < 2:
        iou: Tensor = operator(boxes1, boxes2, *options)
        return iou
    try:
        batch = torch.broadcast_shapes(boxes1.shape[:-2], boxes2.shape[:-2])
    except RuntimeError:
        shapes = f"{list(boxes1.shape)} and {list(boxes2.shape)}"
        raise ValueError(
            f"{operator.name}: the boxes have shapes {shapes}, but their batches must match"
        ) from None
    iou = operator(*(b.expand(*batch, -1, -1).flatten(0, -3) for b in (boxes1, boxes2)), *options)
    return torch.reshape(iou, (*batch, *iou.shape[1:]))


def box_iou(
    boxes1: Tensor,
    boxes2: Tensor,
    fmt: str = "xyxy",
    *,
    mode: str = "iou",
    aligned: bool = False,
    offset: int = 0,
) -> Tensor:
    """The IoU of each of `boxes1` [..., n, 4] with each of `boxes2` [..., m, 4], as [..., n, m]."""
    require_tensors("box_iou", boxes1=boxes1, boxes2=boxes2)
    return over_batches(_IOU, boxes1, boxes2, *_iou.iou_options(fmt, mode, aligned, offset))

"""What TorchScript compiles in place of torchvision's namesakes that have a wrapper.

They take torchvision's arguments, and no others.
"""

import math
from typing import List, Optional, Tuple, Union

import torch
from torch import Tensor
from torch.jit.annotations import BroadcastingList2

from rtdet._torch.script_parts import joined_rois


def roi_align(
    input: Tensor,
    boxes: Union[Tensor, List[Tensor]],
    output_size: BroadcastingList2[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    rois, height, width = joined_rois(boxes, input, 4), output_size[0], output_size[1]
    return torch.ops.rtdet.roi_align(
        input, rois, height, width, spatial_scale, sampling_ratio, int(aligned)
    )


def multilevel_roi_align(
    features: List[Tensor],
    rois: Union[Tensor, List[Tensor]],
    output_size: BroadcastingList2[int],
    spatial_scales: List[float],
    sampling_ratio: int = -1,
    aligned: bool = False,
    canonical_size: Union[float, int] = 224.0,
    canonical_level: int = 4,
) -> Tensor:
    size = float(canonical_size) if isinstance(canonical_size, int) else canonical_size
    return torch.ops.rtdet.multilevel_roi_align(
        features, joined_rois(rois, features[0], 4), output_size[0], output_size[1], spatial_scales,
        size, 1.0, 0, canonical_level, sampling_ratio, int(aligned),
    )  # fmt: skip


def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    if boxes.numel() == 0 and scores.numel() == 0:
        return boxes.new_empty([0], dtype=torch.int64)
    return torch.ops.rtdet.nms(boxes, scores, idxs.to(boxes.device), iou_threshold, 0, None)


def _centred(boxes: Tensor, fmt: str) -> Tensor:
    if fmt == "cxcywhr":
        return boxes
    if boxes.size(-1) != (5 if fmt == "xywhr" else 8):
        raise ValueError(f"box_iou: boxes of shape {boxes.shape} are not {fmt}")
    at = boxes.to(torch.float64).unbind(-1)
    width, height, turn = at[2], at[3], at[4] * (math.pi / 180)
    if fmt == "xyxyxyxy":
        width, height = (
            torch.hypot(at[2] - at[0], at[3] - at[1]),
            torch.hypot(at[4] - at[2], at[5] - at[3]),
        )
        turn = torch.atan2(at[1] - at[3], at[2] - at[0])
    x = at[0] + (width * turn.cos() + height * turn.sin()) / 2
    y = at[1] + (height * turn.cos() - width * turn.sin()) / 2
    return torch.stack([x, y, width, height, turn * (180 / math.pi)], -1)


def _with_one_batch(boxes1: Tensor, boxes2: Tensor) -> Tuple[List[int], Tensor, Tensor]:
    batch = list(
        torch.broadcast_tensors(
            boxes1[..., :1, :0].sum([-1, -2]), boxes2[..., :1, :0].sum([-1, -2])
        )[0].shape
    )
    first, second = [
        b.expand(batch + [-1, -1]).unsqueeze(0).flatten(0, -3) for b in [boxes1, boxes2]
    ]
    return batch, first, second


def generalized_box_iou(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    batch, first, second = _with_one_batch(boxes1, boxes2)
    giou = torch.ops.rtdet.penalized_iou(first, second, 1, False, False, 0, 0.0, 0.0)
    return giou.reshape(batch + [first.size(1), second.size(1)])


def _iou_loss(penalty: int, boxes1: Tensor, boxes2: Tensor, reduction: str, eps: float) -> Tensor:
    how = ["none", "sum", "mean"].index(reduction)
    first, second = torch.broadcast_tensors(boxes1, boxes2)
    loss = torch.ops.rtdet.penalized_iou(
        first.unsqueeze(0).flatten(0, -2), second.unsqueeze(0).flatten(0, -2), penalty, True, True, 0,
        eps, 0.0,
    )  # fmt: skip
    if how == 0:
        return loss.reshape(first.shape[:-1])
    return loss.mean() if how == 2 and loss.numel() > 0 else loss.sum()


def generalized_box_iou_loss(
    boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7
) -> Tensor:
    return _iou_loss(1, boxes1, boxes2, reduction, eps)


def distance_box_iou_loss(
    boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7
) -> Tensor:
    return _iou_loss(2, boxes1, boxes2, reduction, eps)


def complete_box_iou_loss(
    boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7
) -> Tensor:
    return _iou_loss(3, boxes1, boxes2, reduction, eps)


def box_iou(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> Tensor:
    format = ["xyxy", "xywh", "cxcywh", "cxcywhr", "xywhr", "xyxyxyxy"].index(fmt)
    batch, first, second = _with_one_batch(boxes1, boxes2)
    if format < 3:
        iou = torch.ops.rtdet.box_iou(first, second, 0, False, 0, format)
    else:
        iou = torch.ops.rtdet.box_iou_rotated(
            _centred(first, fmt), _centred(second, fmt), 0, False, 4
        )
    is_double = boxes1.dtype == torch.float64 or boxes2.dtype == torch.float64
    return iou.reshape(batch + [first.size(1), second.size(1)]).to(
        torch.float64 if is_double else torch.float32
    )


def deform_conv2d(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Optional[Tensor] = None,
    stride: Tuple[int, int] = (1, 1),
    padding: Tuple[int, int] = (0, 0),
    dilation: Tuple[int, int] = (1, 1),
    mask: Optional[Tensor] = None,
) -> Tensor:
    geometry = [stride[0], stride[1], padding[0], padding[1], dilation[0], dilation[1]]
    if torch.is_autocast_enabled() or torch.is_autocast_cpu_enabled():
        weight = weight.to(input.dtype)
    return torch.ops.rtdet.deform_conv2d(input, offset, weight, bias, mask, geometry, False)


def sigmoid_focal_loss(
    inputs: Tensor,
    targets: Tensor,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "none",
) -> Tensor:
    how, shape = ["none", "sum", "mean"].index(reduction), inputs.shape
    if inputs.dim() > 5 and targets.shape == shape:
        inputs, targets = inputs.flatten(), targets.flatten()
    loss = torch.ops.rtdet.sigmoid_focal_loss(inputs, targets, None, alpha, gamma, how, 0, False)
    return loss.reshape(shape) if how == 0 else loss

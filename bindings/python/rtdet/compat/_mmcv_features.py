"""mmcv's entries that resample features: CARAFE, and along curved, precise and rotated boxes."""

from __future__ import annotations

import math
from typing import Any

import torch

from rtdet._generated import entries
from rtdet._generated.constants import RADIANS_CCW, RADIANS_CW
from rtdet.compat._bridge import Tensor, by_name, run, widened


def _carafe_options(kernel_size: int, group_size: int, scale_factor: int) -> dict[str, Any]:
    return {"kernel_size": kernel_size, "groups": group_size, "scale_factor": scale_factor}


def carafe_naive_forward(
    features: Tensor, masks: Tensor, output: Tensor, *sizes: int, **named: int
) -> None:
    entries.carafe_forward(features, masks, output, **_carafe_options(*sizes, **named))


def carafe_naive_backward(*arguments: Any, **named: int) -> None:
    entries.carafe_backward(*arguments[:5], **_carafe_options(*arguments[5:], **named))


def carafe_forward(features: Tensor, masks: Tensor, kept: Tensor, *rest: Any, **named: int) -> None:
    carafe_naive_forward(features, masks, *rest[2:], **named)
    # Of the scratch tensors, this is the only one that comes back, and in place of the features.
    kept.copy_(features)


def carafe_backward(*arguments: Any, **named: int) -> None:
    carafe_naive_backward(*arguments[:3], *arguments[7:], **named)


def _bezier_options(
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
) -> dict[str, Any]:
    return {"spatial_scale": spatial_scale, "sampling_ratio": sampling_ratio, "aligned": aligned}


def bezier_align_forward(*arguments: Any, **named: Any) -> None:
    entries.bezier_align_forward(*arguments[:3], **_bezier_options(*arguments[3:], **named))


def bezier_align_backward(*arguments: Any, **named: Any) -> None:
    entries.bezier_align_backward(*arguments[:3], **_bezier_options(*arguments[3:], **named))


def prroi_pool_forward(
    input: Tensor, rois: Tensor, output: Tensor, pooled_height: int, pooled_width: int,
    spatial_scale: float,
) -> None:  # fmt: skip
    entries.precise_roi_pool_forward(input, rois, output, spatial_scale=spatial_scale)


def prroi_pool_backward(
    grad: Tensor, rois: Tensor, grad_input: Tensor, pooled_height: int, pooled_width: int,
    spatial_scale: float,
) -> None:  # fmt: skip
    # This gradient does not read the input, so it serves for that one's shape.
    entries.precise_roi_pool_backward(
        grad, grad_input, rois, grad_input, spatial_scale=spatial_scale
    )


def prroi_pool_coor_backward(
    output: Tensor, grad: Tensor, input: Tensor, rois: Tensor, grad_rois: Tensor, pooled_height: int,
    pooled_width: int, spatial_scale: float,
) -> None:  # fmt: skip
    entries.precise_roi_pool_backward(
        grad, input, rois, None, grad_rois, spatial_scale=spatial_scale
    )


def _turned(pooled: Tensor, rois: Tensor, orientations: int, way: int) -> Tensor:
    """Moves each RoI's orientation channels on by its angle; with a `way` of -1, the transpose."""
    count, channels, height, width = pooled.shape
    steps = widened(rois[:, 5]) * (orientations / (2 * math.pi))
    whole = steps.floor()
    grouped = pooled.reshape(count, channels // orientations, orientations, height * width)
    places = torch.arange(orientations, device=rois.device) - way * whole.long()[:, None]
    near, far = (
        grouped.gather(2, ((places + on) % orientations)[:, None, :, None].expand_as(grouped))
        for on in (0, way)
    )
    share = (steps - whole).to(pooled.dtype).view(count, 1, 1, 1)
    return (near + share * (far - near)).view(pooled.shape)


def _rotated_options(spatial_scale: float, num_samples: int, clockwise: bool) -> dict[str, Any]:
    return {
        "spatial_scale": spatial_scale,
        "sampling_ratio": num_samples,
        "aligned": False,
        "angle": RADIANS_CW if clockwise else RADIANS_CCW,
    }


def riroi_align_rotated_forward(
    features: Tensor, rois: Tensor, output: Tensor, pooled_height: int, pooled_width: int,
    spatial_scale: float, num_samples: int, num_orientations: int, clockwise: bool,
) -> None:  # fmt: skip
    options = _rotated_options(spatial_scale, num_samples, clockwise)
    entries.roi_align_rotated_forward(features, rois, output, **options)
    output.copy_(_turned(output, rois, num_orientations, 1))


def riroi_align_rotated_backward(
    grad: Tensor, rois: Tensor, grad_input: Tensor, pooled_height: int, pooled_width: int,
    spatial_scale: float, num_samples: int, num_orientations: int, clockwise: bool,
) -> None:  # fmt: skip
    turned = _turned(grad, rois, num_orientations, -1)
    options = _rotated_options(spatial_scale, num_samples, clockwise)
    entries.roi_align_rotated_backward(turned, rois, grad_input, **options)


def _centres_and_corners(boxes: Tensor, scale: float, points: int) -> tuple[Tensor, Tensor]:
    """x and y, each [..., points]. R3Det takes a box's first number for y."""
    y, x, width, height = (boxes[..., :4, None] * scale).unbind(-2)
    if points == 1:
        return x, y
    cos, sin = boxes[..., 4:].cos() / 2, boxes[..., 4:].sin() / 2
    along, across = (
        torch.cat([0 * width, width, -width, -width, width], -1),
        torch.cat([0 * height, height, height, -height, -height], -1),
    )
    return x + along * cos - across * sin, y + along * sin + across * cos


def _as_aggregation(features: Tensor, boxes: Tensor, scale: float, points: int) -> tuple[Any, ...]:
    """The samples as the moved taps of a kernel of one row. They are clamped, as RoIAlign's are."""
    images, channels, height, width = features.shape
    boxes = widened(boxes.reshape(images, height, width, 5))
    x, y = _centres_and_corners(boxes, scale, points)
    weights = ((x >= -1) & (x <= width) & (y >= -1) & (y <= height)).to(x.dtype)
    rows, columns, taps = (torch.arange(n, device=x.device).to(x.dtype) for n in x.shape[1:])
    right = x.clamp(0, width - 1) - (columns[:, None] + (taps - points // 2))
    offsets = torch.stack([right, y.clamp(0, height - 1) - rows[:, None, None]], -1)
    value = features.permute(0, 2, 3, 1).contiguous().view(images, height * width, 1, channels)
    tensors = value, offsets.flatten(1, 2)[:, :, None], weights.flatten(1, 2)[:, :, None]
    return (*tensors, height, width, (1, points), (1, 1), (0, points // 2), (1, 1), 1.0, False)


def _add_to(features: Tensor, channels_last: Tensor, total: Tensor) -> None:
    shape = features.permute(0, 2, 3, 1).shape
    torch.add(features, channels_last.view(shape).permute(0, 3, 1, 2), out=total)


def rotated_feature_align_forward(
    features: Tensor, boxes: Tensor, output: Tensor, spatial_scale: float, points: int
) -> None:
    arguments = _as_aggregation(features.detach(), boxes.detach(), spatial_scale, points)
    _add_to(features.detach(), run("deform_aggregate", *arguments), output)


def rotated_feature_align_backward(
    grad: Tensor, boxes: Tensor, grad_input: Tensor, spatial_scale: float, points: int
) -> None:
    arguments = _as_aggregation(grad, boxes, spatial_scale, points)
    wanted = True, False, False
    _add_to(
        grad,
        run("deform_aggregate_backward", arguments[0].flatten(2), *arguments, wanted)[0],
        grad_input,
    )


ENTRIES = by_name(
    bezier_align_backward, bezier_align_forward, carafe_backward, carafe_forward,
    carafe_naive_backward, carafe_naive_forward, prroi_pool_backward, prroi_pool_coor_backward,
    prroi_pool_forward, riroi_align_rotated_backward, riroi_align_rotated_forward,
    rotated_feature_align_backward, rotated_feature_align_forward,
)  # fmt: skip

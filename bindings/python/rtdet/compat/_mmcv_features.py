"""mmcv's entries that resample features: CARAFE, and along curved, precise and rotated boxes."""

from __future__ import annotations

import functools
import math
from typing import Any

import torch

from rtdet._generated import entries
from rtdet._generated.constants import RADIANS_CCW, RADIANS_CW
from rtdet.compat._bridge import Tensor, by_name, widened, written_as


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


@functools.lru_cache(16)
def _turning_tables(channels: int, orientations: int, way: int, device: Any) -> list[Tensor]:
    """Each channel blends two: which, for each whole step; and the slope and base of their weights."""
    own, on, steps = (torch.arange(size, device="cpu") for size in (channels, 2, orientations))
    moved = own[:, None] + way * (on - steps[:, None, None])
    sources = ((own - own % orientations)[:, None] + moved % orientations).flatten(1)
    is_far = on.repeat(channels).float()
    return [table.to(device) for table in (sources, 2 * is_far - 1, 1 - is_far)]


def _turn(pooled: Tensor, rois: Tensor, orientations: int, way: int, turned: Tensor) -> None:
    """Moves each RoI's orientation channels on by its angle; with a `way` of -1, the transpose."""
    count, channels, height, width = pooled.shape
    if channels % orientations:
        raise ValueError(
            f"features has {channels} channels, which is no multiple of {orientations}"
        )
    steps = widened(rois[:, 5]) * (orientations / (2 * math.pi))
    whole = steps.floor()
    table, signs, bases = _turning_tables(channels, orientations, way, rois.device)
    sources = table[whole.long() % orientations]
    weights = torch.addcmul(bases.to(steps.dtype), (steps - whole)[:, None], signs.to(steps.dtype))
    with written_as(turned, count, channels, height * width) as rows:
        entries.pool_points_forward(pooled.flatten(2), weights, sources, None, rows)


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
    pooled = torch.empty_like(output)
    entries.roi_align_rotated_forward(features, rois, pooled, **options)
    _turn(pooled, rois.detach(), num_orientations, 1, output)


def riroi_align_rotated_backward(
    grad: Tensor, rois: Tensor, grad_input: Tensor, pooled_height: int, pooled_width: int,
    spatial_scale: float, num_samples: int, num_orientations: int, clockwise: bool,
) -> None:  # fmt: skip
    turned = grad.new_empty(grad.shape)
    _turn(grad.detach(), rois.detach(), num_orientations, -1, turned)
    options = _rotated_options(spatial_scale, num_samples, clockwise)
    entries.roi_align_rotated_backward(turned, rois, grad_input, **options)


def _refining_options(spatial_scale: float, points: int) -> dict[str, Any]:
    if points not in (1, 5):
        raise ValueError(f"rotated_feature_align: points is {points}, but must be 1 or 5")
    return {"spatial_scale": spatial_scale, "corners": points == 5}


def _by_pixels(boxes: Tensor, features: Tensor) -> Tensor:
    images, _, height, width = features.shape
    return boxes.reshape(images, height, width, 5)


def rotated_feature_align_forward(
    features: Tensor, boxes: Tensor, output: Tensor, spatial_scale: float, points: int
) -> None:
    options = _refining_options(spatial_scale, points)
    entries.rotated_feature_align_forward(features, _by_pixels(boxes, features), output, **options)


def rotated_feature_align_backward(
    grad: Tensor, boxes: Tensor, grad_input: Tensor, spatial_scale: float, points: int
) -> None:
    options = _refining_options(spatial_scale, points)
    entries.rotated_feature_align_backward(grad, _by_pixels(boxes, grad), grad_input, **options)


ENTRIES = by_name(
    bezier_align_backward, bezier_align_forward, carafe_backward, carafe_forward,
    carafe_naive_backward, carafe_naive_forward, prroi_pool_backward, prroi_pool_coor_backward,
    prroi_pool_forward, riroi_align_rotated_backward, riroi_align_rotated_forward,
    rotated_feature_align_backward, rotated_feature_align_forward,
)  # fmt: skip

"""The operators on regions of a feature map."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor

from rtdet import _native, _roi
from rtdet._libraries import Library, given
from rtdet._torch.operator import TORCH, Operator, is_deterministic, require_tensors
from rtdet._torch.pooling import POOLING, add_pooling_backward, as_rois


def _new_winning_samples(
    input: Tensor, rois: Tensor, height: int, width: int, *_: object
) -> Tensor:
    shape = (*_roi.pooled_shape(input, rois, height, width), 2)
    return input.new_empty(shape, dtype=torch.promote_types(input.dtype, torch.float32))


def _align(library: Library, input: Tensor, rois: Tensor, *options: Any) -> Any:
    return _roi.run_align(library, input, rois, None, _roi.AVERAGE, *options)


def _align_max(
    library: Library, input: Tensor, rois: Tensor, *options: Any
) -> tuple[Tensor, Tensor]:
    argmax = _new_winning_samples(input, rois, *options)
    return _roi.run_align(library, input, rois, argmax, _roi.MAX, *options), argmax


def _align_backward(
    grad: Tensor, rois: Tensor, argmax: Tensor | None, grad_input: Tensor, *sampling: Any
) -> None:
    options = (*sampling, _roi.AVERAGE if argmax is None else _roi.MAX, is_deterministic())
    TORCH.call(_native.roi_align_backward, (grad, rois, argmax, grad_input), options)


_ALIGNING = f"{POOLING}, float spatial_scale, int sampling_ratio, int convention"
_ALIGN = Operator(f"roi_align({_ALIGNING}) -> Tensor", _align, _roi.new_pooled)
_ALIGN_MAX = Operator(
    f"roi_align_max({_ALIGNING}) -> (Tensor, Tensor)",
    _align_max,
    lambda library, *a: (_roi.new_pooled(library, *a), _new_winning_samples(*a)),
)
add_pooling_backward(_align_backward, _ALIGN, _ALIGN_MAX)


def roi_align(
    input: Tensor,
    boxes: Tensor | Sequence[Tensor],
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    mode: str = "avg",
    plus_one: bool = False,
) -> Tensor:
    """Pools regions of `input` [n, c, h, w] into [k, c, *output_size].

    `boxes` is [k, 5] (image index, x1, y1, x2, y2), or a list with one [*, 4] for each image.
    """
    rois = as_rois("roi_align", input, boxes)
    options = _roi.align_options(output_size, spatial_scale, sampling_ratio, aligned, plus_one)
    if _roi.pool_of(mode) == _roi.MAX:
        output: Tensor = _ALIGN_MAX(input, rois, *options)[0]
    else:
        output = _ALIGN(input, rois, *options)
    return output


def _lattice_backward(
    grad: Tensor, rois: Tensor, _: None, grad_input: Tensor, scale: float
) -> None:
    TORCH.call(
        _native.roi_align_lattice_backward, (grad, rois, grad_input), (scale, is_deterministic())
    )


_LATTICE = Operator(
    f"roi_align_lattice({POOLING}, float spatial_scale) -> Tensor",
    _roi.run_lattice,
    _roi.new_pooled,
)
add_pooling_backward(_lattice_backward, _LATTICE)


def roi_align_lattice(
    input: Tensor,
    boxes: Tensor | Sequence[Tensor],
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
) -> Tensor:
    """faster-rcnn.pytorch's RoIAlign: one sample for each output, from a box's start to its end."""
    rois = as_rois("roi_align_lattice", input, boxes)
    output: Tensor = _LATTICE(
        input, rois, *_roi.size_and_scale("roi_align_lattice", output_size, spatial_scale)
    )
    return output


def _new_winning_pixels(input: Tensor, rois: Tensor, height: int, width: int, *_: object) -> Tensor:
    return input.new_empty(_roi.pooled_shape(input, rois, height, width), dtype=torch.int32)


def _pool(library: Library, input: Tensor, rois: Tensor, *options: Any) -> tuple[Tensor, Tensor]:
    argmax = _new_winning_pixels(input, rois, *options)
    return _roi.run_pool(library, input, rois, argmax, *options), argmax


def _pool_backward(
    grad: Tensor, rois: Tensor, argmax: Tensor, grad_input: Tensor, *options: Any
) -> None:
    TORCH.call(
        _native.roi_pool_backward, (grad, rois, argmax, grad_input), (*options, is_deterministic())
    )


_POOL = Operator(
    f"roi_pool({POOLING}, float spatial_scale, int convention) -> (Tensor, Tensor)",
    _pool,
    lambda library, *a: (_roi.new_pooled(library, *a), _new_winning_pixels(*a)),
)
_POOL.infer = lambda input, rois, *options: (_roi.run_pool(TORCH, input, rois, None, *options),)
add_pooling_backward(_pool_backward, _POOL)


def roi_pool(
    input: Tensor,
    boxes: Tensor | Sequence[Tensor],
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    *,
    rounded: bool = True,
) -> Tensor:
    """As `roi_align`, but a bin is the maximum of the whole pixels that it covers."""
    rois = as_rois("roi_pool", input, boxes)
    output: Tensor = _POOL(input, rois, *_roi.pool_options(output_size, spatial_scale, rounded))[0]
    return output


def _crop_backward(
    grad: Tensor, gradients: Sequence[Tensor | None], input: Tensor, grid: Tensor
) -> None:
    TORCH.call(_native.roi_crop_backward, (grad, input, grid, *gradients), (is_deterministic(),))


_CROP = Operator("roi_crop(Tensor input, Tensor grid) -> Tensor", _roi.run_crop, _roi.new_cropped)
_CROP.add_backward(2, _crop_backward)


def roi_crop(input: Tensor, grid: Tensor) -> Tensor:
    """Samples `input` [n, c, h, w] at the points (y, x) of `grid` [k, ph, pw, 2]."""
    require_tensors("roi_crop", input=input, grid=grid)
    output: Tensor = _CROP(input, grid)
    return output


def _deform_backward(
    grad: Tensor,
    gradients: Sequence[Tensor | None],
    input: Tensor,
    offset: Tensor | None,
    rois: Tensor,
    *options: Any,
) -> None:
    tensors = (grad, input, rois, offset, *gradients)
    TORCH.call(_native.deform_roi_pool_backward, tensors, (*options[2:], is_deterministic()))


_DEFORM = Operator(
    "deform_roi_pool(Tensor input, Tensor? offset, Tensor rois, SymInt height, SymInt width,"
    " float spatial_scale, float offset_scale, int group_size, int sampling_ratio) -> Tensor",
    _roi.run_deformed,
    _roi.new_deformed,
)
_DEFORM.add_backward(2, _deform_backward)


def deform_roi_pool(
    input: Tensor,
    boxes: Tensor | Sequence[Tensor],
    offset: Tensor | None,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = 0,
    gamma: float = 0.1,
) -> Tensor:
    """mmcv's deformable RoI pooling: an aligned `roi_align` whose bins `offset` moves."""
    require_tensors("deform_roi_pool", **given(offset=offset))
    options = _roi.deform_options(output_size, spatial_scale, sampling_ratio, gamma)
    output: Tensor = _DEFORM(input, offset, as_rois("deform_roi_pool", input, boxes), *options)
    return output


def deform_ps_roi_pool(
    input: Tensor,
    boxes: Tensor | Sequence[Tensor],
    offset: Tensor | None,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    group_size: int = 1,
    sample_per_part: int = 4,
    trans_std: float = 0.1,
) -> Tensor:
    """mmdet 1's deformable, position-sensitive RoI pooling."""
    require_tensors("deform_ps_roi_pool", **given(offset=offset))
    options = _roi.position_sensitive_options(
        output_size, spatial_scale, group_size, sample_per_part, trans_std
    )
    output: Tensor = _DEFORM(input, offset, as_rois("deform_ps_roi_pool", input, boxes), *options)
    return output

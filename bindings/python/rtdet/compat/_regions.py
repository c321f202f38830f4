"""RoIAlign and RoIPool, in the forms that several code bases share."""

from __future__ import annotations

from rtdet import _native, _roi
from rtdet.compat._bridge import Tensor, call, call_backward, library


def new_pooled(input: Tensor, rois: Tensor, height: int, width: int) -> Tensor:
    return _roi.new_pooled(library(), input, rois, height, width)


def roi_align_forward(
    input: Tensor,
    rois: Tensor,
    scale: float,
    height: int,
    width: int,
    ratio: int,
    aligned: bool = False,
) -> Tensor:
    output = new_pooled(input, rois, height, width)
    options = (scale, ratio, _roi.convention_of("roi_align", aligned), _roi.AVERAGE, False)
    call(_native.roi_align_forward, (input, rois, output, None), *options)
    return output


def roi_align_backward(
    grad: Tensor,
    rois: Tensor,
    scale: float,
    pooled_height: int,
    pooled_width: int,
    batch: int,
    channels: int,
    height: int,
    width: int,
    ratio: int,
    aligned: bool = False,
) -> Tensor:
    grad_input = grad.new_empty((batch, channels, height, width))
    options = (scale, ratio, _roi.convention_of("roi_align", aligned), _roi.AVERAGE)
    call_backward(_native.roi_align_backward, (grad, rois, None, grad_input), *options)
    return grad_input


def roi_pool_forward(
    input: Tensor, rois: Tensor, scale: float, height: int, width: int
) -> tuple[Tensor, Tensor]:
    output = new_pooled(input, rois, height, width)
    argmax = library().empty(output, output.shape, "int32")
    call(_native.roi_pool_forward, (input, rois, output, argmax), scale, _roi.ROUNDED, False)
    return output, argmax


def roi_pool_backward(
    grad: Tensor,
    rois: Tensor,
    argmax: Tensor,
    scale: float,
    pooled_height: int,
    pooled_width: int,
    *input_shape: int,
) -> Tensor:
    grad_input = grad.new_empty(input_shape)
    call_backward(_native.roi_pool_backward, (grad, rois, argmax, grad_input), scale, _roi.ROUNDED)
    return grad_input

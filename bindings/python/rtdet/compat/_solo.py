"""SOLO's modules under `mmdet.ops`, which are those of mmdet 1.0."""

from __future__ import annotations

from typing import Any

import rtdet
from rtdet._generated import entries
from rtdet._generated.constants import ROI_PLUS_ONE, ROI_POOL_UNROUNDED
from rtdet.compat import _boxes, _bridge, _deform_conv, _focal_loss, _masked_conv
from rtdet.compat._bridge import Tensor, library, returning_1


def _nms(dets: Tensor, threshold: float) -> Tensor:
    rows = dets if dets.numel() else dets.reshape(0, 5)
    return _boxes.ascending_nms(rows[:, :4], rows[:, 4], threshold)


def _soft_nms(
    boxes_in: Any, iou_thr: float, method: int = 1, sigma: float = 0.5, min_score: float = 0.001
) -> tuple[Any, Any]:
    name = {1: "linear", 2: "gaussian"}.get(method, "hard")
    keep, scores = rtdet.soft_nms(
        boxes_in[:, :4], boxes_in[:, 4], iou_thr, sigma, min_score, name, offset=1, strict=True
    )
    dets = boxes_in[keep]
    dets[:, 4] = scores
    return dets, keep


def _roi_align_forward(
    features: Tensor,
    rois: Tensor,
    height: int,
    width: int,
    scale: float,
    ratio: int,
    output: Tensor,
) -> None:
    entries.roi_align_forward(
        features, rois, output, spatial_scale=scale, sampling_ratio=ratio, convention=ROI_PLUS_ONE
    )


def _roi_align_backward(
    grad: Tensor,
    rois: Tensor,
    height: int,
    width: int,
    scale: float,
    ratio: int,
    grad_input: Tensor,
) -> None:
    entries.roi_align_backward(
        grad,
        rois,
        None,
        grad_input,
        spatial_scale=scale,
        sampling_ratio=ratio,
        convention=ROI_PLUS_ONE,
    )


def _roi_pool_forward(
    features: Tensor, rois: Tensor, height: int, width: int, scale: float, *results: Tensor
) -> None:
    entries.roi_pool_forward(
        features, rois, *results, spatial_scale=scale, convention=ROI_POOL_UNROUNDED
    )


def _roi_pool_backward(
    grad: Tensor, rois: Tensor, argmax: Tensor, scale: float, grad_input: Tensor
) -> None:
    entries.roi_pool_backward(
        grad, rois, argmax, grad_input, spatial_scale=scale, convention=ROI_POOL_UNROUNDED
    )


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


def _deform_pool_forward(
    input: Tensor, rois: Tensor, trans: Tensor, output: Tensor, count: Tensor, *settings: Any
) -> None:
    offset, options = None if settings[0] else trans, _pooling_options(*settings)
    entries.deform_roi_pool_forward(input, rois, offset, output, **options)
    if count.numel():
        _count_samples(input, rois, offset, count, options)


def _deform_pool_backward(
    grad: Tensor,
    input: Tensor,
    rois: Tensor,
    trans: Tensor,
    count: Tensor,
    grad_input: Tensor,
    grad_trans: Tensor,
    *settings: Any,
) -> None:
    offset, grad_offset = (None, None) if settings[0] else (trans, grad_trans)
    tensors = (grad, input, rois, offset, grad_input, grad_offset)
    entries.deform_roi_pool_backward(*tensors, **_pooling_options(*settings))


def _im2col(im: Tensor, rows: Tensor, columns: Tensor, *sizes_and_col: Any) -> None:
    _masked_conv.im2col(im, rows, columns, sizes_and_col[-1], *sizes_and_col[:-1])


def _col2im(col: Tensor, rows: Tensor, columns: Tensor, *sizes_and_im: Any) -> None:
    _masked_conv.col2im(col, rows, columns, sizes_and_im[-1], *sizes_and_im[:-1])


VERSION = {"__version__": "1.0.0+unknown", "short_version": "1.0.0"}
COMPILING_INFO = {
    "get_compiler_version": _bridge.compiler_version,
    "get_compiling_cuda_version": _bridge.cuda_version,
}
NMS = {"nms": _nms}
SOFT_NMS = {"soft_nms_cpu": _soft_nms}
ROI_ALIGN = {
    "forward": returning_1(_roi_align_forward),
    "backward": returning_1(_roi_align_backward),
}
ROI_POOL = {"forward": returning_1(_roi_pool_forward), "backward": returning_1(_roi_pool_backward)}
FOCAL_LOSS = {"forward": _focal_loss.forward, "backward": _focal_loss.backward}
DEFORM_CONV = {
    "deform_conv_forward_cuda": returning_1(_deform_conv.v1_forward),
    "deform_conv_backward_input_cuda": returning_1(_deform_conv.v1_backward_input),
    "deform_conv_backward_parameters_cuda": returning_1(_deform_conv.v1_backward_weight),
    "modulated_deform_conv_cuda_forward": _deform_conv.lenient_v2_forward,
    "modulated_deform_conv_cuda_backward": _deform_conv.lenient_v2_backward,
}
DEFORM_POOL = {
    "deform_psroi_pooling_cuda_forward": _deform_pool_forward,
    "deform_psroi_pooling_cuda_backward": _deform_pool_backward,
}
MASKED_CONV = {
    "masked_im2col_forward": returning_1(_im2col),
    "masked_col2im_forward": returning_1(_col2im),
}

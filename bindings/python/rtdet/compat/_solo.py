"""SOLO's modules under `mmdet.ops`, which are those of mmdet 1.0."""

from __future__ import annotations

from typing import Any

import rtdet
from rtdet._generated import entries
from rtdet._generated.constants import ROI_PLUS_ONE, ROI_POOL_UNROUNDED
from rtdet.compat import _boxes, _bridge, _focal_loss, _masked_conv
from rtdet.compat._bridge import Tensor, returning_1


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
MASKED_CONV = {
    "masked_im2col_forward": returning_1(_im2col),
    "masked_col2im_forward": returning_1(_col2im),
}

"""`mmcv._ext` of mmcv 1.4 to 2.2. Tensors come by position, and the rest so or under these keywords."""

from __future__ import annotations

from typing import Any

import torch

from rtdet._generated import constants, entries
from rtdet._generated.constants import RADIANS_CCW, RADIANS_CW
from rtdet._wrappers import as_groups, convention_of
from rtdet.compat import (
    _boxes,
    _bridge,
    _composed,
    _corner_pool,
    _deform_conv,
    _deformable_detr,
    _masked_conv,
    _mmcv_features,
    _mmcv_points,
    _mmcv_polygons,
)
from rtdet.compat._bridge import Tensor, library, run, unless_empty


def _ones(like: Tensor, shape: tuple[int, ...]) -> Tensor:
    """mmcv's wrappers multiply by the loss's gradient themselves."""
    return like.new_ones(()).expand(shape)


def sigmoid_focal_loss_forward(
    input: Tensor, target: Tensor, weight: Tensor, output: Tensor, gamma: float, alpha: float
) -> None:
    tensors = (input, target, unless_empty(weight), output)
    entries.sigmoid_focal_loss_forward(
        *tensors, alpha=alpha, gamma=gamma, negative_is_background=True
    )


def sigmoid_focal_loss_backward(
    input: Tensor, target: Tensor, weight: Tensor, grad_input: Tensor, gamma: float, alpha: float
) -> None:
    tensors = (_ones(input, input.shape), input, target, unless_empty(weight), grad_input)
    entries.sigmoid_focal_loss_backward(
        *tensors, alpha=alpha, gamma=gamma, negative_is_background=True
    )


def softmax_focal_loss_forward(
    softmax: Tensor, target: Tensor, weight: Tensor, output: Tensor, gamma: float, alpha: float
) -> None:
    tensors = (softmax, target, unless_empty(weight), output)
    entries.softmax_focal_loss_forward(*tensors, alpha=alpha, gamma=gamma, normalized=True)


def softmax_focal_loss_backward(
    softmax: Tensor,
    target: Tensor,
    weight: Tensor,
    buff: Tensor,
    grad_input: Tensor,
    gamma: float,
    alpha: float,
) -> None:
    tensors = (_ones(softmax, target.shape), softmax, target, unless_empty(weight), grad_input)
    entries.softmax_focal_loss_backward(*tensors, alpha=alpha, gamma=gamma, normalized=True)


def _align_options(
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: int,
    aligned: bool,
) -> dict[str, Any]:
    return {
        "spatial_scale": spatial_scale,
        "sampling_ratio": sampling_ratio,
        "convention": convention_of("roi_align", aligned),
        "pool": constants.POOL_AVERAGE if pool_mode else constants.POOL_MAX,
    }


def roi_align_forward(
    input: Tensor,
    rois: Tensor,
    output: Tensor,
    argmax_y: Tensor,
    argmax_x: Tensor,
    *settings: Any,
    **named: Any,
) -> None:
    options, argmax = _align_options(*settings, **named), None
    if options["pool"] == constants.POOL_MAX:
        argmax = library().empty(output, (*output.shape, 2), library().real_type(input))
    entries.roi_align_forward(input, rois, output, argmax, **options)
    if argmax is not None:
        argmax_y.copy_(argmax[..., 0])
        argmax_x.copy_(argmax[..., 1])


def roi_align_backward(
    grad_output: Tensor,
    rois: Tensor,
    argmax_y: Tensor,
    argmax_x: Tensor,
    grad_input: Tensor,
    *settings: Any,
    **named: Any,
) -> None:
    options, argmax = _align_options(*settings, **named), None
    if options["pool"] == constants.POOL_MAX:
        real = getattr(torch, library().real_type(grad_input))
        argmax = torch.stack([argmax_y.to(real), argmax_x.to(real)], -1)
    entries.roi_align_backward(grad_output, rois, argmax, grad_input, **options)


def _pool_options(pooled_height: int, pooled_width: int, spatial_scale: float) -> dict[str, Any]:
    return {"spatial_scale": spatial_scale, "convention": constants.ROI_POOL_UNROUNDED}


def roi_pool_forward(
    input: Tensor, rois: Tensor, output: Tensor, argmax: Tensor, *settings: Any, **named: Any
) -> None:
    entries.roi_pool_forward(input, rois, output, argmax, **_pool_options(*settings, **named))


def roi_pool_backward(
    grad: Tensor, rois: Tensor, argmax: Tensor, grad_input: Tensor, *settings: Any, **named: Any
) -> None:
    entries.roi_pool_backward(grad, rois, argmax, grad_input, **_pool_options(*settings, **named))


def _deform_pool_options(
    pooled_height: int, pooled_width: int, spatial_scale: float, sampling_ratio: int, gamma: float
) -> dict[str, Any]:
    return {"spatial_scale": spatial_scale, "offset_scale": gamma, "sampling_ratio": sampling_ratio}


def deform_roi_pool_forward(
    input: Tensor, rois: Tensor, offset: Tensor, output: Tensor, *settings: Any, **named: Any
) -> None:
    tensors = (input, rois, unless_empty(offset), output)
    entries.deform_roi_pool_forward(*tensors, **_deform_pool_options(*settings, **named))


def deform_roi_pool_backward(
    grad_output: Tensor,
    input: Tensor,
    rois: Tensor,
    offset: Tensor,
    grad_input: Tensor,
    grad_offset: Tensor,
    *settings: Any,
    **named: Any,
) -> None:
    tensors = (input, rois, unless_empty(offset), grad_input, unless_empty(grad_offset))
    entries.deform_roi_pool_backward(
        grad_output, *tensors, **_deform_pool_options(*settings, **named)
    )


def _rotated_options(
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sampling_ratio: int = 0,
    aligned: bool = True,
    clockwise: bool = False,
    sample_num: int = 0,
) -> dict[str, Any]:
    """`sample_num` is mmcv 1.4's name for `sampling_ratio`."""
    return {
        "spatial_scale": spatial_scale,
        "sampling_ratio": sampling_ratio or sample_num,
        "aligned": aligned,
        "angle": RADIANS_CW if clockwise else RADIANS_CCW,
    }


def roi_align_rotated_forward(
    input: Tensor, rois: Tensor, output: Tensor, *settings: Any, **named: Any
) -> None:
    entries.roi_align_rotated_forward(input, rois, output, **_rotated_options(*settings, **named))


def roi_align_rotated_backward(
    grad_output: Tensor, rois: Tensor, grad_input: Tensor, *settings: Any, **named: Any
) -> None:
    entries.roi_align_rotated_backward(
        grad_output, rois, grad_input, **_rotated_options(*settings, **named)
    )


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    return _boxes.nms(boxes, scores, iou_threshold, offset, _bridge.is_on_gpu(boxes))


def softnms(
    boxes: Tensor,
    scores: Tensor,
    dets: Tensor,
    iou_threshold: float,
    sigma: float,
    min_score: float,
    method: int,
    offset: int,
) -> Tensor:
    options = (iou_threshold, sigma, min_score, method, offset, False)
    keep, kept_scores = run("soft_nms", boxes, scores, None, *options)
    dets[: len(keep), :4] = boxes[keep]
    dets[: len(keep), 4] = kept_scores
    return keep


def nms_match(dets: Tensor, iou_threshold: float) -> list[list[int]]:
    members, sizes = run("nms_match", dets[:, :4], dets[:, 4], iou_threshold, 0)
    return [group.tolist() for group in as_groups(members, sizes.tolist())]


def nms_rotated(dets: Tensor, scores: Tensor, order: Tensor, ranked: Tensor, *rest: Any) -> Tensor:
    """From 1.7 on, labels come before the threshold. In mmcv's kernels they have no effect."""
    iou_threshold = rest[-2]
    keep = _boxes.rotated_nms(ranked[:, :5], _boxes.equal_scores(dets), iou_threshold, RADIANS_CW)
    return order[keep]


def bbox_overlaps(
    bboxes1: Tensor, bboxes2: Tensor, ious: Tensor, mode: int, aligned: bool, offset: int
) -> None:
    # Some releases give aligned results a second dimension.
    ious = ious.view(-1) if aligned else ious
    _boxes.write_ious(
        entries.box_iou_forward, bboxes1, bboxes2, ious, mode=mode, aligned=aligned, offset=offset
    )


def box_iou_rotated(
    boxes1: Tensor, boxes2: Tensor, ious: Tensor, mode_flag: int, aligned: bool
) -> None:
    if ious.numel():
        ious = ious if aligned else ious.view(len(boxes1), len(boxes2))
        _boxes.write_ious(
            entries.box_iou_rotated,
            _boxes.first_on_host(5, boxes1),
            _boxes.first_on_host(5, boxes2),
            ious,
            angle=RADIANS_CW,
            mode=mode_flag,
            aligned=aligned,
        )


def ms_deform_attn_backward(*tensors: Tensor, im2col_step: int = 0) -> None:
    entries.ms_deform_attn_backward(tensors[5], *tensors[:5], *tensors[6:9])


_OWN_ENTRIES = _bridge.by_name(
    bbox_overlaps,
    box_iou_rotated,
    deform_roi_pool_backward,
    deform_roi_pool_forward,
    ms_deform_attn_backward,
    nms,
    nms_match,
    nms_rotated,
    roi_align_backward,
    roi_align_forward,
    roi_align_rotated_backward,
    roi_align_rotated_forward,
    roi_pool_backward,
    roi_pool_forward,
    sigmoid_focal_loss_backward,
    sigmoid_focal_loss_forward,
    softmax_focal_loss_backward,
    softmax_focal_loss_forward,
    softnms,
)
EXTENSION = {
    **_OWN_ENTRIES,
    **_mmcv_features.ENTRIES,
    **_mmcv_points.ENTRIES,
    **_mmcv_polygons.ENTRIES,
    **_composed.ENTRIES,
    **_corner_pool.ENTRIES,
    "deform_conv_forward": _deform_conv.v1_forward,
    "deform_conv_backward_input": _deform_conv.v1_backward_input,
    "deform_conv_backward_parameters": _deform_conv.v1_backward_weight,
    "modulated_deform_conv_forward": _deform_conv.lenient_v2_forward,
    "modulated_deform_conv_backward": _deform_conv.lenient_v2_backward,
    "masked_im2col_forward": _masked_conv.im2col,
    "masked_col2im_forward": _masked_conv.col2im,
    "ms_deform_attn_forward": _deformable_detr.forward,
    "get_compiler_version": _bridge.compiler_version,
    "get_compiling_cuda_version": _bridge.cuda_version,
}

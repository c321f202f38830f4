"""rtdet's operators for PyTorch, under torchvision's names and with its arguments and results.

They work with autograd, autocast, `torch.compile`, `torch.export` and CUDA graphs. The functions of
the same names in `rtdet` describe the further options.
"""

from rtdet._torch.attention import ms_deform_attn
from rtdet._torch.conv import deform_conv2d
from rtdet._torch.focal import sigmoid_focal_loss, softmax_focal_loss
from rtdet._torch.iou import box_iou
from rtdet._torch.nms import batched_nms, nms, nms_match, nms_padded, soft_nms, soft_nms_padded
from rtdet._torch.pyramid import multilevel_roi_align
from rtdet._torch.roi import (
    deform_ps_roi_pool,
    deform_roi_pool,
    roi_align,
    roi_align_lattice,
    roi_crop,
    roi_pool,
)
from rtdet._torch.rotated import box_iou_rotated, nms_rotated, nms_rotated_padded, roi_align_rotated

__all__ = [
    "batched_nms",
    "box_iou",
    "box_iou_rotated",
    "deform_conv2d",
    "deform_ps_roi_pool",
    "deform_roi_pool",
    "ms_deform_attn",
    "multilevel_roi_align",
    "nms",
    "nms_match",
    "nms_padded",
    "nms_rotated",
    "nms_rotated_padded",
    "roi_align",
    "roi_align_lattice",
    "roi_align_rotated",
    "roi_crop",
    "roi_pool",
    "sigmoid_focal_loss",
    "soft_nms",
    "soft_nms_padded",
    "softmax_focal_loss",
]

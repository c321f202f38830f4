"""A small call of each operator's Python function, on torch tensors."""

import torch
from torch.utils._pytree import tree_leaves

import references
from support.inputs import Inputs, call

CALLS = {
    "batched_nms": lambda d: call("batched_nms", d.boxes(6), d.uniform(6), d.integers(0, 1, 0, 0, 1, 2), 0.1),
    "nms": lambda d: call("nms", d.boxes(6), d.uniform(6), 0.2),
    "nms_padded": lambda d: call("nms_padded", d.boxes(6).view(2, 3, 4), d.uniform(2, 3), 0.1, 2),
    "roi_align": lambda d: call("roi_align", d.features(), d.rois(d.boxes(3)), 2),
    "max roi_align": lambda d: call("roi_align", d.features(), d.rois(d.boxes(3)), 2, mode="max"),
    "box_iou": lambda d: call("box_iou", d.boxes(5).requires_grad_(), d.boxes(4).requires_grad_()),
    "box_iou_rotated": lambda d: call("box_iou_rotated", d.rotated(5), d.rotated(4), angle="radians_cw"),
    "deform_conv2d": lambda d: call(
        "deform_conv2d", d.leaf(1, 4, 4, 5), d.leaf(1, 16, 3, 3), d.leaf(2, 2, 2, 2), d.leaf(2),
        stride=(1, 2), padding=(0, 1), mask=d.uniform(1, 8, 3, 3),
    ),
    "masked deform_conv2d": lambda d: call(
        "deform_conv2d", d.leaf(2, 2, 2, 3), d.leaf(2, 2, 2, 3), d.leaf(3, 2, 1, 1), None, 1, 0, 1, d.leaf(2, 1, 2, 3)
    ),
    "deform_roi_pool": lambda d: call("deform_roi_pool", d.features(), d.rois(d.boxes(3)), d.leaf(3, 2, 2, 2), 2),
    "deform_ps_roi_pool": lambda d: call(
        "deform_ps_roi_pool", d.features(4), d.rois(d.boxes(3)), d.leaf(3, 2, 2, 2), 2, group_size=2, sample_per_part=2
    ),
    "dense focal loss": lambda d: call(
        "sigmoid_focal_loss", d.leaf(2, 4, 3), d.uniform(2, 4, 3).requires_grad_(), 0.3, 1.5, "mean"
    ),
    "labelled focal loss": lambda d: call(
        "sigmoid_focal_loss", d.leaf(4, 3), d.integers(0, 3, -1, 2), reduction="sum", weight=d.uniform(3)
    ),
    "ms_deform_attn": lambda d: call(
        "ms_deform_attn", d.leaf(1, 8, 2, 3), d.integers([2, 3], [1, 2]), d.integers(0, 6),
        d.uniform(1, 3, 2, 2, 2, 2).requires_grad_(), d.leaf(1, 3, 2, 2, 2),
    ),
    "multilevel_roi_align": lambda d: call(
        "multilevel_roi_align", [d.features(), d.leaf(2, 2, 3, 3)], d.rois(d.boxes(6)), 2, [1, 0.5],
        rule="mmdet", canonical_size=1.5,
    ),
    "nms_match": lambda d: call("nms_match", d.boxes(6), d.uniform(6), 0.2),
    "nms_quadrilaterals": lambda d: call(
        "nms_quadrilaterals", d.boxes(6)[:, [0, 1, 2, 1, 2, 3, 0, 3]], d.uniform(6), 0.2
    ),
    "nms_rotated": lambda d: call("nms_rotated", d.rotated(6), d.uniform(6), 0.2, angle="radians_ccw"),
    "nms_rotated_padded": lambda d: call(
        "nms_rotated_padded", d.rotated(6)[None], d.uniform(1, 6), 0.2, 4, angle="degrees_cw"
    ),
    "roi_align_lattice": lambda d: call("roi_align_lattice", d.features(), d.rois(d.boxes(3)), (2, 3), 0.5),
    "roi_align_rotated": lambda d: call("roi_align_rotated", d.features(), d.rois(d.rotated(3)), 2, angle="radians_cw"),
    "roi_crop": lambda d: call("roi_crop", d.features(), d.leaf(4, 2, 3, 2)),
    "roi_pool": lambda d: call("roi_pool", d.features(), d.rois(d.boxes(3)), (2, 3), 0.8),
    "soft_nms": lambda d: call("soft_nms", d.boxes(6), d.uniform(6), 0.1, min_score=0.2),
    "soft_nms_padded": lambda d: call(
        "soft_nms_padded", d.boxes(6).view(2, 3, 4), d.uniform(2, 3), 2, idxs=d.integers([0, 0, 1], [1, 1, 1])
    ),
    "softmax_focal_loss": lambda d: call("softmax_focal_loss", d.leaf(4, 3), d.integers(0, 1, -1, 2)),
}  # fmt: skip
CALLS.update({name: module.example for name, module in references.modules().items()})


def leaves_of(arguments):
    return [a for a in tree_leaves(arguments) if isinstance(a, torch.Tensor) and a.requires_grad]


def with_gradients(the_call, library, stand_in=None):
    """The result, and the gradients of a weighted sum of it."""
    result, leaves = (stand_in or the_call)(library), leaves_of(the_call.arguments)
    if not leaves:
        return result
    weights = torch.linspace(-1, 2, result.numel(), device=result.device).view(result.shape)
    return result, torch.autograd.grad(result, leaves, weights.to(result.dtype))


DIFFERENTIABLE = [name for name in CALLS if leaves_of(CALLS[name](Inputs("cpu")).arguments)]
# Part of its formula counts as a constant, so finite differences do not check it.
WITH_A_HELD_WEIGHT = ["complete_box_iou_loss"]
IOU_LOSSES = [name for name in CALLS if name.endswith("box_iou_loss")]
VARYING_IN_LENGTH = [
    "batched_nms",
    "nms",
    "nms_match",
    "nms_quadrilaterals",
    "nms_rotated",
    "soft_nms",
]

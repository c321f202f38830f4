"""Compares torchvision's routines before and after rtdet takes over, on the device given.

usage: torchvision_checks.py DEVICE FILE. The first run keeps torchvision's own results in the file.
"""

import sys
from collections import Counter
from pathlib import Path

import torch
import torchvision
from torchvision.models import detection
from torchvision.ops import (
    MultiScaleRoIAlign,
    batched_nms,
    box_iou,
    deform_conv2d,
    roi_align,
    roi_pool,
)

import rtdet.compat
from rtdet._torch_library import Torch
from rtdet.compat import _state, _torchvision

DEVICE, EXPECTED = sys.argv[1], Path(sys.argv[2])
torch.backends.cudnn.allow_tf32 = False


def random(*shape):
    return torch.randn(shape).to(DEVICE).requires_grad_()


def random_boxes(count, side):
    corner = torch.rand(count, 2) * side / 2
    return torch.cat([corner, corner + 2 + torch.rand(count, 2) ** 2 * side / 2], 1).to(DEVICE)


def with_gradients(output, *leaves):
    grad = torch.randn(output.shape).to(output)
    return [output, *torch.autograd.grad(output, leaves, grad, allow_unused=True)]


def suppress(count, prepare=lambda f: f, labels_on=DEVICE):
    scores, labels = torch.randperm(count).float(), torch.randint(5, (count,))
    return prepare(batched_nms)(
        random_boxes(count, 99).round(), scores.to(DEVICE), labels.to(labels_on), 0.51
    )


def pool(strides, prepare=lambda f: f):
    features = {str(stride): random(2, 3, 512 // stride, 512 // stride) for stride in strides}
    pooler = prepare(MultiScaleRoIAlign(list(features), 3, 2, canonical_scale=112))
    output = pooler(features, [random_boxes(30, 512), random_boxes(9, 512)], [(512, 512)] * 2)
    return with_gradients(output, *features.values())


def convolve():
    leaves = [random(2, 4, 6, 6), random(2, 18, 4, 4), random(3, 4, 3, 3), random(2, 9, 4, 4)]
    return with_gradients(deform_conv2d(*leaves[:3], mask=leaves[3]), *leaves)


def pool_boxes(function):
    features = random(1, 3, 9, 9)
    return with_gradients(function(features, [random_boxes(5, 9)], 2), features)


def position_sensitive():
    features = random(1, 8, 9, 9)
    rois = torch.nn.functional.pad(random_boxes(5, 6), (1, 0))
    return [
        (*results, *torch.autograd.grad(results[0].square().sum(), features))
        for results in (
            torch.ops.torchvision.ps_roi_align(features, rois, 1.0, 1, 2, 2),
            torch.ops.torchvision.ps_roi_pool(features, rois, 1.0, 2, 1),
        )
    ]


def autocast(check, *arguments):
    with torch.autocast(DEVICE):
        return check(*arguments)


def repeatable(check, *arguments):
    # Without rtdet this mode raises, or compiles a RoIAlign, which takes long.
    torch.use_deterministic_algorithms("rtdet.torch" in sys.modules)
    try:
        return check(*arguments)
    finally:
        torch.use_deterministic_algorithms(False)


def overlap_rotated():
    boxes = (torch.rand(2, 30, 5) * torch.tensor([9, 9, 9, 9, 360])).to(DEVICE)
    return box_iou(*boxes, "cxcywhr"), box_iou(*boxes.double(), "xywhr")


def mask_rcnn():
    backbone = detection.backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet18", weights=None, norm_layer=torch.nn.BatchNorm2d
    )
    # The samples take everything, since a seed draws other ones with rtdet.
    counts = {
        "rpn_post_nms_top_n_test": 12,
        "rpn_post_nms_top_n_train": 10,
        "rpn_batch_size_per_image": 9999,
    }
    model = detection.MaskRCNN(backbone, 3, 64, 64, **counts).to(DEVICE)
    images, boxes = [torch.rand(3, 64, 64).to(DEVICE)], random_boxes(2, 64)
    labels, masks = torch.tensor([1, 2]), torch.ones(2, 64, 64, dtype=torch.uint8)
    losses = model(
        images, [{"boxes": boxes, "labels": labels.to(DEVICE), "masks": masks.to(DEVICE)}]
    )
    (found,) = model.eval()(images)
    assert len(found["boxes"])
    return losses, found["boxes"] / 64, found["scores"], found["labels"]


# Each with the operator of rtdet that must do the work.
CHECKS = {
    "batched_nms": (lambda: suppress(300), "nms"),
    "batched_nms of many": (lambda: suppress(26000), "nms"),
    "batched_nms with labels on the host": (lambda: suppress(300, labels_on="cpu"), "nms"),
    "pyramid": (lambda: pool([4, 8, 16]), "multilevel_roi_align_backward"),
    "pyramid with a gap": (lambda: pool([4, 16]), "roi_align_backward"),
    "one level": (lambda: pool([8]), "roi_align_backward"),
    "masked convolution": (convolve, "deform_conv_backward"),
    "autocast": (lambda: autocast(pool_boxes, roi_align), "roi_align_backward"),
    "repeatable roi_align": (lambda: repeatable(pool_boxes, roi_align), "roi_align_backward"),
    "repeatable roi_pool": (lambda: repeatable(pool_boxes, roi_pool), "roi_pool_backward"),
    "repeatable convolution": (lambda: repeatable(convolve), "deform_conv_backward"),
    "position-sensitive": (position_sensitive, "ps_roi_pool_backward"),
    "Mask R-CNN": (mask_rcnn, "multilevel_roi_align_forward"),
}
if hasattr(torch.jit, "script"):
    CHECKS["scripted batched_nms"] = (lambda: suppress(300, torch.jit.script), "nms")
    CHECKS["scripted pyramid"] = (lambda: pool([4, 8, 16], torch.jit.script), "roi_align_backward")
if torchvision.__version__ >= "0.27":
    CHECKS["rotated box_iou"] = (overlap_rotated, "box_iou_rotated")


def seeded(check):
    torch.manual_seed(0)
    return check()


def main():
    if not EXPECTED.exists():
        torch.save({name: seeded(check) for name, (check, _) in CHECKS.items()}, EXPECTED)
    expected = torch.load(EXPECTED, DEVICE)
    rtdet.compat.install()
    if not hasattr(torch.library, "get_kernel"):
        _torchvision.take_over(torchvision, DEVICE)  # which users get only on a GPU
    calls, call = Counter(), Torch.call
    Torch.call = lambda self, f, *rest: calls.update([f.__name__]) or call(self, f, *rest)
    for name, (check, operator) in CHECKS.items():
        calls.clear()
        torch.testing.assert_close(
            seeded(check),
            expected[name],
            rtol=1e-4,
            atol=2e-4,
            msg=lambda text, n=name: f"{n}: {text}",
        )
        is_ours = name != "position-sensitive" or _state.is_replaced("torchvision.extension")
        assert bool(calls[operator]) == is_ours, (name, calls)
    print("all agree")


if __name__ == "__main__":
    main()

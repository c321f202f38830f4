"""Puts a detector's results through rtdet and torchvision, and fails if they differ.

A program, so that each choice of image gets a fresh process:  compare_detections.py FOLDER DEVICE
"""

import sys
from pathlib import Path

import torch
import torchvision.ops as tv

import rtdet.torch as ops


def compare(found, device):
    boxes, scores, labels, features = (
        found[key].to(device) for key in ("boxes", "scores", "labels", "features")
    )
    for threshold in (0.3, 0.5, 0.7):
        keep = ops.nms(boxes, scores, threshold)
        assert torch.equal(keep, tv.nms(boxes, scores, threshold))
        assert 0 < len(keep) < len(boxes)
        by_class = ops.batched_nms(boxes, scores, labels, threshold)
        assert torch.equal(by_class, tv.batched_nms(boxes, scores, labels, threshold))

    worst = 0.0
    rois = [boxes[keep if device == "cuda" else keep[:8]]]
    features.requires_grad_()
    for size, ratio, aligned in ((7, 0, True), (14, 2, False)):
        ours, theirs = (
            m.roi_align(features, rois, size, found["scale"], ratio, aligned) for m in (ops, tv)
        )
        gradients = [
            torch.autograd.grad(output, features, theirs.detach())[0] for output in (ours, theirs)
        ]
        for a, b in ((ours, theirs), gradients):
            worst = max(worst, ((a - b).abs().max() / b.abs().max()).item())
            assert a.isfinite().all()
    assert worst < 2e-5, worst
    return worst


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).glob("*.pt")):
        print(
            f"{path.stem}: agrees, within {compare(torch.load(path), sys.argv[2]):.1e} of the largest value"
        )

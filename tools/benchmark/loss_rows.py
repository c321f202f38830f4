"""The sigmoid focal loss. torchvision takes dense targets, and rtdet the labels behind them."""

from __future__ import annotations

import inputs
import torch
from row import OPS, Case, Row, Work, both_ways, size_of
from torch.nn import functional


def loss(
    library: str, device: str, reduction: str = "none", anchors: int = 403_200, kinds: int = 80
) -> Case:
    logits, targets = (tensor.to(device) for tensor in inputs.anchor_logits(anchors, kinds))
    function = OPS[library].sigmoid_focal_loss
    if library == "torchvision":
        classes = logits.shape[1]
        targets = functional.one_hot(targets, classes + 1)[:, :classes].float()
        if reduction == "sum" and device == "cuda":
            function = torch.compile(function)
    return Case(lambda: function(logits, targets, reduction=reduction), [logits])


def _summed(library: str, device: str) -> Work:
    case = loss(library, device, "sum")
    logits = case.leaves[0].requires_grad_()
    return Work(lambda: torch.autograd.grad(case.forward(), logits)[0], 2 * size_of(logits))


ROWS = [
    Row("Focal loss, summed, both ways; the peer compiled", _summed, 1.4, 1.8, on_host_too=True),
    *both_ways(
        "Focal loss, unreduced",
        loss,
        (3.3, 2.2),
        (4, 2.6),
        (("mmcv", 372), ("mmcv", 350)),
    ),
]

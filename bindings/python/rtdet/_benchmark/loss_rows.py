"""The sigmoid focal loss. torchvision takes dense targets, and the others the labels behind them."""

from __future__ import annotations

import torch
from torch.nn import functional

from rtdet._benchmark import inputs
from rtdet._benchmark.libraries import ops_of
from rtdet._benchmark.row import Case, Row, Work, both_ways, size_of


def loss(
    library: str, device: str, reduction: str = "none", anchors: int = 403_200, kinds: int = 80
) -> Case:
    logits, targets = (tensor.to(device) for tensor in inputs.anchor_logits(anchors, kinds))
    function = ops_of(library).sigmoid_focal_loss
    if library in ("torchvision", "torch.compile"):
        classes = logits.shape[1]
        targets = functional.one_hot(targets, classes + 1)[:, :classes].float()
    return Case(lambda: function(logits, targets, reduction=reduction), [logits])


def _summed(library: str, device: str) -> Work:
    case = loss(library, device, "sum")
    logits = case.leaves[0].requires_grad_()
    return Work(lambda: torch.autograd.grad(case.forward(), logits)[0], 2 * size_of(logits))


_PEERS = ("torch.compile", "torchvision", "mmcv")

ROWS = [
    Row("Focal loss, summed, both ways", _summed, 1.45, 2.3, peers=_PEERS, on_host_too=True),
    *both_ways(
        "Focal loss, unreduced",
        loss,
        (3.8, 2.5),
        (4.3, 2.7),
        (("mmcv", 372), ("mmcv", 350)),
        peers=_PEERS,
    ),
]

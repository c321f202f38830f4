"""NMS and IoU."""

from __future__ import annotations

from typing import Callable

import torch
from torch import Tensor

from rtdet._benchmark import inputs
from rtdet._benchmark.libraries import ops_of
from rtdet._benchmark.row import Row, Work, size_of


def nms(
    count: int, threshold: float, kinds: int = 0, worst_case: Callable[[int], Tensor] | None = None
) -> Callable[[str, str], Work]:
    def prepare(library: str, device: str) -> Work:
        ops = ops_of(library)
        boxes = (worst_case or inputs.proposals)(count).to(device)
        falling = torch.arange(count, 0.0, -1)
        scores = (falling if worst_case else inputs.distinct_scores(count)).to(device)
        if not kinds:
            return Work(lambda: ops.nms(boxes, scores, threshold), size_of(boxes, scores))
        labels = inputs.classes(count, kinds).to(device)
        return Work(
            lambda: ops.batched_nms(boxes, scores, labels, threshold),
            size_of(boxes, scores, labels),
        )

    return prepare


def iou(n: int, m: int) -> Callable[[str, str], Work]:
    def prepare(library: str, device: str) -> Work:
        first, second = inputs.proposals(n).to(device), inputs.proposals(m, seed=1).to(device)
        return Work(
            lambda: ops_of(library).box_iou(first, second), size_of(first, second) + 4 * n * m
        )

    return prepare


def _rotated_iou(library: str, device: str) -> Work:
    first, second = (
        inputs.rotated_boxes(100).to(device),
        inputs.rotated_boxes(200_000, 1).to(device),
    )
    return Work(
        lambda: ops_of(library).box_iou_rotated(first, second, angle="radians_cw"),
        size_of(first, second) + 4 * len(first) * len(second),
    )


def _rotated_nms(count: int) -> Callable[[str, str], Work]:
    def prepare(library: str, device: str) -> Work:
        boxes, scores = (
            inputs.rotated_boxes(count).to(device),
            inputs.distinct_scores(count).to(device),
        )
        return Work(
            lambda: ops_of(library).nms_rotated(boxes, scores, 0.1, angle="radians_cw"),
            size_of(boxes, scores),
        )

    return prepare


_BOTH = ("torchvision", "mmcv")

ROWS = [
    Row("NMS 1,000", nms(1_000, 0.7), 12, 16, ("mmcv", 401), _BOTH, on_host_too=True),
    Row("NMS 6,000", nms(6_000, 0.7), 25, 35, ("mmcv", 1624), _BOTH, on_host_too=True),
    Row("NMS 12,000", nms(12_000, 0.7), 23, 35, ("mmcv", 2847), _BOTH),
    Row("NMS 30,000", nms(30_000, 0.7), 23, 40, ("mmcv", 7251), _BOTH),
    Row("NMS 100,000", nms(100_000, 0.7), 110, 200, peers=_BOTH),
    Row("NMS 5,000 in 80 classes", nms(5_000, 0.5, 80), 35, 60, peers=_BOTH, on_host_too=True),
    Row("NMS 10,000 in 5 classes", nms(10_000, 0.5, 5), 32, 50, peers=_BOTH),
    Row("NMS chain of 30,000", nms(30_000, 0.5, worst_case=inputs.chain), peers=_BOTH),
    Row("NMS 100,000 identical", nms(100_000, 0.5, worst_case=inputs.identical), peers=_BOTH),
    Row(
        "NMS 400,000 disjoint",
        nms(400_000, 0.5, worst_case=inputs.disjoint),
        fixed_peer=("limit", 1e6),
        peers=(),
    ),
    Row(
        "Box IoU 100 x 268,569",
        iou(100, 268_569),
        2.3,
        3,
        ("mmcv", 118),
        (*_BOTH, "torch.compile"),
        on_host_too=True,
    ),
    Row("Rotated IoU 100 x 200,000", _rotated_iou, 65, 90, ("mmcv", 2970), ("mmcv",)),
    Row("Rotated NMS 2,000", _rotated_nms(2_000), 10, 15, ("mmcv", 728), ("mmcv",)),
    Row("Rotated NMS 10,000", _rotated_nms(10_000), 85, 130, ("mmcv", 14385), ("mmcv",)),
]

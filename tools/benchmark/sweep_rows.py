"""Shapes that have no target of their own. On each we must at least match torchvision."""

from __future__ import annotations

import functools
from dataclasses import replace

import torch

from rtdet._benchmark import inputs
from rtdet._benchmark.box_rows import iou, nms
from rtdet._benchmark.deformable_rows import attention, convolution
from rtdet._benchmark.loss_rows import loss
from rtdet._benchmark.roi_rows import BOX, C4, Pooling
from rtdet._benchmark.row import Row, both_ways

_POOLINGS = {
    "16 RoIs": Pooling(256, 16, 16, 600, 7, images=1),
    "3 channels": replace(BOX, channels=3),
    "255 channels": replace(BOX, channels=255),
    "batch 16": Pooling(256, 8, 512, 224, 7, images=16),
    "10 times the RoIs": replace(BOX, rois_per_image=5120),
    "crowded": replace(BOX, is_crowded=True),
    "huge boxes": replace(BOX, rois_per_image=64, smallest=600, largest=1344),
}
_ALIGNMENTS = {
    **_POOLINGS,
    "huge boxes, ratio 2": replace(_POOLINGS["huge boxes"], ratio=2),
    "large boxes, ratio 2": Pooling(256, 4, 256, 600, 7, ratio=2),
    "stride 32, ratio 2": Pooling(256, 32, 512, 600, 7, ratio=2),
    "masks of 1 channel": Pooling(1, 1, 128, 600, 28),
    "colour crops of 224 x 224": Pooling(3, 1, 16, 600, 224),
    "colour crops in float16": Pooling(3, 1, 16, 600, 224, dtype=torch.float16),
    "4,096 on a small map": Pooling(16, 16, 4096, 448, 7, images=1, ratio=2, smallest=64),
    "masks of 21 channels": Pooling(21, 1, 128, 600, 28),
}
_MAXIMA = {**_POOLINGS, "stride 4": BOX, "8 large boxes": Pooling(256, 4, 4, 600, 7)}
_SINGLE, _HALF = torch.float32, torch.float16
_CONVOLUTIONS = {
    "16 at stride 64": convolution(16, 64, _SINGLE, images=1),
    "3 at stride 4": convolution(3, 4, _SINGLE),
    "67 at stride 8": convolution(67, 8, _SINGLE),
    "256 at stride 128": convolution(256, 128, _SINGLE),
    "512 in 64 groups": convolution(512, 16, _SINGLE, 64),
    "256 depthwise": convolution(256, 16, _SINGLE, 256),
    "16 in 16 offset groups": convolution(16, 8, _SINGLE, offset_groups=16),
    "64 in 8 offset groups": convolution(64, 8, _SINGLE, offset_groups=8),
    "float16, batch 20": convolution(256, 8, _HALF, images=20),
}
_ATTENTIONS = {
    "10 queries": attention(10, images=1),
    "17 channels": attention(900, channels=17),
    "900 queries, batch 16": attention(900, images=16),
    "scattered points": attention(None, spread=25.0),
}
_LOSSES = {
    "100 x 3": functools.partial(loss, anchors=100, kinds=3),
    "4,032,000 x 1": functools.partial(loss, anchors=4_032_000, kinds=1),
    "20,000 x 1,203": functools.partial(loss, anchors=20_000, kinds=1203),
}

ROWS = [
    *(
        row
        for name, job in _ALIGNMENTS.items()
        for row in both_ways(f"RoIAlign, {name}", job.align)
    ),
    *(row for name, job in _MAXIMA.items() for row in both_ways(f"RoIPool, {name}", job.pool)),
    *both_ways("RoI crop, 67 channels", replace(C4, channels=67, size=14).crop),
    Row("NMS 10", nms(10, 0.7)),
    Row("NMS 100", nms(100, 0.7)),
    Row("NMS 120,000 at 0.95", nms(120_000, 0.95)),
    # With fewer boxes torchvision would shift each class, and round some verdicts the other way.
    Row("NMS 30,000 in 1,203 classes", nms(30_000, 0.5, 1203)),
    Row("NMS 2,000 identical", nms(2_000, 0.5, worst_case=inputs.identical)),
    Row("Box IoU 3 x 5", iou(3, 5)),
    Row("Box IoU 268,569 x 20", iou(268_569, 20)),
    Row("Box IoU 1,000 x 268,569", iou(1_000, 268_569)),
    *(
        row
        for name, case in _CONVOLUTIONS.items()
        for row in both_ways(f"Convolution {name}", case)
    ),
    *both_ways("Convolution 128 at stride 16", convolution(128, 16, _SINGLE), on_host_too=True),
    *both_ways("Convolution 512 at stride 32", convolution(512, 32, _SINGLE), on_host_too=True),
    *(row for name, case in _ATTENTIONS.items() for row in both_ways(f"Attention, {name}", case)),
    *(row for name, case in _LOSSES.items() for row in both_ways(f"Focal loss, {name}", case)),
]

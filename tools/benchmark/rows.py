"""What is timed, and the speed-up that each row must reach and aims for."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any, Callable, Iterator

import inputs
import torch
from torch import Tensor


@dataclass
class Row:
    name: str
    # Given rtdet.torch or torchvision.ops and a device, returns the call to time.
    prepare: Callable[[Any, str], Callable[[], Tensor]]
    must: float = 1
    goal: float | None = None
    # Microseconds that stand in for torchvision's on an H100: mmcv 2.2's known time where
    # mmcv is the faster peer, or a limit where no peer can run.
    fixed_peer: tuple[str, float] | None = None
    runs_in_torchvision: bool = True
    on_host_too: bool = False


@dataclass(frozen=True)
class Pooling:
    channels: int
    stride: int
    rois_per_image: int
    largest: float
    size: int
    images: int = 2
    ratio: int = 0
    dtype: torch.dtype = torch.float32
    layout: torch.memory_format = torch.contiguous_format

    def prepare(self, ops: Any, device: str, backward: bool) -> Callable[[], Tensor]:
        features = inputs.feature_map(self.images, self.channels, self.stride)
        features = features.to(device, self.dtype).contiguous(memory_format=self.layout)
        rois = inputs.rois(self.images, self.rois_per_image, self.largest).to(device, self.dtype)
        features.requires_grad_(backward)

        def forward() -> Any:
            return ops.roi_align(features, rois, self.size, 1 / self.stride, self.ratio, True)

        if not backward:
            return forward
        output = forward()
        grad = torch.randn(
            output.shape, generator=torch.Generator(device).manual_seed(0), device=device
        )
        grad = grad.to(self.dtype)
        return lambda: torch.autograd.grad(output, features, grad, retain_graph=True)[0]


def _pooling_rows(
    name: str,
    pooling: Pooling,
    must: tuple[float, float] = (1, 1),
    goal: tuple[float | None, float | None] = (None, None),
    on_host_too: bool = False,
) -> Iterator[Row]:
    for backward, direction in enumerate(("forward", "backward")):
        prepare = functools.partial(pooling.prepare, backward=bool(backward))
        title = f"RoIAlign {name}, {direction}"
        yield Row(title, prepare, must[backward], goal[backward], on_host_too=on_host_too)


def _nms(
    count: int, threshold: float, kinds: int = 0, worst_case: Callable[[int], Tensor] | None = None
) -> Callable[[Any, str], Callable[[], Tensor]]:
    def prepare(ops: Any, device: str) -> Callable[[], Tensor]:
        boxes = (worst_case or inputs.proposals)(count).to(device)
        falling = torch.arange(count, 0.0, -1)
        scores = (falling if worst_case else inputs.distinct_scores(count)).to(device)
        if not kinds:
            return lambda: ops.nms(boxes, scores, threshold)
        labels = inputs.classes(count, kinds).to(device)
        return lambda: ops.batched_nms(boxes, scores, labels, threshold)

    return prepare


_BOX: dict[str, Any] = {
    "channels": 256,
    "stride": 4,
    "rois_per_image": 512,
    "largest": 112,
    "size": 7,
}

ROWS = [
    *_pooling_rows("box", Pooling(**_BOX), (2.5, 7), (4, 14), on_host_too=True),
    *_pooling_rows(
        "box, channels-last", Pooling(**_BOX, layout=torch.channels_last), (6, 8), (10, 15)
    ),
    *_pooling_rows("box, float16", Pooling(**_BOX, dtype=torch.float16), (4, 10), (8, 25)),
    *_pooling_rows("mask", Pooling(256, 4, 128, 112, 14), (3.2, 3.5), (4.5, 6), on_host_too=True),
    *_pooling_rows("C4", Pooling(1024, 16, 256, 600, 14), (6.5, 7), (10, 16)),
    Row("NMS 1,000", _nms(1_000, 0.7), 5, 12, ("mmcv", 401), on_host_too=True),
    Row("NMS 6,000", _nms(6_000, 0.7), 10, 30, ("mmcv", 1624), on_host_too=True),
    Row("NMS 12,000", _nms(12_000, 0.7), 10, 30, ("mmcv", 2847)),
    Row("NMS 30,000", _nms(30_000, 0.7), 7, 30, ("mmcv", 7251)),
    Row("NMS 100,000", _nms(100_000, 0.7), 40, 200),
    Row("NMS 5,000 in 80 classes", _nms(5_000, 0.5, 80), 25, 60, on_host_too=True),
    Row("NMS 10,000 in 5 classes", _nms(10_000, 0.5, 5), 20, 50),
    Row("NMS chain of 30,000", _nms(30_000, 0.5, worst_case=inputs.chain)),
    Row("NMS 100,000 identical", _nms(100_000, 0.5, worst_case=inputs.identical)),
    Row(
        "NMS 400,000 disjoint",
        _nms(400_000, 0.5, worst_case=inputs.disjoint),
        fixed_peer=("limit", 1e6),
        runs_in_torchvision=False,
    ),
    Row("NMS 100", _nms(100, 0.7)),
    *_pooling_rows("16 RoIs", Pooling(256, 16, 16, 600, 7, images=1)),
    *_pooling_rows("stride 32, ratio 2", Pooling(256, 32, 512, 600, 7, ratio=2)),
    *_pooling_rows("large boxes, ratio 2", Pooling(256, 4, 256, 600, 7, ratio=2)),
    *_pooling_rows("batch 16", Pooling(256, 8, 512, 224, 7, images=16)),
]

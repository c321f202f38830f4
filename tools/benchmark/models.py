"""Whole detectors with random weights, with and without rtdet. Needs transformers and timm."""

from __future__ import annotations

import statistics
import time
from typing import Any, Callable, Iterator

import inputs
import torch
import torchvision
from torch import Tensor, nn
from torchvision.models import detection

import rtdet.compat
import rtdet.torch

IMAGES, OBJECTS = 2, 8
Steps = tuple[Callable[[], object], Callable[[], object]]  # training, and inference


class _DeformableConvolution(nn.Module):
    def __init__(self, plain: nn.Conv2d) -> None:
        super().__init__()
        channels, stride = plain.in_channels, plain.stride[0]
        self.steer = nn.Conv2d(channels, 27, 3, stride, 1)
        self.convolve = torchvision.ops.DeformConv2d(channels, channels, 3, stride, 1, bias=False)

    def forward(self, features: Tensor) -> Any:
        offset, mask = self.steer(features).split([18, 9], 1)
        return self.convolve(features, offset, mask.sigmoid())


def _steps(model: nn.Module, loss: Callable[[], Any], detect: Callable[[], object]) -> Steps:
    # The weights stay as they are, so that both runs meet the same boxes.
    optimizer = torch.optim.SGD([p for p in model.parameters() if p.requires_grad], lr=0)

    def train() -> None:
        model.train()
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    def infer() -> None:
        model.eval()
        with torch.no_grad():
            detect()

    return train, infer


def _boxes(image: int, device: str) -> Tensor:
    corners = inputs.proposals(OBJECTS, seed=image, smallest=64).to(device)
    return torch.cat([corners[:, :2], corners[:, 2:] + 1], 1)


def _rcnn(is_deformable: bool, images: Tensor) -> Steps:
    build = detection.fasterrcnn_resnet50_fpn if is_deformable else detection.maskrcnn_resnet50_fpn
    sizes = {"min_size": images.shape[2], "max_size": images.shape[3]}
    model = build(weights_backbone=None, box_score_thresh=0.015, **sizes)
    for stage in ("layer2", "layer3", "layer4") if is_deformable else ():
        for block in model.backbone.body[stage]:
            block.conv2 = _DeformableConvolution(block.conv2)
    model.to(images.device)
    labels = torch.arange(1, OBJECTS + 1, device=images.device)
    masks = torch.ones((OBJECTS, *images.shape[2:]), dtype=torch.uint8, device=images.device)
    targets = [
        {"boxes": _boxes(image, images.device.type), "labels": labels, "masks": masks}
        for image in range(IMAGES)
    ]
    return _steps(
        model, lambda: sum(model(list(images), targets).values()), lambda: model(list(images))
    )


def _deformable_detr(images: Tensor) -> Steps:
    import transformers

    config = transformers.DeformableDetrConfig(id2label={label: str(label) for label in range(91)})
    model: Any = transformers.DeformableDetrForObjectDetection(config)
    model.to(images.device)
    size = torch.tensor([inputs.WIDTH, inputs.HEIGHT] * 2, device=images.device)
    labels = [
        {
            "class_labels": torch.arange(OBJECTS, device=images.device),
            "boxes": torchvision.ops.box_convert(
                _boxes(image, images.device.type) / size, "xyxy", "cxcywh"
            ),
        }
        for image in range(IMAGES)
    ]
    return _steps(model, lambda: model(images, labels=labels).loss, lambda: model(images))


def _switch_to_rtdet() -> None:
    from transformers.models.deformable_detr import modeling_deformable_detr

    def attend(_: object, value: Tensor, shapes: Tensor, listed: object, *rest: Any) -> Tensor:
        return rtdet.torch.ms_deform_attn(value, shapes, *rest[:3])

    attention: Any = modeling_deformable_detr.MultiScaleDeformableAttention
    attention.forward = attend
    rtdet.compat.install()


def _milliseconds(step: Callable[[], object]) -> float:
    times = []
    for _ in range(15):
        torch.cuda.synchronize()
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[3:])


def detectors(images: Tensor) -> dict[str, Steps]:
    torch.manual_seed(0)
    return {
        "Mask R-CNN": _rcnn(False, images),
        "Faster R-CNN, deformable C3 to C5": _rcnn(True, images),
        "Deformable DETR": _deformable_detr(images),
    }


def measurements() -> Iterator[tuple[str, float, float]]:
    """Name, and milliseconds without rtdet and with it. torchvision stays taken over afterwards."""
    torch.backends.cuda.matmul.allow_tf32 = False
    images = torch.rand(IMAGES, 3, inputs.HEIGHT, inputs.WIDTH, device="cuda")
    steps = {
        f"{name}, {kind}": step
        for name, pair in detectors(images).items()
        for kind, step in zip(("training step", "inference"), pair)
    }
    without = {name: _milliseconds(step) for name, step in steps.items()}
    _switch_to_rtdet()
    for name, step in steps.items():
        yield name, without[name], _milliseconds(step)

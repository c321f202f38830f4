"""Whole detectors of torchvision, transformers and ultralytics, with random weights. No rtdet here.

A builder's keywords go to the library's configuration. The tests use them to make small models.
"""

from __future__ import annotations

import copy
import functools
import importlib
import os
import tempfile
from typing import Any, Callable, Dict, NamedTuple, Sequence

import torch
from torch import Tensor, nn
from torchvision import ops
from torchvision.models import detection

os.environ.update(HF_HUB_OFFLINE="1", YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0")
os.environ.setdefault("YOLO_CONFIG_DIR", tempfile.gettempdir())

CLASSES = 80
# Each image's objects. The mean is 7.4, and COCO's 7.3.
USUAL_COUNTS = (5, 11, 2, 7, 1, 19, 3, 8, 4, 14, 2, 6, 1, 27, 3, 5)
Results = Dict[str, Any]


class Scene:
    """A batch of blotchy images, with objects that are ellipses."""

    def __init__(self, counts: Sequence[int], height: int, width: int, device: str) -> None:
        coarse = nn.functional.interpolate(torch.rand(len(counts), 3, 24, 32), (height, width))
        self.images = (0.8 * coarse + 0.2 * torch.rand_like(coarse)).to(device)
        self.size, self.corners, self.labels = (height, width), [], []
        for count in counts:
            sides = 0.03 * 20 ** torch.rand(count, 1) * (0.6 + 0.8 * torch.rand(count, 2))
            start = torch.rand(count, 2) * (1 - sides)
            self.corners.append(torch.cat([start, start + sides], 1).to(device))
            self.labels.append(torch.randint(1, CLASSES, (count,)).to(device))
        self.centred = [ops.box_convert(each, "xyxy", "cxcywh") for each in self.corners]

    def masks(self) -> list[Tensor]:
        y, x = (torch.linspace(0, 1, side, device=self.images.device) for side in self.size)
        return [
            ((x - cx) / w) ** 2 + ((y[:, None] - cy) / h) ** 2 < 0.25
            for cx, cy, w, h in (boxes.T[..., None, None] for boxes in self.centred)
        ]


class Detector(NamedTuple):
    model: Any
    losses: Callable[[], Results]  # of which "loss" is the one to train on
    detect: Callable[[float], list[Results]]  # above a threshold; each image's has "scores"
    usual_detections: int
    optimizer: Callable[..., Any] = functools.partial(torch.optim.SGD, momentum=0.9)


_ADAMW = functools.partial(torch.optim.AdamW, fused=True)


@torch.no_grad()
def settle_norms(model: nn.Module, *inputs: Any, **keywords: Any) -> None:
    """Without the statistics of training, random weights overflow float16."""

    def take_statistics(norm: Any, given: tuple[Tensor]) -> None:
        variance, mean = torch.var_mean(given[0], (0, 2, 3))
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance)

    norms = (module for module in model.modules() if hasattr(module, "running_var"))
    hooks = [norm.register_forward_pre_hook(take_statistics) for norm in norms]
    model.eval()(*inputs, **keywords)
    for hook in hooks:
        hook.remove()


def of_torchvision(kind: str, scene: Scene, backbone: Any = None, **options: Any) -> Detector:
    """Set up as the pretrained ones are: frozen norms, and images enlarged by 5/3."""
    levels = {}
    if kind == "RetinaNet":
        top = ops.feature_pyramid_network.LastLevelP6P7(256, 256)
        levels = {"returned_layers": [2, 3, 4], "extra_blocks": top}
    backbone = backbone or detection.backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet50", weights=None, norm_layer=ops.FrozenBatchNorm2d, **levels
    )
    model = getattr(detection, kind)(backbone, 91, min_size=scene.size[0] * 5 // 3, **options)
    if kind == "RetinaNet":  # whose scores would all tie
        model.head.classification_head.cls_logits.weight.data *= 100
    images, scale = list(scene.images), scene.images.new_tensor(scene.size[::-1] * 2)
    settle_norms(model.to(scale.device), images)
    targets = [{"boxes": b * scale, "labels": c} for b, c in zip(scene.corners, scene.labels)]
    for target, masks in zip(targets, scene.masks() if kind == "MaskRCNN" else ()):
        target["masks"] = masks.byte()

    def losses() -> Results:
        parts = model(images, targets)
        return {"loss": sum(parts.values()), **parts}

    def detect(threshold: float) -> Any:
        getattr(model, "roi_heads", model).score_thresh = threshold
        return model(images)

    return Detector(model, losses, detect, 150 if kind == "RetinaNet" else 35)


def of_detr(kind: str, processor_kind: str, scene: Scene, **options: Any) -> Detector:
    transformers = importlib.import_module("transformers")
    config = getattr(transformers, f"{kind}Config")(num_labels=CLASSES, **options)
    model = getattr(transformers, f"{kind}ForObjectDetection")(config).to(scene.images.device)
    processor = getattr(transformers, f"{processor_kind}ImageProcessor")()
    settle_norms(model, scene.images)
    targets = [{"boxes": b, "class_labels": c} for b, c in zip(scene.centred, scene.labels)]

    def losses() -> Results:
        outputs = model(scene.images, labels=targets)
        return {"loss": outputs.loss, **outputs.loss_dict}

    def detect(threshold: float) -> Any:
        sizes = [scene.size] * len(targets)
        return processor.post_process_object_detection(model(scene.images), threshold, sizes)

    return Detector(model, losses, detect, 10, _ADAMW)


def mask2former(scene: Scene, **options: Any) -> Detector:
    transformers = importlib.import_module("transformers")
    swin_tiny = transformers.SwinConfig(out_features=[f"stage{n}" for n in (1, 2, 3, 4)])
    config = transformers.Mask2FormerConfig(
        num_labels=CLASSES, **{"backbone_config": swin_tiny, **options}
    )
    model = transformers.Mask2FormerForUniversalSegmentation(config).to(scene.images.device)
    processor = transformers.Mask2FormerImageProcessor()
    targets = {
        "mask_labels": [each.float() for each in scene.masks()],
        "class_labels": scene.labels,
    }

    def detect(threshold: float) -> list[Results]:
        sizes = [(480, 640)] * len(scene.labels)
        found = processor.post_process_instance_segmentation(
            model(scene.images), threshold, target_sizes=sizes
        )
        return [{**each, "scores": [s["score"] for s in each["segments_info"]]} for each in found]

    return Detector(
        model, lambda: {"loss": model(scene.images, **targets).loss}, detect, 10, _ADAMW
    )


def yolo_batch(scene: Scene) -> Results:
    images = [torch.full_like(labels, image) for image, labels in enumerate(scene.labels)]
    columns = {"batch_idx": images, "cls": scene.labels, "bboxes": scene.centred}
    return {
        "img": scene.images,
        **{name: torch.cat(parts).float() for name, parts in columns.items()},
    }


def yolo(
    scene: Scene, config: str = "yolo11n.yaml", dtype: torch.dtype = torch.float16
) -> Detector:
    """As ultralytics runs it: channels-last, and for inference fused and in `dtype`."""
    tasks, nms, settings = (
        importlib.import_module(f"ultralytics.{name}") for name in ("nn.tasks", "utils.nms", "cfg")
    )
    model = tasks.DetectionModel(config, nc=CLASSES, verbose=False).to(scene.images.device)
    model.args = settings.get_cfg()
    settle_norms(model, scene.images)
    fused = copy.deepcopy(model).fuse(verbose=False).to(dtype, memory_format=torch.channels_last)
    model.to(memory_format=torch.channels_last)
    batch, images = yolo_batch(scene), scene.images.to(dtype)

    def detect(threshold: float) -> list[Results]:
        with torch.autocast(images.device.type, enabled=False):
            return [
                {"scores": rows} for rows in nms.non_max_suppression(fused(images), threshold, 0.7)
            ]

    return Detector(model, lambda: {"loss": model(batch)[0].sum()}, detect, 20)


class Workload(NamedTuple):
    build: Callable[..., Detector]
    batch: tuple[int, int, int]  # images, height and width
    must: tuple[float, float]  # inference, and training
    goal: tuple[float, float]


_RCNN_BATCH = (2, 480, 800)
WORKLOADS = {
    "Faster R-CNN": Workload(functools.partial(of_torchvision, "FasterRCNN"), _RCNN_BATCH, (1.65, 1.5), (1.9, 1.8)),
    "Mask R-CNN": Workload(functools.partial(of_torchvision, "MaskRCNN"), _RCNN_BATCH, (2.8, 1.5), (3.8, 1.8)),
    "RetinaNet": Workload(functools.partial(of_torchvision, "RetinaNet"), _RCNN_BATCH, (1.4, 1.15), (1.6, 1.3)),
    "RT-DETRv2": Workload(functools.partial(of_detr, "RTDetrV2", "RTDetr"), (16, 640, 640), (1.03, 1.4), (1.1, 1.7)),
    "Deformable DETR": Workload(
        functools.partial(of_detr, "DeformableDetr", "DeformableDetr", auxiliary_loss=True),
        (2, 800, 1344), (1.25, 1.6), (1.4, 2.0),
    ),
    "Mask2Former": Workload(mask2former, (2, 1024, 1024), (1.3, 1.25), (1.5, 1.5)),
    "YOLO11n": Workload(yolo, (16, 640, 640), (1.3, 1.1), (1.6, 1.2)),
}  # fmt: skip


def build(name: str, device: str, **options: Any) -> Detector:
    images, height, width = WORKLOADS[name].batch
    torch.manual_seed(0)
    return WORKLOADS[name].build(Scene(USUAL_COUNTS[:images], height, width, device), **options)


def usual_threshold(detector: Detector) -> float:
    """Random weights give scores of any size. So the threshold is the one that finds the usual number."""
    low, high = 0.0, 1.0
    for _ in range(16):
        threshold = (low + high) / 2
        counts = [len(found["scores"]) for found in detector.detect(threshold)]
        share = sum(counts) / len(counts) / detector.usual_detections
        if 0.8 < share < 1.25:
            break
        low, high = (threshold, high) if share > 1 else (low, threshold)
    return threshold

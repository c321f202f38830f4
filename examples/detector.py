"""Candidate boxes and feature maps from a pretrained detector, for scikit-image's photographs.

DETR sees each photograph at three sizes and mirrored. As with any test-time augmentation, that
finds each object several times, and NMS has to merge the copies.

    python examples/detector.py FOLDER    saves the results, for a machine with no network
"""

from __future__ import annotations

import functools
import sys
from pathlib import Path
from typing import Any

import skimage.data
import torch

MODEL = "facebook/detr-resnet-50"
PHOTOGRAPHS = ("coffee", "astronaut", "chelsea")
SHORTER_SIDES = (384, 448, 512)
FEATURE_STRIDE = 8


@functools.lru_cache(None)
def _load_model() -> tuple[Any, Any]:
    import transformers

    processor = transformers.AutoImageProcessor.from_pretrained(MODEL)
    return processor, transformers.DetrForObjectDetection.from_pretrained(MODEL).eval()


@torch.no_grad()
def detect(name: str) -> dict[str, Any]:
    """The photograph [3, h, w]; boxes in its pixels, scores and labels; a feature map and its scale."""
    processor, model = _load_model()
    pixels = torch.from_numpy(getattr(skimage.data, name)()).permute(2, 0, 1)
    height, width = pixels.shape[1:]
    boxes, scores, labels = [], [], []
    for side in SHORTER_SIDES:
        size = {"shortest_edge": side, "longest_edge": 4 * side}
        image = processor(images=pixels, size=size, return_tensors="pt").pixel_values
        result = model(pixel_values=torch.cat([image, image.flip(-1)]))
        centres, sizes = result.pred_boxes.chunk(2, -1)
        centres[1, :, 0] = 1 - centres[1, :, 0]
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], -1).flatten(0, 1)
        best = result.logits.softmax(-1)[..., :-1].flatten(0, 1).max(-1)  # the last is "nothing"
        boxes.append(corners * torch.tensor([width, height] * 2))
        scores.append(best.values)
        labels.append(best.indices)

    levels = [level for level, _ in model.model.backbone(image, torch.ones_like(image[:, 0]))]
    features = min(
        levels, key=lambda level: abs(image.shape[-1] / level.shape[-1] - FEATURE_STRIDE)
    )
    return {
        "photograph": pixels.contiguous(),
        "boxes": torch.cat(boxes),
        "scores": torch.cat(scores),
        "labels": torch.cat(labels),
        "names": dict(model.config.id2label),
        "features": features.contiguous(),
        "scale": image.shape[-1] / width / FEATURE_STRIDE,
    }


def detections(name: str, saved_in: Path | None) -> dict[str, Any]:
    if saved_in is None:
        return detect(name)
    saved: dict[str, Any] = torch.load(saved_in / f"{name}.pt", weights_only=True)
    return saved


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for photograph in PHOTOGRAPHS:
        torch.save(detect(photograph), Path(sys.argv[1]) / f"{photograph}.pt")

"""A detector's whole inference in one CUDA graph: from pixels to boxes, with NMS.

torchvision's RetinaNet waits for the GPU dozens of times while it selects its detections, which a graph
cannot do. `select_detections` never waits: it gives results of a fixed size, and their counts.

    python examples/cuda_graph.py [--pretrained]
"""

from __future__ import annotations

import argparse
import statistics
import time
from typing import Any, Callable

import torch
from torch import Tensor
from torchvision.models import detection

import rtdet.torch as ops

IMAGES, HEIGHT, WIDTH = 2, 480, 640


def without_waits(model: Any, images: Tensor) -> Callable[[], tuple[Tensor, ...]]:
    """The model's inference on whatever `images` holds. All that depends on shapes is made here."""
    batch, _ = model.transform(list(images))
    levels = list(model.backbone(batch.tensors).values())
    anchors = torch.stack(model.anchor_generator(batch, levels))
    per_place = model.anchor_generator.num_anchors_per_location()
    level_sizes = torch.tensor(
        [n * level[0, 0].numel() for n, level in zip(per_place, levels)]
    ).cuda()
    image_sizes = torch.tensor(batch.image_sizes).cuda()
    mean, deviation = (
        images.new_tensor(values)[:, None, None]
        for values in (model.transform.image_mean, model.transform.image_std)
    )

    def detect() -> tuple[Tensor, ...]:
        outputs = model.head(list(model.backbone((images - mean) / deviation).values()))
        return ops.select_detections(
            outputs["bbox_regression"], outputs["cls_logits"], model.nms_thresh, model.detections_per_img,
            sigmoid=True, score_threshold=model.score_thresh, top_k=model.topk_candidates,
            anchors=anchors, level_sizes=level_sizes, image_sizes=image_sizes,
        )  # fmt: skip

    return detect


def milliseconds(step: Callable[[], object]) -> float:
    times = []
    for _ in range(30):
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def build(is_pretrained: bool) -> Any:
    torch.manual_seed(0)
    model = detection.retinanet_resnet50_fpn(
        weights="DEFAULT" if is_pretrained else None,
        weights_backbone=None,
        min_size=HEIGHT,
        max_size=WIDTH,
    )
    if not is_pretrained:  # so that it finds something
        model.score_thresh = 0.0
    return model.cuda().eval()


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pretrained", action="store_true", help="download COCO's weights")
    is_pretrained = parser.parse_args().pretrained
    if not torch.cuda.is_available():
        parser.error("torch sees no GPU")
    model, images = build(is_pretrained), torch.rand(IMAGES, 3, HEIGHT, WIDTH, device="cuda")
    detect, graph = without_waits(model, images), torch.cuda.CUDAGraph()
    detect()
    with torch.cuda.graph(graph):
        _, scores, _, _, counts = detect()

    images.copy_(torch.rand_like(images))
    graph.replay()
    for own, count, expected in zip(scores, counts.tolist(), model(list(images))):
        torch.testing.assert_close(own[:count], expected["scores"], rtol=1e-2, atol=1e-4)
    print(f"{counts.tolist()} detections, with torchvision's scores")
    print(f"torchvision: {milliseconds(lambda: model(list(images))):.1f} ms")
    print(f"without waits: {milliseconds(detect):.1f} ms")
    print(f"as one graph: {milliseconds(graph.replay):.1f} ms")


if __name__ == "__main__":
    main()

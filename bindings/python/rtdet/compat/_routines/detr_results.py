"""The post-processing of DETR's kin, which waits three times or more for each image."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

import rtdet.torch as ops
from rtdet.compat._routines.replacing import relying_on
from rtdet.compat._routines.tensors import cut, require, rows_at

_CORNERS = "center_to_corners_format transformers.image_transforms:_center_to_corners_format_torch"


def _best(
    outputs: Any, most: int, threshold: float, sizes: Any, size_type: torch.dtype | None
) -> list[dict[str, Tensor]]:
    logits, centred = outputs.logits, outputs.pred_boxes
    scores, places = logits.sigmoid().flatten(1).topk(most)
    centres, sides = rows_at(centred, places // logits.shape[2]).chunk(2, 2)
    boxes = torch.cat([centres - 0.5 * sides, centres + 0.5 * sides], 2)
    if sizes is not None:
        require(len(sizes) == len(logits), "a size for each image")
        sizes = torch.as_tensor(sizes, dtype=size_type) if isinstance(sizes, list) else sizes
        boxes = (
            boxes * sizes.flip(1).repeat(1, 2).to(boxes.device, non_blocking=boxes.is_cuda)[:, None]
        )
    # Those that pass come first, unless a NaN does.
    lengths = (scores > threshold).sum(1).masked_fill_(scores[:, 0].isnan(), -1).tolist()
    require(min(lengths) >= 0, "scores that are numbers")
    columns = (cut(each, lengths) for each in (scores, places % logits.shape[2], boxes))
    return [dict(zip(("scores", "labels", "boxes"), own)) for own in zip(*columns)]


@relying_on(_CORNERS)
def of_rt_detr(
    self: Any,
    outputs: Any,
    threshold: float = 0.5,
    target_sizes: Any = None,
    use_focal_loss: bool = True,
) -> list[dict[str, Tensor]]:
    require(use_focal_loss, "sigmoid scores")
    return _best(outputs, outputs.logits.shape[1], threshold, target_sizes, None)


@relying_on(_CORNERS)
def of_deformable_detr(
    self: Any, outputs: Any, threshold: float = 0.5, target_sizes: Any = None, top_k: int = 100
) -> list[dict[str, Tensor]]:
    most = min(top_k, outputs.logits[0].numel())
    return _best(outputs, most, threshold, target_sizes, torch.get_default_dtype())


def masks_of_rfdetr(
    out_masks: Tensor, scores: Tensor, labels: Tensor, boxes: Tensor, topk_boxes: Tensor,
    target_sizes: Tensor, upsample_masks_to_image_size: bool = True, *,
    score_threshold: float | None = None,
) -> list[dict[str, Tensor]]:  # fmt: skip
    require(upsample_masks_to_image_size, "masks to resize")
    results = []
    for image, size in enumerate(target_sizes.tolist()):
        shown: Any = slice(None)
        if score_threshold is not None:
            shown = (scores[image] > score_threshold).nonzero()[:, 0]
        result = {
            "scores": scores[image, shown],
            "labels": labels[image, shown],
            "boxes": boxes[image, shown],
        }
        own = out_masks[image, topk_boxes[image, shown]].detach()
        result["masks"] = ops.paste_masks(own, None, [*map(int, size)], threshold=0)[:, None]
        results.append(result)
    return results

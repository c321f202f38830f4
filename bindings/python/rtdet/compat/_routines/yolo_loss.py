"""The loss of ultralytics' detectors. All but one of its terms come from the few anchors that have a target."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from rtdet._generated import constants
from rtdet._torch.binding import BINDING
from rtdet.compat._fingerprints import look_up
from rtdet.compat._routines.replacing import relying_on
from rtdet.compat._routines.tensors import kept, loss_type, require, table

_CIOU_LOSS = constants.PENALTY_SHAPE, True, True, constants.BOX_XYXY, 1e-7, 1e-7


@relying_on("xywh2xyxy")
def pad_targets(self: Any, targets: Tensor, batch_size: int, scale_tensor: Tensor) -> Tensor:
    """From rows of an image, a class and a centred box, to each image's classes and corners."""
    require(targets.dtype == torch.get_default_dtype() and targets.shape[1] == 6, "plain targets")
    images = targets[:, 0].tolist()
    require(images == sorted(images), "targets in the order of their images")
    rows: list[list[int]] = [[] for _ in range(batch_size)]
    for row, image in enumerate(images):
        rows[range(batch_size).index(image)].append(row)
    longest, blank = max(map(len, rows)), len(images)
    centres, sides = (targets[:, 2:] * scale_tensor).chunk(2, 1)
    halves = sides / 2
    known = torch.cat([targets[:, 1:2], centres - halves, centres + halves], 1)
    places = table([own + [blank] * (longest - len(own)) for own in rows], targets.device)
    return functional.pad(known, (0, 0, 0, 1))[places]


def _constants(device: torch.device) -> tuple[Tensor, Tensor]:
    """Which way each side lies from an anchor's point, and the two bins around a distance."""
    return torch.tensor([-1.0, -1, 1, 1], device=device), torch.arange(2, device=device)


def _box_losses(logits: Tensor, bins: Tensor, points: Tensor, wanted: Tensor) -> Tensor:
    """Each anchor's CIoU loss, and the mean cross entropy of its sides with the bins around the truth."""
    outwards, pair = kept(_constants, logits.device)
    surprises = logits.log_softmax(2, dtype=loss_type(logits))
    boxes = torch.addcmul(points, (surprises.exp() * bins).sum(2), outwards)
    distances = ((wanted - points) * outwards).clamp_(0, len(bins) - 1.01)[..., None]
    around = distances.long() + pair
    shares = (distances - around).abs_().sub_(1).div_(4)
    of_sides = (surprises.gather(2, around) * shares).sum((1, 2))
    return torch.stack([BINDING.run("penalized_iou", boxes, wanted, *_CIOU_LOSS), of_sides])


@relying_on(
    "bbox_iou bbox2dist dist2bbox",
    self="v8DetectionLoss.bbox_decode",
    bbox_loss="BboxLoss.forward",
    **{"bbox_loss.dfl_loss": "DFLoss.__call__"},
)
def losses(self: Any, preds: Any, batch: Any) -> tuple[Any, Tensor, dict[str, Tensor]]:
    entropy = self.bce
    require(
        type(entropy) is torch.nn.BCEWithLogitsLoss and entropy.reduction == "none", "cross entropy"
    )
    require(
        all(each is None for each in (entropy.weight, entropy.pos_weight, self.class_weights)),
        "no weights",
    )
    logits, maps, sides = (
        preds["scores"],
        preds["feats"],
        preds["boxes"].unflatten(1, (4, self.reg_max)),
    )
    real, (height, width) = loss_type(logits), maps[0].shape[2:]
    require(real == torch.float32, "float32 or narrower")
    points, strides = look_up("ultralytics.utils.loss:make_anchors")(maps, self.stride, 0.5)
    rows = torch.column_stack([batch["batch_idx"], batch["cls"], batch["bboxes"]]).to(self.device)
    targets = self.preprocess(
        rows, len(logits), table([width, height] * 2, self.device, real) * self.stride[0]
    )
    labels, boxes, doubled = targets[..., :1], targets[..., 1:], points.repeat(1, 2).to(real)
    with torch.no_grad():
        distances = (sides.softmax(2, dtype=real) * self.proj[:, None]).sum(2).mT
        predicted = torch.addcmul(doubled, distances, kept(_constants, logits.device)[0]) * strides
        is_present = boxes.sum(2, keepdim=True).gt_(0)
        _, wanted, scores, has_target, owners = self.assigner(
            logits.sigmoid().mT, predicted, points * strides, labels, boxes, is_present
        )
    images, anchors = has_target.nonzero().unbind(1)
    scores = scores[images, anchors]
    weights = scores.sum(1)
    # The gradient of indexing would take a sort.
    places = images * len(points) + anchors
    own_sides, own_logits = (
        each.mT.flatten(0, 1).index_select(0, places) for each in (preds["boxes"], logits)
    )
    each = _box_losses(
        own_sides.unflatten(1, (4, self.reg_max)),
        self.proj,
        doubled[anchors],
        wanted[images, anchors] / strides[anchors],
    )
    of_boxes, of_sides = (each * weights).sum(1)
    of_classes = (
        functional.softplus(logits if logits.is_cuda else logits.to(real)).sum()
        - (own_logits * scores).sum()
    )
    gains = table([self.hyp.box, self.hyp.cls, self.hyp.dfl], self.device, real)
    total = torch.stack([of_boxes, of_classes, of_sides]) * (gains / weights.sum().clamp_(min=1))
    return (
        (has_target, owners, wanted, points, strides),
        total,
        dict(zip(self.loss_names, total.detach())),
    )

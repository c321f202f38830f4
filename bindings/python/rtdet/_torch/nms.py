"""NMS, Soft-NMS and nms_match."""

from __future__ import annotations

import torch
from torch import Tensor

from rtdet import _nms
from rtdet._arguments import as_count
from rtdet._libraries import Library
from rtdet._torch.operator import Operator, require_tensors


def as_labels(name: str, idxs: Tensor | None) -> Tensor | None:
    if idxs is None:
        return None
    require_tensors(name, idxs=idxs)
    if idxs.dtype in (torch.int32, torch.int64):
        return idxs
    if idxs.is_floating_point():
        # Equal numbers have equal bits, once adding 0 has turned -0 into 0.
        return (idxs.detach().double() + 0.0).view(torch.int64)
    return idxs.long()


def fake_keep(name: str, boxes: Tensor, columns: int = 4) -> Tensor:
    _nms.require_one_image(name, boxes, columns)
    return boxes.new_empty(torch.library.get_ctx().new_dynamic_size(), dtype=torch.int64)


def fake_padded(
    library: Library, boxes: Tensor, scores: Tensor, idxs: Tensor | None, size: int, *_: object
) -> tuple[Tensor, Tensor]:
    return _nms.new_results(library, boxes, size)


def _fake_soft(
    library: Library, boxes: Tensor, scores: Tensor, *_: object
) -> tuple[Tensor, Tensor]:
    keep = fake_keep("soft_nms", boxes)
    return keep, scores.new_empty(keep.shape)


CANDIDATES = "Tensor boxes, Tensor scores, Tensor? idxs"
_GREEDY = "float iou_threshold, int offset, float? score_threshold"
_SOFT = "float iou_threshold, float sigma, float min_score, int method, int offset, bool strict"

_NMS = Operator(
    f"nms({CANDIDATES}, {_GREEDY}) -> Tensor",
    _nms.run_nms,
    lambda library, boxes, *_: fake_keep("nms", boxes),
)
_NMS_PADDED = Operator(
    f"nms_padded({CANDIDATES}, SymInt max_output, {_GREEDY}) -> (Tensor, Tensor)",
    _nms.run_padded,
    fake_padded,
)
_SOFT_NMS = Operator(
    f"soft_nms({CANDIDATES}, {_SOFT}) -> (Tensor, Tensor)", _nms.run_soft, _fake_soft
)
_SOFT_NMS_PADDED = Operator(
    f"soft_nms_padded({CANDIDATES}, SymInt max_output, {_SOFT}) -> (Tensor, Tensor, Tensor)",
    _nms.run_soft_padded,
    _nms.new_soft_results,
)
for _form in (_SOFT_NMS, _SOFT_NMS_PADDED):
    _form.refuse_gradient(2, "soft_nms has no gradient; detach the boxes and scores")
_NMS_MATCH = Operator(
    "nms_match(Tensor boxes, Tensor scores, float iou_threshold, int offset) -> (Tensor, Tensor)",
    _nms.run_match,
    _nms.new_match_results,
)


def nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    *,
    offset: int = 0,
    score_threshold: float | None = None,
) -> Tensor:
    """The indices of the boxes that greedy NMS keeps, by falling score."""
    require_tensors("nms", boxes=boxes, scores=scores)
    options = _nms.nms_options(iou_threshold, offset, score_threshold)
    keep: Tensor = _NMS(boxes, scores, None, *options)
    return keep


def batched_nms(
    boxes: Tensor,
    scores: Tensor,
    idxs: Tensor,
    iou_threshold: float,
    *,
    offset: int = 0,
    score_threshold: float | None = None,
) -> Tensor:
    """As `nms`, but only boxes with equal `idxs` suppress each other."""
    require_tensors("nms", boxes=boxes, scores=scores, idxs=idxs)
    options = _nms.nms_options(iou_threshold, offset, score_threshold)
    keep: Tensor = _NMS(boxes, scores, as_labels("nms", idxs), *options)
    return keep


def nms_padded(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    max_output: int,
    idxs: Tensor | None = None,
    *,
    offset: int = 0,
    score_threshold: float | None = None,
) -> tuple[Tensor, Tensor]:
    """NMS of each image in a batch: indices padded with -1, and counts.

    The shapes are fixed and the host never waits, so this is the form for a CUDA graph, and for
    `torch.compile` without a graph break.
    """
    require_tensors("nms", boxes=boxes, scores=scores)
    labels = as_labels("nms", idxs)
    options = _nms.nms_options(iou_threshold, offset, score_threshold)
    keep, counts = _NMS_PADDED(
        boxes, scores, labels, as_count("nms: max_output", max_output), *options
    )
    return keep, counts


def soft_nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float = 0.3,
    sigma: float = 0.5,
    min_score: float = 1e-3,
    method: str = "linear",
    *,
    idxs: Tensor | None = None,
    offset: int = 0,
    strict: bool = False,
) -> tuple[Tensor, Tensor]:
    """The indices of the boxes in the order that Soft-NMS emits them, and their lowered scores."""
    require_tensors("soft_nms", boxes=boxes, scores=scores)
    options = _nms.soft_options(iou_threshold, sigma, min_score, method, offset, strict)
    keep, kept_scores = _SOFT_NMS(boxes, scores, as_labels("soft_nms", idxs), *options)
    return keep, kept_scores


def soft_nms_padded(
    boxes: Tensor,
    scores: Tensor,
    max_output: int,
    iou_threshold: float = 0.3,
    sigma: float = 0.5,
    min_score: float = 1e-3,
    method: str = "linear",
    *,
    idxs: Tensor | None = None,
    offset: int = 0,
    strict: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    """Soft-NMS of each image in a batch, with no wait: indices, scores and counts."""
    require_tensors("soft_nms", boxes=boxes, scores=scores)
    options = _nms.soft_options(iou_threshold, sigma, min_score, method, offset, strict)
    limit, labels = as_count("soft_nms: max_output", max_output), as_labels("soft_nms", idxs)
    keep, kept_scores, counts = _SOFT_NMS_PADDED(boxes, scores, labels, limit, *options)
    return keep, kept_scores, counts


def nms_match(
    boxes: Tensor, scores: Tensor, iou_threshold: float, *, offset: int = 0
) -> list[Tensor]:
    """For each box that NMS keeps, its index and those of the boxes it was first to suppress."""
    require_tensors("nms_match", boxes=boxes, scores=scores)
    return _nms.as_groups(*_NMS_MATCH(boxes, scores, *_nms.match_options(iou_threshold, offset)))

"""Hard inputs, each against an easy one of about the same work."""

from __future__ import annotations

import functools
from typing import Callable, Iterator, NamedTuple

import torch
from torch import Tensor

import rtdet.torch as rt
from rtdet._benchmark import inputs
from rtdet._benchmark.measure import microseconds, repeatable_microseconds
from rtdet._benchmark.roi_rows import BOX, Pooling
from rtdet._benchmark.row import Call, Case


class Cliff(NamedTuple):
    name: str
    limit: float
    time: Callable[[bool], float]  # given whether the input is the hard one


def _backward(forward: Call, leaf: Tensor, repeats: bool = False) -> float:
    call = Case(forward, [leaf]).timed(is_backward=True).call
    return repeatable_microseconds(call) if repeats else microseconds(call)


def _padded_rois(is_hard: bool) -> float:
    features, rois = Pooling(256, 8, 512, 64, 7, smallest=64).tensors("cuda")
    if is_hard:
        rois[torch.arange(len(rois)) % 4 > 0] = 0
    return _backward(lambda: rt.roi_align(features, rois, 7, 0.125, 2), features)


def _crowded_crops(is_hard: bool) -> float:
    features = inputs.feature_map(1, 3, 8, "cuda")
    rois = torch.tensor([[0.0, 0, 0, 13, 13]] * 32, device="cuda")
    return _backward(lambda: rt.roi_align(features, rois, 224, 1.0, 2, True), features, is_hard)


def _crowded_points(is_hard: bool) -> float:
    value, shapes, starts, locations, weights = (t.cuda() for t in inputs.attention(None))
    locations = 0.5 + locations / 100
    attend = functools.partial(rt.ms_deform_attn, value, shapes, starts, locations, weights)
    return _backward(attend, value, is_hard)


def _max_mode(is_hard: bool) -> float:
    features, rois = BOX.tensors("cuda")
    pool = functools.partial(
        rt.roi_align, features, rois, 7, 0.25, 0, True, mode="max" if is_hard else "avg"
    )
    return microseconds(pool) + _backward(pool, features)


def _soft_nms(is_hard: bool) -> float:
    boxes, scores, labels = (
        inputs.proposals(5000),
        inputs.distinct_scores(5000),
        inputs.classes(5000, 80),
    )
    if is_hard:
        boxes, scores, labels = boxes.cuda(), scores.cuda(), labels.cuda()
        return microseconds(lambda: rt.soft_nms(boxes, scores, idxs=labels))
    members = [labels == label for label in range(80)]
    return microseconds(lambda: [rt.soft_nms(boxes[m], scores[m]) for m in members], "cpu")


CLIFFS = [
    Cliff("RoIAlign backward, three quarters padding, over spread RoIs", 3, _padded_rois),
    Cliff("Repeatable RoIAlign of crowded crops, over the default", 10, _crowded_crops),
    Cliff("Repeatable attention at crowded points, over the default", 10, _crowded_points),
    Cliff("Max RoIAlign both ways, over the average", 10, _max_mode),
    Cliff("Soft-NMS of 5,000 boxes in 80 classes, over the host class by class", 1, _soft_nms),
]


def measurements() -> Iterator[tuple[Cliff, float, float]]:
    return ((cliff, cliff.time(True), cliff.time(False)) for cliff in CLIFFS)

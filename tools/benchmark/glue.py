"""The operators that replace a detector's Python glue, on the shapes that detectors.py gives them."""

from __future__ import annotations

import functools
import statistics
import time
from typing import Any, Callable, Iterator, NamedTuple

import torch
from detectors import USUAL_COUNTS
from torch import Tensor
from torch.utils._pytree import tree_leaves

import rtdet.torch as ops
from rtdet._benchmark import inputs

_GRIDS = [(200, 336), (100, 168), (50, 84), (25, 42), (13, 21), (7, 11)]


class Timing(NamedTuple):
    name: str
    milliseconds: float
    must: float
    goal: float


def _timed(name: str, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Timing:
    """The limits grow with the bytes of the arguments and the results."""
    times = []
    for _ in range(40):
        torch.cuda.synchronize()
        start = time.perf_counter()
        results = function(*arguments, **keywords)
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    tensors = [
        each for each in tree_leaves([arguments, keywords, results]) if torch.is_tensor(each)
    ]
    size = sum(tensor.nbytes for tensor in tensors)
    return Timing(name, statistics.median(times), 0.4 + size / 1.5e9, 0.15 + size / 3e9)


def _boxes(images: int, count: int, **options: Any) -> Tensor:
    return torch.stack(
        [inputs.proposals(count, seed=image, **options) for image in range(images)]
    ).cuda()


def _assignment() -> Iterator[Timing]:
    cost, counts = torch.rand(112, 100, 300).cuda(), torch.randint(1, 101, (112,)).cuda()
    name = "Assignment: 112 problems of 300 queries and 1 to 100 targets"
    yield _timed(name, ops.linear_sum_assignment, cost, counts)._replace(must=0.3, goal=0.15)


def _detections() -> Iterator[Timing]:
    select = functools.partial(
        ops.select_detections, image_sizes=torch.tensor([[800, 1333]] * 2).cuda()
    )
    for name, grids, anchors, classes, options in (
        ("Proposals", _GRIDS[:5], 3, 1, {"top_k": 2000, "within": "level", "min_size": 1e-3}),
        ("RetinaNet's detections", _GRIDS[1:], 9, 91, {"top_k": 1000, "score_threshold": 0.985}),
    ):
        sizes = torch.tensor([anchors * rows * columns for rows, columns in grids])
        count = int(sizes.sum())
        deltas, logits = (torch.randn(2, count, n, device="cuda").half() for n in (4, classes))
        yield _timed(
            name, select, deltas / 10, logits, 0.7, options["top_k"], sigmoid=True,
            anchors=_boxes(2, count), level_sizes=sizes.cuda(), **options,
        )  # fmt: skip
    scores = (3 * torch.randn(2, 1000, 91).cuda()).softmax(2)[..., 1:]
    yield _timed(
        "A box head's detections", select, torch.randn(2, 1000, 360).cuda().half() / 10, scores, 0.5, 100,
        anchors=_boxes(2, 1000), score_threshold=0.9, top_k=1000,
    )  # fmt: skip
    rows = torch.cat([_boxes(16, 8400).mT, torch.rand(16, 80, 8400).cuda() ** 3e4], 1).half().mT
    yield _timed(
        "YOLO's detections", ops.select_detections, rows[..., :4], rows[..., 4:], 0.7, 300,
        score_threshold=0.25, top_k=30000, best_class=True,
    )  # fmt: skip


def _matching() -> Iterator[Timing]:
    counts = torch.tensor(USUAL_COUNTS).cuda()
    anchors, targets = _boxes(2, 268569), _boxes(2, 11, smallest=64)
    matching = anchors, targets, 0.7, 0.3, counts[:2]
    yield _timed("Matching 268,569 anchors", ops.match_boxes, *matching, rescue="own_best")
    matches = ops.match_boxes(*matching)[0]
    yield _timed(
        "Sampling them", ops.sample_matches, matches, torch.rand(matches.shape).cuda(), 256, 128
    )
    boxes, labels = _boxes(16, 8400), torch.randint(80, (16, 27)).cuda()
    yield _timed(
        "YOLO's assignment", ops.task_aligned_assignment, torch.rand(16, 8400, 80).cuda().bfloat16(),
        boxes, (boxes[0, :, :2] + boxes[0, :, 2:]) / 2, labels, _boxes(16, 27, smallest=64), counts,
    )  # fmt: skip
    logits, boxes = (torch.rand(7, 16, 300, n).cuda().requires_grad_() for n in (80, 4))
    leaves = logits, boxes
    given = *leaves, labels, torch.rand(16, 27, 4).cuda()
    with torch.no_grad():
        yield _timed("DETR's matching cost, 7 layers", ops.detr_matching_cost, *given, counts)
        matches = ops.linear_sum_assignment(
            ops.detr_matching_cost(*given, counts), counts, by_column=True
        )
    yield _timed(
        "Its set loss, forward", ops.detr_set_loss, *given, matches, class_loss="varifocal"
    )
    losses = ops.detr_set_loss(*given, matches, class_loss="varifocal")
    yield _timed(
        "Its set loss, backward",
        torch.autograd.grad,
        losses,
        leaves,
        losses.detach(),
        retain_graph=True,
    )


def _masks() -> Iterator[Timing]:
    masks, boxes = torch.rand(78, 28, 28).cuda(), 0.6 * _boxes(1, 78)[0]
    yield _timed("Pasting 78 masks", ops.paste_masks, masks, boxes, (480, 800))
    logits, targets = (
        torch.randn(2, 100, 256, 256).cuda().bfloat16(),
        torch.rand(2, 11, 1024, 1024).cuda(),
    )
    points = torch.rand(2, 12544, 2).cuda()
    yield _timed(
        "Mask2Former's matching cost, one layer", ops.mask_matching_cost, logits, targets, points
    )


def measurements() -> Iterator[Timing]:
    torch.manual_seed(0)
    for section in (_assignment, _detections, _matching, _masks):
        yield from section()

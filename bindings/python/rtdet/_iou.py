"""How much boxes overlap, for any array library."""

from __future__ import annotations

from typing import Any

from rtdet import _native
from rtdet._arguments import as_choice, as_integer
from rtdet._libraries import Array, Library, library_of


def iou_options(fmt: str, mode: str, aligned: bool, offset: int) -> tuple[int, bool, int, int]:
    return (
        as_choice("box_iou: mode", mode, ("iou", "iof")),
        bool(aligned),
        as_integer("box_iou: offset", offset),
        as_choice("box_iou: fmt", fmt, ("xyxy", "xywh", "cxcywh")),
    )


def new_iou(
    library: Library, boxes1: Array, boxes2: Array, mode: int, aligned: bool, *_: object
) -> Array:
    shape = (*boxes1.shape[:-1], *(() if aligned else boxes2.shape[-2:-1]))
    return library.empty(boxes1, shape, library.real_type(boxes1, boxes2))


def run_iou(library: Library, boxes1: Array, boxes2: Array, *options: Any) -> Array:
    iou = new_iou(library, boxes1, boxes2, *options)
    library.call(_native.box_iou_forward, (boxes1, boxes2, iou), options)
    return iou


def box_iou(
    boxes1: Array,
    boxes2: Array,
    fmt: str = "xyxy",
    *,
    mode: str = "iou",
    aligned: bool = False,
    offset: int = 0,
) -> Array:
    """The IoU of each of `boxes1` [n, 4] with each of `boxes2` [m, 4], as [n, m].

    `mode="iof"` divides by the first box's area. With `aligned`, each box meets only its own
    counterpart, which gives [n]. Both sets may have a batch dimension.
    """
    library = library_of(boxes1=boxes1, boxes2=boxes2)
    return run_iou(library, boxes1, boxes2, *iou_options(fmt, mode, aligned, offset))

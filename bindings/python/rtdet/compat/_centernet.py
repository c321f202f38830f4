"""CenterNet's `external.nms`, whose functions work in place on NumPy rows."""

from __future__ import annotations

from typing import Any

import numpy as np

import rtdet


def _soft_nms(
    boxes: Any, sigma: float = 0.5, Nt: float = 0.3, threshold: float = 0.001, method: int = 0
) -> list[int]:
    """Dropped rows go last, with a score of 0. The original leaves copies of other rows there."""
    name = {1: "linear", 2: "gaussian"}.get(method, "hard")
    keep, scores = rtdet.soft_nms(
        boxes[:, :4], boxes[:, 4], Nt, sigma, threshold, name, offset=1, strict=True
    )
    boxes[:] = boxes[np.concatenate([keep, np.setdiff1d(np.arange(len(boxes)), keep)])]
    boxes[:, 4] = 0
    boxes[: len(keep), 4] = scores
    return list(range(len(keep)))


NMS = {"soft_nms": _soft_nms, "soft_nms_39": _soft_nms}

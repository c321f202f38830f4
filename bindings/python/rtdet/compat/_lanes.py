"""The `nms_impl` of CLRNet and lanedet."""

from __future__ import annotations

import torch

from rtdet.compat._bridge import Tensor, run

_ROWS, _FIRST_X = 72, 5


def _nms(lanes: Tensor, scores: Tensor, threshold: float, top_k: int) -> list[Tensor]:
    """Column 2 says how far along the rows a lane starts, and column 4 how many it has."""
    if lanes.dim() != 2 or lanes.shape[1] != _FIRST_X + _ROWS:
        raise ValueError(f"nms_forward: lanes has shape {list(lanes.shape)}, but must be [n, 77]")
    first, length = (lanes[:, 2] * (_ROWS - 1) + 0.5).long(), lanes[:, 4]
    last = (first.to(length.dtype) + length - 0.5 - (length < 1).to(length.dtype)).long()
    spans, most = torch.stack([first, last], 1), min(top_k, len(lanes))
    kept, count, groups = run("lane_nms", lanes[:, _FIRST_X:], spans, scores, most, threshold)
    return [torch.nn.functional.pad(kept.clamp(min=0), (0, len(lanes) - most)), count, groups + 1]


EXTENSION = {"nms_forward": _nms}

"""IoU and NMS of boxes seen from above. Their height is never used."""

from __future__ import annotations

from typing import NamedTuple

import torch

from rtdet._generated import constants, entries
from rtdet.compat import _boxes
from rtdet.compat._bridge import Tensor, written_as


class Layout(NamedTuple):
    """Rows of x, y, z, three sides and an angle; or of x1, y1, x2, y2 and an angle."""

    columns: int
    angle: int = constants.RADIANS_CW  # from x towards y

    def rotated(self, boxes: Tensor) -> Tensor:
        if boxes.dim() != 2 or boxes.shape[1] != self.columns:
            raise ValueError(
                f"boxes has shape {list(boxes.shape)}, but must be [n, {self.columns}]"
            )
        if self.columns == 7:
            return torch.cat([boxes[:, :2], boxes[:, 3:5], boxes[:, 6:]], 1)
        low, high = boxes[:, :2], boxes[:, 2:4]
        return torch.cat([(low + high) / 2, high - low, boxes[:, 4:]], 1)

    def iou(self, boxes1: Tensor, boxes2: Tensor, ious: Tensor, aligned: bool = False) -> None:
        self._write(self.rotated(boxes1), self.rotated(boxes2), ious, constants.OVER_UNION, aligned)

    def overlap(self, boxes1: Tensor, boxes2: Tensor, areas: Tensor, aligned: bool = False) -> None:
        first = self.rotated(boxes1)
        self._write(first, self.rotated(boxes2), areas, constants.OVER_FIRST, aligned)
        own = (first[:, 2] * first[:, 3]).abs()
        own.masked_fill_(~torch.isfinite(own), 0)
        areas.mul_(own.view(len(own), *[1] * (areas.dim() - 1)))

    def _write(self, first: Tensor, second: Tensor, out: Tensor, mode: int, aligned: bool) -> None:
        with written_as(out, len(first), *[len(second)] * (not aligned)) as ious:
            options = {"angle": self.angle, "mode": mode, "aligned": aligned}
            _boxes.write_ious(entries.box_iou_rotated, first, second, ious, **options)

    def nms(self, boxes: Tensor, keep: Tensor, threshold: float, device: int = 0) -> int:
        """`boxes` come in order. `keep` may be on the host."""
        rotated, scores = self.rotated(boxes), _boxes.equal_scores(boxes)
        options = {"iou_threshold": threshold, "angle": self.angle}
        return _put(_boxes.kept(entries.nms_rotated, rotated, scores, **options), keep)

    def upright_nms(self, boxes: Tensor, keep: Tensor, threshold: float, device: int = 0) -> int:
        centres, sides, _ = self.rotated(boxes).split(2, 1)
        corners = boxes[:, :4]
        if self.columns == 7:
            corners = torch.cat([centres - sides / 2, centres + sides / 2], 1)
        return _put(_boxes.nms(corners, _boxes.equal_scores(boxes), threshold), keep)


def _put(kept: Tensor, keep: Tensor) -> int:
    keep[: len(kept)].copy_(kept)
    return len(kept)


CENTRED, CORNERS = Layout(7), Layout(5)

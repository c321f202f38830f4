"""IoU and NMS of boxes seen from above. Their height is never used."""

from __future__ import annotations

from typing import Callable, NamedTuple

import torch

from rtdet._generated import constants, entries
from rtdet.compat import _boxes
from rtdet.compat._bridge import Tensor, written_as


class Layout(NamedTuple):
    """Rows of x, y, z, three sides and an angle; or of x1, y1, x2, y2 and an angle."""

    columns: int
    angle: int = constants.RADIANS_CW  # from x towards y

    def _checked(self, boxes: Tensor) -> Tensor:
        if boxes.dim() != 2 or boxes.shape[1] != self.columns:
            raise ValueError(
                f"boxes has shape {list(boxes.shape)}, but must be [n, {self.columns}]"
            )
        return boxes

    def _centred(self, boxes: Tensor) -> Tensor:
        """With seven columns, of which z and the height may hold anything."""
        if self.columns == 7:
            return self._checked(boxes)
        low, high, angles = self._checked(boxes).split(2, 1)
        angles = angles if self.angle == constants.RADIANS_CW else -angles
        return torch.cat([(low + high) / 2, angles, high - low, angles, angles], 1)

    def iou(self, boxes1: Tensor, boxes2: Tensor, ious: Tensor, aligned: bool = False) -> None:
        self._measure(boxes1, boxes2, ious, constants.MEASURE_IOU, aligned)

    def overlap(self, boxes1: Tensor, boxes2: Tensor, areas: Tensor, aligned: bool = False) -> None:
        self._measure(boxes1, boxes2, areas, constants.MEASURE_INTERSECTION, aligned)

    def _measure(
        self, boxes1: Tensor, boxes2: Tensor, out: Tensor, mode: int, aligned: bool
    ) -> None:
        first, second = self._centred(boxes1), self._centred(boxes2)
        with written_as(out, len(first), *[len(second)] * (not aligned)) as values:
            options = {"mode": mode, "aligned": aligned, "from_above": True}
            _boxes.write_ious(entries.box_iou_3d, first, second, values, **options)

    def nms(self, boxes: Tensor, keep: Tensor, threshold: float, device: int = 0) -> int:
        """`boxes` come in order. `keep` may be on the host."""
        centres, _, sides, _, angles = self._centred(boxes).split_with_sizes((2, 1, 2, 1, 1), 1)
        rotated = torch.cat([centres, sides, angles], 1)
        options = {"iou_threshold": threshold, "angle": constants.RADIANS_CW}
        return _keep_in_order(entries.nms_rotated, rotated, keep, **options)

    def upright_nms(self, boxes: Tensor, keep: Tensor, threshold: float, device: int = 0) -> int:
        corners = self._checked(boxes)[:, :4]
        if self.columns == 7:
            centres, halves = boxes[:, :2], boxes[:, 3:5] / 2
            corners = torch.cat([centres - halves, centres + halves], 1)
        return _keep_in_order(entries.nms, corners, keep, iou_threshold=threshold)


def _keep_in_order(
    entry: Callable[..., None], boxes: Tensor, keep: Tensor, **options: float
) -> int:
    # Ties go by index, and any one number will do for all the scores: so nothing is launched for them.
    kept = _boxes.kept(entry, boxes, boxes.as_strided(boxes.shape[:1], (0,)), **options)
    keep[: len(kept)].copy_(kept)
    return len(kept)


CENTRED, CORNERS = Layout(7), Layout(5)

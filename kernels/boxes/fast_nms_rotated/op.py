"""Fast NMS of rotated boxes, on ProbIoU."""

from generate.language import Function, Op
from kernels.boxes.family import COUNT, IDXS, IOU_THRESHOLD, KEEP, candidates
from kernels.parts.angle import ANGLE
from kernels.parts.padded import counts

FAST_NMS_ROTATED = Function(
    "fast_nms_rotated",
    "boxes, scores, iou_threshold, max_output, idxs=None, counts=None, *, angle",
    """YOLO's NMS of rotated boxes [b, n, 5]: indices [b, max_output], padded with -1, and counts.

    Unlike in `nms_rotated`, a suppressed box still suppresses others, and the overlap is ProbIoU.
    """,
    IDXS,
)

OPS = [
    Op(
        "fast_nms_rotated",
        """Keeps, by falling score, each box (cx, cy, w, h, angle) whose ProbIoU with every better box is at
        most iou_threshold. ProbIoU is 1 less the Hellinger distance of two Gaussians, each with the mean
        and the covariance of a box.""",
        [*candidates(5), counts("boxes"), KEEP, COUNT],
        [IOU_THRESHOLD, ANGLE],
        [FAST_NMS_ROTATED],
        sizes="max_output",
        steps={"describe": "b * n", "decide": "b * n", "list": "b * n", "finish": "b"},
        workspace={"gaussians": "64 * b * n", "verdicts": "b * n"},
    )
]

"""NMS of rotated boxes."""

from generate.language import Function, Module, Op
from kernels.boxes.family import (
    COUNT,
    IDXS,
    KEEP,
    SCORE_THRESHOLD_IS_A_NUMBER,
    THRESHOLDS,
    candidates,
    greedy_forms,
)
from kernels.parts.angle import ANGLE

KEYWORDS = "*, angle, idxs=None, score_threshold=None"

NMS_ROTATED = Function(
    "nms_rotated",
    f"boxes, scores, iou_threshold, {KEYWORDS}",
    "As `nms`, or with `idxs` as `batched_nms`, for the boxes of `box_iou_rotated`.",
    IDXS,
)
NMS_ROTATED_PADDED = Function(
    "nms_rotated_padded",
    f"boxes, scores, iou_threshold, max_output, {KEYWORDS}",
    "As `nms_padded`, for boxes [b, n, 5].",
    IDXS,
)

OPS = [
    Op(
        "nms_rotated",
        "As nms, for boxes (centre x, centre y, width, height, angle).",
        [*candidates(5), KEEP, COUNT],
        [*THRESHOLDS, ANGLE],
        [NMS_ROTATED, NMS_ROTATED_PADDED],
        sizes="max_output",
        rules=[SCORE_THRESHOLD_IS_A_NUMBER],
        forms=greedy_forms("nms_rotated", "angle"),
        modules=[Module("nms_rotated", "f32 f64")],
        host={"nms_rotated_cpu.c": "f32 f64"},
        has_early_cubins=True,
    )
]

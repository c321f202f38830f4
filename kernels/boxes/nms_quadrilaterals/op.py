"""NMS of quadrilaterals."""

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

NAME = "nms_quadrilaterals"
KEYWORDS = "*, idxs=None, score_threshold=None"

TRIMMED = Function(
    NAME,
    f"boxes, scores, iou_threshold, {KEYWORDS}",
    "As `nms`, or with `idxs` as `batched_nms`, for `boxes` [n, 8] that `polygon_iou` measures.",
    IDXS,
)
PADDED = Function(
    f"{NAME}_padded",
    f"boxes, scores, iou_threshold, max_output, {KEYWORDS}",
    "As `nms_padded`, for boxes [b, n, 8].",
    IDXS,
)

OPS = [
    Op(
        NAME,
        "As nms, for polygons of four vertices (x1, y1, ... x4, y4), which may be concave.",
        [*candidates(8), KEEP, COUNT],
        THRESHOLDS,
        [TRIMMED, PADDED],
        sizes="max_output",
        rules=[SCORE_THRESHOLD_IS_A_NUMBER],
        forms=greedy_forms(NAME),
        modules=[Module(NAME, "f32 f64")],
        host={f"{NAME}_cpu.c": "f32 f64"},
    )
]

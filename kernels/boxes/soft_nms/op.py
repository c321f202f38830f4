"""Soft-NMS."""

from generate.language import A_NUMBER, FLOATS, Enum, Function, Module, Op, Option, Out, like
from kernels.boxes.family import COUNT, IDXS, IOU_THRESHOLD, KEEP, OFFSET, candidates, nms_forms

METHOD = Enum(
    "soft_nms_methods",
    [
        ("SOFT_NMS_HARD", "hard", "0 from the threshold on"),
        ("SOFT_NMS_LINEAR", "linear", "1 - IoU from the threshold on"),
        ("SOFT_NMS_GAUSSIAN", "gaussian", "exp(-IoU^2 / sigma)"),
    ],
)
KEPT_SCORES = Out(
    "kept_scores",
    "b? max_output",
    FLOATS,
    "Of each box as it came out, then 0.",
    made=like("scores"),
)
STRICT = Option(
    "strict",
    "flag",
    False,
    doc="0: as in mmcv. Else as in mmdet 1: an IoU must be above the threshold, and only a box "
    "that meets the emitted one can be dropped",
)
DECAY = 'iou_threshold=0.3, sigma=0.5, min_score=0.001, method="linear"'
KEYWORDS = "*, idxs=None, offset=0, strict=False"

SOFT_NMS = Function(
    "soft_nms",
    f"boxes, scores, {DECAY}, {KEYWORDS}",
    """The indices of the boxes in the order that Soft-NMS emits them, and their lowered scores.

    `method` is "linear", "gaussian" or "hard". A box whose score falls below `min_score` is dropped.
    `strict` is mmdet 1's convention. On a GPU this waits for the count; `soft_nms_padded` does not.
    """,
    IDXS,
)
SOFT_NMS_PADDED = Function(
    "soft_nms_padded",
    f"boxes, scores, max_output, {DECAY}, {KEYWORDS}",
    "Soft-NMS of each image in a batch: indices padded with -1, scores padded with 0, and counts.",
    IDXS,
)

OPS = [
    Op(
        "soft_nms",
        """Emits the box with the highest score, lowers the scores of those that overlap it, and
        repeats.""",
        [*candidates(4), KEEP, KEPT_SCORES, COUNT],
        [
            IOU_THRESHOLD,
            Option("sigma", "number"),
            Option("min_score", "threshold", None, A_NUMBER, "a box that falls below is dropped"),
            Option("method", METHOD, doc="what an overlap multiplies a score by"),
            OFFSET,
            STRICT,
        ],
        [SOFT_NMS, SOFT_NMS_PADDED],
        sizes="max_output",
        forms=nms_forms(
            "soft_nms", "iou_threshold sigma min_score method offset strict", "keep kept_scores"
        ),
        modules=[Module("soft_nms", "f32 f64")],
        host={"soft_nms_cpu.c": "f32 f64"},
        has_early_cubins=True,
    )
]

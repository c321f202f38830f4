"""NMS of upright boxes, and the NMS that says which box suppressed which."""

from generate.language import FLOATS, INDICES, NUMBERS, Function, In, Module, Op, Option, Out
from kernels.boxes.family import (
    COUNT,
    IDXS,
    IOU_THRESHOLD,
    KEEP,
    OFFSET,
    SCORE_THRESHOLD_IS_A_NUMBER,
    THRESHOLDS,
    candidates,
    greedy_forms,
)

KEYWORDS = "*, offset=0, score_threshold=None"

NMS = Function(
    "nms",
    f"boxes, scores, iou_threshold, {KEYWORDS}",
    """The indices of the boxes that greedy NMS keeps, by falling score.

    `boxes` is [n, 4] as x1, y1, x2, y2. A kept box suppresses those whose IoU with it is above
    `iou_threshold`. `offset=1` counts pixels inclusively. With `score_threshold`, only boxes that
    score above it take part. On a GPU this waits for the count; `nms_padded` does not.
    """,
)
BATCHED_NMS = Function(
    "batched_nms",
    f"boxes, scores, idxs, iou_threshold, {KEYWORDS}",
    "As `nms`, but only boxes with equal `idxs` suppress each other.",
    IDXS,
    wrapper=True,
)
NMS_PADDED = Function(
    "nms_padded",
    f"boxes, scores, iou_threshold, max_output, idxs=None, {KEYWORDS}",
    """NMS of each image in a batch, with results of a fixed size and no wait.

    For `boxes` [b, n, 4] it returns indices [b, max_output], padded with -1, and counts [b]. For one
    image, leave out the first dimension. This is the form for a CUDA graph, and for a compiler.
    """,
    IDXS,
)
NMS_MATCH = Function(
    "nms_match",
    "boxes, scores, iou_threshold, *, offset=0",
    """For each box that NMS keeps, its index and those of the boxes it was first to suppress.

    Here an IoU of `iou_threshold` is enough to suppress. The arrays must be on the host.
    """,
    wrapper=True,
    returns="list[{0}]",
)
CROSS_MULTIPLY = Option(
    "cross_multiply",
    "flag",
    False,
    doc="not 0: test intersection > iou_threshold * union, which rounds as mmcv does on a GPU",
    is_added=True,
)

OPS = [
    Op(
        "nms",
        """Greedy NMS of boxes (x1, y1, x2, y2): visits them by falling score, and keeps each whose
        IoU with every kept one is at most iou_threshold. Equal scores go by index, and NaN scores
        rank first. A max_output of n has room for every result.""",
        [*candidates(4), KEEP, COUNT],
        [*THRESHOLDS, OFFSET, CROSS_MULTIPLY],
        [NMS, BATCHED_NMS, NMS_PADDED],
        sizes="max_output",
        rules=[SCORE_THRESHOLD_IS_A_NUMBER],
        forms=greedy_forms("nms", "offset"),
        # Boxes are widened as they are read, so two types serve all.
        modules=[Module("nms", "f32 f64")],
        host={"nms_cpu.c": "f32 f64"},
        has_early_cubins=True,
        queries_omit="scores labels keep count",
    ),
    Op(
        "nms_match",
        """Greedy NMS that says which box suppressed which, for host tensors only. An IoU of
        iou_threshold is enough.""",
        [
            In("boxes", "n 4", NUMBERS),
            In("scores", "n", FLOATS),
            Out(
                "members", "n", INDICES, "Each kept box, then those that it was first to suppress."
            ),
            Out("sizes", "n", INDICES, "The length of each such group, then 0."),
        ],
        [IOU_THRESHOLD, OFFSET],
        [NMS_MATCH],
    ),
]

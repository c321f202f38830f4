"""From a head's outputs to its detections."""

from generate.language import (
    A_NUMBER,
    FLOATS,
    INDICES,
    Enum,
    Form,
    Function,
    In,
    Limit,
    Op,
    Option,
    Out,
    Rule,
    real,
)
from kernels.boxes.family import COUNT, IOU_THRESHOLD, WEIGHTS
from kernels.parts.box_format import FORMAT
from kernels.parts.padded import counts

RIVALS = Enum(
    "rivals",
    [("RIVALS_CLASS", "class", ""), ("RIVALS_LEVEL", "level", ""), ("RIVALS_IMAGE", "image", "")],
)
LOWER_BOUNDS = ("score_threshold", "min_size", "min_log_scale")

SELECT_DETECTIONS = Function(
    "select_detections",
    "boxes, scores, iou_threshold, max_output, *, score_threshold=None, top_k=0, sigmoid=False, "
    'best_class=False, within="class", fmt="xyxy", anchors=None, weights=(1.0, 1.0, 1.0, 1.0), '
    "min_log_scale=None, max_log_scale=4.135166556742356, image_sizes=None, min_size=None, "
    "level_sizes=None, counts=None",
    """Thresholds, takes the best, decodes, clips and suppresses, for each image and with no wait.

    `scores` is [b, n, c]. `boxes` is [b, n, 4], or [b, n, 4 c] for a box to each class; with `anchors`
    [b, n, 4], they are deltas. It returns boxes [b, max_output, 4] as corners, their scores, their
    classes, their indices among the n, and counts [b]. Each class of each box is a candidate.
    """,
    {"fmt": "format"},
)

OPS = [
    Op(
        "select_detections",
        """Of the candidates that score above score_threshold, each level's best top_k are decoded and
        clipped. Those that are large enough go through greedy NMS. Equal scores go by index, and a NaN
        score takes no part. Beyond the count, the floats are 0 and the integers -1.""",
        [
            In("boxes", "b? n e", FLOATS, "e is 4, or 4 for each class."),
            In("scores", "b? n c", FLOATS),
            In("anchors", "b? n 4", FLOATS, "Corners. With them, boxes are deltas.", optional=True),
            In("image_sizes", "b? 2", INDICES, "A height and a width to clip to.", True, "table"),
            In("level_sizes", "l", INDICES, "How many of the n each level has.", True, "table"),
            counts("boxes"),
            Out("kept_boxes", "b? max_output 4", real("boxes"), "x1, y1, x2, y2."),
            Out("kept_scores", "b? max_output", real("scores")),
            Out("kept_classes", "b? max_output", INDICES),
            Out("keep", "b? max_output", INDICES, "Indices among the n."),
            COUNT,
        ],
        [
            IOU_THRESHOLD,
            Option(
                "score_threshold", "threshold", None, A_NUMBER, "after the sigmoid, if there is one"
            ),
            Option(
                "top_k", "integer", None, Limit("x >= 0", "0 or more"), "of each level; 0 for all"
            ),
            Option("sigmoid", "flag", doc="not 0: the scores are logits"),
            Option("best_class", "flag", doc="not 0: only a box's best class is a candidate"),
            Option("within", RIVALS, doc="what boxes must share, to suppress each other"),
            FORMAT,
            WEIGHTS,
            Option("min_log_scale", "threshold", None, A_NUMBER, "the least delta of a side"),
            Option("max_log_scale", "threshold", None, A_NUMBER, "and the most"),
            Option(
                "min_size", "threshold", None, A_NUMBER, "the least side of a box, once clipped"
            ),
        ],
        [SELECT_DETECTIONS],
        sizes="max_output",
        limits={"l": 64},
        rules=[
            Rule("e == 4 or e == 4 * c", "boxes has {e} columns, but must have 4 or {4 * c}"),
            Rule(
                "n * c <= 2000000000", "scores has {n * c} to an image, but must have at most 2e9"
            ),
        ],
        forms=[
            Form(
                "select_detections",
                "boxes scores anchors image_sizes level_sizes counts max_output iou_threshold top_k "
                "sigmoid best_class within format weights max_log_scale "
                + " ".join(f"float?:{name}" for name in LOWER_BOUNDS),
                "kept_boxes kept_scores kept_classes keep count",
                {name: f'float("-inf") if {name} is None else {name}' for name in LOWER_BOUNDS},
            )
        ],
        steps={},
    )
]

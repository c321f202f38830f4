"""Matching anchors to targets by IoU."""

from generate.language import A_NUMBER, INDICES, NUMBERS, Enum, Function, In, Op, Option, Out, real
from kernels.parts.padded import counts

RESCUE = Enum(
    "rescues",
    [
        ("RESCUE_NONE", "none", ""),
        ("RESCUE_OWN_BEST", "own_best", "to its own best target, as in torchvision and detectron2"),
        ("RESCUE_LAST", "last", "to the last target whose best it is, as in mmdet"),
    ],
)

MATCH_BOXES = Function(
    "match_boxes",
    'anchors, targets, high, low, counts=None, *, rescue="none", min_iou=0.0, anchor_counts=None',
    """Each anchor's target, and its highest IoU. No matrix of IoUs is made.

    `anchors` is [b, n, 4] and `targets` [b, t, 4]. An anchor whose highest IoU is under `low` gets -1;
    else one under `high` gets -2. With `rescue`, a target's best anchors are matched even so.
    """,
)

OPS = [
    Op(
        "match_boxes",
        """Matches each anchor to the first of the targets that it overlaps most. Boxes are (x1, y1, x2,
        y2), and an IoU that would be NaN is 0.""",
        [
            In("anchors", "b? n 4", NUMBERS),
            In("targets", "b? t 4", NUMBERS),
            counts("targets"),
            counts("anchors", name="anchor_counts"),
            Out(
                "matches",
                "b? n",
                INDICES,
                "A target; -1 for the background; -2 between the thresholds, or if not in use.",
            ),
            Out("ious", "b? n", real("anchors", "targets"), "Each anchor's highest."),
        ],
        [
            Option("high", "threshold", None, A_NUMBER, "the least IoU of a match"),
            Option("low", "threshold", None, A_NUMBER, "the background's IoUs are under this"),
            Option("rescue", RESCUE, doc="how the anchors that a target overlaps most are matched"),
            Option("min_iou", "threshold", None, A_NUMBER, "the least IoU of such a rescue"),
        ],
        [MATCH_BOXES],
        steps={
            "search": "b * t * 64 * (rescue != 0)",
            "join": "b * t * (rescue != 0)",
            "match": "b * n",
        },
        workspace={"highest": "8 * b * t * 64"},
    )
]

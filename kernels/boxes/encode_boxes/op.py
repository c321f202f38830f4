"""Box encoding."""

from generate.language import INDICES, NUMBERS, Function, In, Op, Out, real
from kernels.boxes.family import WEIGHTS

ENCODE_BOXES = Function(
    "encode_boxes",
    "anchors, targets, matches, weights=(1.0, 1.0, 1.0, 1.0)",
    """The deltas [b, n, 4] from each of `anchors` to the one of `targets` that `matches` names.

    They are 0 for an anchor that has no target. `select_detections` decodes such deltas.
    """,
)

OPS = [
    Op(
        "encode_boxes",
        """R-CNN's regression targets: the shift of the centre over the anchor's sides, and the logarithms
        of the sides' ratios.""",
        [
            In("anchors", "b? n 4", NUMBERS, "x1, y1, x2, y2."),
            In("targets", "b? t 4", NUMBERS),
            In("matches", "b? n", INDICES, "Each anchor's target; any other number for none."),
            Out("deltas", "b? n 4", real("anchors", "targets")),
        ],
        [WEIGHTS],
        [ENCODE_BOXES],
        steps={"encode": "b * n"},
    )
]

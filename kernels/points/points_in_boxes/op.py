"""Points in boxes."""

from generate.language import BOOL, INDICES, Function, Op, Option, Out
from kernels.points.family import BOX_OPTIONS, BOXES, POINTS

POINTS_IN_BOXES = Function(
    "points_in_boxes",
    "points, boxes, *, first=False, from_bottom=False, margin=0.0",
    """Whether each of `points` [b?, n, 3] lies within each of `boxes` [b?, m, 7]: bool [b?, n, m].

    A box is its centre, its three sides, and its angle in radians from x towards y. With `first`, the
    result is [b?, n]: the index of the first box that holds each point, or -1.
    """,
)

OPS = [
    Op(
        "points_in_boxes",
        """Whether points lie within boxes that turn about z. The top and the bottom are inside, and the
        other faces not.""",
        [
            POINTS,
            BOXES,
            Out("inside", "b? n m", BOOL).unless("first", shape="b? n", types=INDICES),
        ],
        [
            Option("first", "flag", False, doc="not 0: the index of a point's first box, or -1"),
            *BOX_OPTIONS,
        ],
        [POINTS_IN_BOXES],
        steps={"prepare": "b * m", "decide": "b * n * (first + (not first) * m)"},
        workspace={"prepared": "64 * b * m"},
    )
]

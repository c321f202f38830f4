"""The least rectangles around sets of points."""

from generate.language import NUMBERS, Function, In, Op, Out, real
from kernels.polygons.family import MOST_HULL_POINTS, in_pairs

MIN_AREA_RECTANGLES = Function(
    "min_area_rectangles",
    "points",
    """The corners [n, 8] of the rectangle of least area around each row of `points`.

    A row is up to 32 pairs of x and y. It has no gradient.
    """,
)

OPS = [
    Op(
        "min_area_rectangles",
        """The rectangle of least area around each set of points. Seen upright, after turning it back by
        less than a right angle, its corners are the upper right, upper left, lower left and lower
        right. A number that is not finite, or an empty set, gives NaN.""",
        [
            In("points", "b? n u", NUMBERS, "Pairs of x and y, in any order."),
            Out("corners", "b? n 8", real("points")),
        ],
        [],
        [MIN_AREA_RECTANGLES],
        limits={"u": 2 * MOST_HULL_POINTS},
        rules=[in_pairs("points", "u")],
        steps={"enclose": "b * n"},
    )
]

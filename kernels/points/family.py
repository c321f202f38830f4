"""What the declarations of the operators on points share."""

from generate.language import FINITE, FLOATS, INDICES, In, Option

POINTS = In("points", "b? n 3", FLOATS)
XYZ_BYTES = "32 * b * n"  # of an rt_xyz for each point, in either type

SEARCHED = [
    POINTS,
    In("queries", "b? m 3", FLOATS),
    In(
        "counts",
        "b? s 2",
        INDICES,
        "For clouds that are stacked one after another: each one's number of points, and of queries.",
        optional=True,
        reader="table",
    ),
]
GROUPS_OF_QUERIES = "b * ((m + 3) // 4)"

BOXES = In(
    "boxes", "b? m 7", FLOATS, "Centre x, y, z; sides; and the angle in radians from x towards y."
)
FROM_BOTTOM = Option("from_bottom", "flag", False, doc="not 0: a box's z is that of its bottom")
BOX_OPTIONS = [
    FROM_BOTTOM,
    Option("margin", "threshold", 0.0, FINITE, "by which the four upright faces move out"),
]

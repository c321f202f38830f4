"""The GIoU of sets of points with polygons."""

from generate.language import FLOATS, NUMBERS, Function, In, Op, Out, real
from kernels.polygons.family import MOST_HULL_POINTS, VERTICES, in_pairs

CONVEX_GIOU = Function(
    "convex_giou",
    "points, polygons",
    """The GIoU [n] of the convex hull of each row of `points` with that row of `polygons`.

    A row is up to 16 pairs of x and y. Oriented RepPoints trains with it.
    """,
)

OPS = [
    Op(
        "convex_giou",
        """The IoU of a hull and a polygon, less the share of the hull around both that neither covers. A
        number that is not finite gives NaN.""",
        [
            In("points", "b? n u", FLOATS, "Pairs of x and y, in any order."),
            In("polygons", "b? n v", NUMBERS, VERTICES),
            Out("giou", "b? n", real("points", "polygons")),
        ],
        [],
        [CONVEX_GIOU],
        backward="grad_giou points polygons -> grad_points? grad_polygons?",
        limits={"u": MOST_HULL_POINTS, "v": MOST_HULL_POINTS},
        rules=[in_pairs("points", "u"), in_pairs("polygons", "v")],
        steps={"measure": "b * n"},
        backward_steps={"pull": "b * n"},
    )
]

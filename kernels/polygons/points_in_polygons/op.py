"""Points in polygons."""

from generate.language import BOOL, NUMBERS, Function, In, Op, Option, Out
from kernels.polygons.family import VERTICES, in_pairs

POINTS_IN_POLYGONS = Function(
    "points_in_polygons",
    "points, polygons, *, aligned=False",
    """Whether each of `points` [n, 2] lies within each of `polygons` [m, x1 y1 x2 y2 ...]: bool [n, m].

    A point on an edge does not. With `aligned`, point i meets only polygon i.
    """,
)

OPS = [
    Op(
        "points_in_polygons",
        """Whether a ray from the point crosses an odd number of edges. It is false on an edge, and where a
        number is not finite.""",
        [
            In("points", "b? n 2", NUMBERS),
            In("polygons", "b? m v", NUMBERS, VERTICES).unless("aligned", shape="b? n v"),
            Out("inside", "b? n m", BOOL).unless("aligned", shape="b? n"),
        ],
        [Option("aligned", "flag", False, doc="not 0: point i meets only polygon i")],
        [POINTS_IN_POLYGONS],
        limits={"v": 1 << 16},
        rules=[in_pairs("polygons", "v")],
        steps={"decide": "b * (n * aligned + (n + 15) // 16 * m)"},
    )
]

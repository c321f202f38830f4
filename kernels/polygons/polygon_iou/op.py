"""The IoU of polygons."""

from generate.language import NUMBERS, Function, In, Op, Option, Out, Rule, real
from kernels.boxes.family import ALIGNED, MODE
from kernels.polygons.family import MOST_HULL_POINTS, VERTICES, in_pairs

SECOND = "(m + n * aligned)"

POLYGON_IOU = Function(
    "polygon_iou",
    'polygons1, polygons2, *, mode="iou", aligned=False, hull=False',
    """As `box_iou`, for polygons: rows of x1, y1, x2, y2 and so on. It has no gradient.

    They may be concave. With `hull`, a row of `polygons1` is up to 32 points in any order, and
    their convex hull is measured.
    """,
    wrapper=True,
)

OPS = [
    Op(
        "polygon_iou",
        """How much polygons that do not cross themselves overlap, from 0 to 1. It is 0 for one with no
        area, or with a number that is not finite. To pad a polygon, repeat a vertex.""",
        [
            In("polygons1", "b? n u", NUMBERS, VERTICES),
            In("polygons2", "b? m v", NUMBERS).unless("aligned", shape="b? n v"),
            Out("iou", "b? n m", real("polygons1", "polygons2")).unless("aligned", shape="b? n"),
        ],
        [MODE, ALIGNED, Option("hull", "flag", False, doc="not 0: take the hulls of polygons1")],
        [POLYGON_IOU],
        limits={"u": 512, "v": 512},
        rules=[
            in_pairs("polygons1", "u"),
            in_pairs("polygons2", "v"),
            Rule(
                f"not hull or u <= {2 * MOST_HULL_POINTS}",
                f"polygons1 has {{u // 2}} points, but a hull takes at most {MOST_HULL_POINTS}",
            ),
        ],
        steps={
            "outline_first": "b * n",
            "outline_second": f"b * {SECOND}",
            "measure": "(b * n * (m + aligned) + 1023) // 1024",
        },
        workspace={
            "first_outlines": "48 * b * n",
            "second_outlines": f"48 * b * {SECOND}",
            "first_vertices": "8 * b * n * u",
            "second_vertices": f"8 * b * {SECOND} * v",
        },
    )
]

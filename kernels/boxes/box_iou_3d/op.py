"""The IoU of boxes in space."""

from generate.language import Enum, Function, Op, Option
from kernels.boxes.family import ALIGNED, pair_tensors
from kernels.points.family import FROM_BOTTOM

MEASURES = Enum("measures", [
    ("MEASURE_IOU", "iou", ""),
    ("MEASURE_IOF", "iof", "over the first box's size"),
    ("MEASURE_INTERSECTION", "intersection", "the shared volume or area itself"),
])  # fmt: skip

BOX_IOU_3D = Function(
    "box_iou_3d",
    'boxes1, boxes2, *, mode="iou", aligned=False, from_above=False, from_bottom=False',
    """As `box_iou`, for the boxes of `points_in_boxes`: [..., 7]. It has no gradient.

    `mode` may also be "intersection", for the shared volume. `from_above` gives the bird's-eye view:
    areas, whatever z and the height are.
    """,
    wrapper=True,
)

OPS = [
    Op(
        "box_iou_3d",
        """How much boxes overlap that turn about z: centre x, y, z; sides; and the angle in radians from
        x towards y. It is 0 for a box with an area or a height below 1e-14, or a number that is not
        finite.""",
        pair_tensors(7),
        [
            Option("mode", MEASURES, 0, doc="what is measured"),
            ALIGNED,
            Option("from_above", "flag", False, doc="not 0: areas; z and the height are ignored"),
            FROM_BOTTOM,
        ],
        [BOX_IOU_3D],
        steps={
            "measure": "b * (aligned * ((n + 255) // 256) + ((n + 31) // 32) * ((m + 63) // 64))"
        },
    )
]

"""The points of each box."""

from generate.language import INDICES, INT32, Function, Op, Out
from kernels.points.family import BOX_OPTIONS, BOXES, POINTS, XYZ_BYTES

BINS = "bins_x bins_y bins_z"
ALL_BINS = "b * m * bins_x * bins_y * bins_z"

BOX_QUERY = Function(
    "box_query",
    "points, boxes, k, bins_x=1, bins_y=1, bins_z=1, *, from_bottom=False, margin=0.0",
    """Cuts each box into bins along its own axes, and finds the first `k` points of each bin.

    `points` and `boxes` are as in `points_in_boxes`. It returns indices [b?, m, bins_x, bins_y, bins_z, k],
    which rise and then are -1, and the int32 count of all of each bin's points, which may be over `k`.
    """,
)

OPS = [
    Op(
        "box_query",
        "Lists the points that points_in_boxes finds, by box and by bin, as RoI pooling of points needs.",
        [
            POINTS,
            BOXES,
            Out("indices", f"b? m {BINS} k", INDICES, "The first rows of points, then -1."),
            Out("counts", f"b? m {BINS}", INT32, "Of all the points in a bin."),
        ],
        BOX_OPTIONS,
        [BOX_QUERY],
        sizes=f"k {BINS}",
        limits=dict.fromkeys(BINS.split(), 1024),
        steps={
            "pack": "b * n",
            "clear": f"{ALL_BINS} * (k // 8 + 1)",
            "search": f"b * m * ({ALL_BINS} * n > 0)",
        },
        workspace={"packed": XYZ_BYTES},
    )
]

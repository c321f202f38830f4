"""NMS of lanes."""

from generate.language import A_NUMBER, FLOATS, INDICES, Function, In, Op, Option, Out
from kernels.boxes.family import COUNT, KEEP

LANE_NMS = Function(
    "lane_nms",
    "lanes, spans, scores, threshold, max_output",
    """NMS of `lanes` [b, n, r], each an x on every row. Gives (keep, count, groups); no host wait.

    `spans` [b, n, 2] has each lane's first and last row. A lane is dropped if its mean distance from
    a better kept one, over the rows that they share, is under `threshold`.
    """,
)

OPS = [
    Op(
        "lane_nms",
        """Keeps the best lane, drops those that run near it, and goes on. Equal scores go by index, and NaN
        counts as infinity. The time grows with n times the number that is kept.""",
        [
            In("lanes", "b? n r", FLOATS),
            In("spans", "b? n 2", INDICES, "They are cut to the r rows.", reader="table"),
            In("scores", "b? n", FLOATS),
            KEEP,
            COUNT,
            Out(
                "groups",
                "b? n",
                INDICES,
                "Its place in keep, or that of the last better lane there that is near it; else -1.",
            ),
        ],
        [Option("threshold", "threshold", limit=A_NUMBER)],
        [LANE_NMS],
        sizes="max_output",
        limits={"n": 1 << 16},
        steps={"suppress": "b"},
    )
]

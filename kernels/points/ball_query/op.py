"""Ball query."""

from generate.language import INDICES, NOT_NEGATIVE, Function, Op, Option, Out
from kernels.points.family import GROUPS_OF_QUERIES, SEARCHED, XYZ_BYTES

BALL_QUERY = Function(
    "ball_query",
    "points, queries, radius, k, *, min_radius=0.0, counts=None",
    """For each of `queries` [b?, m, 3], the first `k` of `points` [b?, n, 3] that lie within `radius`.

    The indices [b?, m, k] rise, and then repeat the first. They are all -1 if there is none.
    `counts` [b?, s, 2] splits the points and the queries into stacked clouds.
    """,
)

OPS = [
    Op(
        "ball_query",
        "Finds the first points, by index, that are nearer to a query than the radius.",
        [
            *SEARCHED,
            Out("indices", "b? m k", INDICES, "Rows of points, then the first again; or all -1."),
        ],
        [
            Option("radius", "threshold", limit=NOT_NEGATIVE),
            Option(
                "min_radius",
                "threshold",
                0.0,
                NOT_NEGATIVE,
                "nearer points are left out, but for those at a distance of 0",
            ),
        ],
        [BALL_QUERY],
        sizes="k",
        steps={"pack": "b * n", "search": f"{GROUPS_OF_QUERIES} * (k > 0)"},
        workspace={"packed": XYZ_BYTES},
    )
]

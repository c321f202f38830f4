"""The k nearest neighbours."""

from generate.language import INDICES, Function, Op, Out, real
from kernels.points.family import GROUPS_OF_QUERIES, SEARCHED, XYZ_BYTES

IS_SMALL = "(k <= 3 and n <= 4096)"

NEAREST_POINTS = Function(
    "nearest_points",
    "points, queries, k, *, counts=None",
    """For each of `queries` [b?, m, 3], the `k` nearest of `points` [b?, n, 3], from the nearest on.

    It returns their squared distances and their indices, each [b?, m, k]. Where the points run out, those
    are infinity and -1. `counts` is as in `ball_query`.
    """,
)

OPS = [
    Op(
        "nearest_points",
        """The k nearest neighbours, exactly. Equal distances go by index, and a point whose distance
        is not finite is never found.""",
        [
            *SEARCHED,
            Out(
                "distances", "b? m k", real("points", "queries"), "Squared, rising; then infinity."
            ),
            Out("indices", "b? m k", INDICES, "Rows of points, then -1."),
        ],
        [],
        [NEAREST_POINTS],
        sizes="k",
        steps={
            "pack": "b * n",
            "search_alone": f"b * m * (k > 0 and {IS_SMALL})",
            "search_for_few": f"{GROUPS_OF_QUERIES} * (k > 0 and k <= 32 and not {IS_SMALL})",
            "search_for_many": f"{GROUPS_OF_QUERIES} * (k > 32)",
        },
        workspace={"packed": XYZ_BYTES},
    )
]

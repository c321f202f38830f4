"""Furthest-point sampling."""

from generate.language import BOOL, INDICES, Function, In, Op, Option, Out
from kernels.points.family import POINTS, XYZ_BYTES

FURTHEST_POINT_SAMPLE = Function(
    "furthest_point_sample",
    "points, k, *, mask=None, precomputed=False",
    """The indices [b?, k] of point 0 of `points` [b?, n, 3], and then always of the one furthest from those taken.

    After point 0, only those are taken whose `mask` [b?, n] is true. With `precomputed`, `points` is a
    matrix of distances [b?, n, n].
    """,
)

OPS = [
    Op(
        "furthest_point_sample",
        """Furthest-point sampling, exactly. It starts at point 0, and equal distances go by index. After
        that it never takes a point that is not finite; where it can take none, it takes point 0.""",
        [
            POINTS.unless("precomputed", shape="b? n n"),
            In("mask", "b? n", BOOL, "The points that may be taken.", optional=True),
            Out("indices", "b? k", INDICES, "Rows of points; -1 if it has none."),
        ],
        [
            Option(
                "precomputed", "flag", False, doc="not 0: row i of points has the distances from i"
            )
        ],
        [FURTHEST_POINT_SAMPLE],
        sizes="k",
        steps={"pack": "b * n", "sample": "b * (k > 0)"},
        workspace={"packed": XYZ_BYTES, "sorted": XYZ_BYTES, "origins": "4 * b * n"},
    )
]

"""Linear sum assignment."""

from generate.language import FLOATS, INDICES, Function, In, Op, Option, Out
from kernels.parts.padded import counts

LINEAR_SUM_ASSIGNMENT = Function(
    "linear_sum_assignment",
    "cost, counts=None, *, by_column=False",
    """For `cost` [..., rows, columns], each row's column in a cheapest matching, or -1.

    `counts` has the rows in use in each problem, and may broadcast. With `by_column`, the result is
    each column's row.
    """,
    wrapper=True,
)

OPS = [
    Op(
        "linear_sum_assignment",
        """Matches as many rows to columns as it can, one to one, and of such matchings finds the
        cheapest. A cost of infinity or NaN forbids a pair. Minus infinity counts as the least finite
        number.""",
        [
            In("cost", "b? n m", FLOATS),
            counts("rows"),
            Out("matches", "b? n", INDICES, "Each row's column, or -1.").unless(
                "by_column", shape="b? m"
            ),
        ],
        [Option("by_column", "flag", False, doc="not 0: matches has each column's row")],
        [LINEAR_SUM_ASSIGNMENT],
        steps={"solve": "b"},
        workspace={"lines": "24 * b * (n + m)"},
    )
]

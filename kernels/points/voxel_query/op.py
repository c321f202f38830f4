"""Voxel R-CNN's search among the cells around a query."""

from generate.language import FLOATS, INDICES, NOT_NEGATIVE, Function, In, Op, Option, Out, between

VOXEL_QUERY = Function(
    "voxel_query",
    "points, queries, cells, grid, radius, k, reach_z, reach_y, reach_x",
    """As `ball_query`, but only among the cells near each query's, in their order; the radius is inclusive.

    `grid` [g, d, h, w] has each cell's row of `points` [n, 3], or -1. `cells` [m, 4] has the place of each of
    `queries` [m, 3] in it. A reach is a number of cells to either side.
    """,
)

OPS = [
    Op(
        "voxel_query",
        "Finds the first points, by cell, that lie in the cells around a query's and at most the radius from it.",
        [
            In("points", "n 3", FLOATS),
            In("queries", "m 3", FLOATS),
            In("cells", "m 4", INDICES, "Of each query: its grid, z, y and x."),
            In("grid", "g d h w", INDICES, "Each cell's point, or -1."),
            Out("indices", "m k", INDICES, "Rows of points, then the first again; or all -1."),
        ],
        [
            Option("radius", "threshold", limit=NOT_NEGATIVE),
            *(Option(f"reach_{axis}", "integer", limit=between(0, 32)) for axis in "zyx"),
        ],
        [VOXEL_QUERY],
        sizes="k",
        steps={"search": "m * (k > 0)"},
    )
]

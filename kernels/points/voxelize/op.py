"""Voxelization."""

from generate.language import (
    FINITE,
    FLOATS,
    INT32,
    POSITIVE,
    Form,
    Function,
    In,
    Op,
    Option,
    Out,
    Rule,
    like,
)

VOXELIZE = Function(
    "voxelize",
    "points, voxel_size, low, high, max_voxels, max_points",
    """Groups `points` [n, c], which start with x, y and z, by their cell of a grid from `low` to `high`.

    It returns the voxels [max_voxels, max_points, c], padded with 0; their cells' x, y and z; how many
    points each holds; each point's voxel, or -1; and the number of voxels. All but the first are int32.
    Voxels go by their first point, and points by index. It never waits for the GPU.
    """,
)

OPS = [
    Op(
        "voxelize",
        """Groups points by their cell, which on each axis is floor((p - low) / voxel_size). The grid has
        round((high - low) / voxel_size) cells there, in float32. Voxels go by their first point, and points
        by index. A point that is off the grid or not finite has no cell.""",
        [
            In("points", "n c", FLOATS, "Each starts with x, y and z."),
            Out("voxels", "max_voxels max_points c", like("points"), "The first points, then 0."),
            Out("cells", "max_voxels 3", INT32, "Each voxel's x, y and z; then -1."),
            Out("sizes", "max_voxels", INT32, "How many points each voxel holds; then 0."),
            Out("owners", "n", INT32, "Each point's voxel, even if that is full; or -1.", True),
            Out("count", "", INT32, "Of the voxels.", True),
            Out("point_cells", "n 3", INT32, "Each point's cell, or -1 throughout.", True),
        ],
        [
            Option("voxel_size", "three", limit=POSITIVE, doc="x, y and z"),
            Option("low", "three", limit=FINITE),
            Option("high", "three", limit=FINITE),
            Option("reversed", "flag", False, doc="not 0: cells are written as z, y and x"),
        ],
        [VOXELIZE],
        sizes="max_voxels max_points",
        rules=[Rule("c >= 3", "points has {c} columns, but must start with x, y and z")],
        forms=[
            Form(
                "voxelize",
                "points max_voxels max_points voxel_size low high",
                "voxels cells sizes owners count",
            )
        ],
        steps={},
    )
]

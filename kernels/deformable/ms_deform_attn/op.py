"""Multi-scale deformable attention."""

from __future__ import annotations

from typing import Any

from generate.language import (
    DETERMINISTIC,
    FINITE,
    FLOATS,
    INDICES,
    Form,
    Function,
    In,
    Module,
    Op,
    Option,
    Out,
    Rule,
    between,
)

NAME = "ms_deform_attn"
MS_DEFORM_ATTN = Function(
    NAME,
    "value, spatial_shapes, level_start_index, sampling_locations, attention_weights",
    """For each query and head, the weighted sum of bilinear samples from every level: [n, q, m * d].

    `value` is [n, s, m, d]. Level l is `spatial_shapes[l]` (height, width) of its rows, from
    `level_start_index[l]` on; these two may be lists. `sampling_locations` [n, q, m, l, p, 2] holds
    x and y from 0 to 1, and `attention_weights` [n, q, m, l, p] is used as given.
    """,
)
UNEVEN = Function(
    f"{NAME}_uneven",
    "value, spatial_shapes, level_start_index, level_points, sampling_locations, attention_weights",
    """As `ms_deform_attn`, with `level_points[l]` points on level l, as in RT-DETRv2 and D-FINE.

    `sampling_locations` is [n, q, m, p, 2] and `attention_weights` [n, q, m, p], level after level.
    """,
)
AGGREGATE = Function(
    "deform_aggregate",
    "value, offsets, weights, image_size, kernel_size, stride=(1, 1), padding=(0, 0), "
    "dilation=(1, 1), *, offset_scale=1.0, skip_centre=False",
    """DCNv3 and DCNv4: attention whose points are the moved taps of a convolution. Gives [n, q, m * d].

    `value` [n, s, m, d] is a channels-last map of `image_size` with m groups, and the q queries are
    the convolution's windows, both by rows. `offsets` [n, q, m, p, 2] holds x and y in pixels, and
    `weights` [n, q, m, p] is used as given. The taps run down the kernel's columns.
    """,
)
VALUE = In("value", "n s m d", doc="s rows of m heads.")
OUTPUT = Out("output", "n q e", doc="e is m d.")
POINTS = "sampling_locations attention_weights"


def attention(function: Function, doc: str, points: str, tables: list[In], **fields: Any) -> Op:
    tables = [
        In("spatial_shapes", "l 2", INDICES, "Each level's height and width.", reader="table"),
        In("level_start_index", "l", INDICES, "Its first row of value.", reader="table"),
        *tables,
    ]
    names = " ".join(table.name for table in tables)
    return Op(
        function.name,
        doc,
        [
            VALUE,
            *tables,
            In("sampling_locations", f"n q m {points} 2", FLOATS, "x, then y, from 0 to 1."),
            In("attention_weights", f"n q m {points}", FLOATS, "They are used as given."),
            OUTPUT,
        ],
        [DETERMINISTIC],
        [function],
        backward=f"grad_output value {names} {POINTS} -> "
        "grad_value? grad_sampling_locations? grad_attention_weights?",
        derived={"e": "m * d"},
        limits={"d": 1 << 20, "l": 256, "p": 1 << 20},
        forms=[Form(function.name, f"value {POINTS} {names}", "output")],
        **fields,
    )


def modules(name: str, *defines: str) -> list[Module]:
    return [
        Module(f"{name}_{part}", source=f"{NAME}_{way}.cu", define=" ".join([*defines, *own]))
        for part, way, own in (
            ("forward", "forward", []),
            ("backward", "backward", []),
            ("backward_by_elements", "backward", ["RT_BY_ELEMENTS"]),
        )
    ] + [Module(f"{name}_merged", "f16 bf16 f32", f"{NAME}_merged.cu", " ".join(defines), "90:8.1")]


OPS = [
    attention(
        MS_DEFORM_ATTN,
        """Multi-scale deformable attention, as in Deformable DETR. A level that does not lie within
        value, or that shares rows with an earlier one, gives nothing.""",
        "l p",
        [],
        modules=modules(NAME),
        host={"ms_deform_attn_cpu.c": "f16 bf16 f32 f64"},
        has_early_cubins=True,
    ),
    attention(
        UNEVEN,
        """The same, with a number of points for each level. A point beyond those of the last level gives
        nothing.""",
        "p",
        [In("level_points", "l", INDICES, "How many of the p points it has.", reader="table")],
    ),
    Op(
        AGGREGATE.name,
        """The same on one map, with a query for each window of a convolution and a point for each tap.
        Pixels off the map are 0.""",
        [
            VALUE,
            In("offsets", "n q m p 2", FLOATS, "x, then y, in pixels. Taps run down the columns."),
            In("weights", "n q m p", FLOATS, "They are used as given."),
            OUTPUT,
        ],
        [
            # With these limits, a tap's position fits an int.
            Option("height", "integer", limit=between(0, 1 << 24), doc="of the map"),
            Option("width", "integer", limit=between(0, 1 << 24)),
            Option("kernel_size", "pair", limit=between(1, 1 << 10)),
            Option("stride", "pair", limit=between(1, 1 << 16)),
            Option("padding", "pair", limit=between(0, 1 << 16)),
            Option("dilation", "pair", limit=between(1, 1 << 16)),
            Option(
                "offset_scale",
                "number",
                limit=FINITE,
                doc="multiplies an offset, and a tap's distance from the window's centre",
            ),
            Option("skip_centre", "flag", False, doc="not 0: the central tap is left out"),
            DETERMINISTIC,
        ],
        [AGGREGATE],
        backward="grad_output value offsets weights -> grad_value? grad_offsets? grad_weights?",
        derived={"e": "m * d"},
        limits={"d": 1 << 20},
        rules=[Rule("s == height * width", "value has {s} rows, but must have {height} x {width}")],
        modules=modules(AGGREGATE.name, "ATTENTION_ON_GRID"),
    ),
]

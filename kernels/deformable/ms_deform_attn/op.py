"""Multi-scale deformable attention."""

from __future__ import annotations

from typing import Any

from generate.language import DETERMINISTIC, FLOATS, INDICES, Form, Function, In, Module, Op, Out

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
            In("value", "n s m d", doc="s rows of m heads."),
            *tables,
            In("sampling_locations", f"n q m {points} 2", FLOATS, "x, then y, from 0 to 1."),
            In("attention_weights", f"n q m {points}", FLOATS, "They are used as given."),
            Out("output", "n q e", doc="e is m d."),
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


OPS = [
    attention(
        MS_DEFORM_ATTN,
        """Multi-scale deformable attention, as in Deformable DETR. A level that does not lie within
        value, or that shares rows with an earlier one, gives nothing.""",
        "l p",
        [],
        modules=[
            Module("ms_deform_attn_forward"),
            Module("ms_deform_attn_backward"),
            Module(
                "ms_deform_attn_backward_by_elements",
                source="ms_deform_attn_backward.cu",
                define="RT_BY_ELEMENTS",
            ),
        ],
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
]

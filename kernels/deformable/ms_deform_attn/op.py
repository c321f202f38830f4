"""Multi-scale deformable attention."""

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
TABLES = "spatial_shapes level_start_index"
POINTS = "sampling_locations attention_weights"

OPS = [
    Op(
        NAME,
        """Multi-scale deformable attention, as in Deformable DETR. A level that does not lie within
        value, or that shares rows with an earlier one, gives nothing.""",
        [
            In("value", "n s m d", doc="s rows of m heads."),
            In("spatial_shapes", "l 2", INDICES, "Each level's height and width.", reader="table"),
            In("level_start_index", "l", INDICES, "Its first row of value.", reader="table"),
            In("sampling_locations", "n q m l p 2", FLOATS, "x, then y, from 0 to 1."),
            In("attention_weights", "n q m l p", FLOATS, "They are used as given."),
            Out("output", "n q e", doc="e is m d."),
        ],
        [DETERMINISTIC],
        [MS_DEFORM_ATTN],
        backward=f"grad_output value {TABLES} {POINTS} -> "
        "grad_value? grad_sampling_locations? grad_attention_weights?",
        derived={"e": "m * d"},
        limits={"d": 1 << 20, "l": 256, "p": 1 << 20},
        forms=[Form(NAME, f"value {POINTS} {TABLES}", "output")],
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
    )
]

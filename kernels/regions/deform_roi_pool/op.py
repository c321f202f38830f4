"""Deformable RoI pooling."""

from generate.language import FINITE, FLOATS, Form, Function, In, Option, Out, Rule, between
from kernels.regions.family import (
    BOXES,
    INPUT,
    LIMITS,
    ROIS,
    SAMPLING_RATIO,
    SPATIAL_SCALE,
    pooling,
    sampled,
)

NAME = "deform_roi_pool"
OFFSET = In(
    "offset",
    "k 2 height width",
    FLOATS,
    "x, then y, for each of e / 2 equal runs of the output's channels.",
    optional=True,
).unless("group_size", shape="k e rows columns")
GROUP_SIZE = Option(
    "group_size",
    "integer",
    0,
    between(0, 1024),
    "0: mmcv's form, an aligned RoIAlign. Else mmdet 1's position-sensitive form, in which each "
    "output channel has group_size squared input channels",
)
OFFSET_SCALE = Option(
    "offset_scale", "number", None, FINITE, "an offset of 1 moves a bin by this much of its RoI"
)
PARAMETERS = "input offset rois height width spatial_scale offset_scale group_size sampling_ratio"

DEFORM_ROI_POOL = Function(
    NAME,
    "input, boxes, offset, output_size, spatial_scale=1.0, sampling_ratio=0, gamma=0.1",
    """mmcv's deformable RoI pooling: an aligned `roi_align` whose bins move.

    `offset` is [k, 2, *output_size], x first, or None. An offset of 1 moves a bin by `gamma` times
    the size of its box.
    """,
    {**BOXES, "gamma": "offset_scale"},
    {"group_size": "0"},
)
DEFORM_PS_ROI_POOL = Function(
    "deform_ps_roi_pool",
    "input, boxes, offset, output_size, spatial_scale=1.0, group_size=1, sample_per_part=4, "
    "trans_std=0.1",
    """mmdet 1's deformable, position-sensitive RoI pooling.

    `input` has `group_size` squared channels for each of the output's. `offset` is None, or
    [k, 2 * classes, rows, columns] with x first.
    """,
    {**BOXES, "sample_per_part": "sampling_ratio", "trans_std": "offset_scale"},
    wrapper=True,
)

OPS = [
    pooling(
        NAME,
        """Means of bilinear samples, in bins that a tensor of offsets moves. Backward, one of the
        gradients may be NULL, and only grad_offset needs the input.""",
        [SPATIAL_SCALE, OFFSET_SCALE, GROUP_SIZE, SAMPLING_RATIO],
        [DEFORM_ROI_POOL, DEFORM_PS_ROI_POOL],
        tensors=[INPUT, ROIS, OFFSET, Out("output", "k d height width")],
        backward="grad_output input? rois offset? -> grad_input? grad_offset?",
        derived={"d": "c // (group_size * group_size)"},
        limits={**LIMITS, "e": 1 << 17, "rows": 1 << 15, "columns": 1 << 15},
        rules=[
            Rule(
                "group_size == 0 or sampling_ratio > 0",
                "sampling_ratio is {sampling_ratio}, but must be positive with a group_size",
            ),
            Rule(
                "group_size == 0 or c % (group_size * group_size) == 0",
                "input has {c} channels, but must have a multiple of group_size squared, "
                "{group_size * group_size}",
            ),
        ],
        forms=[Form(NAME, PARAMETERS, "output")],
        **sampled(NAME, has_shifts=True),
    )
]

"""Position-sensitive RoIAlign."""

from generate.language import Function
from kernels.regions.family import BOXES, POSITION_SENSITIVE, SAMPLING_RATIO, SPATIAL_SCALE, pooling

PS_ROI_ALIGN = Function(
    "ps_roi_align",
    "input, boxes, output_size, spatial_scale=1.0, sampling_ratio=-1",
    "As an aligned `roi_align`, but each bin of each output channel has its own input channel.",
    BOXES,
)

OPS = [
    pooling(
        "ps_roi_align",
        "Light-Head R-CNN's aligned RoIAlign, in which each bin has its own input channel.",
        [SPATIAL_SCALE, SAMPLING_RATIO],
        [PS_ROI_ALIGN],
        each="output",
        **POSITION_SENSITIVE,
    )
]

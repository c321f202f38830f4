"""Position-sensitive RoI pooling."""

from generate.language import Function
from kernels.regions.family import BOXES, POSITION_SENSITIVE, SPATIAL_SCALE, pooling

PS_ROI_POOL = Function(
    "ps_roi_pool",
    "input, boxes, output_size, spatial_scale=1.0",
    "As `ps_roi_align`, but a bin is the mean of the whole pixels that it covers.",
    BOXES,
)

OPS = [
    pooling(
        "ps_roi_pool",
        """R-FCN's pooling: each bin is a mean of whole pixels, from an input channel of its own. As in
        torchvision, no bin reaches the map's last row or column.""",
        [SPATIAL_SCALE],
        [PS_ROI_POOL],
        each="output",
        **POSITION_SENSITIVE,
    )
]

"""The lattice RoIAlign."""

from generate.language import Form, Function
from kernels.regions.family import BOXES, SPATIAL_SCALE, pooling, sampled

NAME = "roi_align_lattice"
ROI_ALIGN_LATTICE = Function(
    NAME,
    "input, boxes, output_size, spatial_scale=1.0",
    "faster-rcnn.pytorch's RoIAlign: one sample for each output, from a box's start to its end.",
    BOXES,
)

OPS = [
    pooling(
        NAME,
        """The RoIAlign of faster-rcnn.pytorch's master branch: one sample for each output, on a
        grid that includes both ends of the RoI.""",
        [SPATIAL_SCALE],
        [ROI_ALIGN_LATTICE],
        forms=[Form(NAME, "input rois height width spatial_scale", "output", saved="rois argmax")],
        **sampled(NAME),
    )
]

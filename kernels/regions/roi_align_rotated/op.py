"""Rotated RoIAlign."""

from generate.language import NUMBERS, Form, Function, In, Option
from kernels.parts.angle import ANGLE
from kernels.regions.family import INPUT, OUTPUT, SAMPLING_RATIO, SPATIAL_SCALE, pooling, sampled

NAME = "roi_align_rotated"
ROIS = In(
    "rois", "k 6", NUMBERS, "Image index, centre x and y, width, height, angle.", reader="rois"
)
ALIGNED = Option("aligned", "flag", doc="not 0: centres move by -1/2. 0: sides are at least 1")
PARAMETERS = "input rois height width spatial_scale sampling_ratio aligned angle"

ROI_ALIGN_ROTATED = Function(
    NAME,
    "input, rois, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=True, *, angle",
    "As `roi_align`, for `rois` [k, 6]: an image index, and a box as for `box_iou_rotated`.",
)

OPS = [
    pooling(
        NAME,
        "Average RoIAlign of rotated boxes.",
        [SPATIAL_SCALE, SAMPLING_RATIO, ALIGNED, ANGLE],
        [ROI_ALIGN_ROTATED],
        tensors=[INPUT, ROIS, OUTPUT],
        forms=[Form(NAME, PARAMETERS, "output", saved="rois argmax")],
        **sampled(NAME),
    )
]

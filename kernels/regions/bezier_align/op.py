"""Bezier align."""

from generate.language import NUMBERS, Function, In, Option
from kernels.regions.family import INPUT, OUTPUT, SAMPLING_RATIO, SPATIAL_SCALE, pooling, sampled

NAME = "bezier_align"
ROIS = In(
    "rois",
    "k 17",
    NUMBERS,
    "Image index; x and y of the upper curve's four control points; and the lower one's, backwards.",
    reader="rois",
)
ALIGNED = Option("aligned", "flag", doc="not 0: points move by -1/2. 0: sides are at least 1")

BEZIER_ALIGN = Function(
    NAME,
    "input, rois, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=True",
    """ABCNet's `roi_align` of the text between two cubic curves.

    `rois` [k, 17] has an image index, and eight control points that go clockwise from the upper left.
    """,
)

OPS = [
    pooling(
        NAME,
        """Bin (i, j) is an upright box around the point i / height of the way from the upper curve to the
        lower one, both at j / width. Its sides come from how far apart a curve's two ends are.""",
        [SPATIAL_SCALE, SAMPLING_RATIO, ALIGNED],
        [BEZIER_ALIGN],
        tensors=[INPUT, ROIS, OUTPUT],
        **{**sampled(NAME), "has_early_cubins": False},
    )
]

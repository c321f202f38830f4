"""Precise RoI pooling."""

from generate.language import FLOATS, Function, In, Op, Out, like
from kernels.regions.family import BOXES, LIMITS, ROIS, SPATIAL_SCALE

RUNS = "((c + 7) // 8)"

PRECISE_ROI_POOL = Function(
    "precise_roi_pool",
    "input, boxes, output_size, spatial_scale=1.0",
    "PrRoIPool: as `roi_align`, but a bin is an exact mean, and the boxes have a gradient too.",
    BOXES,
)

OPS = [
    Op(
        "precise_roi_pool",
        """Each bin is the mean of the bilinear surface over it. Pixel centres are whole numbers, and pixels
        off the map are 0. A box with no area gives zeros. Gradients always repeat bit for bit.""",
        [In("input", "n c h w", FLOATS), ROIS, Out("output", "k c height width", like("input"))],
        [SPATIAL_SCALE],
        [PRECISE_ROI_POOL],
        backward="grad_output input rois -> grad_input? grad_rois?",
        sizes="height width",
        limits=LIMITS,
        steps={"pool": f"k * {RUNS} * height * width"},
        backward_steps={"list_rois": "n", "pull_input": f"n * {RUNS} * h * w", "pull_roi": "k"},
        workspace={"lists": "8 * n", "listed": "40 * k"},
    )
]

"""RoIPool."""

from generate.language import INT32, Enum, Function, Module, Option, Out, Rule
from kernels.regions.family import BOXES, INPUT, OUTPUT, ROIS, SPATIAL_SCALE, pooling

CONVENTIONS = Enum(
    "roi_pool_conventions",
    [
        ("ROI_POOL_ROUNDED", "", "corners go to the nearest pixel: torchvision, detectron2"),
        ("ROI_POOL_UNROUNDED", "", "x1 s to (x2 + 1) s: mmcv, mmdet 1"),
    ],
)
ARGMAX = Out(
    "argmax",
    "k c height width",
    INT32,
    "y w + x of each maximum, or -1 where there is none.",
    optional=True,
    only_for_backward=True,
)

ROI_POOL = Function(
    "roi_pool",
    "input, boxes, output_size, spatial_scale=1.0, *, rounded=True",
    """As `roi_align`, but a bin is the maximum of the whole pixels that it covers.

    torchvision rounds a box's corners to pixels; mmcv has `rounded=False`.
    """,
    BOXES,
    {"convention": "0 if rounded else 1"},
)

OPS = [
    pooling(
        "roi_pool",
        "Pools regions of a feature map to a fixed size, by the maxima of whole pixels.",
        [SPATIAL_SCALE, Option("convention", CONVENTIONS)],
        [ROI_POOL],
        tensors=[INPUT, ROIS, OUTPUT, ARGMAX],
        backward="grad_output rois argmax -> grad_input",
        rules=[
            Rule(
                "h * w <= 0x7fff0000",
                "the map has {h} x {w} pixels, but an int32 argmax must be able to name each",
            )
        ],
        modules=[
            Module("roi_pool_forward"),
            Module("roi_pool_forward_by_bins"),
            Module("roi_pool_backward"),
            Module("roi_pool_backward_by_atomics", "f16 bf16 f32"),
        ],
        host={"roi_pool_cpu.c": "f16 bf16 f32 f64"},
        has_early_cubins=True,
    )
]

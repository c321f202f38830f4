"""RoI crop."""

from generate.language import DETERMINISTIC, FLOATS, Function, In, Op, Rule
from kernels.regions.family import INPUT, LIMITS, OUTPUT, sampled

GRID = In(
    "grid", "k height width 2", FLOATS, "(y, x): -1 is the first pixel's centre, 1 the last's."
)

ROI_CROP = Function(
    "roi_crop",
    "input, grid",
    """Samples `input` [n, c, h, w] at `grid` [k, height, width, 2], giving [k, c, height, width].

    A point is (y, x), from -1 at the first pixel's centre to 1 at the last's. Each image has k / n
    grids, in order.
    """,
)

OPS = [
    Op(
        "roi_crop",
        """Bilinear samples of a feature map, on k / n grids for each image. Pixels off the map are
        0. Backward, one of the gradients may be NULL, and only grad_grid needs the input.""",
        [INPUT, GRID, OUTPUT],
        [DETERMINISTIC],
        [ROI_CROP],
        backward="grad_output input? grid -> grad_input? grad_grid?",
        limits=LIMITS,
        rules=[
            Rule(
                "k % n == 0",
                "grid has {k} items, but must have equally many for each of {n} images",
            )
        ],
        **sampled("roi_crop", has_shifts=True),
    )
]

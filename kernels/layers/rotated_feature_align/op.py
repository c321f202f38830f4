"""R3Det's refinement of features."""

from generate.language import FLOATS, NUMBERS, POSITIVE, Function, In, Op, Option, Out, Rule, like

PIXELS = "n * h * w"
SAMPLES = f"{PIXELS} * (1 + 4 * corners)"
RUNS = f"{PIXELS} * ((c + 7) // 8)"

ROTATED_FEATURE_ALIGN = Function(
    "rotated_feature_align",
    "input, boxes, spatial_scale=1.0, *, corners=False",
    """R3Det's: to each pixel of `input` [n, c, h, w], adds the sample at its own box's centre.

    `boxes` [n, h, w, 5] holds y, x, width, height and an angle in radians that turns from x to y.
    With `corners`, the samples at the box's four corners are added too. Like RoIs, the boxes are constants.
    """,
)

OPS = [
    Op(
        "rotated_feature_align",
        """Adds to each pixel the bilinear samples that its box names. They are clamped to the map as
        RoIAlign's are. Gradients always repeat bit for bit.""",
        [
            In("input", "n c h w", FLOATS),
            In(
                "boxes",
                "n h w 5",
                NUMBERS,
                "y, x, width, height, and radians from x to y.",
                reader="rois",
            ),
            Out("output", "n c h w", like("input")),
        ],
        [
            Option(
                "spatial_scale", "number", limit=POSITIVE, doc="from the boxes' units to pixels"
            ),
            Option(
                "corners", "flag", False, doc="not 0: the centre and the corners. 0: the centre"
            ),
        ],
        [ROTATED_FEATURE_ALIGN],
        backward="grad_output boxes -> grad_input",
        limits={"h": 1 << 24, "w": 1 << 24},
        rules=[Rule("h * w < 268435456", "a map has {h * w} pixels, but must have under 2^28")],
        steps={"add_samples": RUNS},
        backward_steps={
            "clear_lists": PIXELS,
            "count_samples": SAMPLES,
            "place_lists": PIXELS,
            "fill_lists": SAMPLES,
            "sort_lists": SAMPLES,
            "pull_input": RUNS,
        },
        workspace={
            "totals": "4 * n",
            "counts": f"4 * {PIXELS}",
            "lists": f"8 * {PIXELS}",
            "ranks": f"4 * {SAMPLES}",
            "unsorted": f"4 * {SAMPLES}",
            "entries": f"24 * {SAMPLES}",
        },
    )
]

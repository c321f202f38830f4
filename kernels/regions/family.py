"""What the declarations of the operators on regions share."""

from __future__ import annotations

from typing import Any, Sequence

from generate.language import (
    DETERMINISTIC,
    NUMBERS,
    POSITIVE,
    Function,
    In,
    Limit,
    Module,
    Op,
    Option,
    Out,
    Rule,
)

INPUT = In("input", "n c h w")
ROIS = In(
    "rois",
    "k 5",
    NUMBERS,
    "Image index, x1, y1, x2, y2. A bad index or a number that is not finite gives zeros.",
    reader="rois",
)
OUTPUT = Out("output", "k c height width")
# Up to 2^24 a float tells neighbouring pixels apart.
LIMITS = {"h": 1 << 24, "w": 1 << 24, "height": 1 << 15, "width": 1 << 15}

SPATIAL_SCALE = Option("spatial_scale", "number", limit=POSITIVE)
SAMPLING_RATIO = Option(
    "sampling_ratio",
    "integer",
    0,
    Limit("x <= 1024", "at most 1024"),
    "samples per bin and axis. 0 or less: ceil(bin size)",
)
BOXES = {"boxes": "rois"}


def pooling(
    name: str, doc: str, options: Sequence[Option], functions: Sequence[Function], **changes: Any
) -> Op:
    """An operator that pools each RoI to a size that the caller chooses."""
    usual: dict[str, Any] = {
        "tensors": [INPUT, ROIS, OUTPUT],
        "backward": "grad_output rois -> grad_input",
        "sizes": "height width",
        "limits": LIMITS,
    }
    options = [*options, DETERMINISTIC]
    return Op(name, doc, options=options, functions=functions, **{**usual, **changes})


def sampled(name: str, has_shifts: bool = False) -> dict[str, Any]:
    """What is built of an operator whose NAME_samples.c is written for sampling.h."""
    source = f"{name}_samples.c"
    modules = [
        Module(f"{name}_forward", source=source, define="SAMPLING_FORWARD"),
        Module(f"{name}_backward", "f16 bf16 f32", source, "SAMPLING_BACKWARD"),
        Module(f"{name}_backward_exact", source=source, define="SAMPLING_BACKWARD RT_EXACT_SUMS"),
        *[Module(f"{name}_backward_shifts", source=source, define="SAMPLING_SHIFTS")] * has_shifts,
    ]
    return {"modules": modules, "host": {source: "f16 bf16 f32 f64"}, "has_early_cubins": True}


# Each bin of each output channel has an input channel of its own.
POSITION_SENSITIVE: dict[str, Any] = {
    "tensors": [INPUT, ROIS, Out("output", "k d height width", doc="d is c / (height width).")],
    "derived": {"d": "c // (height * width)"},
    "rules": [
        Rule(
            "c % (height * width) == 0",
            "input has {c} channels, but must have a multiple of the {height * width} bins",
        )
    ],
}

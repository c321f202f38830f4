"""The confidence of masks."""

from generate.language import (
    A_NUMBER,
    FLOATS,
    INDICES,
    Function,
    In,
    Op,
    Option,
    Out,
    between,
    real,
)

SIDE = between(0, 1 << 15)

MASK_SCORES = Function(
    "mask_scores",
    "logits, image_size, threshold=0.0",
    """Mask2Former's rating of masks [k, h, w], as if resized to `image_size`: scores and areas [k].

    The area counts the pixels whose logit is above `threshold`, and the score is their mean sigmoid.
    """,
)

OPS = [
    Op(
        "mask_scores",
        "Rates each mask as it would be after resizing bilinearly, without storing that.",
        [
            In("logits", "k h w", FLOATS),
            Out(
                "scores", "k", real("logits"), "The mean sigmoid of the pixels that count; else 0."
            ),
            Out("areas", "k", INDICES, "How many do."),
        ],
        [
            Option("height", "integer", limit=SIDE),
            Option("width", "integer", limit=SIDE),
            Option("threshold", "threshold", None, A_NUMBER, "a pixel counts if it is above this"),
        ],
        [MASK_SCORES],
        steps={"rate": "k"},
    )
]

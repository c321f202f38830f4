"""Mask2Former's matching cost."""

from generate.language import FINITE, FLOATS, NUMBERS, Function, In, Op, Option, Out, real
from kernels.parts.padded import counts

MASK_MATCHING_COST = Function(
    "mask_matching_cost",
    "logits, target_masks, points, counts=None, *, entropy_weight=5.0, dice_weight=5.0",
    """The cost [b, t, q] of matching each target's mask to each query's, for `linear_sum_assignment`.

    `logits` [b, q, h, w] and `target_masks` [b, t, H, W] are compared at `points` [b, p, 2].
    """,
)

OPS = [
    Op(
        "mask_matching_cost",
        """A weighted sum of the mean cross entropy and the dice loss, over bilinear samples. The dice loss
        is 1 - (2 shared + 1) / (both areas + 1).""",
        [
            In("logits", "b? q h w", FLOATS),
            In("target_masks", "b? t rows columns", NUMBERS, "From 0 to 1."),
            In("points", "b? p 2", FLOATS, "x, then y, from 0 to 1."),
            counts("targets"),
            Out("cost", "b? t q", real("logits"), "0 for a target that is not in use."),
        ],
        [
            Option("entropy_weight", "number", limit=FINITE),
            Option("dice_weight", "number", limit=FINITE),
        ],
        [MASK_MATCHING_COST],
        limits={"b": 1 << 16, "q": 1 << 18, "t": 1 << 18, "p": 1 << 22},
        steps={"sample": "b * (q + t)", "compare": "b * t * q"},
        workspace={"samples": "8 * b * (2 * q + t) * p", "sums": "16 * b * (q + t)"},
    )
]

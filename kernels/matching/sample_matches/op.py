"""Balanced sampling of matches."""

from generate.language import FLOATS, INDICES, Function, In, Limit, Op, Option, Out

SAMPLE_MATCHES = Function(
    "sample_matches",
    "matches, noise, size, most_positives",
    """Samples up to `size` of the anchors that `match_boxes` has judged: indices and counts.

    `noise` has a random number for each anchor, and so decides the draw. The indices [b, size] are the
    positives, the negatives, and then -1. The counts [b, 2] are of those two kinds.
    """,
)

OPS = [
    Op(
        "sample_matches",
        """Takes the positives that have the highest noise, and fills up with such negatives. Equal noise
        goes by index.""",
        [
            In("noise", "b? n", FLOATS),
            In("matches", "b? n", INDICES, "0 or more for a positive, and -1 for a negative."),
            Out(
                "samples",
                "b? size",
                INDICES,
                "The positives, the negatives, then -1. Each kind rises.",
            ),
            Out("counts", "b? 2", INDICES, "Of the positives, and of the negatives."),
        ],
        [Option("most_positives", "integer", limit=Limit("x >= 0", "0 or more"))],
        [SAMPLE_MATCHES],
        sizes="size",
        steps={},
    )
]

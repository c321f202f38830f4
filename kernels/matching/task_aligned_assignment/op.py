"""The task-aligned assignment of TOOD and YOLO."""

from generate.language import (
    FLOATS,
    INDICES,
    NOT_NEGATIVE,
    NUMBERS,
    Function,
    In,
    Op,
    Option,
    Out,
    between,
    real,
)
from kernels.matching.family import TARGET_LABELS
from kernels.parts.padded import counts

TASK_ALIGNED_ASSIGNMENT = Function(
    "task_aligned_assignment",
    "scores, boxes, points, target_labels, target_boxes, counts=None, *, top_k=10, final_top_k=0, "
    "alpha=0.5, beta=6.0, min_side=0.0, eps=1e-9",
    """Each anchor's target or -1, and the score that it is to learn: both [b, n].

    `scores` [b, n, c] and `boxes` [b, n, 4] are predicted at `points` [n, 2]. The targets are padded
    to [b, t] and [b, t, 4], with `counts` [b].
    """,
    TARGET_LABELS,
)

OPS = [
    Op(
        "task_aligned_assignment",
        """An anchor whose point lies inside a target has an overlap with it, their CIoU or at least 0,
        and a fit of score^alpha overlap^beta. Any other has 0 of both. A target claims those of its
        top_k anchors by fit that lie inside it; equal fits go by index. An anchor that several claim goes
        to the target that it overlaps most.

        An anchor's weight is its fit, scaled so that the best of a target's anchors has their highest
        overlap.""",
        [
            In("scores", "b n c", FLOATS, "Probabilities."),
            In("boxes", "b n 4", FLOATS, "x1, y1, x2, y2."),
            In("points", "n 2", FLOATS, "x and y."),
            In("target_boxes", "b t 4", FLOATS),
            In("labels", "b t", NUMBERS, "A target whose label is no class is not in use."),
            counts("targets", "b"),
            Out("matches", "b n", INDICES, "Each anchor's target, or -1."),
            Out("weights", "b n", real("scores", "boxes")),
        ],
        [
            Option("top_k", "integer", limit=between(1, 32)),
            Option("final_top_k", "integer", None, between(0, 32), "not 0: a target keeps no more"),
            Option("alpha", "number", limit=NOT_NEGATIVE),
            Option("beta", "number", limit=NOT_NEGATIVE),
            Option(
                "min_side",
                "threshold",
                None,
                NOT_NEGATIVE,
                "for the test of points, a target's sides grow to this",
            ),
            Option("eps", "number", None, NOT_NEGATIVE, "added to the best fit, in the scaling"),
        ],
        [TASK_ALIGNED_ASSIGNMENT],
        steps={"choose": "b * t", "claim": "b", "settle": "b * n", "weigh": "b * t"},
        workspace={"choices": "4 * b * t * top_k", "claims": "8 * b * n"},
    )
]

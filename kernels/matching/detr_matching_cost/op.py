"""DETR's matching cost."""

from generate.language import FINITE, NOT_NEGATIVE, Enum, Function, Op, Option, Out, real
from kernels.matching.family import ALPHA, GAMMA, PREDICTIONS_AND_TARGETS, TARGET_LABELS
from kernels.parts.padded import counts

CLASS_COST = Enum(
    "class_costs",
    [
        ("CLASS_COST_FOCAL", "focal", "the focal loss as that class, less that as no such class"),
        ("CLASS_COST_NEGATED", "negated", "minus the score; give probabilities for the logits"),
    ],
)

DETR_MATCHING_COST = Function(
    "detr_matching_cost",
    "logits, boxes, target_labels, target_boxes, counts=None, *, class_weight=2.0, l1_weight=5.0, "
    'giou_weight=2.0, class_cost="focal", alpha=0.25, gamma=2.0, log_eps=1e-8, iou_eps=0.0',
    """The cost [l, b, t, q] of matching each target to each query, for `linear_sum_assignment`.

    `logits` is [l, b, q, c] and `boxes` [l, b, q, 4], of l decoder layers. The targets are padded to
    [b, t] and [b, t, 4], with `counts` [b]. All boxes are a centre and a size.
    """,
    TARGET_LABELS,
)

OPS = [
    Op(
        "detr_matching_cost",
        """A weighted sum of the class cost, the boxes' L1 distance, and minus their GIoU. It is NaN for
        a label that is no class, and for a box of negative size.""",
        [
            *PREDICTIONS_AND_TARGETS,
            counts("targets", "b"),
            Out(
                "cost",
                "layers b t q",
                real("logits", "boxes"),
                "0 for a target that is not in use.",
            ),
        ],
        [
            Option("class_weight", "number", limit=FINITE),
            Option("l1_weight", "number", limit=FINITE),
            Option("giou_weight", "number", limit=FINITE),
            Option("class_cost", CLASS_COST),
            ALPHA,
            GAMMA,
            Option(
                "log_eps", "number", None, NOT_NEGATIVE, "added to a probability in a logarithm"
            ),
            Option("iou_eps", "number", None, NOT_NEGATIVE, "added to GIoU's divisors"),
        ],
        [DETR_MATCHING_COST],
        steps={"price": "layers * b * t * q"},
    )
]

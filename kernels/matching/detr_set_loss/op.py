"""DETR's set loss."""

from generate.language import INDICES, Enum, Function, In, Op, Option, Out, real
from kernels.matching.family import ALPHA, GAMMA, PREDICTIONS_AND_TARGETS, TARGET_LABELS

CLASS_LOSS = Enum(
    "class_losses",
    [
        ("CLASS_LOSS_FOCAL", "focal", "the sigmoid focal loss"),
        (
            "CLASS_LOSS_VARIFOCAL",
            "varifocal",
            "RT-DETR's: the boxes' IoU is the target. That and the weights count as constants",
        ),
    ],
)

DETR_SET_LOSS = Function(
    "detr_set_loss",
    'logits, boxes, target_labels, target_boxes, matches, *, class_loss="focal", alpha=0.25, '
    "gamma=2.0",
    """Each layer's class, L1 and GIoU loss as [l, 3], summed over its images and queries.

    `matches` [l, b, q] has each query's target, or -1. The rest are as for `detr_matching_cost`.
    """,
    TARGET_LABELS,
    wrapper=True,
)

OPS = [
    Op(
        "detr_set_loss",
        """The losses of each query of every decoder layer. They are NaN for a query whose target's
        label is no class.""",
        [
            *PREDICTIONS_AND_TARGETS,
            In("matches", "layers b q", INDICES, "Each query's target; any other number for none."),
            Out(
                "losses",
                "layers b q 3",
                real("logits", "boxes"),
                "Of the classes, L1, and 1 - GIoU.",
            ),
        ],
        [Option("class_loss", CLASS_LOSS), ALPHA, GAMMA],
        [DETR_SET_LOSS],
        backward="grad_losses logits boxes target_boxes labels matches -> grad_logits? grad_boxes?",
        steps={"add_up": "layers * b * q"},
        backward_steps={"pull_logits": "layers * b * q * c", "pull_boxes": "layers * b * q"},
    )
]

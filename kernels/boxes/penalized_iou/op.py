"""GIoU, DIoU and CIoU, and the losses that are made of them."""

from generate.language import NOT_NEGATIVE, Enum, Function, Op, Option
from kernels.boxes.family import ALIGNED, pair_tensors
from kernels.parts.box_format import FORMAT

PENALTY = Enum(
    "penalties",
    [
        ("PENALTY_NONE", "iou", ""),
        ("PENALTY_AREA", "giou", "the share of the enclosing box that neither covers"),
        ("PENALTY_DISTANCE", "diou", "the centres' distance over that box's diagonal, squared"),
        ("PENALTY_SHAPE", "ciou", "that, and one for unlike shapes, whose weight is a constant"),
    ],
)

GENERALIZED_BOX_IOU = Function(
    "generalized_box_iou",
    "boxes1, boxes2",
    "The GIoU of each of `boxes1` [..., n, 4] with each of `boxes2` [..., m, 4], as [..., n, m].",
    wrapper=True,
)
LOSSES = [
    Function(
        f"{kind}box_iou_loss",
        'boxes1, boxes2, reduction="none", eps=1e-7',
        f"1 less the {measure} of each of `boxes1` [..., 4] with its counterpart in `boxes2`.",
        wrapper=True,
    )
    for kind, measure in (
        ("", "IoU"),
        ("generalized_", "GIoU"),
        ("distance_", "DIoU"),
        ("complete_", "CIoU"),
    )
]

OPS = [
    Op(
        "penalized_iou",
        "The IoU of upright boxes, less a penalty that also tells boxes that are apart.",
        pair_tensors(4),
        [
            Option("penalty", PENALTY),
            ALIGNED,
            Option("is_loss", "flag", False, doc="not 0: give 1 less that"),
            FORMAT,
            Option("eps", "number", None, NOT_NEGATIVE, "added to each divisor"),
            Option("height_eps", "number", 0.0, NOT_NEGATIVE, "added to each height, as in YOLO"),
        ],
        [GENERALIZED_BOX_IOU, *LOSSES],
        backward="grad_iou boxes1 boxes2 -> grad_boxes1? grad_boxes2?",
        steps={"measure": "b * n * (m + aligned)"},
        backward_steps={
            "pull_pair": "b * 2 * n * aligned",
            "pull_box": "b * (n + m) * (not aligned)",
        },
    )
]

"""Matrix NMS."""

from generate.language import FLOATS, NOT_NEGATIVE, Enum, Function, In, Op, Option, Out, like
from kernels.boxes.family import IDXS, candidates
from kernels.parts.padded import counts

DECAY = Enum(
    "matrix_nms_methods",
    [
        ("MATRIX_NMS_GAUSSIAN", "gaussian", "exp(-sigma IoU^2)"),
        ("MATRIX_NMS_LINEAR", "linear", "1 - IoU"),
    ],
)

MATRIX_NMS = Function(
    "matrix_nms",
    'ious, scores, idxs=None, counts=None, *, method="gaussian", sigma=2.0',
    """SOLOv2's NMS: `scores` [b, n], lowered by the overlaps `ious` [b, n, n] of masks or boxes.

    The scores need not be sorted.
    """,
    IDXS,
)

OPS = [
    Op(
        "matrix_nms",
        """Multiplies each score by the least, over the better candidates, of f(their IoU with this one) /
        f(their highest IoU with a still better one), and by at most 1.""",
        [
            In("ious", "b? n n", FLOATS, "A better candidate's row is read."),
            *candidates(4)[1:],
            counts("candidates"),
            Out("lowered", "b? n", FLOATS, "0 for one that is not in use.", made=like("scores")),
        ],
        [Option("method", DECAY, doc="f"), Option("sigma", "number", limit=NOT_NEGATIVE)],
        [MATRIX_NMS],
        steps={"rank": "b * n", "compensate": "b * n", "lower": "b * n"},
        workspace={"standings": "16 * b * n", "shields": "8 * b * n"},
    )
]

"""The coefficients of a frozen batch norm."""

from generate.language import FLOATS, NOT_NEGATIVE, Function, In, Op, Option, Out, real

NAMES = "weight", "bias", "mean", "variance"
FOLD_BATCH_NORM = Function(
    "fold_batch_norm",
    "weight, bias, mean, variance, eps=1e-5",
    "The `scale` and the `shift` [c, 1, 1] with which a frozen batch norm is `x * scale + shift`.",
)

OPS = [
    Op(
        "fold_batch_norm",
        """The coefficients of a batch norm whose statistics are frozen, as in detectors' backbones. They
        are rounded as in torchvision's FrozenBatchNorm2d.""",
        [
            *(In(name, "c", FLOATS) for name in NAMES),
            Out("scale", "c 1 1", real(*NAMES), "weight / sqrt(variance + eps)."),
            Out("shift", "c 1 1", real(*NAMES), "bias - mean scale."),
        ],
        [Option("eps", "number", limit=NOT_NEGATIVE)],
        [FOLD_BATCH_NORM],
        steps={"fold": "c"},
    )
]

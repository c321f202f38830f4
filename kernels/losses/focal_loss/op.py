"""The focal losses."""

from generate.language import (
    FLOATS,
    NOT_NEGATIVE,
    NUMBERS,
    ZERO_OR_ONE,
    Enum,
    Form,
    Function,
    In,
    Limit,
    Module,
    Op,
    Option,
    Out,
    Rule,
    real,
)

REDUCTIONS = Enum(
    "reductions",
    [
        ("REDUCE_NONE", "none", ""),
        ("REDUCE_SUM", "sum", ""),
        ("REDUCE_MEAN", "mean", "of all that RTDET_REDUCE_NONE would give"),
    ],
)
ALPHA = Limit("(x >= 0 and x <= 1) or x == -1", "from 0 to 1, or -1")
OPTIONS = [
    Option("alpha", "number", None, ALPHA, "the weight of positives. -1 weighs everything by 1"),
    Option("gamma", "number", limit=NOT_NEGATIVE),
    Option("reduction", REDUCTIONS, 0),
    Option("first_label", "integer", 0, ZERO_OR_ONE, "the label of column 0; 1 in mmdet 1"),
    Option(
        "negative_is_background",
        "flag",
        False,
        doc="sigmoid only. 0: a row with a negative label is ignored. Else as in mmcv",
    ),
    Option(
        "normalized",
        "flag",
        False,
        doc="softmax only. Not 0: logits holds their softmax. The gradient is still by the logits",
    ),
]
WEIGHT = In("weight", "c", FLOATS, "For labels: multiplies a row by its class's.", optional=True)
PARAMETERS = "logits targets weight alpha gamma reduction first_label"
SIGNATURE = (
    'inputs, targets, alpha=0.25, gamma=2.0, reduction="none", *, weight=None, first_label=0'
)
# The wrappers read alpha and gamma, which torch can learn.
MEANS = {"inputs": "logits", "alpha": "", "gamma": ""}


def loss(shape: str) -> In:
    """A sum soon outgrows float16."""
    unreduced = Out("loss", shape, grad_types=FLOATS)
    return unreduced.unless("reduction", shape="", types=FLOATS, made=real("logits"))


SIGMOID_FOCAL_LOSS = Function(
    "sigmoid_focal_loss",
    f"{SIGNATURE}, ignore_negative=True",
    """The focal loss of each logit in `inputs` [..., c], or their "sum" or "mean".

    `targets` has the same shape, or a label for each row. Label `first_label` names column 0; a row
    with a negative label is ignored, and any other is background. `weight` [c] multiplies a row by
    the weight of its label.
    """,
    MEANS,
    wrapper=True,
)
SOFTMAX_FOCAL_LOSS = Function(
    "softmax_focal_loss",
    SIGNATURE,
    """The focal loss of each row of logits in `inputs` [n, c], or their "sum" or "mean".

    `targets` [n] holds labels. A row whose label names no column has no loss.
    """,
    MEANS,
    wrapper=True,
)

OPS = [
    Op(
        "sigmoid_focal_loss",
        """Cross entropy that counts the easy examples less, of logits [..., c] in up to 5
        dimensions. The targets are floats from 0 to 1 in the same shape, or a label for each row.
        A label that names no column is background, and one that is no whole number gives NaN.

        Backward, a grad_loss of NULL stands for ones. Labels have no grad_targets.""",
        [In("logits", "..."), In("targets", "?", NUMBERS), WEIGHT, loss("...")],
        OPTIONS,
        [SIGMOID_FOCAL_LOSS],
        backward="grad_loss? logits targets weight? -> grad_logits grad_targets?",
        rules=[Rule("not normalized", "normalized is set, but only the softmax loss has it")],
        forms=[Form("sigmoid_focal_loss", f"{PARAMETERS} negative_is_background", "loss")],
        modules=[
            Module("sigmoid_focal_loss", "f16 f32 f64"),
            # sm_80 rounds to bfloat16 in one instruction.
            Module("sigmoid_focal_loss", "bf16", tiers="80:7.0"),
        ],
        host={"focal_loss_cpu.c": "f16 bf16 f32 f64"},
        has_early_cubins=True,
        options_name="focal_loss",
    ),
    Op(
        "softmax_focal_loss",
        "As the sigmoid loss, but of each row's softmax. A label that names no column has no loss.",
        [In("logits", "n c"), In("targets", "n", NUMBERS, "Labels."), WEIGHT, loss("n")],
        OPTIONS,
        [SOFTMAX_FOCAL_LOSS],
        backward="grad_loss? logits targets weight? -> grad_logits",
        rules=[
            Rule("c > 0", "logits has no columns, but a softmax needs one"),
            Rule(
                "not negative_is_background",
                "negative_is_background is set, but only the sigmoid loss has a background",
            ),
        ],
        forms=[Form("softmax_focal_loss", PARAMETERS, "loss", gradients=2)],
        modules=[Module("softmax_focal_loss")],
        has_early_cubins=True,
        options_name="focal_loss",
    ),
]

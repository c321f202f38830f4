"""Deformable convolution."""

from generate.language import (
    DETERMINISTIC,
    FLOATS,
    Form,
    Function,
    In,
    Module,
    Op,
    Option,
    Out,
    Rule,
    between,
)

# With these limits, a tap's position fits an int.
LIMITS = {"h": 1 << 24, "w": 1 << 24, "kh": 1 << 10, "kw": 1 << 10}
MOST_SPACING = 1 << 16
FLAT_AT_EDGE = Option(
    "flat_at_edge",
    "flag",
    False,
    doc="a sample whose coordinate is exactly -1 is 0. 0: its derivative is taken from the right, "
    "as in torchvision. Else that is 0 too, as in mmcv and detectron2",
)
ALLOW_TF32 = Option(
    "allow_tf32",
    "flag",
    doc="not 0: a float32 product may round its operands to 11 bits",
    setting="library.allows_tf32(input)",
)

DEFORM_CONV2D = Function(
    "deform_conv2d",
    "input, offset, weight, bias=None, stride=(1, 1), padding=(0, 0), dilation=(1, 1), mask=None, "
    "*, flat_at_edge=False",
    """Convolves `input` [n, c, h, w] with `weight` [o, c / groups, kh, kw], at taps that move.

    `offset` [n, 2 * offset groups * kh * kw, ho, wo] holds y, then x, for each tap. `mask` has half
    its channels, and multiplies each tap. With `flat_at_edge`, a tap at a coordinate of exactly -1
    gives its offset no gradient, as in mmcv. In torch, TF32 follows
    `torch.backends.cuda.matmul.allow_tf32`.
    """,
    wrapper=True,
)


def products(name: str) -> list[Module]:
    """float16 and strict float32 have two each: not all GPUs of a tier gain from tensor cores."""
    return [
        Module(name, "f16", tiers="70:7.0 75:7.0 80:7.0 90a:8.0"),
        Module(name, "bf16", tiers="80:7.0 90a:8.0"),
        Module(name, "tf32", tiers="80:7.0"),
        Module(name, "f32 f64"),
        Module(f"{name}_plain", "f16", f"{name}.cu"),
        Module(f"{name}_split", "f32", f"{name}.cu", tiers="80:7.0"),
    ]


def thin(name: str) -> list[Module]:
    types = "f16 bf16 f32"
    return [Module(name, types), Module(f"{name}_wide", types, f"{name}.cu", "CONV_THIN_IS_WIDE")]


OPS = [
    Op(
        "deform_conv",
        """Deformable convolution: v1, and with a mask v2. The shapes give the numbers of groups,
        c / i, and of offset groups, p / (2 kh kw).""",
        [
            In("input", "n c h w"),
            In("offset", "n p ho wo", FLOATS, "y, then x, for each tap of each offset group."),
            In("mask", "n q ho wo", FLOATS, "q is p / 2.", optional=True),
            In("weight", "o i kh kw"),
            In("bias", "o", FLOATS, optional=True),
            Out("output", "n o ho wo"),
        ],
        [
            Option("stride", "pair", None, between(1, MOST_SPACING), "all three, height first"),
            Option("padding", "pair", None, between(0, MOST_SPACING)),
            Option("dilation", "pair", None, between(1, MOST_SPACING)),
            ALLOW_TF32,
            FLAT_AT_EDGE,
            DETERMINISTIC,
        ],
        [DEFORM_CONV2D],
        backward="grad_output input offset mask? weight -> "
        "grad_input? grad_offset? grad_mask? grad_weight? grad_bias?",
        limits=LIMITS,
        rules=[
            Rule(
                "c % i == 0 and c >= i",
                "input has {c} channels, but must have a multiple of the weight's {i}",
            ),
            Rule(
                "i == 0 or o % (c // i) == 0",
                "weight has {o} output channels, but must have as many for each of {c // i} groups",
            ),
            Rule("kh * kw > 0", "weight has a kernel of {kh} x {kw}, but must have a tap"),
            Rule(
                "p > 0 and p % (2 * kh * kw) == 0",
                "offset has {p} channels, but must have a multiple of {2 * kh * kw}: two for each tap",
            ),
            Rule(
                "c % (p // (2 * kh * kw)) == 0",
                "input has {c} channels, but must have as many for each of {p // (2 * kh * kw)} "
                "offset groups",
            ),
        ],
        forms=[
            Form(
                "deform_conv2d",
                "input offset weight bias mask int[]:geometry flat_at_edge",
                "output",
                {"stride": "geometry[:2]", "padding": "geometry[2:4]", "dilation": "geometry[4:]"},
            )
        ],
        modules=[
            *products("deform_conv_forward"),
            *products("deform_conv_backward"),
            Module("deform_conv_forward_direct"),
            *thin("deform_conv_forward_thin"),
            *thin("deform_conv_backward_thin"),
        ],
        host={f"deform_conv_{way}_cpu.c": "f16 bf16 f32 f64" for way in ("forward", "backward")},
        has_early_cubins=True,
    )
]

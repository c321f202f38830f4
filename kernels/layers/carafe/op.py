"""CARAFE."""

from generate.language import FLOATS, Function, In, Op, Option, Out, Rule, between, like

RUNS = "n * groups * ((c // groups + 7) // 8)"

CARAFE = Function(
    "carafe",
    "input, weights, kernel_size, groups=1, scale_factor=2",
    """Enlarges `input` [n, c, h, w]: each new pixel is its own weighted sum of the pixels around it.

    `weights` is [n, groups * kernel_size**2, h * scale_factor, w * scale_factor], and is used as given.
    """,
)

OPS = [
    Op(
        "carafe",
        "Content-aware upsampling. Pixels off the map are 0, and gradients always repeat bit for bit.",
        [
            In("input", "n c h w", FLOATS),
            In(
                "weights",
                "n t height width",
                FLOATS,
                "For each group of channels, a window by rows.",
            ),
            Out("output", "n c height width", like("input")),
        ],
        [
            Option("kernel_size", "integer", limit=between(1, 63), doc="odd"),
            Option("groups", "integer", limit=between(1, 1 << 16)),
            Option("scale_factor", "integer", limit=between(1, 64)),
        ],
        [CARAFE],
        backward="grad_output input weights -> grad_input? grad_weights?",
        rules=[
            Rule("kernel_size % 2 == 1", "kernel_size is {kernel_size}, but must be odd"),
            Rule("c % groups == 0", "input has {c} channels, but must have a multiple of {groups}"),
            Rule(
                "t == groups * kernel_size * kernel_size",
                "weights has {t} channels, but must have {groups * kernel_size * kernel_size}",
            ),
            Rule(
                "height == h * scale_factor and width == w * scale_factor",
                "weights has {height} x {width} pixels, but must have "
                "{h * scale_factor} x {w * scale_factor}",
            ),
        ],
        steps={"blend": f"{RUNS} * height * width"},
        backward_steps={"pull_input": f"{RUNS} * h * w", "pull_weights": "n * t * height * width"},
    )
]

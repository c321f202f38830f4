"""Connected components."""

from generate.language import INT32, NUMBERS, Function, In, Op, Option, Out, Rule

WORDS = "b * h * ((w + 31) // 32)"

CONNECTED_COMPONENTS = Function(
    "connected_components",
    "masks, *, diagonal=True",
    """For each pixel of `masks` [..., h, w], the label and the area of its component, as int32.

    Both are 0 where the mask is. A label is 1 more than the index of the component's first pixel
    within its image. Without `diagonal`, pixels that share only a corner do not touch.
    """,
    wrapper=True,
    returns="tuple[{0}, {0}]",
)

OPS = [
    Op(
        "connected_components",
        "Labels the groups of touching pixels that are not 0.",
        [
            In("masks", "b? h w", NUMBERS, "Or bool."),
            Out("labels", "b? h w", INT32, "1 + y w + x of the component's first pixel; else 0."),
            Out("areas", "b? h w", INT32, "How many pixels the component has; else 0."),
        ],
        [Option("diagonal", "flag", True, doc="not 0: a pixel has eight neighbours. 0: four")],
        [CONNECTED_COMPONENTS],
        rules=[Rule("h * w < 2147483647", "a mask has {h * w} pixels, but must have under 2^31")],
        steps={"pack": WORDS, "join": WORDS, "measure": WORDS, "paint": "b * h * w"},
        workspace={"words": f"4 * {WORDS}", "parents": "4 * b * h * w", "sizes": "4 * b * h * w"},
    )
]

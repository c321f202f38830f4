"""Gathering, scattering and pooling of points' features."""

from generate.language import (
    DETERMINISTIC,
    FLOATS,
    INDICES,
    INT32,
    Enum,
    Form,
    Function,
    In,
    Op,
    Option,
    Out,
    Rule,
    like,
)

REDUCTIONS = Enum(
    "point_reductions",
    [
        ("POINTS_SUM", "sum", ""),
        ("POINTS_MEAN", "mean", "over the number of links"),
        ("POINTS_MAX", "max", "the first of equals, or the first NaN"),
    ],
)

POOL_POINTS = Function(
    "pool_points",
    'features, size, sources=None, targets=None, weights=None, *, reduction="sum", grouped=False',
    """Pools the rows of `features` [b?, n, c] into [b?, size, c], along e links.

    Link i brings row `sources[i]`, times `weights[i]`, to row `targets[i]`; all three are [b?, e]. Without
    `sources` or without `targets`, the rows on that side take equally many links each, in their order. So
    `sources` alone gathers or interpolates, and `targets` alone scatters. An index that is out of range
    drops its link, and a row with no link is 0. `reduction` is "sum", "mean" or "max". `grouped` promises
    that equal targets are adjacent, and saves a sort; a row for which that is false is NaN.
    """,
)

OPS = [
    Op(
        "pool_points",
        """Link i brings row sources[i] of features, times weights[i], to row targets[i] of output. One of
        the two may be absent: each row on that side then has equally many links, in order. An index that is
        out of range drops its link, and a row with no link is 0.""",
        [
            In("features", "b? n c", FLOATS),
            In("weights", "b? e", FLOATS, optional=True),
            In("sources", "b? e", INDICES, optional=True),
            In("targets", "b? e", INDICES, optional=True),
            Out("output", "b? size c", like("features")),
            Out("winners", "b? size c", INT32, "Only of a maximum: its link, or -1.", True),
        ],
        [
            Option("reduction", REDUCTIONS, 0),
            Option(
                "grouped",
                "flag",
                False,
                doc="not 0: equal targets are adjacent, so need no sort; a row whose are not is NaN",
            ),
            DETERMINISTIC,
        ],
        [POOL_POINTS],
        backward="grad_output features weights? sources? targets? -> grad_features? grad_weights?",
        sizes="size",
        rules=[
            Rule(
                f"b * {size} <= 2147418112",
                f"the batch has {{b * {size}}} {what}, but must have at most 2^31 - 2^16",
            )
            for size, what in (("e", "links"), ("size", "pooled rows"))
        ],
        forms=[
            Form("pool_points", "features weights sources targets size reduction grouped", "output")
        ],
        steps={},
    )
]

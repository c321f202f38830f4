"""Sums over runs of links, as BEV pooling has them."""

from generate.language import FLOATS, INDICES, Function, In, Op, Out, like

POOL_RUNS = Function(
    "pool_runs",
    "features, size, starts, lengths, targets, sources=None, weights=None, picks=None",
    """Sums rows of `features` [n, c] into [size, c], along links that are already in r runs.

    Run j is `lengths[j]` links from link `starts[j]` on, and their sum becomes row `targets[j]`. Link i brings
    row `sources[i]`, times `weights[picks[i]]`; without `sources` or `picks`, i stands for it. This is BEV
    pooling at its fastest. It has no gradient: to train, use `pool_points`.
    """,
)

OPS = [
    Op(
        "pool_runs",
        """Row targets[j] of output is the sum of run j. Link i brings row sources[i] of features, times
        weights[picks[i]]; i stands for an index that is absent. An index that is out of range drops its link or
        its run. A row with no run is 0, and one with several gets the last.""",
        [
            In("features", "n c", FLOATS),
            In("starts", "r", INDICES),
            In("lengths", "r", INDICES),
            In("targets", "r", INDICES),
            In("sources", "e", INDICES, optional=True),
            In("weights", "w", FLOATS, optional=True),
            In("picks", "e", INDICES, optional=True),
            Out("output", "size c", like("features")),
        ],
        [],
        [POOL_RUNS],
        sizes="size",
        limits={"c": 1 << 20},
        steps={
            "clear": "size",
            "claim": "r",
            "pool": "(size + 63) // 64 + rt_min(size, 512) // 2",
        },
        workspace={"runs_of_rows": "4 * size"},
    )
]

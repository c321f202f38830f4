"""What the declarations of the operators on boxes share."""

from __future__ import annotations

from generate.language import (
    A_NUMBER,
    FLOATS,
    INDICES,
    NUMBERS,
    POSITIVE,
    ZERO_OR_ONE,
    Enum,
    Form,
    In,
    Option,
    Out,
    Rule,
    real,
)

OVER = Enum("divisors", [("OVER_UNION", "iou", ""), ("OVER_FIRST", "iof", "the first box's area")])
MODE = Option("mode", OVER, 0, doc="what the intersection is divided by")
ALIGNED = Option("aligned", "flag", False, doc="not 0: box i meets only box i of the second set")
OFFSET = Option("offset", "integer", 0, ZERO_OR_ONE, "added to sides: 1 counts pixels inclusively")


def pair_tensors(columns: int) -> list[In]:
    return [
        In("boxes1", f"b? n {columns}", NUMBERS),
        In("boxes2", f"b? m {columns}", NUMBERS).unless("aligned", shape=f"b? n {columns}"),
        Out("iou", "b? n m", real("boxes1", "boxes2")).unless("aligned", shape="b? n"),
    ]


def candidates(columns: int) -> list[In]:
    return [
        In("boxes", f"b? n {columns}", NUMBERS),
        In("scores", "b? n", FLOATS),
        In("labels", "b? n", NUMBERS, "Only equal labels suppress each other.", optional=True),
    ]


KEEP = Out("keep", "b? max_output", INDICES, "The first kept indices, then -1.")
COUNT = Out("count", "b?", INDICES, "How many indices keep holds.")
IOU_THRESHOLD = Option("iou_threshold", "threshold", limit=A_NUMBER)
THRESHOLDS = [
    IOU_THRESHOLD,
    Option(
        "score_threshold", "threshold", 0.0, doc="only boxes that score above this take part..."
    ),
    Option("use_score_threshold", "flag", False, doc="...if this is not 0"),
]
SCORE_THRESHOLD_IS_A_NUMBER = Rule(
    "not use_score_threshold or not isnan(score_threshold)",
    "score_threshold is NaN, but must be a number",
)
IDXS = {"idxs": "labels"}


def nms_forms(
    name: str, options: str, results: str = "keep", is_count_final: bool = False, **given: str
) -> list[Form]:
    """One whose results are as long as the count, and one that never waits for it."""
    tensors = "boxes scores idxs=labels"
    return [
        Form(
            name,
            f"{tensors} {options}",
            results,
            {**given, "max_output": "n"},
            "count",
            is_count_final,
        ),
        Form(f"{name}_padded", f"{tensors} max_output {options}", f"{results} count", given),
    ]


def greedy_forms(name: str, option: str = "") -> list[Form]:
    return nms_forms(
        name,
        f"iou_threshold {option} float?:score_threshold",
        is_count_final=True,
        score_threshold="score_threshold or 0.0",
        use_score_threshold="score_threshold is not None",
    )


WEIGHTS = Option("weights", "four", None, POSITIVE, "what the four deltas are multiplied by")

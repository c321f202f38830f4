"""The option of every operator that takes upright boxes in several forms."""

from generate.language import Enum, Option

FORMAT = Option(
    "format",
    Enum(
        "box_formats",
        [("BOX_XYXY", "xyxy", ""), ("BOX_XYWH", "xywh", ""), ("BOX_CXCYWH", "cxcywh", "")],
    ),
    0,
)

"""Pasting masks into an image."""

from generate.language import (
    A_NUMBER,
    BOOL,
    FLOATS,
    NUMBERS,
    Enum,
    Form,
    Function,
    In,
    Op,
    Option,
    Out,
    like,
)

PLACEMENT = Enum(
    "placements",
    [
        (
            "PLACE_ON_PIXELS",
            "pixels",
            "torchvision's: framed with zeros, over a box of whole pixels",
        ),
        ("PLACE_EXACTLY", "exact", "detectron2's and mmdet's: over the box, with zeros around it"),
        ("PLACE_CROPPED", "cropped", "YOLO's: over the whole image, and 0 outside the box"),
    ],
)

PASTE_MASKS = Function(
    "paste_masks",
    'masks, boxes, image_size, *, threshold=None, placement="pixels"',
    """Resizes `masks` [k, h, w] into their `boxes` [k, 4], in images [k, height, width] of zeros.

    With `threshold`, the result is bool: whether the mask reaches a pixel, and is above that. Boxes
    of None are the whole image.
    """,
)

OPS = [
    Op(
        "paste_masks",
        "Resizes masks bilinearly, each into an image of its own. A box that is not finite is empty.",
        [
            In("masks", "k h w", FLOATS),
            In("boxes", "k 4", NUMBERS, "x1, y1, x2, y2. Without them, the whole image.", True),
            Out("images", "k height width", like("masks")).unless("use_threshold", types=BOOL),
        ],
        [
            Option("placement", PLACEMENT, doc="how a mask is stretched"),
            Option(
                "threshold", "threshold", None, A_NUMBER, "a pixel is whether it is above this..."
            ),
            Option("use_threshold", "flag", doc="...if this is not 0"),
        ],
        [PASTE_MASKS],
        sizes="height width",
        forms=[
            Form(
                "paste_masks",
                "masks boxes height width placement float?:threshold",
                "images",
                {"threshold": "threshold or 0.0", "use_threshold": "threshold is not None"},
            )
        ],
        steps={"paste": "k * ((height + 15) // 16) * (width > 0)"},
    )
]

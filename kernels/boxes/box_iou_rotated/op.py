"""Rotated IoU."""

from generate.language import Form, Function, Module, Op
from kernels.boxes.family import ALIGNED, MODE, pair_tensors
from kernels.parts.angle import ANGLE

BOX_IOU_ROTATED = Function(
    "box_iou_rotated",
    'boxes1, boxes2, *, angle, mode="iou", aligned=False',
    """As `box_iou`, for boxes (centre x, centre y, width, height, angle). It has no gradient.

    `angle` says what their last column means, on an image whose y points down: "radians_cw",
    "radians_ccw", "degrees_cw" or "degrees_ccw".
    """,
    wrapper=True,
)

OPS = [
    Op(
        "box_iou_rotated",
        """How much boxes (centre x, centre y, width, height, angle) overlap, from 0 to 1. It is 0
        for a box with an area below 1e-14, or a number that is not finite.""",
        pair_tensors(5),
        [ANGLE, MODE, ALIGNED],
        [BOX_IOU_ROTATED],
        forms=[Form("box_iou_rotated", "boxes1 boxes2 mode aligned angle", "iou")],
        modules=[Module("box_iou_rotated", "f32 f64")],
        host={"box_iou_rotated_cpu.c": "f32 f64"},
        has_early_cubins=True,
    )
]

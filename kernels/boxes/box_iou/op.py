"""Box IoU."""

from generate.language import Function, Module, Op
from kernels.boxes.family import ALIGNED, MODE, OFFSET, pair_tensors
from kernels.parts.box_format import FORMAT

BOX_IOU = Function(
    "box_iou",
    'boxes1, boxes2, fmt="xyxy", *, mode="iou", aligned=False, offset=0',
    """The IoU of each of `boxes1` [..., n, 4] with each of `boxes2` [..., m, 4], as [..., n, m].

    `fmt` is "xyxy", "xywh" or "cxcywh"; or for rotated boxes, as in torchvision, "cxcywhr", "xywhr"
    or "xyxyxyxy". `mode="iof"` divides by the first box's area. With `aligned`, each box meets only
    its own counterpart, which gives [..., n].
    """,
    wrapper=True,
)

OPS = [
    Op(
        "box_iou",
        "How much upright boxes overlap. Boxes that share no area give 0, even empty ones.",
        pair_tensors(4),
        [MODE, ALIGNED, OFFSET, FORMAT],
        [BOX_IOU],
        backward="grad_iou boxes1 boxes2 -> grad_boxes1? grad_boxes2?",
        # Boxes are widened as they are read, so two types serve all.
        modules=[Module("box_iou", "f32 f64")],
        host={"box_iou_cpu.c": "f32 f64"},
        has_early_cubins=True,
    )
]

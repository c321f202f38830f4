from support import box_pairs, formulas

GRADIENTS = [0, 1]
random_arguments = box_pairs.random_arguments
example = box_pairs.example_of("box_iou_loss")


def reference(boxes1, boxes2):
    areas = sum((boxes[..., 2:] - boxes[..., :2]).prod(-1) for boxes in (boxes1, boxes2))
    iou = formulas.box_iou(boxes1, boxes2, aligned=1)
    shared = areas * iou / (1 + iou)
    return 1 - shared / (areas - shared + 1e-7)

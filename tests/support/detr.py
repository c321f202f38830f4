"""What the references of DETR's cost and loss share."""

from torchvision.ops import box_convert


def corners(boxes):
    return box_convert(boxes, "cxcywh", "xyxy")


def random_arguments(draw):
    """The logits, the boxes, and the targets' labels and boxes."""
    layers, images, queries = draw.size(1, 3), draw.size(2), draw.size(1, 30)
    targets, classes = draw.size(1, 6), draw.one_of(1, 7)
    return [
        3 * draw.normal(size=(layers, images, queries, classes)),
        draw.centred(layers, images, queries),
        draw.integers(0, classes, (images, targets)).astype(draw.one_of(int, "int32", "float32")),
        draw.centred(images, targets),
    ]


def example_arguments(draw):
    boxes = (0.1 + 0.5 * draw.uniform(2, 2, 3, 4)).requires_grad_()
    labels = draw.integers([0, 2], [1, 1])
    return [draw.leaf(2, 2, 3, 3), boxes, labels, 0.1 + 0.5 * draw.uniform(2, 2, 4)]

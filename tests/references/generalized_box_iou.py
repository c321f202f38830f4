import torchvision.ops

from support.inputs import call

GRADIENTS = [0, 1]
reference = torchvision.ops.generalized_box_iou


def random_arguments(draw):
    return [draw.corners(draw.size(1, 7)), draw.corners(draw.size(3, 20))], {}


def example(draw):
    return call(
        "generalized_box_iou", draw.boxes(5).requires_grad_(), draw.boxes(4).requires_grad_()
    )

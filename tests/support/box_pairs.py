"""What the references of the IoU losses share."""

from support.inputs import call


def random_arguments(draw):
    shape = *draw.one_of((), (draw.size(2),)), draw.size(1, 300)
    first, second = draw.corners(*shape, side=30), draw.corners(*shape, side=30)
    second[..., ::5, 0] = first[..., ::5, 0]
    second[..., ::5, 2] = second[..., ::5, 0] + 8
    return [first, second], {}


def example_of(name):
    return lambda draw: call(name, draw.boxes(5).requires_grad_(), draw.boxes(5).requires_grad_())

from torch.nn import functional

from support.inputs import call

GRADIENTS = [0, 1]


def reference(input, weights, size, groups, scale):
    height, width = weights.shape[2:]
    padded = (
        functional.pad(input, [size // 2] * 4)
        .repeat_interleave(scale, 2)
        .repeat_interleave(scale, 3)
    )
    weights = weights.unflatten(1, (groups, size, size)).repeat_interleave(
        input.shape[1] // groups, 1
    )
    return sum(
        weights[:, :, i, j] * padded[..., i * scale :, j * scale :][..., :height, :width]
        for i in range(size)
        for j in range(size)
    )


def random_arguments(draw):
    size, groups, scale = draw.one_of(1, 3, 5), draw.one_of(1, 2), draw.one_of(1, 2, 3)
    n, c, h, w = draw.size(1, 2), groups * draw.size(3, 8, 19), draw.size(1, 5), draw.size(2, 7)
    weights = draw.random((n, groups * size**2, h * scale, w * scale))
    return [draw.normal(size=(n, c, h, w)), weights, size, groups, scale], {}


def example(draw):
    return call("carafe", draw.leaf(1, 2, 2, 2), draw.leaf(1, 9, 4, 4), 3)

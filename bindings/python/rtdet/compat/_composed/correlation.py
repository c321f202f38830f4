"""FlowNet's correlation of two maps."""

from __future__ import annotations

import itertools
from typing import Iterator, NamedTuple

import torch
from torch.nn.functional import pad

from rtdet.compat._bridge import Tensor, by_name, widened


class _Geometry(NamedTuple):
    kH: int
    kW: int
    patchH: int
    patchW: int
    padH: int
    padW: int
    dilationH: int
    dilationW: int
    dilation_patchH: int
    dilation_patchW: int
    dH: int
    dW: int

    def reach(self) -> tuple[int, int]:
        return self.dilation_patchH * (self.patchH - 1), self.dilation_patchW * (self.patchW - 1)

    def framed(self, second: Tensor) -> Tensor:
        down, right = self.reach()
        return pad(second, (right // 2, right - right // 2, down // 2, down - down // 2))

    def moved(self, framed: Tensor) -> Iterator[Tensor]:
        """Views of a framed map, one for each displacement."""
        down, right = self.reach()
        for y in range(0, down + 1, self.dilation_patchH):
            for x in range(0, right + 1, self.dilation_patchW):
                yield framed[..., y : y - down or None, x : x - right or None]

    def taps(self, padded: Tensor, output: Tensor) -> Iterator[Tensor]:
        """Views of the padded products, one for each tap of the window."""
        for i, j in itertools.product(range(self.kH), range(self.kW)):
            strided = padded[..., i * self.dilationH :: self.dH, j * self.dilationW :: self.dW]
            yield strided[..., : output.shape[3], : output.shape[4]]


def correlation_forward(
    input1: Tensor, input2: Tensor, output: Tensor, *sizes: int, **named: int
) -> None:
    at, first = _Geometry(*sizes, **named), widened(input1)
    products = [(first * second).sum(1) for second in at.moved(at.framed(widened(input2)))]
    padded = pad(torch.stack(products, 1), (at.padW, at.padW, at.padH, at.padH))
    sums: Tensor = sum(at.taps(padded, output))
    output.copy_(sums.reshape(output.shape))


def correlation_backward(
    grad_output: Tensor, input1: Tensor, input2: Tensor, grad_input1: Tensor, grad_input2: Tensor,
    *sizes: int, **named: int,
) -> None:  # fmt: skip
    at, first, grad = (
        _Geometry(*sizes, **named),
        widened(input1),
        widened(grad_output).flatten(1, 2),
    )
    height, width = first.shape[2:]
    padded = grad.new_zeros(*grad.shape[:2], height + 2 * at.padH, width + 2 * at.padW)
    for tap in at.taps(padded, grad_output):
        tap.add_(grad)
    by_products = padded.narrow(2, at.padH, height).narrow(3, at.padW, width).split(1, 1)

    framed = at.framed(widened(input2))
    by_first, by_framed = torch.zeros_like(first), torch.zeros_like(framed)
    for by_product, second, by_second in zip(by_products, at.moved(framed), at.moved(by_framed)):
        by_first.addcmul_(by_product, second)
        by_second.addcmul_(by_product, first)
    down, right = at.reach()
    grad_input1.copy_(by_first)
    grad_input2.copy_(by_framed.narrow(2, down // 2, height).narrow(3, right // 2, width))


ENTRIES = by_name(correlation_backward, correlation_forward)

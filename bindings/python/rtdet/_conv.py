"""Deformable convolution, for any array library."""

from __future__ import annotations

from typing import Sequence

from rtdet import _native
from rtdet._arguments import as_pair
from rtdet._libraries import Array, Library, given, library_of


def conv_options(
    stride: int | Sequence[int], padding: int | Sequence[int], dilation: int | Sequence[int]
) -> tuple[int, ...]:
    return (
        *as_pair("deform_conv: stride", stride),
        *as_pair("deform_conv: padding", padding),
        *as_pair("deform_conv: dilation", dilation),
    )


def new_output(library: Library, input: Array, offset: Array, weight: Array, *_: object) -> Array:
    """Sized by the offsets, which the C API holds to the convolution's geometry."""
    return library.empty(input, (*input.shape[:1], *weight.shape[:1], *offset.shape[2:]))


def run_conv(
    library: Library,
    input: Array,
    offset: Array,
    weight: Array,
    bias: Array | None,
    mask: Array | None,
    geometry: Sequence[int],
    allow_tf32: bool,
) -> Array:
    output = new_output(library, input, offset, weight)
    arrays = (input, offset, mask, weight, bias, output)
    library.call(_native.deform_conv_forward, arrays, (*geometry, allow_tf32, False, False))
    return output


def deform_conv2d(
    input: Array,
    offset: Array,
    weight: Array,
    bias: Array | None = None,
    stride: int | Sequence[int] = (1, 1),
    padding: int | Sequence[int] = (0, 0),
    dilation: int | Sequence[int] = (1, 1),
    mask: Array | None = None,
    *,
    allow_tf32: bool = False,
) -> Array:
    """Convolves `input` [n, c, h, w] with `weight` [o, c / groups, kh, kw], at taps that move.

    `offset` [n, 2 * offset groups * kh * kw, ho, wo] holds y, then x, for each tap. `mask` has half
    its channels, and multiplies each tap.
    """
    library = library_of(input=input, offset=offset, weight=weight, **given(bias=bias, mask=mask))
    return run_conv(
        library,
        input,
        offset,
        weight,
        bias,
        mask,
        conv_options(stride, padding, dilation),
        allow_tf32,
    )

"""Multi-level RoIAlign."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor

from rtdet import _native, _pyramid
from rtdet._libraries import Library
from rtdet._torch.operator import (
    Operator,
    is_batched,
    is_deterministic,
    is_plain_call,
    require_tensors,
)
from rtdet._torch.pooling import as_rois, new_grad_input

_OPTIONS = (
    "float[] spatial_scales, float canonical_size, float roi_scale, int rule, int canonical_level,"
    " int sampling_ratio, int convention"
)


def _new_gradients(
    library: Library,
    grad: Tensor,
    rois: Tensor,
    shapes: Sequence[int],
    channels_last: Sequence[bool],
    *_: object,
) -> list[Tensor]:
    return [
        new_grad_input(grad, shapes[4 * level : 4 * level + 4], layout)
        for level, layout in enumerate(channels_last)
    ]


def _backward(
    library: Library,
    grad: Tensor,
    rois: Tensor,
    shapes: Sequence[int],
    channels_last: Sequence[bool],
    scales: Sequence[float],
    *options: Any,
) -> list[Tensor]:
    gradients = _new_gradients(library, grad, rois, shapes, channels_last)
    library.call(
        _native.multilevel_roi_align_backward,
        (grad, rois, *gradients),
        (tuple(scales), *options, is_deterministic()),
    )
    return gradients


_POOL = Operator(
    f"multilevel_roi_align(Tensor[] features, Tensor rois, SymInt height, SymInt width, {_OPTIONS}) -> Tensor",
    _pyramid.run_pyramid,
    _pyramid.new_output,
)
_GRADIENT = f"Tensor grad, Tensor rois, SymInt[] shapes, bool[] channels_last, {_OPTIONS}"
_BACKWARD = Operator(
    f"multilevel_roi_align_backward({_GRADIENT}) -> Tensor[]", _backward, _new_gradients
)
# torch can loop over a batch of gradients only for an operator that returns no list.
_ONE_LEVEL = Operator(
    f"_multilevel_roi_align_level_backward({_GRADIENT}, int level) -> Tensor",
    lambda *arguments: _backward(*arguments[:-1])[arguments[-1]],
    lambda *arguments: _new_gradients(*arguments[:-1])[arguments[-1]],
)
_ONE_LEVEL.refuse_gradient(1, "multilevel_roi_align has no vectorized second derivative")


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    features, rois = inputs[:2]
    ctx.save_for_backward(rois)
    shapes = [size for level in features for size in level.shape]
    ctx.options = (shapes, [level.stride()[1] == 1 for level in features], *inputs[4:])


def _gradient(ctx: Any, grad: Tensor) -> tuple[list[Tensor]]:
    if is_batched(grad):
        arguments, levels = (grad, *ctx.saved_tensors, *ctx.options), range(len(ctx.options[1]))
        return ([_ONE_LEVEL.registered(*arguments, level) for level in levels],)
    backward = _BACKWARD.registered if torch.is_grad_enabled() else _BACKWARD
    return (backward(grad, *ctx.saved_tensors, *ctx.options),)


def _remember_backward(ctx: Any, inputs: tuple[Any, ...], output: object) -> None:
    ctx.save_for_backward(inputs[1])
    ctx.options = (*inputs[0].shape[2:], *inputs[4:])


_POOL.set_gradient(_gradient, _remember)
# It is linear, so the transpose of its transpose is the operator itself.
_BACKWARD.set_gradient(
    lambda ctx, grads: (_POOL(grads, *ctx.saved_tensors, *ctx.options),), _remember_backward
)


class _PlainCall(torch.autograd.Function):
    """What an Operator does for a plain call, but for tensors that come in a list."""

    @staticmethod
    def forward(ctx: Any, arguments: tuple[Any, ...], *features: Tensor) -> Any:
        output = _POOL.kernel(*arguments)
        _remember(ctx, arguments, output)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
        return (None, *_gradient(ctx, grad)[0])


def multilevel_roi_align(
    features: Sequence[Tensor],
    rois: Tensor | Sequence[Tensor],
    output_size: int | Sequence[int],
    spatial_scales: Sequence[float],
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    rule: str = "torchvision",
    canonical_size: float | None = None,
    canonical_level: int = 4,
    plus_one: bool = False,
    roi_scale: float = 1.0,
) -> Tensor:
    """As `roi_align`, but each RoI is pooled from the level of `features` that suits its size."""
    require_tensors("multilevel_roi_align", **_pyramid.named_levels(features))
    options = _pyramid.pyramid_options(
        len(features),
        output_size,
        spatial_scales,
        sampling_ratio,
        aligned,
        plus_one,
        rule,
        canonical_size,
        canonical_level,
        roi_scale,
    )
    arguments = (
        list(features),
        as_rois("multilevel_roi_align", features[0], rois),
        *options,
    )
    if torch.compiler.is_compiling() or not is_plain_call((*features, arguments[1])):
        output: Tensor = _POOL(*arguments)
    else:
        output = _PlainCall.apply(arguments, *features)  # type: ignore[no-untyped-call]
    return output

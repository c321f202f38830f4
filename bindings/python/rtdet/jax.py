"""RoIAlign, padded NMS and deformable attention for JAX, under `jit`, `grad` and `vmap`.

The functions of the same names in `rtdet` describe the arguments.
"""

from __future__ import annotations

import functools
from typing import Any, Sequence

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rtdet import _attention, _nms, _roi
from rtdet._arguments import as_count
from rtdet._xla import SHAPES, call

__all__ = ["ms_deform_attn", "nms_padded", "roi_align"]


def _align_forward(
    input: Array, rois: Array, size: tuple[int, int], options: tuple[Any, ...]
) -> tuple[Array, tuple[Array, Array | None, Array]]:
    output, argmax = _roi.new_pooled(SHAPES, input, rois, *size), None
    if options[3] == _roi.MAX:
        argmax = SHAPES.empty(input, (*output.shape, 2), SHAPES.real_type(input))
    output, argmax = call("roi_align_forward", (input, rois), (output, argmax), options)
    # An empty array remembers the input's shape without keeping the input.
    return output, (rois, argmax, jnp.zeros((0, *input.shape), input.dtype))


def _align_backward(
    size: tuple[int, int], options: tuple[Any, ...], saved: tuple[Any, ...], grad: Any
) -> tuple[Array | None, None]:
    rois, argmax, empty = saved
    if isinstance(grad, jax.custom_derivatives.SymbolicZero):
        return None, None
    result = SHAPES.empty(empty, empty.shape[1:])
    return call("roi_align_backward", (grad, rois, argmax), (result,), options)[0], None


@functools.partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def _align(input: Array, rois: Array, size: tuple[int, int], options: tuple[Any, ...]) -> Array:
    return _align_forward(input, rois, size, options)[0]


def _align_perturbed(input: Any, rois: Any, *options: Any) -> Any:
    if rois.perturbed and not input.perturbed:
        raise NotImplementedError("roi_align: boxes are constants; pass them through stop_gradient")
    return _align_forward(input.value, rois.value, *options)


_align.defvjp(_align_perturbed, _align_backward, symbolic_zeros=True)


def roi_align(
    input: ArrayLike,
    boxes: ArrayLike,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    mode: str = "avg",
    plus_one: bool = False,
    deterministic: bool = False,
) -> Array:
    """Pools each row of `boxes` [k, 5] from `input` [n, c, h, w]. The boxes get no gradient."""
    height, width, *sampling = _roi.align_options(
        output_size, spatial_scale, sampling_ratio, aligned, plus_one
    )
    options = (*sampling, _roi.pool_of(mode), bool(deterministic))
    output: Array = _align(jnp.asarray(input), jnp.asarray(boxes), (height, width), options)
    return output


def _expect_one_for_each_box(
    name: str, array: Array | None, shape: tuple[int, ...], dtypes: tuple[str, ...]
) -> None:
    """The workspace query checks the boxes alone, so the rest would fail only once it runs."""
    if array is not None and array.shape != shape:
        raise ValueError(f"nms: {name} has shape {list(array.shape)}, but must be {list(shape)}")
    if array is not None and array.dtype.name not in dtypes:
        raise TypeError(f"nms: {name} is {array.dtype}, but must be {' or '.join(dtypes)}")


def nms_padded(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float,
    max_output: int,
    idxs: ArrayLike | None = None,
    *,
    offset: int = 0,
    score_threshold: float | None = None,
) -> tuple[Array, Array]:
    """NMS of one image or a batch: int32 indices padded with -1, and counts."""
    inputs = [
        None if x is None else jax.lax.stop_gradient(jnp.asarray(x)) for x in (boxes, scores, idxs)
    ]
    shape = jnp.shape(jnp.asarray(boxes))[:-1]
    _expect_one_for_each_box(
        "scores", inputs[1], shape, ("float16", "bfloat16", "float32", "float64")
    )
    _expect_one_for_each_box("idxs", inputs[2], shape, ("int32", "int64"))
    threshold, offset, least = _nms.nms_options(iou_threshold, offset, score_threshold)
    shapes = (*shape[:-1], as_count("nms: max_output", max_output)), shape[:-1]
    results = [SHAPES.empty(None, each, "int32") for each in shapes]
    keep, count = call("nms", inputs, results, (threshold, least or 0.0, least is not None, offset))
    return keep, count


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
def _attend(inputs: tuple[Array, ...], deterministic: bool) -> Array:
    result = _attention.new_output(SHAPES, inputs[0], inputs[3])
    output: Array = call("ms_deform_attn_forward", inputs, (result,), (False,))[0]
    return output


def _attend_backward(deterministic: bool, inputs: tuple[Array, ...], grad: Array) -> Any:
    results = [SHAPES.empty_like(inputs[at]) for at in (0, 3, 4)]
    by_value, *by_points = call(
        "ms_deform_attn_backward", (grad, *inputs), results, (deterministic,)
    )
    return ((by_value, None, None, *by_points),)


_attend.defvjp(lambda inputs, flag: (_attend(inputs, flag), inputs), _attend_backward)


def ms_deform_attn(
    value: ArrayLike,
    spatial_shapes: ArrayLike,
    level_start_index: ArrayLike,
    sampling_locations: ArrayLike,
    attention_weights: ArrayLike,
    *,
    deterministic: bool = False,
) -> Array:
    """For each query and head, the weighted sum of bilinear samples from every level of `value`."""
    inputs = (value, spatial_shapes, level_start_index, sampling_locations, attention_weights)
    output: Array = _attend(tuple(map(jnp.asarray, inputs)), bool(deterministic))
    return output

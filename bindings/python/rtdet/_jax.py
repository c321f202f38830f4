"""JAX as a binding: calls go through the handlers of bindings/xla, with one rule for gradients."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.tree_util import tree_leaves, tree_map

from rtdet import _native
from rtdet._generated.forms import FORMS
from rtdet._libraries import type_code
from rtdet._library import Array, Arrays, Entry, Library

if not hasattr(jax, "ffi"):
    raise ImportError(f"rtdet.jax needs jax 0.6 or later, not {jax.__version__}")

for _handler, _platform in zip(_native.xla_handlers(), ("cpu", "CUDA")):
    jax.ffi.register_ffi_target("rtdet", _handler, platform=_platform)


def _described(arrays: Arrays) -> tuple[Any, ...]:
    return tuple(
        None if a is None else (0, type_code(a.dtype), 8 * a.dtype.itemsize, a.shape, None, (0, 0))
        for a in arrays
    )


@functools.lru_cache(256)
def _compiled(results: tuple[Array, ...], **attributes: bytes) -> Any:
    """Kept, so that a call outside `jit` is not compiled each time."""
    target = jax.ffi.ffi_call("rtdet", results, vmap_method="sequential")
    arrays = {name: np.frombuffer(value, np.uint8) for name, value in attributes.items()}
    return jax.jit(functools.partial(target, **arrays))


class _Jax(Library):
    index_type = "int32"

    def array(self, label: str, value: Any) -> Array:
        if not isinstance(value, (list, tuple)) and not hasattr(value, "dtype"):
            raise TypeError(f"{label} is a {type(value).__name__}, but must be an array")
        return jnp.asarray(value)

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None = None) -> Array:
        return jax.ShapeDtypeStruct(shape, dtype or like.dtype)  # type: ignore[no-untyped-call]

    def cast(self, array: Array, dtype: str) -> Array:
        return array.astype(jax.dtypes.canonicalize_dtype(dtype))

    def trimmed(self, count: Array, *arrays: Array) -> tuple[Array, ...]:
        try:
            return super().trimmed(count, *arrays)
        except jax.errors.ConcretizationTypeError:
            raise TypeError(
                "under jit or vmap, NMS needs its _padded form, whose shapes are fixed"
            ) from None

    def call(self, entry: Entry, inputs: Arrays, outputs: Arrays, options: Arrays) -> Arrays:
        workspace, packed = entry(_described(inputs), _described(outputs), options, None, None, 0)
        function = _compiled(
            (*tree_leaves(outputs), self.empty(None, (workspace,), "uint8")),
            absent=bytes(tensor is None for tensor in (*inputs, *outputs)),
            op=f"{entry.__name__}\0".encode(),
            options=packed,
        )
        written = iter(function(*tree_leaves(inputs)))
        return [None if output is None else next(written) for output in outputs]

    def run(self, form: str, *arguments: Any) -> Any:
        tensors, options = arguments[: FORMS[form].tensors], arguments[FORMS[form].tensors :]
        if not FORMS[form].tracked:
            return FORMS[form].run(self, *jax.lax.stop_gradient(tensors), *options)
        return _differentiable(_Static((self, form, options)), tensors)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class _Static:
    values: Any


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _differentiable(call: _Static, tensors: tuple[Any, ...]) -> Any:
    library, name, options = call.values
    spare = {"for_backward": False} if FORMS[name].has_spare_results else {}
    results = FORMS[name].run(library, *tensors, *options, **spare)
    return (results[0], None) if spare else results


def _forward(call: _Static, primals: tuple[Any, ...]) -> Any:
    library, name, options = call.values
    form, tensors = FORMS[name], tree_map(lambda primal: primal.value, primals)
    wanted = [any(primal.perturbed for primal in tree_leaves(each)) for each in primals]
    results = form.run(library, *tensors, *options)
    saved, constants = form.keep(library, results, *tensors, *options) if form.keep else ((), ())
    return (results[0], None) if form.has_spare_results else results, (
        saved,
        _Static((wanted, constants)),
    )


def _backward(call: _Static, kept: Any, grads: Any) -> Any:
    (library, name, _), saved, (wanted, constants) = call.values, kept[0], kept[1].values
    form, grads = FORMS[name], [g for g in tree_leaves(grads) if not isinstance(g, SymbolicZero)]
    grads = [grad for grad in grads if grad.dtype != jax.dtypes.float0]
    if not grads:
        return ((None,) * form.tensors,)
    if not form.backward:
        raise NotImplementedError(f"{name} has no gradient; pass its inputs through stop_gradient")
    # Beside a tensor that is trained, boxes count as constants, as they do in torch.
    if any(wanted[form.trainable : form.tracked]) or not any(wanted[: form.trainable]):
        raise NotImplementedError(
            f"{name}: boxes are constants, and so are class weights; pass them through stop_gradient"
        )
    backward = FORMS[form.backward]
    found = backward.run(library, grads[0], *saved, *constants, *[wanted] * backward.takes_wanted)
    gradients = found if backward.takes_wanted else (found,)
    return ((*gradients, *[None] * (form.tensors - form.trainable)),)


_differentiable.defvjp(_forward, _backward, symbolic_zeros=True)
BINDING = _Jax(jnp)

"""Calls the C API from a JAX computation, through the handlers of native/xla.c."""

from __future__ import annotations

import functools
from typing import Any, Sequence

import jax
import numpy as np

from rtdet import _native
from rtdet._libraries import Array, Library, type_code

if not hasattr(jax, "ffi"):
    raise ImportError(f"rtdet.jax needs jax 0.6 or later, not {jax.__version__}")

for _name, _handlers in _native.xla_handlers().items():
    for _platform, _handler in zip(("cpu", "CUDA"), _handlers):
        jax.ffi.register_ffi_target(f"rtdet_{_name}", _handler, platform=_platform)


class _Shapes(Library):
    """Arrays that are only a shape and a dtype, as while JAX traces."""

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None = None) -> Array:
        return jax.ShapeDtypeStruct(shape, dtype or like.dtype)  # type: ignore[no-untyped-call]

    def export(self, array: Array) -> object:
        strides = [int(np.prod(array.shape[at + 1 :])) for at in range(array.ndim)]
        return (0, type_code(array.dtype), 8 * array.dtype.itemsize, array.shape, tuple(strides))


SHAPES = _Shapes(np)


def call(
    name: str,
    inputs: Sequence[Array | None],
    results: Sequence[Array | None],
    options: tuple[Any, ...],
) -> list[Any]:
    """Runs rtdet_NAME. `results` are from SHAPES, and what comes back has None where they do."""
    tensors = [*inputs, *results]
    described = [None if tensor is None else SHAPES.export(tensor) for tensor in tensors]
    workspace_size, option_bytes = getattr(_native, name)(described, options, None, None)
    absent = sum(1 << at for at, tensor in enumerate(tensors) if tensor is None)
    wanted = (*_present(results), SHAPES.empty(None, (workspace_size,), "uint8"))
    written = iter(_compiled(name, wanted, absent, option_bytes)(*_present(inputs)))
    return [None if result is None else next(written) for result in results]


def _present(arrays: Sequence[Array | None]) -> list[Array]:
    return [array for array in arrays if array is not None]


@functools.lru_cache(256)
def _compiled(name: str, results: tuple[Array, ...], absent: int, options: bytes) -> Any:
    """Kept, so that a call outside `jit` is not compiled each time."""
    target = jax.ffi.ffi_call(f"rtdet_{name}", results, vmap_method="sequential")
    return jax.jit(
        functools.partial(target, absent=np.int32(absent), options=np.frombuffer(options, np.uint8))
    )

"""What rtdet needs from an array library: to allocate, to export, and its stream.

No library is imported here. Whoever holds one of its arrays has imported it already.
"""

from __future__ import annotations

import sys
from typing import Any, Callable, Sequence

Array = Any

_HOST_DEVICES = (1, 3)  # DLPack's numbers for plain and pinned memory
_LEGACY_DEFAULT_STREAM = 1


def type_code(dtype: Any) -> int:
    """DLPack's, for a dtype of NumPy."""
    code = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}.get(dtype.kind)
    if dtype.name == "bfloat16":
        code = 4
    if code is None or not dtype.isnative or dtype.itemsize > 16:
        raise TypeError(f"rtdet cannot read an array of dtype {dtype}")
    return code


class Library:
    """A library of the array API standard. On a GPU, work goes to the legacy default stream."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None = None) -> Array:
        """An uninitialised array on the device of `like`, by default of its dtype too."""
        kind = getattr(self.module, dtype) if dtype else like.dtype
        return self.module.empty(shape, dtype=kind, device=like.device)

    def export(self, array: Array) -> object:
        """The array as `_native` takes it."""
        if array.__dlpack_device__()[0] in _HOST_DEVICES:
            return array.__dlpack__()
        return array.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)

    def stream(self, like: Array) -> int:
        return _LEGACY_DEFAULT_STREAM

    def for_call(self, inputs: list[Array]) -> Library:
        """The library as a function of `rtdet` itself is to use it on these arrays."""
        return self

    def empty_like(self, like: Array) -> Array:
        """As `empty`, and of the same layout where the library has a choice."""
        return self.empty(like, tuple(like.shape))

    def real_type(self, *arrays: Array) -> str:
        """The dtype that these arrays are computed with."""
        return "float64" if any(a.dtype == self.module.float64 for a in arrays) else "float32"

    def call(
        self,
        function: Callable[..., None],
        arrays: Sequence[Array | None],
        options: tuple[Any, ...],
    ) -> None:
        """Calls an operator of `_native`, on the stream of the first array."""
        export, first = self.export, arrays[0]
        function(
            [None if array is None else export(array) for array in arrays],
            options,
            self.stream(first),
            lambda size: export(self.empty(first, (size,), "uint8")),
        )


class NumPy(Library):
    """Described by hand: NumPy's DLPack came late, and refuses read-only arrays."""

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None = None) -> Array:
        return self.module.empty(shape, dtype or like.dtype)

    def export(self, array: Array) -> object:
        dtype = array.dtype
        code = type_code(dtype)
        if any(stride % dtype.itemsize for stride in array.strides):
            raise ValueError("an array's strides are not whole elements; pass a copy")
        strides = tuple(stride // dtype.itemsize for stride in array.strides)
        address = array.__array_interface__["data"][0]
        return (address, code, 8 * dtype.itemsize, array.shape, strides)


class CuPy(Library):
    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None = None) -> Array:
        with like.device:
            return self.module.empty(shape, dtype or like.dtype)

    def export(self, array: Array) -> object:
        return array.__dlpack__(stream=-1)  # no wait: the work goes to CuPy's own stream

    def stream(self, like: Array) -> int:
        return int(self.module.cuda.get_current_stream().ptr)

    def call(
        self,
        function: Callable[..., None],
        arrays: Sequence[Array | None],
        options: tuple[Any, ...],
    ) -> None:
        first: Array = arrays[0]
        # Managed memory does not tell its GPU, so the current one decides.
        with first.device:
            super().call(function, arrays, options)


class Torch(Library):
    def __init__(self, module: Any) -> None:
        from rtdet import _derivatives, _tracers

        super().__init__(module)
        self.derivatives, self.tracers = _derivatives, _tracers
        exchange = getattr(module.Tensor, "__dlpack_c_exchange_api__", None)
        self._has_exchange_api = "dlpack_exchange_api" in repr(exchange)
        self._has_negated_views = hasattr(module.Tensor, "is_neg")
        self._to_dlpack = module._C._to_dlpack
        self.is_deterministic: Callable[[], bool] = getattr(
            module._C, "_get_deterministic_algorithms", None
        ) or getattr(module, "are_deterministic_algorithms_enabled", lambda: False)
        # The public way builds a Stream object, at several times the cost.
        self._stream_of = getattr(module._C, "_cuda_getCurrentRawStream", None) or (
            lambda index: module.cuda.current_stream(index).cuda_stream
        )

    def for_call(self, inputs: list[Array]) -> Library:
        self.tracers.refuse_tracing("A function of `rtdet` itself", inputs, "Use rtdet.torch.")
        if self.derivatives.is_in_forward_mode() or any(t.requires_grad for t in inputs):
            return _TorchWithoutGradients(self, inputs)
        return self

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None = None) -> Array:
        if dtype is None:
            # Sizes parse faster one by one than as a tuple.
            return like.new_empty(*shape) if shape else like.new_empty(())
        return like.new_empty(shape, dtype=getattr(self.module, dtype))

    def empty_like(self, like: Array) -> Array:
        return self.module.empty_like(like)

    def export(self, array: Array) -> object:
        # DLPack cannot say that a view is to be read negated.
        if self._has_negated_views and array.is_neg():
            array = array.resolve_neg()
        return array if self._has_exchange_api else self._to_dlpack(array)

    def stream(self, like: Array) -> int:
        return int(self._stream_of(like.get_device())) if like.is_cuda else 0

    def call(
        self,
        function: Callable[..., None],
        arrays: Sequence[Array | None],
        options: tuple[Any, ...],
    ) -> None:
        # A small call is bound by the host, so tensors go as they are where they can.
        for array in arrays:
            if not self._has_exchange_api or (array is not None and array.is_neg()):
                return super().call(function, arrays, options)
        first: Array = arrays[0]
        return function(
            list(arrays),
            options,
            self._stream_of(first.get_device()) if first.is_cuda else 0,
            lambda size: first.new_empty(size, dtype=self.module.uint8),
        )

    def allows_tf32(self, input: Array) -> bool:
        if input.dtype != self.module.float32 or not input.is_cuda:
            return False
        matmul = getattr(self.module.backends.cuda, "matmul", None)
        # Once a program has used the newer switch, reading the older one raises.
        precision = getattr(matmul, "fp32_precision", None)
        if precision is None:
            return bool(getattr(matmul, "allow_tf32", False))
        return bool(precision == "tf32")


class _TorchWithoutGradients(Torch):
    """For one call of a function of `rtdet` itself, of which torch knows nothing."""

    def __init__(self, library: Torch, inputs: list[Array]) -> None:
        vars(self).update(vars(library))
        self.inputs = inputs

    def _guarded(self, result: Array) -> Array:
        if result.is_floating_point():
            self.derivatives.refuse_tangents("rtdet", self.inputs)
        message = "rtdet's own functions have no gradients; use rtdet.torch, or detach the inputs"
        return self.derivatives.refusing_gradient(result, self.inputs, message)

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None = None) -> Array:
        return self._guarded(super().empty(like, shape, dtype))

    def empty_like(self, like: Array) -> Array:
        return self._guarded(super().empty_like(like))


_KNOWN = (("numpy", "ndarray", NumPy), ("cupy", "ndarray", CuPy), ("torch", "Tensor", Torch))
_by_type: dict[type, Library] = {}


def _find(name: str, array: Array) -> Library:
    for module_name, type_name, kind in _KNOWN:
        module = sys.modules.get(module_name)
        if module is not None and isinstance(array, getattr(module, type_name)):
            return _by_type.setdefault(type(array), kind(module))
    if not (hasattr(array, "__dlpack__") and hasattr(array, "__array_namespace__")):
        raise TypeError(
            f"{name} is a {type(array).__name__}, but must be an array: NumPy's, CuPy's, torch's, "
            "or any with __dlpack__ and __array_namespace__"
        )
    namespace = array.__array_namespace__()
    if namespace.__name__.startswith("jax"):
        # JAX takes its arrays to be constant, and would not wait for our writes.
        raise TypeError(f"{name} is a JAX array, which cannot be written to; use rtdet.jax")
    return _by_type.setdefault(type(array), Library(namespace))


def library_of(**arrays: Array) -> Library:
    """The one library that all these arrays belong to."""
    found = {name: _by_type.get(type(a)) or _find(name, a) for name, a in arrays.items()}
    first_name, first = next(iter(found.items()))
    for name, library in found.items():
        if library.module is not first.module:
            raise TypeError(
                f"{name} is from {library.module.__name__}, but must be from "
                f"{first.module.__name__}, as {first_name} is"
            )
    return first.for_call(list(arrays.values()))


def given(**arrays: Array | None) -> dict[str, Array]:
    """Those of some optional arrays that are there."""
    return {name: array for name, array in arrays.items() if array is not None}

"""The libraries whose arrays the functions of `rtdet` itself take.

No library is imported here. Whoever holds one of its arrays has imported it already.
"""

from __future__ import annotations

import sys
from typing import Any, Sequence

from rtdet._generated.forms import FORMS
from rtdet._library import Array, Arrays, Entry, Library

HOST, _PINNED = 1, 3  # DLPack's numbers
_LEGACY_DEFAULT_STREAM = 1


def type_code(dtype: Any) -> int:
    """DLPack's, for a dtype of NumPy."""
    code = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}.get(dtype.kind)
    if dtype.name == "bfloat16":
        code = 4
    if code is None or not dtype.isnative or dtype.itemsize > 16:
        raise TypeError(f"rtdet cannot read an array of dtype {dtype}")
    return code


class Writable(Library):
    """One whose arrays a kernel fills in place. On a GPU, by default on the legacy stream."""

    def array(self, label: str, value: object) -> Array:
        library = _by_type.get(type(value)) or _find(label, value)
        if library.module is not self.module:
            raise TypeError(
                f"{label} is from {library.module.__name__}, but must be from "
                f"{self.module.__name__}, as the first array is"
            )
        return value

    def run(self, form: str, *arguments: Any) -> Any:
        if FORMS[form].has_spare_results:
            return FORMS[form].run(self, *arguments, for_backward=False)
        return FORMS[form].run(self, *arguments)

    def export(self, array: Array) -> object:
        """The array as `_native` takes it."""
        if array.__dlpack_device__()[0] in (HOST, _PINNED):
            return array.__dlpack__()
        return array.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)

    def stream(self, like: Array) -> int:
        return _LEGACY_DEFAULT_STREAM

    def threads(self) -> int:
        return 0

    def call(self, entry: Entry, inputs: Arrays, outputs: Arrays, options: Arrays) -> Arrays:
        export, first = self.export, inputs[0]
        entry(
            tuple([None if array is None else export(array) for array in inputs]),
            tuple([None if array is None else export(array) for array in outputs]),
            options,
            self.stream(first),
            lambda size: export(self.empty(first, (size,), "uint8")),
            self.threads(),
        )
        return outputs


class ArrayApi(Writable):
    def cast(self, array: Array, dtype: str) -> Array:
        return self.module.astype(array, getattr(self.module, dtype))

    def integers(self, like: Array, values: Sequence[Any]) -> Array:
        return self.module.asarray(values, dtype=self.module.int64, device=like.device)

    def joined(self, arrays: Arrays, axis: int) -> Array:
        return self.module.concat(arrays, axis=axis)

    def angle_of(self, y: Array, x: Array) -> Array:
        return self.module.atan2(y, x)


class NumPy(Writable):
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
        return (address, code, 8 * dtype.itemsize, array.shape, strides, (HOST, 0))


class CuPy(Writable):
    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None = None) -> Array:
        with like.device:
            return self.module.empty(shape, dtype or like.dtype)

    def integers(self, like: Array, values: Sequence[Any]) -> Array:
        with like.device:
            return super().integers(like, values)

    def export(self, array: Array) -> object:
        return array.__dlpack__(stream=-1)  # no wait: the work goes to CuPy's own stream

    def stream(self, like: Array) -> int:
        return int(self.module.cuda.get_current_stream().ptr)

    def call(self, entry: Entry, inputs: Arrays, outputs: Arrays, options: Arrays) -> Arrays:
        # Managed memory does not tell its GPU, so the current one decides.
        with inputs[0].device:
            return super().call(entry, inputs, outputs, options)


def _torch(module: Any) -> Library:
    from rtdet._torch_library import TorchWithoutGradients

    return TorchWithoutGradients()


_KNOWN: list[Any] = [
    ("numpy", "ndarray", NumPy),
    ("cupy", "ndarray", CuPy),
    ("torch", "Tensor", _torch),
]
_by_type: dict[type, Library] = {}


def _find(label: str, array: Array) -> Library:
    for module_name, type_name, kind in _KNOWN:
        module = sys.modules.get(module_name)
        if module is not None and isinstance(array, getattr(module, type_name)):
            return _by_type.setdefault(type(array), kind(module))
    if not (hasattr(array, "__dlpack__") and hasattr(array, "__array_namespace__")):
        raise TypeError(
            f"{label} is a {type(array).__name__}, but must be an array: NumPy's, CuPy's, torch's, "
            "or any with __dlpack__ and __array_namespace__"
        )
    namespace = array.__array_namespace__()
    if namespace.__name__.startswith("jax"):
        # JAX takes its arrays to be constant, and would not wait for our writes.
        raise TypeError(f"{label} is a JAX array, which cannot be written to; use rtdet.jax")
    return _by_type.setdefault(type(array), ArrayApi(namespace))


def library_of(label: str, array: Array) -> Library:
    return _by_type.get(type(array)) or _find(label, array)

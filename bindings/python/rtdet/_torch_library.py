"""torch as an array library, from torch 1.4. Only rtdet.torch has gradients."""

from __future__ import annotations

import ctypes
import glob
import os
from typing import Any, Callable, Sequence

import torch

from rtdet import _derivatives, _tracers
from rtdet._host_count import HostCount
from rtdet._libraries import Writable
from rtdet._library import Array, Arrays, Entry

_HAS_EXCHANGE_API = "dlpack_exchange_api" in repr(
    getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
)
_HAS_NEGATED_VIEWS = hasattr(torch.Tensor, "is_neg")
# In DLPack. Earlier versions pass it as uint8.
_REFUSES_BOOL = (1, 10) <= tuple(map(int, torch.__version__.split(".")[:2])) < (2, 2)
_is_deterministic: Callable[[], bool] = getattr(
    torch._C, "_get_deterministic_algorithms", None
) or getattr(torch, "are_deterministic_algorithms_enabled", lambda: False)
# The public way builds a Stream object, at several times the cost.
_stream_of = getattr(torch._C, "_cuda_getCurrentRawStream", None) or (
    lambda index: torch.cuda.current_stream(index).cuda_stream
)


def _find_parallel_for() -> int:
    """torch has it from 2.10 on."""
    folder = glob.escape(os.path.dirname(torch.__file__))
    for path in glob.glob(os.path.join(folder, "lib", "*torch_cpu.[sd][ol]*")):
        function = getattr(ctypes.CDLL(path), "torch_parallel_for", None)
        return (function and ctypes.cast(function, ctypes.c_void_p).value) or 0
    return 0


class Torch(Writable):
    parallel_for = _find_parallel_for()

    def __init__(self) -> None:
        super().__init__(torch)

    def is_deterministic(self) -> bool:
        return _is_deterministic()

    def allows_tf32(self, input: Array) -> bool:
        if input.dtype != torch.float32 or not input.is_cuda:
            return False
        matmul = getattr(torch.backends.cuda, "matmul", None)
        # Once a program has used the newer switch, reading the older one raises.
        precision = getattr(matmul, "fp32_precision", None)
        if precision is None:
            return bool(getattr(matmul, "allow_tf32", False))
        return bool(precision == "tf32")

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None = None) -> Array:
        if dtype is None:
            # Sizes parse faster one by one than as a tuple.
            return like.new_empty(*shape) if shape else like.new_empty(())
        return like.new_empty(shape, dtype=getattr(torch, dtype))

    def empty_like(self, like: Array) -> Array:
        return torch.empty_like(like)

    def layout_of(self, input: Array) -> tuple[Sequence[int], bool]:
        return tuple(input.shape), input.stride()[1] == 1

    def empty_map(self, like: Array, shape: Sequence[int], channels_last: bool) -> Array:
        if not channels_last:
            return like.new_empty(*shape)
        return torch.empty(
            shape, dtype=like.dtype, device=like.device, memory_format=torch.channels_last
        )

    def awaited_count(self, like: Array) -> Array:
        if like.is_cuda:
            return HostCount.beside(like.get_device())
        return super().awaited_count(like)

    def is_float(self, array: Array) -> bool:
        return bool(array.dtype.is_floating_point)

    def cast(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(torch, dtype))

    def beside(self, array: Array, model: Array) -> Array:
        return array if array.is_cuda or not model.is_cuda else array.to(model.device)

    def integers(self, like: Array, values: Sequence[Any]) -> Array:
        return torch.tensor(values, dtype=torch.int64, device=like.device)

    def broadcast(self, array: Array, shape: tuple[int, ...]) -> Array:
        return array.expand(shape)

    def with_first_column(self, matrix: Array, value: int) -> Array:
        return torch.nn.functional.pad(matrix, (1, 0), value=value)

    def joined(self, arrays: Arrays, axis: int) -> Array:
        return torch.cat(list(arrays), axis)

    def angle_of(self, y: Array, x: Array) -> Array:
        return torch.atan2(y, x)

    def export(self, array: Array) -> object:
        if type(array) is HostCount:
            return array
        # DLPack cannot say that a view is to be read negated.
        if _HAS_NEGATED_VIEWS and array.is_neg():
            array = array.resolve_neg()
        if _REFUSES_BOOL and array.dtype == torch.bool:
            array = array.view(torch.uint8)
        return array if _HAS_EXCHANGE_API else torch._C._to_dlpack(array)

    def stream(self, like: Array) -> int:
        return int(_stream_of(like.get_device())) if like.is_cuda else 0

    def threads(self) -> int:
        return self.parallel_for

    def call(self, entry: Entry, inputs: Arrays, outputs: Arrays, options: Arrays) -> Arrays:
        # A small call is bound by the host, so tensors go as they are where they can.
        for array in inputs:
            if not _HAS_EXCHANGE_API or (array is not None and array.is_neg()):
                return super().call(entry, inputs, outputs, options)
        first = inputs[0]
        entry(
            inputs,
            outputs,
            options,
            _stream_of(first.get_device()) if first.is_cuda else 0,
            lambda size: first.new_empty(size, dtype=torch.uint8),
            self.parallel_for,
        )
        return outputs


class TorchWithoutGradients(Torch):
    """For the functions of `rtdet` itself, of which torch knows nothing."""

    def allows_tf32(self, input: Array) -> bool:
        return self.allow_tf32

    def call(self, entry: Entry, inputs: Arrays, outputs: Arrays, options: Arrays) -> Arrays:
        _tracers.refuse_tracing("A function of `rtdet` itself", inputs, "Use rtdet.torch.")
        Torch.call(self, entry, inputs, outputs, options)
        is_watched = _derivatives.is_in_forward_mode()
        for tensor in inputs:
            is_watched = is_watched or (tensor is not None and tensor.requires_grad)
        if not (is_watched and any(t is not None and t.is_floating_point() for t in outputs)):
            return outputs
        _derivatives.refuse_tangents("rtdet", inputs)
        message = "rtdet's own functions have no gradients; use rtdet.torch, or detach the inputs"
        return [
            t if t is None else _derivatives.refusing_gradient(t, inputs, message) for t in outputs
        ]


def _leave_threads_behind() -> None:
    """A forked child hangs if it uses its parent's OpenMP threads. torchvision's operators do not."""
    Torch.parallel_for = 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_threads_behind)

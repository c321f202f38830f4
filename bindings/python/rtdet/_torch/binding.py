"""What the generated functions of rtdet.torch call."""

from __future__ import annotations

import inspect
from typing import Any, Callable, Sequence

import torch
from torch import Tensor
from torch.fx import Proxy

from rtdet import _derivatives
from rtdet._library import Array
from rtdet._torch import traced_sizes
from rtdet._torch.operator import OPERATORS, _is_jit_tracing
from rtdet._torch_library import Torch


class _Binding(Torch):
    def array(self, label: str, value: object) -> Array:
        if not isinstance(value, Tensor):
            raise TypeError(f"{label} is a {type(value).__name__}, but must be a tensor")
        return value

    def run(self, form: str, *arguments: Any) -> Any:
        return OPERATORS[form].call(arguments)

    def integers(self, like: Array, values: Sequence[Any]) -> Array:
        if not torch.compiler.is_compiling() and _is_jit_tracing():
            return traced_sizes.table(values, like.device)
        return super().integers(like, values)

    def is_autocasting(self, array: Array) -> bool:
        if array.is_cuda:
            return torch.is_autocast_enabled()
        return bool(array.is_cpu and torch.is_autocast_enabled("cpu"))

    def learns(self, *values: object) -> bool:
        tensors = [value for value in values if isinstance(value, Tensor)]
        return len(tensors) > 0 and (
            _derivatives.needs_gradient(tensors) or _derivatives.is_in_forward_mode()
        )

    def compose(self, form: str, *arguments: Any) -> Any:
        return OPERATORS[form].compose(*arguments)


BINDING = _Binding()


def as_node(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    """torch.fx.symbolic_trace has no shapes to read, so it gets the whole call as one node."""
    keywords = {name: values[name] for name in inspect.signature(function).parameters}
    tracer = next(value.tracer for value in keywords.values() if isinstance(value, Proxy))
    return tracer.create_proxy("call_function", function, (), keywords)

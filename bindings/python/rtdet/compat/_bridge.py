"""What every adapter needs. This works from torch 1.4, and imports torch only once it is called."""

from __future__ import annotations

import functools
import importlib
from typing import Any, Callable, Sequence

from rtdet import _native
from rtdet._libraries import Torch

# torch's annotations differ too much between the versions that are served.
Tensor = Any


# Not functools.lru_cache, which torch.compile warns of and then ignores.
_libraries: list[Torch] = []


def library() -> Torch:
    if not _libraries:
        _libraries.append(Torch(importlib.import_module("torch")))
    return _libraries[0]


def call(function: Callable[..., None], tensors: Sequence[Tensor | None], *options: Any) -> None:
    """Calls an operator of `_native`. What it does not serve raises ValueError or TypeError."""
    first: Tensor = tensors[0]
    if not first.is_cuda and first.device.type != "cpu":
        raise ValueError(f"rtdet has no kernels for {first.device}")
    library().call(function, tensors, options)


def call_backward(
    function: Callable[..., None], tensors: Sequence[Tensor | None], *options: Any
) -> None:
    """For an operator whose last option asks for gradients that repeat."""
    call(function, tensors, *options, library().is_deterministic())


def is_on_gpu(tensor: Tensor) -> bool:
    return bool(tensor.is_cuda)


def unless_empty(tensor: Tensor) -> Tensor | None:
    """An extension is handed an empty tensor where it has none."""
    return tensor if tensor.numel() else None


def returning_1(adapter: Callable[..., object]) -> Callable[..., int]:
    """The older extensions report success so."""

    @functools.wraps(adapter)
    def entry(*arguments: Any, **keywords: Any) -> int:
        adapter(*arguments, **keywords)
        return 1

    return entry


def compiler_version() -> str:
    return f"rtdet {_native.version}"


def cuda_version() -> str:
    """torch's, since scripts compare the two and rtdet serves any."""
    return library().module.version.cuda or "not available"

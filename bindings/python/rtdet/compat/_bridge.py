"""What every adapter needs. This works from torch 1.4, and imports torch only once it is called."""

from __future__ import annotations

import contextlib
import functools
import importlib
from typing import TYPE_CHECKING, Any, Callable, Iterator

from rtdet import _native
from rtdet._generated.forms import FORMS
from rtdet._library import Arrays, Entry

if TYPE_CHECKING:
    from rtdet._torch_library import Torch

# torch's annotations differ too much between the versions that are served.
Tensor = Any


# Not functools.lru_cache, which torch.compile warns of and then ignores.
_libraries: list[Torch] = []


def library() -> Torch:
    if not _libraries:
        _libraries.append(importlib.import_module("rtdet._torch_library").Torch())
    return _libraries[0]


def call(entry: Entry, inputs: Arrays, outputs: Arrays, options: Arrays) -> None:
    """What rtdet does not serve raises ValueError or TypeError."""
    library().call(entry, (on_served_device(inputs[0]), *inputs[1:]), outputs, options)


def run(form: str, first: Tensor, *arguments: Any) -> Any:
    """As `call`, for one that allocates all its results."""
    return FORMS[form].run(library(), on_served_device(first), *arguments)


def on_served_device(tensor: Tensor) -> Tensor:
    if not tensor.is_cuda and tensor.device.type != "cpu":
        raise ValueError(f"rtdet has no kernels for {tensor.device}")
    return tensor


def is_on_gpu(tensor: Tensor) -> bool:
    return bool(tensor.is_cuda)


def widened(tensor: Tensor) -> Tensor:
    """In the type that it is computed with."""
    return library().cast(tensor, library().real_type(tensor))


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


@contextlib.contextmanager
def written_as(tensor: Tensor, *shape: int) -> Iterator[Tensor]:
    """An output in another shape: a view, or where its strides allow none, a copy to put back."""
    reshaped = tensor.reshape(shape)
    yield reshaped
    if reshaped.data_ptr() != tensor.data_ptr():
        tensor.copy_(reshaped.view(tensor.shape))


def by_name(*adapters: Callable[..., Any]) -> dict[str, Any]:
    return {adapter.__name__: adapter for adapter in adapters}


def compiler_version() -> str:
    return f"rtdet {_native.version}"


def cuda_version() -> str:
    """torch's, since scripts compare the two and rtdet serves any."""
    return library().module.version.cuda or "not available"

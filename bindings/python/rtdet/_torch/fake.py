"""Tensors that have no data, as under torch.compile and torch.export. They get the same checks."""

from __future__ import annotations

import itertools
from typing import Any, Iterator

import torch
from torch import Tensor

from rtdet._library import Array, Arrays, Entry
from rtdet._torch_library import Torch

_MOST_TRIALS = 1000


def _type_code(dtype: torch.dtype) -> int:
    """DLPack's."""
    if dtype.is_floating_point:
        return 4 if dtype == torch.bfloat16 else 2
    return 5 if dtype.is_complex else 6 if dtype == torch.bool else 0 if dtype.is_signed else 1


def _example_of(size: Any) -> int | str:
    """A symbolic size's present value, or its name if that depends on data. This adds no guard."""
    hint = size if isinstance(size, int) else size.node.hint
    return str(size) if hint is None else int(hint)


def _described(tensors: Arrays, guesses: dict[Any, int]) -> tuple[Any, ...]:
    def describe(tensor: Tensor) -> tuple[Any, ...]:
        shape = tuple(guesses.get(size, size) for size in map(_example_of, tensor.shape))
        device = {"cpu": 1, "cuda": 2}.get(tensor.device.type, 0), tensor.device.index or 0
        return 0, _type_code(tensor.dtype), 8 * tensor.element_size(), shape, None, device

    return tuple(None if tensor is None else describe(tensor) for tensor in tensors)


def _guesses(tensors: Arrays) -> Iterator[dict[Any, int]]:
    sizes = [_example_of(size) for tensor in tensors if tensor is not None for size in tensor.shape]
    unknown = list(dict.fromkeys(size for size in sizes if isinstance(size, str)))
    likely = dict.fromkeys([2, 1, 0, *(size for size in sizes if isinstance(size, int))])
    return (dict(zip(unknown, values)) for values in itertools.product(likely, repeat=len(unknown)))


class Fake(Torch):
    def call(self, entry: Entry, inputs: Arrays, outputs: Arrays, options: Arrays) -> Arrays:
        """Where sizes depend on data, a call is refused only if no likely values would mend it."""
        errors: list[ValueError] = []
        for guesses in itertools.islice(_guesses([*inputs, *outputs]), _MOST_TRIALS):
            try:
                entry(
                    _described(inputs, guesses),
                    _described(outputs, guesses),
                    options,
                    None,
                    None,
                    0,
                )
            except ValueError as error:
                errors.append(error)
            else:
                return outputs
        if len(errors) < _MOST_TRIALS:
            raise errors[0]
        return outputs

    def awaited_count(self, like: Array) -> Array:
        return self.empty(like, (), self.index_type)

    def trimmed(self, count: Array, *arrays: Array) -> tuple[Array, ...]:
        length = torch.library.get_ctx().new_dynamic_size()
        return tuple(array.new_empty(length) for array in arrays)


FAKE = Fake()

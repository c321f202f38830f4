"""Reads the arguments of the public functions, as far as C needs that.

The C API checks the rest. In Python a wrong shape only has to survive until it does.
"""

from __future__ import annotations

import operator
import sys
from typing import Any

from rtdet._library import Array, Library


def as_threshold(name: str, value: Any) -> float:
    if isinstance(value, float):
        return value
    if not isinstance(value, int) and not hasattr(value, "__float__"):
        raise TypeError(f"{name} is {value!r}, but must be a number")
    return float(value)


def as_number(name: str, value: Any) -> float:
    """One on which the result depends smoothly, so that a program might try to learn it."""
    if type(value) is float:
        return value
    if hasattr(value, "requires_grad"):
        from rtdet import _derivatives

        if _derivatives.needs_gradient([value]) or _derivatives.has_tangent([value]):
            raise TypeError(f"{name} asks for a derivative, but is a constant here; detach it")
    return as_threshold(name, value)


def as_numbers(name: str, values: Any) -> list[float]:
    if not hasattr(values, "__len__"):
        raise TypeError(f"{name} is {values!r}, but must be a list of numbers")
    return [as_number(name, value) for value in values]


def _as_so_many(name: str, values: Any, count: int, word: str) -> list[float]:
    numbers = as_numbers(name, values)
    if len(numbers) != count:
        raise ValueError(f"{name} is {values!r}, but must be {word} numbers")
    return numbers


def as_three(name: str, values: Any) -> list[float]:
    return _as_so_many(name, values, 3, "three")


def as_four(name: str, values: Any) -> list[float]:
    return _as_so_many(name, values, 4, "four")


class IntegerOfTensor(int):
    """Remembers the tensor that it was read from, for torch.jit.trace."""

    tensor: Any


def _read_index(value: Any) -> int:
    number = operator.index(value)
    if hasattr(value, "is_cuda") and sys.modules["torch"]._C._get_tracing_state():
        number = IntegerOfTensor(number)
        number.tensor = value
    return number


def as_integer(name: str, value: Any) -> int:
    if type(value) is int and -(2**31) <= value < 2**31:
        return value
    # A tracer's symbolic size passes for an int, and must stay symbolic.
    if isinstance(value, int) or type(value).__name__ == "SymInt":
        number: int = value
    elif hasattr(value, "__index__"):
        number = _read_index(value)
    else:
        raise TypeError(f"{name} is {value!r}, but must be an integer")
    if not -(2**31) <= number < 2**31:
        raise ValueError(f"{name} is {number}, which is out of range")
    return number


def as_count(name: str, value: Any) -> int:
    count = as_integer(name, value)
    if count < 0:
        raise ValueError(f"{name} is {count}, but must not be negative")
    return count


def as_pair(name: str, value: Any) -> tuple[int, int]:
    """A height and a width, neither negative."""
    if type(value) is int and 0 <= value < 2**31:
        return value, value
    if not isinstance(value, (tuple, list)) and not getattr(value, "ndim", 0):
        height = width = as_integer(name, value)
    elif len(value) == 2:
        height, width = as_integer(name, value[0]), as_integer(name, value[1])
    else:
        raise ValueError(f"{name} is {value!r}, but must be one size or two")
    if height < 0 or width < 0:
        raise ValueError(f"{name} is {value!r}, but must not be negative")
    return height, width


def as_choice(name: str, value: str, choices: tuple[str, ...]) -> int:
    """The number that the C API has for a word: its place among the choices."""
    if value not in choices:
        raise ValueError(f"{name} is {value!r}, but must be {' or '.join(map(repr, choices))}")
    return choices.index(value)


def as_arrays(library: Library, name: str, values: Any) -> list[Array]:
    if not isinstance(values, (list, tuple)):
        raise TypeError(f"{name} is a {type(values).__name__}, but must be a list")
    if not values:
        raise ValueError(f"{name} is empty, but must have an array")
    return [library.array(name, value) for value in values]


def as_rois(library: Library, name: str, boxes: Any, like: Array, columns: int) -> Array:
    """A list with each image's boxes gets a column of image indices."""
    if not isinstance(boxes, (list, tuple)):
        return library.array(name, boxes)
    parts = []
    for index, item in enumerate(boxes):
        own = library.array(name, item)
        if own.ndim != 2 or own.shape[1] != columns:
            raise ValueError(
                f"{name}[{index}] has shape {list(own.shape)}, but must be [k, {columns}]"
            )
        # In these types every image index is exact.
        wide = library.real_type(own) if library.is_float(own) else library.index_type
        parts.append(library.with_first_column(library.cast(own, wide), index))
    return (
        library.joined(parts, 0) if parts else library.integers(like, [[0] * (columns + 1)])[:0, :]
    )


def _whole_numbers(name: str, values: Any) -> Any:
    if isinstance(values, (list, tuple)) or getattr(values, "ndim", 0) > 0:
        return [_whole_numbers(name, value) for value in values]
    return as_integer(name, values)


def as_table(library: Library, name: str, table: Any, like: Array) -> Array:
    """An array of integers, one integer, or lists of them."""
    if isinstance(table, (list, tuple, int)):
        return library.integers(like, _whole_numbers(name, table))
    return library.array(name, table)


def require_one_image(name: str, boxes: Array, layout: str) -> None:
    if boxes.ndim != 2:
        raise ValueError(
            f"{name}: boxes has shape {list(boxes.shape)}, but must be {layout}; "
            f"{name}_padded takes a batch"
        )

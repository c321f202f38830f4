"""Checks the arguments that are not arrays, as far as C needs to read them.

The C API checks the rest. In Python a wrong shape only has to survive until it does.
"""

from __future__ import annotations

import operator
from typing import Any, Sequence


def as_threshold(name: str, value: Any) -> float:
    if isinstance(value, float):
        return value
    if not isinstance(value, int) and not hasattr(value, "__float__"):
        raise TypeError(f"{name} is {value!r}, but must be a number")
    return float(value)


def as_number(name: str, value: Any) -> float:
    """One on which the result depends smoothly, so that a program might try to learn it."""
    if hasattr(value, "requires_grad"):
        from rtdet import _derivatives

        if _derivatives.needs_gradient([value]) or _derivatives.has_tangent([value]):
            raise TypeError(f"{name} asks for a derivative, but is a constant here; detach it")
    return as_threshold(name, value)


def as_integer(name: str, value: Any) -> int:
    # A tracer's symbolic size passes for an int, and must stay symbolic.
    if isinstance(value, int) or type(value).__name__ == "SymInt":
        number: int = value
    elif hasattr(value, "__index__"):
        number = operator.index(value)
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


def as_pair(name: str, value: int | Sequence[int]) -> tuple[int, int]:
    """A height and a width, neither negative."""
    if not isinstance(value, (tuple, list)):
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

"""Recognises a library's Python functions by their syntax trees, so that edited ones are left alone.

A function is named as "module:Class.method". Comments, docstrings, annotations and layout do not
count, and every Python gives the same fingerprint.
"""

from __future__ import annotations

import ast
import functools
import hashlib
import inspect
import sys
from typing import Any

from rtdet.compat._known_code import FINGERPRINTS
from rtdet.compat._state import LeftAloneError

_IGNORED_FIELDS = ("annotation", "returns", "ctx", "kind", "type_comment", "decorator_list")


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and type(node.value).__name__ in ("Constant", "Str")


def _plain(node: Any) -> Any:
    if isinstance(node, list):
        return [_plain(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return node
    kind = type(node).__name__
    fields = [(name, _plain(v)) for name, v in ast.iter_fields(node) if name not in _IGNORED_FIELDS]
    # Before Python 3.9, constants and subscripts had nodes of their own.
    if kind in ("Constant", "Num", "Str", "Bytes", "NameConstant", "Ellipsis"):
        return repr(fields[0][1] if fields else ...)
    if kind == "Index":
        return fields[0][1]
    if kind == "ExtSlice":
        return ["Tuple", ("elts", fields[0][1])]
    return [kind, *sorted(field for field in fields if field[1] not in (None, []))]


def fingerprint(function: Any) -> str:
    # Through torch's and torchvision's own decorators, but no one else's.
    while hasattr(function, "__wrapped__") and function.__globals__["__name__"].startswith(
        ("torch.", "torchvision.")
    ):
        function = function.__wrapped__
    source = inspect.getsource(function.__code__)
    # A method cannot be dedented: a comment or a string in it may reach the margin.
    tree: Any = ast.parse(f"if 1:\n{source}").body[0] if source[0].isspace() else ast.parse(source)
    return hashlib.sha256(repr(_plain(tree.body)).encode()).hexdigest()[:12]


def owner_of(name: str) -> tuple[Any, str]:
    """The module or class that holds a function, and its name there."""
    module, _, path = name.partition(":")
    *classes, last = path.split(".")
    return functools.reduce(getattr, classes, sys.modules.get(module)), last


def look_up(name: str) -> Any:
    return getattr(*owner_of(name))


def recognise(*names: str) -> None:
    for name in names:
        try:
            found = fingerprint(look_up(name))
        except (AttributeError, OSError, SyntaxError):
            raise LeftAloneError(f"the source of {name} cannot be read") from None
        if found not in FINGERPRINTS[name].split():
            raise LeftAloneError(f"{name} is edited, overridden or new to rtdet ({found})")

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
_HARMLESS_DECORATORS = ("torch.", "torchvision.", "transformers.utils.import_utils")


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


def undecorated(function: Any) -> Any:
    """Through the libraries' own decorators, but no one else's."""
    while (
        hasattr(function, "__wrapped__")
        and function.__globals__["__name__"].startswith(_HARMLESS_DECORATORS)
        and "original_code" not in vars(function)
    ):
        function = function.__wrapped__
    return function


def fingerprint(function: Any) -> str:
    if inspect.isbuiltin(function):
        return str(function.__name__)
    function = undecorated(function)
    return _of_code(getattr(function, "original_code", function.__code__))


@functools.lru_cache(None)
def _of_code(code: Any) -> str:
    source = inspect.getsource(code)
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


def key_of(name: str) -> str:
    """A library may have copies of a function, or import it, in many modules."""
    module, _, path = name.partition(":")
    return f"{module.partition('.')[0]}:{path}"


def recognise(*names: str, package: str = "") -> None:
    """`package` stands for that of code that gets copied into other projects."""
    for name in names:
        try:
            found = fingerprint(look_up(name))
        except (AttributeError, OSError, SyntaxError):
            raise LeftAloneError(f"the source of {name} cannot be read") from None
        key = f"{package}:{name.partition(':')[2]}" if package else key_of(name)
        if found not in FINGERPRINTS[name if name in FINGERPRINTS else key].split():
            raise LeftAloneError(f"{name} is edited, overridden or new to rtdet ({found})")

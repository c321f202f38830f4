"""Puts adapters under a library's registered operators. This needs torch 1.12."""

from __future__ import annotations

import functools
import warnings
from typing import Any

import torch

from rtdet.compat import _entries

_registries: dict[tuple[str, str], Any] = {}  # A registration ends with its library.


def _registry(namespace: str, kind: str) -> Any:
    if (namespace, kind) not in _registries:
        _registries[namespace, kind] = torch.library.Library(namespace, kind)
    return _registries[namespace, kind]


def has_operator(namespace: str, name: str) -> bool:
    try:
        return hasattr(getattr(torch.ops, namespace), name)
    except RuntimeError:  # what an old torch raises in place of AttributeError
        return False


def define_missing(namespace: str, schemas: list[str]) -> None:
    """A compiled part that did load has defined some already."""
    missing = [s for s in schemas if not has_operator(namespace, s.partition("(")[0])]
    for schema in missing:
        _registry(namespace, "DEF" if missing == schemas else "FRAGMENT").define(schema)


def register(namespace: str, name: str, key: str, kernel: _entries.Entry) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is overridden
        _registry(namespace, "IMPL").impl(name, kernel, key)


def _kernel_now(operator: str, key: str) -> _entries.Entry | None:
    """torch gives it out from 2.9 on."""
    try:
        kernel = torch.library.get_kernel(operator, key)
    except (AttributeError, RuntimeError):
        return None
    keys = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, key))
    return functools.partial(kernel.call_boxed, keys)


def override(namespace: str, name: str, device: str, adapter: _entries.Entry) -> None:
    operator, key = f"{namespace}::{name}", device.upper()
    theirs = _kernel_now(operator, key)
    entry = _entries.or_original(operator, adapter, lambda: theirs)
    register(namespace, name, key, _entries.untraceable(operator, entry))

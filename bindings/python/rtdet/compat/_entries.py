"""Makes adapters into the entries of an extension: safe under tracers, and backed by the original."""

from __future__ import annotations

import functools
import importlib
import sys
from typing import Any, Callable, Mapping

from rtdet.compat import _originals, _state

Entry = Callable[..., Any]
_ADVICE = "Export with the code base's own deployment tools, or call rtdet.torch in its place."


def or_original(name: str, adapter: Entry, find_original: Callable[[], Entry | None]) -> Entry:
    """What rtdet refuses goes to the original. With none, it is a RuntimeError, as from C++."""

    @functools.wraps(adapter)
    def entry(*arguments: Any, **keywords: Any) -> Any:
        try:
            return adapter(*arguments, **keywords)
        except (TypeError, ValueError) as error:
            original = find_original()
            if original is None:
                raise RuntimeError(str(error)) from None
            _state.log(f"a call of {name} goes to the original: {error}")
        return original(*arguments, **keywords)

    return entry


def untraceable(name: str, function: Entry) -> Entry:
    @functools.wraps(function)
    def entry(*arguments: Any, **keywords: Any) -> Any:
        if "torch" in sys.modules:
            tracers = sys.modules.get("rtdet._tracers") or importlib.import_module("rtdet._tracers")
            # The graph breaks once, as it does at a compiled extension.
            if tracers.is_dynamo_tracing():
                return sys.modules["torch"].compiler.disable(function)(*arguments, **keywords)
            tracers.refuse_tracing(name, (*arguments, *keywords.values()), _ADVICE)
        return function(*arguments, **keywords)

    return entry


def _lacking(module: str, name: str) -> str:
    is_sparse = name.startswith(("indice_", "fused_indice_", "get_indice_pairs"))
    return (
        f"{module}.{name} is not among the operators that rtdet stands in for, and "
        f"{_originals.why_missing(module)}"
    ) + ". It is part of sparse convolution, for which there is the package spconv" * is_sparse


def _forwarded(module: str, name: str) -> Entry:
    def entry(*arguments: Any, **keywords: Any) -> Any:
        original = _originals.entries_of(module).get(name)
        if original is None:
            raise NotImplementedError(_lacking(module, name))
        return original(*arguments, **keywords)

    return untraceable(f"{module}.{name}", entry)


def is_entry(value: Any) -> bool:
    return callable(value) and not isinstance(value, type)


def _look_up(module: str, name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    # mmcv.ops will not import unless every entry exists, and each release has others.
    if module == "mmcv._ext":
        return _forwarded(module, name)
    if name not in _originals.entries_of(module):
        raise AttributeError(_lacking(module, name))
    found = _originals.entries_of(module)[name]
    return _forwarded(module, name) if is_entry(found) else found


def attributes_of(module: str, adapters: Mapping[str, Any]) -> dict[str, Any]:
    def as_entry(name: str, adapter: Entry) -> Entry:
        whole_name = f"{module}.{name}"
        served = or_original(whole_name, adapter, lambda: _originals.entries_of(module).get(name))
        return untraceable(whole_name, served)

    return {
        **{name: as_entry(name, a) if is_entry(a) else a for name, a in adapters.items()},
        "__getattr__": functools.partial(_look_up, module),
    }

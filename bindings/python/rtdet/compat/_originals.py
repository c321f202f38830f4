"""The real extensions behind the stand-ins. Each is loaded only when a call needs it."""

from __future__ import annotations

import importlib
import sys
import threading
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any, Mapping, Sequence

_lock = threading.RLock()
_entries: dict[str, Mapping[str, Any]] = {}
_failures: dict[str, str] = {}


def find_spec(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """As the import system would without rtdet."""
    # A hook that was put before ours may itself ask those after it.
    ours = [type(finder).__module__ for finder in sys.meta_path].index("rtdet.compat._finder")
    for finder in sys.meta_path[ours + 1 :]:
        spec = finder.find_spec(name, path) if hasattr(finder, "find_spec") else None
        if spec:
            return spec
    return None


def keep(name: str, entries: Mapping[str, Any]) -> None:
    """For an extension that was imported before its stand-in."""
    _entries[name] = dict(entries)


def _load(name: str) -> Mapping[str, Any]:
    importlib.import_module("torch")  # whose libraries an extension expects to be loaded
    spec = find_spec(name, getattr(sys.modules.get(name.rpartition(".")[0]), "__path__", None))
    if not spec or not spec.loader:
        raise ImportError("there is none")
    # Loading an extension enters it under its name.
    stand_in = sys.modules.pop(name)
    try:
        module = sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(module)
    finally:
        sys.modules[name] = stand_in
    return vars(module)


def loads(name: str, path: Sequence[str] | None) -> bool:
    """Whether it would import without rtdet."""
    if name in sys.modules:
        return True
    spec = find_spec(name, path)
    if not spec or not spec.loader:
        return False
    try:
        module = sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(module)
    except Exception:
        return False
    finally:
        sys.modules.pop(name, None)
    return True


def entries_of(name: str) -> Mapping[str, Any]:
    """None at all, if the extension is absent or does not load."""
    with _lock:
        if name not in _entries:
            try:
                _entries[name] = _load(name)
            except Exception as error:
                _entries[name], _failures[name] = {}, str(error)
        return _entries[name]


def why_missing(name: str) -> str:
    if name in _failures:
        return f"no compiled {name} can be loaded ({_failures[name]})"
    return f"the compiled {name} lacks it too"

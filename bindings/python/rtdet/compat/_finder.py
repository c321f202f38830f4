"""The import hook."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Sequence

from rtdet.compat import _claims, _originals, _state
from rtdet.compat._catalog import (
    AMENDMENTS,
    EXTENSIONS,
    MASK_MODULE,
    SURROUNDINGS,
    UNDER_ANY_PARENT,
    stand_in_for,
)
from rtdet.compat._routine_catalog import ROUTINES

# The modules that have been taken over. One that is imported anew is another.
_done: dict[str, ModuleType] = {}


def resolve(reference: str) -> tuple[ModuleType, Any]:
    file, _, attribute = reference.rpartition(".")
    module = importlib.import_module(f"rtdet.compat.{file}")
    return module, getattr(module, attribute)


def _is_meant(stand_in: str, name: str) -> bool:
    # torchvision's stand-ins are chosen one by one.
    if name != "torchvision" and not _state.is_wanted(stand_in):
        return False
    reason = _claims.reason_to_leave(stand_in, name)
    if reason and not (stand_in in UNDER_ANY_PARENT and _state.is_replaced(stand_in)):
        _state.note(stand_in, reason)
    return not reason


def _replace_function(name: str, routine: str) -> None:
    torch = sys.modules.get("torch")
    if not hasattr(getattr(torch, "library", None), "register_autograd"):
        raise _state.LeftAloneError("it needs torch 2.4 or later")
    if torch and torch.version.hip:
        raise _state.LeftAloneError("this torch is for AMD's GPUs")
    resolve("_routines.replacing.replace")[1](name, resolve(f"_routines.{routine}")[1])


def _take_over(whole_name: str, module: ModuleType) -> None:
    _done[whole_name], name = module, stand_in_for(whole_name) or whole_name
    for function, routine in ROUTINES.get(name, {}).items():
        _state.attempt(f"{name}.{function}", _replace_function, f"{name}:{function}", routine)
    if name in EXTENSIONS:
        file, adapters = resolve(EXTENSIONS[name])
        attributes = resolve("_entries.attributes_of")[1](whole_name, adapters)
        vars(module).update(attributes, __file__=file.__file__)
        _state.note(name, None)
    if name in EXTENSIONS.keys() & AMENDMENTS.keys() or name == "torchvision":
        resolve(AMENDMENTS[name])[1](module)
    elif name in AMENDMENTS:
        _state.attempt(name, resolve(AMENDMENTS[name])[1], module)


def _surroundings_of(name: str) -> Any:
    context, extension = SURROUNDINGS.get(name, ("", ""))
    is_needed = context and _state.is_wanted(extension)
    return resolve(context)[1]() if is_needed else contextlib.nullcontext()


class _Loader:
    """Runs the module's own loader, if it keeps one, and then takes the module over."""

    def __init__(self, original: Any = None) -> None:
        self.original = original

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("original"), name)

    def create_module(self, spec: ModuleSpec) -> Any:
        return self.original and self.original.create_module(spec)

    def exec_module(self, module: Any) -> None:
        if self.original:
            module.__loader__ = module.__spec__.loader = self.original
            with _surroundings_of(module.__name__):
                self.original.exec_module(module)
        _take_over(module.__name__, module)


def _find_built_mask_module(path: Sequence[str] | None) -> ModuleSpec | None:
    """faster-rcnn.pytorch has an unbuilt copy of pycocotools, which hides the installed one."""
    if PathFinder.find_spec(MASK_MODULE, path):
        _state.note(MASK_MODULE, "it is built")
        return None
    spec = PathFinder.find_spec(MASK_MODULE, [os.path.join(f, "pycocotools") for f in sys.path])
    _state.note(MASK_MODULE, None if spec else "no built pycocotools is installed")
    return spec


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == MASK_MODULE and _state.is_wanted(name):
            return _find_built_mask_module(path)
        stand_in = stand_in_for(name)
        if name not in SURROUNDINGS and not (stand_in and _is_meant(stand_in, name)):
            return None
        loader: Any = _Loader()
        if stand_in in EXTENSIONS:
            return ModuleSpec(name, loader, origin=__file__)
        spec = _originals.find_spec(name, path)
        if not spec or not spec.loader:
            return None
        loader.original, spec.loader = spec.loader, loader
        return spec


_FINDER = _Finder()


def _forget_failed_torchvision() -> None:
    """A failed import leaves some submodules behind, on which the next one would trip."""
    if "torchvision" not in sys.modules:
        for name in [name for name in sys.modules if name.startswith("torchvision.")]:
            del sys.modules[name]


def install() -> None:
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    _forget_failed_torchvision()
    # Callers keep a module rather than its functions, so one that is loaded can be filled in place.
    copies = [name for name in list(sys.modules) if stand_in_for(name) not in (None, name)]
    for name in (*EXTENSIONS, *copies, *AMENDMENTS, *ROUTINES):
        module, stand_in = sys.modules.get(name), stand_in_for(name) or name
        # These have several stand-ins, of which more may be chosen now.
        may_have_more = name == "torchvision" or name in ROUTINES
        if (
            module
            and (_done.get(name) is not module or may_have_more)
            and _is_meant(stand_in, name)
        ):
            if stand_in in EXTENSIONS:
                _originals.keep(name, vars(module))
            _take_over(name, module)

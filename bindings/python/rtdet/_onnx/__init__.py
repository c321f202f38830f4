"""Teaches torch's two ONNX exporters the operators of torch.ops.rtdet.

Importing an exporter takes time, so each is taught only once the program has imported it.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable

import torch

from rtdet._generated.forms import FORMS

_FORWARD_FORMS = [name for name in FORMS if not name.endswith("_backward")]
_TORCHLIB = "torch.onnx._internal.exporter._torchlib"


def _translator(exporter: str, form: str) -> Callable[..., Any]:
    def translate(*arguments: object) -> Any:  # torch 2.4 needs the first type to be a class
        return importlib.import_module(f"rtdet._onnx.{exporter}").translate(form, *arguments)

    return translate


def _teach_tracing_exporter() -> None:
    register = getattr(sys.modules["torch.onnx"], "register_custom_op_symbolic", None)
    if register:
        # It looks a name up by the opset of ONNX, and then again by that of our domain, which is 1.
        for form in _FORWARD_FORMS:
            register(f"rtdet::{form}", _translator("tracing_exporter", form), 1)


def _teach_dynamo_exporter() -> None:
    """torch has no public way to do so that reaches a program which is already exported."""
    register = getattr(sys.modules.get(f"{_TORCHLIB}._torchlib_registry"), "onnx_impl", None)
    if register and "no_compile" in register.__kwdefaults__:
        for form in _FORWARD_FORMS:
            operator = getattr(torch.ops.rtdet, form).default
            register(operator, no_compile=True)(_translator("dynamo_exporter", form))


class _ImportWatcher:
    """Calls each function when its module has been imported."""

    def __init__(self, waiting: dict[str, Callable[[], None]]) -> None:
        self.waiting = waiting

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        # Meanwhile the other finders answer.
        then = self.waiting.pop(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.waiting[name] = then
        loader: Any = spec and spec.loader
        if loader:
            loader.exec_module = functools.partial(self._execute, loader.exec_module)
        return spec

    def _execute(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        execute(module)
        if module.__name__ in self.waiting:
            self.waiting.pop(module.__name__)()


def teach_exporters() -> None:
    lessons = {"torch.onnx": _teach_tracing_exporter, f"{_TORCHLIB}.ops": _teach_dynamo_exporter}
    for module in [name for name in lessons if name in sys.modules]:
        lessons.pop(module)()
    if lessons:
        sys.meta_path.insert(0, _ImportWatcher(lessons))

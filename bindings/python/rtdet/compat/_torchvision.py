"""Puts rtdet's kernels under torchvision's operators."""

from __future__ import annotations

import importlib
import sys
from types import ModuleType
from typing import Any, Callable

import torch

from rtdet import _derivatives
from rtdet.compat import _dispatcher, _entries, _state
from rtdet.compat._bridge import Tensor
from rtdet.compat._recorded import recorded
from rtdet.compat._torchvision_operators import OPERATORS, UNTUNED_OPERATORS, Operator

_SHORTCUTS = ("batched_nms", "MultiScaleRoIAlign", "roi_align._roi_align")
_served: set[tuple[str, str]] = set()


def _recorded(operator: Operator, forward: Callable[..., Any], backward: Any) -> Callable[..., Any]:
    return recorded(operator.name, forward, operator.keep, backward, operator.has_spare_results)


def _register_gradient(operator: Operator, device: str) -> None:
    """torchvision's own, where it is in Python, refuses deterministic mode and drops tangents."""
    registered = getattr(torch.ops.torchvision, operator.name)

    def below_autograd(*arguments: Any) -> Any:
        # Before torch 2.1 there is no way down, and nothing but the kernel below.
        if not hasattr(torch, "export"):
            return operator.forward(*arguments)
        with torch._C._AutoDispatchBelowAutograd():
            return registered(*arguments)

    backward = getattr(torch.ops.torchvision, f"_{operator.name}_backward")
    with_gradient = _recorded(operator, below_autograd, backward)

    def kernel(*arguments: Any) -> Any:
        _derivatives.refuse_tangents(operator.name, arguments)
        return (with_gradient if _derivatives.needs_gradient(arguments) else below_autograd)(
            *arguments
        )

    _dispatcher.register("torchvision", operator.name, f"Autograd{device.upper()}", kernel)


def _register_autocast(operator: Operator, device: str) -> None:
    """As torchvision's compiled part would: in float32, with a result of the input's type."""
    registered = getattr(torch.ops.torchvision, operator.name)
    narrow = (torch.float16, torch.bfloat16)

    def kernel(*arguments: Any) -> Any:
        wide = [a.float() if getattr(a, "dtype", None) in narrow else a for a in arguments]
        with torch.autocast(device, enabled=False):
            results = registered(*wide)
        if isinstance(results, tuple):
            return (results[0].to(arguments[0].dtype), *results[1:])
        return results.to(arguments[0].dtype) if operator.backward else results

    _dispatcher.register("torchvision", operator.name, f"Autocast{device.upper()}", kernel)


def _override(operator: Operator, device: str, is_ours_alone: bool) -> None:
    has_rules_in_python = "torchvision._autograd_registrations" in sys.modules
    is_contested = device == "cpu" and not is_ours_alone
    forward = (operator.contested_forward if is_contested else None) or operator.forward
    _dispatcher.override("torchvision", operator.name, device, forward)
    if operator.backward:
        _dispatcher.override("torchvision", f"_{operator.name}_backward", device, operator.backward)
        if is_ours_alone or has_rules_in_python:
            _register_gradient(operator, device)
    if is_ours_alone and not has_rules_in_python:
        _register_autocast(operator, device)


def _shadow(operator: Operator, device: str) -> None:
    """Before torch 1.12 Python cannot register a kernel. TorchScript then keeps torchvision's."""
    name = operator.name
    theirs = getattr(torch.ops.torchvision, name) if _has(operator) else None
    forward = _entries.untraceable(name, _entries.or_original(name, operator.forward, lambda: None))
    ours = _recorded(operator, forward, operator.backward) if operator.backward else forward

    def shadow(first: Tensor, *rest: Any) -> Any:
        if theirs and (first.device.type != device or torch._C._get_tracing_state()):
            return theirs(first, *rest)
        if name == "deform_conv2d":
            weight, offset, *others = rest
            # Masks came with torchvision 0.9.
            if not isinstance(others[1], torch.Tensor):
                others = [first.new_zeros(0), *others, False]
            # What torchvision's own rule for autocast would see to.
            rest = (weight.to(first.dtype), offset, *others)
        return ours(first, *rest)

    setattr(torch.ops.torchvision, name, shadow)
    jit: Any = getattr(torch.jit, "_builtins", torch.jit)
    jit._register_builtin(shadow, f"torchvision::{name}")


def _has(operator: Operator) -> bool:
    return _dispatcher.has_operator("torchvision", operator.name)


def _serve_operator(operator: Operator, device: str, is_ours_alone: bool) -> None:
    if operator is OPERATORS["box_iou"] and not _has(operator):
        raise _state.LeftAloneError("this torchvision has no kernel for it")
    if hasattr(torch, "library"):
        _override(operator, device, is_ours_alone)
    else:
        _shadow(operator, device)


def _serve(function: str, device: str, is_ours_alone: bool) -> None:
    if device == "cuda" and getattr(torch.version, "hip", None):
        raise _state.LeftAloneError("this torch is for AMD's GPUs")
    if (function, device) in _served:
        return
    if function in OPERATORS:
        _serve_operator(OPERATORS[function], device, is_ours_alone)
    elif hasattr(getattr(torch, "library", None), "register_autograd"):
        importlib.import_module("rtdet.compat._torchvision_shortcuts").replace(function, device)
    else:
        raise _state.LeftAloneError("it needs torch 2.4 or later")
    _served.add((function, device))


def _serve_untuned() -> None:
    for operator in UNTUNED_OPERATORS:
        for device in ("cpu", "cuda"):
            if (operator.name, device) not in _served:
                _serve_operator(operator, device, True)
            _served.add((operator.name, device))


def take_over(torchvision: ModuleType, device: str = "cuda") -> None:
    is_ours_alone = _state.is_replaced("torchvision.extension")
    # A working host kernel is replaced only where a call can still be handed over to it.
    can_hand_over = hasattr(getattr(torch, "library", None), "get_kernel")
    takes_host = is_ours_alone or (can_hand_over and not getattr(torch.version, "hip", None))
    for function in (*OPERATORS, *_SHORTCUTS):
        for each in ("cpu", "cuda") if takes_host else (device,):
            _state.attempt(f"torchvision.ops.{function}", _serve, function, each, is_ours_alone)
    if is_ours_alone:
        _state.attempt("torchvision.extension", _serve_untuned)

"""What may be watching a call in torch: tracers, exporters and transforms. From torch 1.4.

A kernel fills its results behind their back. Unless it is a registered operator, they would keep
the empty tensor and lose the call.
"""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any, Callable, Sequence

import torch


def _private(name: str, default: bool) -> Callable[[], Any]:
    return getattr(torch._C, name, lambda: default)


_is_jit_tracing = _private("_get_tracing_state", False)
_has_dispatch_mode = _private("_len_torch_dispatch_stack", False)
_has_function_mode = _private("_is_torch_function_mode_enabled", False)
has_transform = _private("_are_functorch_transforms_active", False)
is_dynamo_tracing: Callable[[], bool] = getattr(
    getattr(torch, "compiler", None), "is_dynamo_compiling", lambda: False
)


def is_fx_tracing() -> bool:
    """As under make_fx and torch.export. Other modes, such as a counter of FLOPs, only look on."""
    if not (_has_dispatch_mode() or _has_function_mode()):
        return False
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    find = getattr(proxies, "get_proxy_mode", None) or getattr(
        proxies, "get_innermost_proxy_mode", None
    )
    return bool(proxies and (find() if find else _has_dispatch_mode()))


def is_traced_or_transformed() -> bool:
    return bool(_is_jit_tracing() or has_transform() or is_fx_tracing())


def is_watched() -> bool:
    """As the last, or under any dispatch mode: its tensors may have no data."""
    return bool(_has_dispatch_mode()) or is_traced_or_transformed()


def _enclosing_functions() -> list[Any]:
    """The autograd Functions whose forward is running, innermost first."""
    found = []
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_name == "forward" and frame.f_code.co_argcount:
            context = frame.f_locals.get(frame.f_code.co_varnames[0])
            if isinstance(context, torch.autograd.function.BackwardCFunction):
                found.append(context._forward_cls)  # type: ignore[attr-defined]
        frame = frame.f_back
    return found


def refuse_tracing(name: str, arguments: Sequence[Any], advice: str) -> None:
    """Raises, unless whatever is tracing will make this call again.

    torch.jit.trace does so for an autograd Function, and ONNX has a form of one with a `symbolic`.
    """
    is_jit = _is_jit_tracing()
    if not (is_jit or is_fx_tracing()) or not any(map(torch.is_tensor, arguments)):
        return

    def refuse(*_: Any, **__: Any) -> None:
        raise RuntimeError(
            f"{name} cannot be traced or exported: the graph would not hold it. {advice}"
        )

    functions = _enclosing_functions() if is_jit else []
    if not functions:
        refuse()
    # Else an export to ONNX, now or of the trace, would open the Function and miss the call.
    if not any(hasattr(function, "symbolic") for function in functions):
        functions[-1].symbolic = staticmethod(refuse)

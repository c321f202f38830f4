"""Gradients for the stand-ins that replace an autograd Function too."""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch

from rtdet import _autograd, _derivatives
from rtdet._generated.forms import FORMS
from rtdet.compat import _bridge, _entries


def recorded(
    name: str,
    run: Callable[..., Any],
    keep: Callable[..., Any],
    pull_back: Callable[..., Any],
    has_spare_results: bool,
) -> Callable[..., Any]:
    """`run` with a first derivative.

    keep(results, *arguments) gives tensors and constants. pull_back(grad, *tensors, *constants)
    gives the gradient of the first argument, or a tuple for the first few.
    """

    def pull_back_once(wanted: tuple[bool, ...], grads: tuple[Any, ...], *kept: Any) -> list[Any]:
        _derivatives.refuse_tangents(name, grads[:1])
        with torch.no_grad():
            found = pull_back(grads[0], *kept)
        gradients = list(found) if isinstance(found, tuple) else [found]
        if torch.is_grad_enabled():
            message, inputs = f"{name} has no second derivative", [grads[0], *kept]
            gradients = [
                g if g is None else _derivatives.refusing_gradient(g, inputs, message)
                for g in gradients
            ]
        return gradients + [None] * (len(wanted) - len(gradients))

    function = _autograd.recording(
        _autograd.Gradient(name, keep, pull_back_once, "", has_spare_results), run
    )
    return lambda *arguments: function.apply(*arguments, ())


def recorded_form(name: str, form: str, pull_back: Any) -> Any:
    """A form in place of a code base's Function, with the gradients that `pull_back` gives."""
    entry = _entries.untraceable(
        name, _entries.or_original(name, functools.partial(_bridge.run, form), lambda: None)
    )
    keep: Any = FORMS[form].keep
    return recorded(
        name,
        entry,
        lambda *values: keep(_bridge.library(), *values),
        pull_back,
        FORMS[form].has_spare_results,
    )

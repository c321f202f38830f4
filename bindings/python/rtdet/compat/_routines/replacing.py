"""Puts a routine of ours under a library's function, if that and its helpers are the ones we know.

A routine takes the function's arguments. It returns None, or raises, to hand a call to the original.
The function keeps its identity and gets new code. So names that were imported earlier are reached,
pickles are as they were, and `inspect` and TorchScript still see the original.
"""

from __future__ import annotations

import collections
import inspect
import operator
import types
from typing import Any, Callable, TypeVar

import torch
from torch.fx import Proxy

from rtdet import _derivatives, _tracers
from rtdet.compat import _fingerprints, _state

Routine = TypeVar("Routine", bound=Callable[..., Any])

# By each replaced function's name: the calls that were served, and those handed over.
served: collections.Counter[str] = collections.Counter()
handed_over: collections.Counter[str] = collections.Counter()


def relying_on(functions: str = "", **methods: str) -> Callable[[Routine], Routine]:
    """Names the helpers whose work a routine takes over too.

    Each is "module:Class.method", where the module may be left out if it is the replaced function's.
    A keyword is `self`, or an attribute of that, in which those helpers must be found at each call.
    """

    def decorate(routine: Routine) -> Routine:
        vars(routine)["helpers"] = {"": functions, **methods}
        return routine

    return decorate


def original_of(name: str) -> Any:
    return _fingerprints.undecorated(_fingerprints.look_up(name)).__wrapped__


def _is_found_in(part: Any, name: str, known: Any) -> bool:
    _, is_method, method = name.partition(":")[2].rpartition(".")
    if not is_method:
        return part is known
    # Calling a module would also run its hooks.
    if method == "forward" and (part._forward_hooks or part._forward_pre_hooks):
        return False
    found = getattr(part, method, None)
    return getattr(found, "__func__", found) is known


def _is_watched(arguments: tuple[Any, ...]) -> bool:
    return (
        any(isinstance(each, Proxy) for each in arguments)
        or _tracers.is_watched()
        or _derivatives.is_in_forward_mode()
    )


class _Replacement:
    def __init__(self, name: str, routine: Callable[..., Any]) -> None:
        module = name.partition(":")[0]
        helpers = [
            (place, helper if ":" in helper else f"{module}:{helper}")
            for place, listed in vars(routine).get("helpers", {}).items()
            for helper in listed.split()
        ]
        _fingerprints.recognise(name, *(helper for _, helper in helpers))
        self.name, self.routine = name, routine
        self.helpers = [
            (place, helper, *_fingerprints.owner_of(helper), _fingerprints.look_up(helper))
            for place, helper in helpers
        ]

    def _overridden_helper(self, first: Any) -> str | None:
        """The program may override one at any time."""
        for place, name, owner, attribute, known in self.helpers:
            if not place:
                is_known = getattr(owner, attribute) is known
            else:
                is_known = _is_found_in(
                    first if place == "self" else operator.attrgetter(place)(first), name, known
                )
            if not is_known:
                return name
        return None

    def attempt(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if torch.compiler.is_compiling():
            return None
        result, reason = None, "it does not serve these arguments"
        try:
            helper = self._overridden_helper(arguments[0] if arguments else None)
            if helper:
                reason = f"{helper} is overridden"
            elif _is_watched(arguments):
                reason = "the call is traced or transformed"
            else:
                result = self.routine(*arguments, **keywords)
        # The original may take what we cannot, and otherwise has its own words for it.
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            reason = f"{type(error).__name__}: {error}"
        (handed_over if result is None else served)[self.name] += 1
        if result is None and handed_over[self.name] == 1:
            _state.log(f"a call of {self.name} goes to the original: {reason}")
        return result


def _entrance(
    *arguments: Any, _attempt: Any, _original: Any, _is_compiling: Any, **keywords: Any
) -> Any:
    """This runs among the library's globals, and so names none of ours."""
    result = None if _is_compiling() else _attempt(arguments, keywords)
    return _original(*arguments, **keywords) if result is None else result


def replace(name: str, routine: Callable[..., Any]) -> None:
    replacement = _Replacement(name, routine)
    function = _fingerprints.undecorated(_fingerprints.look_up(name))
    if "original_code" in vars(function):
        return
    code = function.__code__
    original = types.FunctionType(code, function.__globals__, None, function.__defaults__)
    original.__kwdefaults__, original.__qualname__ = function.__kwdefaults__, function.__qualname__
    original.__annotations__ = function.__annotations__
    vars(function).update(
        __signature__=inspect.signature(function), __wrapped__=original, original_code=code
    )
    function.__kwdefaults__ = {
        "_attempt": replacement.attempt,
        "_original": original,
        "_is_compiling": torch.compiler.is_compiling,
    }
    # A copy, since torch.compile keeps its results by the code object.
    function.__code__ = _entrance.__code__.replace()

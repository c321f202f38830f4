"""Which stand-ins this process wants, and what became of each."""

from __future__ import annotations

import os
import sys
from typing import Callable

from rtdet.compat._catalog import TRIGGERS

# Hands the choice down to child processes.
_VARIABLE = "_RTDET_EXCLUDED"
_EXCLUDED = "it is excluded"

_excluded = set(os.environ.get(_VARIABLE, "").split())
# Why a stand-in was left alone; None for one that is in place.
_reasons: dict[str, str | None] = {}


class LeftAloneError(Exception):
    """Says why a stand-in is not to be put in place."""


def log(message: str) -> None:
    if os.environ.get("RTDET_LOG", "").strip().lower() == "info":
        print(f"rtdet: {message}", file=sys.stderr)


def choose(names: set[str]) -> None:
    too_late = sorted(name for name in _reasons if is_replaced(name) and name not in names)
    if too_late:
        raise RuntimeError(
            f"{too_late[0]} is replaced already, and cannot be put back; exclude it in a new process"
        )
    _excluded.clear()
    _excluded.update(set(TRIGGERS) - names)
    os.environ[_VARIABLE] = " ".join(sorted(_excluded))


def is_replaced(name: str) -> bool:
    return _reasons.get(name, "") is None


def note(name: str, reason: str | None) -> None:
    if _reasons.get(name, "") != reason:
        log(f"left {name} alone: {reason}" if reason else f"replaced {name}")
    _reasons[name] = reason


def is_wanted(name: str) -> bool:
    if name in _excluded:
        note(name, _EXCLUDED)
    return name not in _excluded


def attempt(name: str, replace: Callable[..., object], *arguments: object) -> None:
    """A library that has changed under us must still import, so no error gets out."""
    if not is_wanted(name):
        return
    try:
        replace(*arguments)
    except LeftAloneError as reason:
        note(name, str(reason))
    except Exception as error:
        note(name, f"replacing it failed with {type(error).__name__}: {error}")
    else:
        note(name, None)


def outcome_of(name: str) -> dict[str, str | None]:
    reason = _EXCLUDED if name in _excluded else _reasons.get(name)
    if not reason and name not in _reasons:
        if TRIGGERS[name] not in sys.modules:
            return {"state": "not imported", "reason": None}
        reason = "it was imported without rtdet"
    return {"state": "left alone" if reason else "replaced", "reason": reason}

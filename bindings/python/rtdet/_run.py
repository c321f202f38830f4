"""`python -m rtdet run`: a command, with rtdet.compat installed in every Python that it starts."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys

from rtdet import _doctor, compat

# As in a shell.
_NOT_EXECUTABLE, _NOT_FOUND = 126, 127


def _become(command: list[str]) -> int:
    """Gives the command this process's signals and exit status."""
    if os.name != "nt":
        # Python ignores these, and an ignored signal would stay so.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execvp(command[0], command)
    # Windows has no exec. Ctrl+C reaches the child through the console.
    signal.signal(signal.SIGINT, lambda *_: None)
    status = subprocess.call([shutil.which(command[0]) or command[0], *command[1:]])
    return status - 2**32 if status >= 2**31 else status


def run(command: list[str], only: list[str] | None, exclude: list[str] | None) -> int:
    fault = _doctor.fault_of_torch()
    if fault:
        print(f"rtdet: warning: {fault}", file=sys.stderr, flush=True)
    compat.install(only, exclude)
    try:
        return _become(command)
    except OSError as error:
        hint = f"; try `run python {command[0]}`" if command[0].endswith(".py") else ""
        print(f"rtdet: cannot run {command[0]}: {error.strerror}{hint}", file=sys.stderr)
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE

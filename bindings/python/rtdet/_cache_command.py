"""The `rtdet-cache` command: hands over to the program of that name in this package."""

import os
import signal
import sys

_NAME = "rtdet-cache.exe" if sys.platform == "win32" else "rtdet-cache"
PROGRAM = os.path.join(os.path.dirname(os.path.abspath(__file__)), _NAME)


def main() -> None:
    command = [PROGRAM, *sys.argv[1:]]
    if sys.platform == "win32":
        # There exec neither waits nor quotes. Ctrl-C reaches the program itself.
        import subprocess

        signal.signal(signal.SIGINT, lambda number, frame: None)
        sys.exit(subprocess.call(command))
    os.execv(PROGRAM, command)

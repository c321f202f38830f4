"""The `rtdet-cache` command: hands over to the program of that name in this package."""

import os
import sys

PROGRAM = os.path.join(os.path.dirname(os.path.abspath(__file__)), "rtdet-cache")


def main() -> None:
    os.execv(PROGRAM, [PROGRAM, *sys.argv[1:]])

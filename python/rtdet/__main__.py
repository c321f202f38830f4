"""`python -m rtdet COMMAND`."""

import argparse
import sys

from rtdet import _doctor


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m rtdet")
    commands = parser.add_subparsers(dest="command", required=True)
    summary = "say which of torch, torchvision and their extensions have no kernels for a GPU"
    doctor = commands.add_parser("doctor", help=summary, description=summary)
    doctor.add_argument("--arch", metavar="LIST", help="ask about these GPUs, such as 8.6,9.0")
    doctor.add_argument("--json", action="store_true", help="print one JSON object")
    doctor.add_argument("files", nargs="*", metavar="FILE", help="further libraries or folders")
    arguments = parser.parse_args()
    return _doctor.run(arguments.arch, arguments.files, arguments.json)


if __name__ == "__main__":
    sys.exit(main())

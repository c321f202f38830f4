"""`python -m rtdet COMMAND`."""

import argparse
import sys

from rtdet import _doctor, _run


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m rtdet")
    commands = parser.add_subparsers(dest="command", required=True)
    summary = "say which of torch, torchvision and their extensions have no kernels for a GPU"
    doctor = commands.add_parser("doctor", help=summary, description=summary)
    doctor.add_argument("--arch", metavar="LIST", help="ask about these GPUs, such as 8.6,9.0")
    doctor.add_argument("--json", action="store_true", help="print one JSON object")
    doctor.add_argument("files", nargs="*", metavar="FILE", help="further libraries or folders")
    summary = "run a command with rtdet standing in for compiled detection extensions"
    run = commands.add_parser("run", help=summary, description=summary)
    run.add_argument(
        "words", nargs=argparse.REMAINDER, metavar="COMMAND", help="such as: python train.py"
    )
    arguments = parser.parse_args()
    if arguments.command == "run":
        words = arguments.words[arguments.words[:1] == ["--"] :]
        if not words:
            run.error("a command is needed, such as: python train.py")
        return _run.run(words)
    return _doctor.run(arguments.arch, arguments.files, arguments.json)


if __name__ == "__main__":
    sys.exit(main())

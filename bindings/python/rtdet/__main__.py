"""`python -m rtdet COMMAND`."""

import argparse
import sys
from typing import Any

import rtdet
from rtdet import _doctor, _run, _status
from rtdet.compat import _catalog


def _add_command(commands: Any, name: str, summary: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    return parser


def _list_of_stand_ins(text: str) -> str:
    try:
        names = _catalog.named("the list", text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if not names:
        raise argparse.ArgumentTypeError("the list is empty")
    return text


def _run_benchmark(as_json: bool) -> int:
    try:
        from rtdet._benchmark import command
    except (ImportError, OSError, RuntimeError) as error:
        advice = "`python -m rtdet doctor` checks them"
        print(
            f"rtdet: the benchmark needs torch and torchvision: {error}; {advice}", file=sys.stderr
        )
        return 2
    return command.run(as_json)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m rtdet")
    parser.add_argument("--version", action="version", version=f"rtdet {rtdet.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    doctor = _add_command(
        commands, "doctor", "say why torch, torchvision or an extension cannot run, and what to do"
    )
    doctor.add_argument("--arch", metavar="LIST", help="ask about these GPUs, such as 8.6,9.0")
    doctor.add_argument("files", nargs="*", metavar="FILE", help="further libraries or folders")
    run = _add_command(
        commands, "run", "run a command with rtdet standing in for compiled detection extensions"
    )
    status = _add_command(
        commands, "status", "say what `run` would replace among the installed libraries"
    )
    benchmark = _add_command(
        commands, "benchmark", "check and time this machine's GPU against torchvision"
    )
    for command in (doctor, status, benchmark):
        command.add_argument("--json", action="store_true", help="print one JSON object")
    for command in (run, status):
        for option, words in (("--only", "replace only"), ("--exclude", "do not replace")):
            command.add_argument(
                option,
                action="append",
                type=_list_of_stand_ins,
                metavar="LIST",
                help=f"{words} these libraries or stand-ins, such as mmcv,torchvision.ops.nms",
            )
    run.add_argument(
        "words", nargs=argparse.REMAINDER, metavar="COMMAND", help="such as: python train.py"
    )
    arguments = parser.parse_args()
    if arguments.command == "doctor":
        return _doctor.run(arguments.arch, arguments.files, arguments.json)
    if arguments.command == "status":
        return _status.run(arguments.only, arguments.exclude, arguments.json)
    if arguments.command == "benchmark":
        return _run_benchmark(arguments.json)
    words = arguments.words[arguments.words[:1] == ["--"] :]
    if not words or not words[0].strip():
        run.error("a command is needed, such as: python train.py")
    return _run.run(words, arguments.only, arguments.exclude)


if __name__ == "__main__":
    sys.exit(main())

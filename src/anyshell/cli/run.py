"""`anyshell run`."""

from __future__ import annotations

from argparse import REMAINDER, ArgumentParser, Namespace

from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.session import quote

from .terminal import piped_input, run_attached
from .workspace import add_outcome_arguments, add_sandbox_arguments, workspace


def add_options(parser: ArgumentParser) -> None:
    add_sandbox_arguments(parser)
    add_outcome_arguments(parser)
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="none by default")


def add_arguments(parser: ArgumentParser) -> None:
    add_options(parser)
    parser.add_argument("command", help="a shell script, or a program")
    parser.add_argument("rest", nargs=REMAINDER, metavar="ARGUMENT", help="for the program")


def execute(box: Sandbox, command: str, arguments: Namespace) -> int:
    shell = box.session() if arguments.state else box
    return run_attached(shell, command, piped_input(), arguments.timeout)


def main(arguments: Namespace) -> int:
    command, rest = arguments.command, arguments.rest
    if rest and len(command.split()) > 1:
        raise ValueError(f"put {rest[0]} before the command, which is a whole script")
    with workspace(arguments, one_shot=True) as box:
        return execute(box, " ".join(map(quote, [command, *rest])) if rest else command, arguments)

"""Reads the command line and hands over to a subcommand, importing only that one."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from anyshell import __version__
from anyshell.errors import SandboxError
from anyshell.runtimes import require_unix

FAILED = 125
"""anyshell itself failed, as `env` and `docker run` say it. Other statuses are the command's."""

# Each module has `add_arguments(parser)` and `main(arguments) -> int`.
_SUBCOMMANDS = {
    "run": ("run", "run a command in a new sandbox"),
    "python": ("python", "run Python in a new sandbox"),
    "shell": ("interactive", "open an interactive shell (the default)"),
    "agent": ("agent", "have a model work on a task in a new sandbox"),
    "mcp": ("mcp", "serve the tools over the Model Context Protocol"),
    "prepare": ("prepare", "do the one-time build of the in-memory Python now"),
    "doctor": ("machines", "say which runtimes work here, and how to enable the rest"),
    "ls": ("machines", "list the sandboxes that anyshell has left running"),
    "rm": ("machines", "destroy such sandboxes"),
}


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="anyshell", description="bash, Python and files for AI agents, in a sandbox."
    )
    parser.add_argument("--version", action="version", version=f"anyshell {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (module, summary) in _SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == chosen:
            subcommand = import_module(f"{__package__}.{module}")
            subparser.set_defaults(main=subcommand.main, subcommand=name)
            subcommand.add_arguments(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "shell")
    try:
        require_unix()
        arguments = _parser(words[0]).parse_args(_guarded(words))
        status: int = arguments.main(arguments)
        return status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (SandboxError, OSError, ValueError, ImportError) as error:
        print(f"anyshell: {error}", file=sys.stderr)
        return FAILED


def _guarded(words: list[str]) -> list[str]:
    """`anyshell python -c CODE`: Python's own short options are not ours."""
    if words[0] == "python":
        for index, word in enumerate(words):
            if word == "--" or (index and word[:1] != "-" and words[index - 1][:2] != "--"):
                break
            if word[:1] == "-" and word[:2] not in ("--", "-h"):
                return [*words[:index], "--", *words[index:]]
    return words

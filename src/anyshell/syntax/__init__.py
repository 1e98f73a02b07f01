"""Bash's grammar: a parser, its tree, and what can be told of a script without running it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .parser import Parser, parse
from .tree import ParseError

if TYPE_CHECKING:
    from .inspection import Inspection

__all__ = ["ParseError", "Parser", "inspect", "is_complete", "parse"]


def inspect(script: str) -> Inspection:
    """The programs and redirections in a script, and what cannot be known before it runs."""
    from .inspection import inspect_script

    return inspect_script(script)


def is_complete(text: str) -> bool:
    """Whether a prompt should run `text`, rather than ask for another line."""
    if not text.endswith("\n"):
        text += "\n"
    parser = Parser(text, extglob=True)
    try:
        while parser.next_line():
            pass
    except ParseError as error:
        return not error.incomplete
    return not parser.warnings and not (text.endswith("\\\n") and _continues(text))


def _continues(text: str) -> bool:
    """Whether the last backslash joins lines: only then does a further word join its command."""
    try:
        parse(text + "fi")
    except ParseError:
        return False
    return True

"""A parsed sed script. Nothing here changes while it runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from anyshell.virtual.patterns import LINES, Match, Regex, compile_regex
from anyshell.virtual.patterns.lines import LineFinder, line_finder

NUMBER, STEP, LAST, PATTERN, COUNT, MULTIPLE = range(6)
"""The kinds of address: 5, 1~2, $, /re/, and as the end of a range +2 and ~4."""

Template = list[bytes | int] | Callable[[Match[bytes]], bytes]


class Pattern(NamedTuple):
    source: str
    regex: Regex

    @property
    def in_lines(self) -> Regex:
        """The same pattern, for a subject that is many lines."""
        return compile_regex(self.source, self.regex.dialect, self.regex.flags | LINES)

    @property
    def finder(self) -> LineFinder:
        return line_finder(self.in_lines)


class Address(NamedTuple):
    kind: int
    number: int = 0
    step: int = 0
    pattern: Pattern | None = None
    """None for `//`, which stands for the pattern used last."""


class Substitution(NamedTuple):
    pattern: Pattern | None
    template: Template
    highest_group: int
    adds_lines: bool
    most: int
    """1, or 0 for every match."""
    skip: int
    prints: bool
    executes: bool
    prints_command: bool


class Instruction:
    __slots__ = (
        "first",
        "letter",
        "negated",
        "number",
        "second",
        "substitution",
        "table",
        "text",
        "word",
    )
    substitution: Substitution
    table: dict[int, int]
    """For `y`, by code point."""

    def __init__(
        self, letter: str, first: Address | None, second: Address | None, negated: bool
    ) -> None:
        self.letter = letter
        self.first = first
        self.second = second
        self.negated = negated
        self.number = -1
        """Where a jump or a skipped block goes, an exit status, or a line length."""
        self.text = b""
        self.word = ""
        """A label, a file's name or a shell command."""


class Script(NamedTuple):
    instructions: list[Instruction]
    quiet: bool
    """Whether it began with `#n`."""
    written_files: list[str]
    only_pattern: Pattern | None
    """The pattern that `//` must mean, if the script has just one."""

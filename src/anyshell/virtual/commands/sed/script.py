"""Parses a sed script by the grammar in the manual, with the real program's messages."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from anyshell.virtual import patterns
from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.limits import check_budget, reserve
from anyshell.virtual.lib.streams import encode

from . import escapes
from .cursor import Cursor, Source
from .tree import (
    COUNT,
    LAST,
    MULTIPLE,
    NUMBER,
    PATTERN,
    STEP,
    Address,
    Instruction,
    Pattern,
    Script,
    Substitution,
)

_BEFORE_A_COMMAND = r"[; \t-\r]*+(?=.)"
_ENDING = r"[ \t]*+(?:[;\n]|(?=[#}])|\Z)"
_LABEL = r"[^ \t\n;#}]*"
_TEXT = r"((?:[^\\\n]++|\\.)*+)(\\?)\n?"
"""That of `a`, `i` or `c`, and a last backslash if it goes on in the next -e."""
_NOT_IN_POSIX = frozenset("eFvzLQTRW")
_UNADDRESSED = {
    "#": "comments don't accept any addresses",
    ":": ": doesn't want any addresses",
    "}": "`}' doesn't want any addresses",
}
_MODIFIERS = {"I": patterns.IGNORE_CASE, "M": patterns.MULTILINE}
_SANDBOXED = "e/r/w commands disabled in sandbox mode"
_CACHED_LENGTH = 2048


class Syntax(NamedTuple):
    extended: bool
    in_bytes: bool
    posix: bool
    sandboxed: bool


def parse(sources: tuple[Source, ...], syntax: Syntax) -> Script:
    short = sum([len(source.text) for source in sources]) <= _CACHED_LENGTH
    return (_parse if short else _parse.__wrapped__)(sources, syntax)


@lru_cache(maxsize=128)
def _parse(sources: tuple[Source, ...], syntax: Syntax) -> Script:
    parser, expressions = _Parser(syntax), 0
    for source in sources:
        reserve(len(source.text) * 128)
        expressions += source.file is None
        parser.read(Cursor(source, expressions))
    return parser.script(quiet=sources[0].text[:3] in ("#n", "#n\n"))


def _number(digits: str) -> int:
    return int(digits[:18] or 0)


class _Parser:
    _cursor: Cursor

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._instructions: list[Instruction] = []
        self._open_blocks: list[tuple[Instruction, str]] = []
        self._labels: dict[str, int] = {}
        self._patterns: set[Pattern] = set()
        self._text_so_far: str | None = None
        """Of the last instruction, if the next -e is to go on with it."""

    def read(self, cursor: Cursor) -> None:
        self._cursor = cursor
        if self._text_so_far is not None:
            self._text_lines(self._instructions[-1], self._text_so_far)
        while cursor.take(_BEFORE_A_COMMAND):
            check_budget()
            instruction = self._head()
            _ARGUMENTS[instruction.letter](self, instruction)
            if instruction.letter not in "#:}v":  # which do nothing when the script runs
                self._instructions.append(instruction)

    def script(self, *, quiet: bool) -> Script:
        instructions = self._instructions
        if self._open_blocks:
            raise Failure(f"{self._open_blocks[-1][1]}: unmatched `{{'")
        if self._text_so_far is not None:
            instructions[-1].text = encode(self._text_so_far)
        targets = self._labels | {"": len(instructions)}
        for each in instructions:
            if each.letter in "btT":
                if each.word not in targets:
                    raise Failure(f"can't find label for jump to `{each.word}'")
                each.number = targets[each.word]
        written = [each.word for each in instructions if each.letter in "wWs" and each.word]
        only = self._patterns.pop() if len(self._patterns) == 1 else None
        return Script(instructions, quiet, list(dict.fromkeys(written)), only)

    def _head(self) -> Instruction:
        """`[address[,address]][!]letter`"""
        cursor, posix = self._cursor, self._syntax.posix
        first, second = self._address(), None
        if first and first.kind in (COUNT, MULTIPLE):
            cursor.fail("invalid usage of +N or ~N as first address")
        if first and cursor.word(","):
            second = self._address() or cursor.fail_at_next("unexpected `,'")
        letter = cursor.word(".?")
        allows_zero = not posix and (second.kind == PATTERN if second else letter == "r")
        if first and first[:2] == (NUMBER, 0) and not allows_zero:
            cursor.fail("invalid usage of line address 0")
        if negated := letter == "!":
            letter = cursor.word(".?")
        if letter in ("", "!"):
            cursor.fail("multiple `!'s" if letter else "missing command")
        if letter not in _ARGUMENTS or (posix and letter in _NOT_IN_POSIX):
            cursor.fail(f"unknown command: `{letter}'")
        if second and letter in ("qQail=r" if posix else "qQ"):
            cursor.fail("command only uses one address")
        if letter == "}" and not self._open_blocks:
            cursor.fail("unexpected `}'")
        if first and letter in _UNADDRESSED:
            cursor.fail(_UNADDRESSED[letter])
        return Instruction(letter, first, second, negated)

    def _address(self) -> Address | None:
        cursor, posix = self._cursor, self._syntax.posix
        start = cursor.word(r"[0-9]+|[$/\\]" if posix else r"[0-9]+|[$/\\+~]")
        if start in ("", "$"):
            return Address(LAST) if start else None
        if start in "+~":
            size = _number(cursor.word("[0-9]*"))
            return Address(MULTIPLE if start == "~" and size else COUNT, 0, size)
        if start.isdigit():
            step = _number(cursor.word("[0-9]*")) if not posix and cursor.word("~") else 0
            return Address(STEP if step else NUMBER, _number(start), step)
        delimiter = "/" if start == "/" else self._character()
        source = cursor.enclosed(delimiter, is_pattern=True)
        if source is None:
            cursor.fail("unterminated address regex")
        modifiers = cursor.word("" if posix else "[IM \t]*")
        return Address(PATTERN, pattern=self._pattern(source, modifiers))

    def _character(self) -> str:
        found = self._cursor.take(".")
        return found[0] if found else ""

    def _pattern(self, source: str, modifiers: str) -> Pattern | None:
        syntax = self._syntax
        flags = sum(flag for letter, flag in _MODIFIERS.items() if letter in modifiers.upper())
        if not source:
            return self._cursor.fail("cannot specify modifiers on empty regexp") if flags else None
        source = escapes.expand(source, escapes.PATTERN)
        if syntax.posix:  # the escapes that GNU adds stand for their own second character
            added = "wWsSbB<>`'" + ("" if syntax.extended else "+?|")
            source = re.sub(r"\\(.)", lambda it: it[1] if it[1] in added else it[0], source)
        flags |= patterns.C_LOCALE if syntax.in_bytes else 0
        try:
            dialect = patterns.ERE if syntax.extended else patterns.BRE
            pattern = Pattern(source, patterns.compile_regex(source, dialect, flags))
        except patterns.PatternError as error:
            self._cursor.fail(error.message)
        if patterns.BARE_CLASS in pattern.regex.warnings:
            raise Failure(patterns.BARE_CLASS, 4)
        self._patterns.add(pattern)
        return pattern

    # What follows each command's letter

    def _nothing(self, instruction: Instruction) -> None:
        if not self._cursor.take(_ENDING):
            self._cursor.fail_at_next("extra characters after command")

    def _optional_number(self, instruction: Instruction) -> None:
        if not self._syntax.posix and (digits := self._cursor.word("[0-9]+")):
            instruction.number = _number(digits)
        self._nothing(instruction)

    def _line(self, instruction: Instruction) -> None:
        instruction.word = self._cursor.word(r"[^\n]*\n?").removesuffix("\n")

    def _file(self, instruction: Instruction) -> None:
        if self._syntax.sandboxed:
            self._cursor.fail(_SANDBOXED)
        self._line(instruction)
        if not instruction.word:
            self._cursor.fail("missing filename in r/R/w/W commands")

    def _shell_command(self, instruction: Instruction) -> None:
        if self._syntax.sandboxed:
            self._cursor.fail(_SANDBOXED)
        self._line(instruction)
        instruction.word = escapes.expand(instruction.word, escapes.TEXT)

    def _target(self, instruction: Instruction) -> None:
        instruction.word = self._cursor.word(_LABEL)

    def _label(self, instruction: Instruction) -> None:
        name = self._cursor.word(_LABEL) or self._cursor.fail('":" lacks a label')
        self._labels[name] = len(self._instructions)

    def _version(self, instruction: Instruction) -> None:
        parts = self._cursor.word(_LABEL).split(".")
        if [_number(part) if part.isdecimal() else 0 for part in parts] > [4, 9]:
            self._cursor.fail("expected newer version of sed")

    def _block(self, instruction: Instruction) -> None:
        self._open_blocks.append((instruction, self._cursor.place(at_start=True)))

    def _end_of_block(self, instruction: Instruction) -> None:
        self._nothing(instruction)
        self._open_blocks.pop()[0].number = len(self._instructions)

    def _text(self, instruction: Instruction) -> None:
        """After a backslash and a newline, as POSIX has it, or on the same line."""
        cursor = self._cursor
        if opening := cursor.word(r"\\.?"):
            if opening == "\\":
                self._text_so_far = ""
            else:
                self._text_lines(instruction, opening[1].strip("\n"))
        elif self._syntax.posix or not cursor.take(r"[ \t]*+(?=.)"):
            cursor.fail_at_next("expected \\ after `a', `c' or `i'")
        else:
            self._text_lines(instruction, "")

    def _text_lines(self, instruction: Instruction, start: str) -> None:
        found = self._cursor.take(_TEXT)
        assert found is not None
        text = f"{start}{found[1]}\n"
        self._text_so_far = text if found[2] else None
        if not found[2]:
            instruction.text = encode(escapes.expand(text, escapes.TEXT))

    def _two_parts(self, letter: str) -> tuple[str, str]:
        cursor, delimiter = self._cursor, self._character()
        if not delimiter.isascii():
            cursor.fail("delimiter character is not a single-byte character")
        old = cursor.enclosed(delimiter, is_pattern=letter == "s")
        if old is None or (new := cursor.enclosed(delimiter, is_pattern=False)) is None:
            cursor.fail(f"unterminated `{letter}' command")
        return old, new

    def _transliteration(self, instruction: Instruction) -> None:
        old, new = (escapes.expand(part, escapes.TEXT) for part in self._two_parts("y"))
        if self._syntax.in_bytes:
            old, new = (encode(part).decode("ascii", "surrogateescape") for part in (old, new))
        if len(old) != len(new):
            self._cursor.fail("strings for `y' command are different lengths")
        instruction.table = str.maketrans(old[::-1], new[::-1])
        self._nothing(instruction)

    def _substitution(self, instruction: Instruction) -> None:
        cursor = self._cursor
        source, replacement = self._two_parts("s")
        letters, occurrence = self._flags()
        if cursor.word("w"):
            self._file(instruction)
        elif not (cursor.take(_ENDING) or cursor.word("\r\n")):
            cursor.word("\r?")
            cursor.fail_at_next("unknown option to `s'")
        if "e" in letters and self._syntax.sandboxed:
            cursor.fail(_SANDBOXED)
        pattern = self._pattern(source, letters)
        template, highest, adds_lines = escapes.replacement(replacement, self._syntax.in_bytes)
        if pattern and highest > pattern.regex.groups:
            cursor.fail(f"invalid reference \\{highest} on `s' command's RHS")
        before, executes, after = letters.rpartition("e")
        instruction.substitution = Substitution(
            pattern,
            template,
            highest,
            adds_lines,
            most=0 if "g" in letters else 1,
            skip=max(0, occurrence - 1),
            prints="p" in after,
            executes=bool(executes),
            prints_command="p" in before,
        )

    def _flags(self) -> tuple[str, int]:
        """The letters after `s`, and which match it is to replace, or 0."""
        cursor, letters, occurrence = self._cursor, "", 0
        while flag := cursor.word("[0-9gp]" if self._syntax.posix else "[0-9gpeiImM]"):
            if flag.isdigit():
                if occurrence:
                    cursor.fail("multiple number options to `s' command")
                more = cursor.take("[0-9]+")
                if not (occurrence := _number(flag + more[0] if more else flag)):
                    cursor.fail("number option to `s' command may not be zero")
            elif flag in "gp" and flag in letters and letters[-1] + flag != "ep":
                cursor.fail(f"multiple `{flag}' options to `s' command")
            else:
                letters += flag
        return letters, occurrence


_ARGUMENTS: dict[str, Callable[[_Parser, Instruction], None]] = {
    letter: reader
    for letters, reader in {
        "=dDFgGhHnNpPxz": _Parser._nothing,
        "lqQ": _Parser._optional_number,
        "#": _Parser._line,
        "rRwW": _Parser._file,
        "e": _Parser._shell_command,
        "btT": _Parser._target,
        ":": _Parser._label,
        "v": _Parser._version,
        "{": _Parser._block,
        "}": _Parser._end_of_block,
        "aic": _Parser._text,
        "y": _Parser._transliteration,
        "s": _Parser._substitution,
    }.items()
    for letter in letters
}

"""Parses a sed script, with GNU's messages and positions for its faults."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple, NoReturn

from anyshell.virtual import patterns
from anyshell.virtual.kernel import Failure
from anyshell.virtual.lib.limits import check_budget, reserve
from anyshell.virtual.lib.streams import encode

from . import escapes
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

_DIGITS = frozenset("0123456789")
_BLANKS = frozenset(" \t")
_SPACES = frozenset(" \t\n\r\f\v")
_PLAIN_COMMANDS = frozenset("=dDFgGhHnNpPzx")
_GNU_COMMANDS = frozenset("eFvzLQTRW")
_CACHED_LENGTH = 2048


class Source(NamedTuple):
    text: str
    file: str | None = None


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
    parser = _Parser(syntax)
    for source in sources:
        parser.read(source)
    return parser.finish(sources[0].text[:3] in ("#n", "#n\n"))


class _Parser:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._instructions: list[Instruction] = []
        self._blocks: list[tuple[Instruction, str]] = []
        self._labels: dict[str, int] = {}
        self._written: list[str] = []
        self._patterns: set[Pattern] = set()
        self._unfinished: tuple[Instruction, str] | None = (
            None  # text that the next -e goes on with
        )
        self._expressions = 0
        self._text = ""
        self._file: str | None = None
        self._at = 0

    def read(self, source: Source) -> None:
        reserve(len(source.text) * 128)  # one command is read a character at a time
        self._text, self._file = source
        self._at = 0
        self._expressions += source.file is None
        if self._unfinished:
            self._read_text(*self._unfinished)
        while character := self._next():
            if character != ";" and character not in _SPACES:
                check_budget()
                self._command(character)

    def finish(self, quiet: bool) -> Script:
        if self._blocks:
            raise Failure(f"{self._blocks[-1][1]}: unmatched `{{'")
        if self._unfinished:
            self._unfinished[0].text = encode(self._unfinished[1])
        for instruction in self._instructions:
            if instruction.letter in "btT":
                label = instruction.word
                if label and label not in self._labels:
                    raise Failure(f"can't find label for jump to `{label}'")
                instruction.number = self._labels[label] if label else len(self._instructions)
        only = self._patterns.pop() if len(self._patterns) == 1 else None
        return Script(self._instructions, quiet, list(dict.fromkeys(self._written)), only)

    # Reading characters. The end of the text reads as "".

    def _next(self) -> str:
        character = self._text[self._at : self._at + 1]
        self._at += len(character)
        return character

    def _next_nonblank(self) -> str:
        while (character := self._next()) in _BLANKS:
            pass
        return character

    def _put_back(self, character: str) -> None:
        self._at -= len(character)

    def _integer(self, first: str) -> int:
        self._put_back(first)
        start = self._at
        while self._text[self._at : self._at + 1] in _DIGITS:
            self._at += 1
        return int(self._text[start : self._at][:18] or 0)

    def _place(self, at: int) -> str:
        if self._file is not None:
            return f"file {self._file} line {self._text.count(chr(10), 0, self._at) + 1}"
        read = len(encode(self._text[: at - 1])) + 1 if at else 0  # GNU reads a byte at a time
        return f"-e expression #{self._expressions}, char {read}"

    def _fail(self, message: str) -> NoReturn:
        raise Failure(f"{self._place(self._at)}: {message}")

    def _end_of_command(self) -> None:
        character = self._next_nonblank()
        if character in ("}", "#"):
            self._put_back(character)
        elif character not in ("", "\n", ";"):
            self._fail("extra characters after command")

    def _rest_of_line(self) -> str:
        self._put_back(self._next_nonblank())
        line = self._text[self._at :].partition("\n")
        self._at += len(line[0]) + len(line[1])
        return line[0]

    def _file_name(self) -> str:
        if self._syntax.sandboxed:
            self._fail("e/r/w commands disabled in sandbox mode")
        return self._rest_of_line() or self._fail("missing filename in r/R/w/W commands")

    def _label(self) -> str:
        label = ""
        character = self._next_nonblank()
        while character not in ("", "\n", " ", "\t", ";", "}", "#"):
            label += character
            character = self._next()
        self._put_back(character)
        return label

    def _delimited(self, delimiter: str, is_pattern: bool) -> str | None:
        """The text up to the delimiter, or None. An escaped delimiter loses its backslash."""
        parts: list[str] = []
        while (character := self._next()) not in ("", "\n"):
            if character == delimiter:
                return "".join(parts)
            if character == "\\":
                character = self._next()
                if character not in ("\n", delimiter) or (character == "&" and not is_pattern):
                    parts.append("\\")
            elif character == "[" and is_pattern:
                character = self._bracket()
            parts.append(character)
        self._put_back(character)
        return None

    def _bracket(self) -> str:
        """A bracket expression, in which the delimiter is an ordinary character."""
        text, start = self._text, self._at - 1
        at = self._at + text.startswith("^", self._at)
        at += text.startswith("]", at)
        while at < len(text) and text[at] not in "]\n":
            if text[at : at + 2] in ("[:", "[.", "[="):
                end = text.find(text[at + 1] + "]", at + 2)
                at = len(text) if end < 0 else end + 1
            at += 1
        self._at = min(at + text.startswith("]", at), len(text))
        return text[start : self._at]

    # Addresses

    def _address(self, character: str) -> Address | None:
        if character in _DIGITS:
            number = self._integer(character)
            character = self._next_nonblank()
            if character != "~" or self._syntax.posix:
                self._put_back(character)
                return Address(NUMBER, number)
            step = self._integer(self._next_nonblank())
            return Address(STEP, number, step) if step else Address(NUMBER, number)
        if character == "$":
            return Address(LAST)
        if character in ("+", "~") and not self._syntax.posix:
            step = self._integer(self._next_nonblank())
            return Address(MULTIPLE if character == "~" and step else COUNT, 0, step)
        if character not in ("/", "\\"):
            return None
        source = self._delimited(self._next() if character == "\\" else "/", True)
        if source is None:
            self._fail("unterminated address regex")
        flags = 0
        while (character := self._next_nonblank()) in ("I", "M") and not self._syntax.posix:
            flags |= patterns.IGNORE_CASE if character == "I" else patterns.MULTILINE
        self._put_back(character)
        return Address(PATTERN, pattern=self._pattern(source, flags))

    def _pattern(self, source: str, flags: int) -> Pattern | None:
        if not source:
            if flags:
                self._fail("cannot specify modifiers on empty regexp")
            return None
        syntax = self._syntax
        source = escapes.expand(source, escapes.PATTERN)
        if syntax.posix:
            source = _without_extensions(source, syntax.extended)
        flags |= patterns.C_LOCALE if syntax.in_bytes else 0
        try:
            dialect = patterns.ERE if syntax.extended else patterns.BRE
            pattern = Pattern(source, patterns.compile_regex(source, dialect, flags))
        except patterns.PatternError as error:
            self._fail(error.message)
        if patterns.BARE_CLASS in pattern.regex.warnings:
            raise Failure(patterns.BARE_CLASS, 4)
        self._patterns.add(pattern)
        return pattern

    # Commands

    def _command(self, character: str) -> None:
        first, second = self._address(character), None
        if first:
            if first.kind in (COUNT, MULTIPLE):
                self._fail("invalid usage of +N or ~N as first address")
            character = self._next_nonblank()
            if character == ",":
                second = self._address(self._next_nonblank()) or self._fail("unexpected `,'")
                character = self._next_nonblank()
            usable = second.kind == PATTERN if second else character == "r"
            if first[:2] == (NUMBER, 0) and (self._syntax.posix or not usable):
                self._fail("invalid usage of line address 0")
        negated = character == "!"
        if negated and (character := self._next_nonblank()) == "!":
            self._fail("multiple `!'s")
        if not character:
            self._fail("missing command")
        if self._syntax.posix and character in _GNU_COMMANDS:
            self._fail(f"unknown command: `{character}'")
        if second and (character in "qQ" or (self._syntax.posix and character in "ail=r")):
            self._fail("command only uses one address")
        if character in "#:}v":
            self._marker(character, first is not None)
            return
        instruction = Instruction(character, first, second, negated)
        self._instructions.append(instruction)
        self._arguments(instruction)

    def _marker(self, letter: str, addressed: bool) -> None:
        """The commands that do nothing when the script runs."""
        if letter == "#":
            if addressed:
                self._fail("comments don't accept any addresses")
            self._rest_of_line()
        elif letter == ":":
            if addressed:
                self._fail(": doesn't want any addresses")
            label = self._label() or self._fail('":" lacks a label')
            self._labels[label] = len(self._instructions)
        elif letter == "}":
            if not self._blocks:
                self._fail("unexpected `}'")
            if addressed:
                self._fail("`}' doesn't want any addresses")
            self._end_of_command()
            self._blocks.pop()[0].number = len(self._instructions)
        else:
            wanted = [int(part[:9]) if part.isdecimal() else 0 for part in self._label().split(".")]
            if wanted > [4, 9]:
                self._fail("expected newer version of sed")

    def _arguments(self, instruction: Instruction) -> None:
        letter = instruction.letter
        if letter in _PLAIN_COMMANDS:
            self._end_of_command()
        elif letter == "s":
            self._substitution(instruction)
        elif letter == "{":
            self._blocks.append((instruction, self._place(0)))
        elif letter in "aic":
            self._text_argument(instruction)
        elif letter in "btT":
            instruction.word = self._label()
        elif letter in "qQl":
            character = self._next_nonblank()
            if character in _DIGITS and not self._syntax.posix:
                instruction.number = self._integer(character)
            else:
                self._put_back(character)
            self._end_of_command()
        elif letter in "rRwW":
            instruction.word = self._file_name()
            self._written += [instruction.word] if letter in "wW" else []
        elif letter == "y":
            self._transliteration(instruction)
        elif letter == "e":
            if self._syntax.sandboxed:
                self._fail("e/r/w commands disabled in sandbox mode")
            instruction.word = escapes.expand(self._rest_of_line(), escapes.TEXT)
        else:
            self._fail(f"unknown command: `{letter}'")

    def _text_argument(self, instruction: Instruction) -> None:
        character = self._next_nonblank()
        if not character or (character != "\\" and self._syntax.posix):
            self._fail("expected \\ after `a', `c' or `i'")
        if character != "\\":
            self._put_back(character)
            self._read_text(instruction, "")
        elif character := self._next():
            self._read_text(instruction, character.strip("\n"))
        else:
            self._unfinished = (instruction, "")

    def _read_text(self, instruction: Instruction, text: str) -> None:
        parts = [text]
        while (character := self._next()) not in ("", "\n"):
            if character == "\\":
                if not (character := self._next()):
                    self._unfinished = (instruction, "".join(parts) + "\n")
                    return
                parts.append("\\")
            parts.append(character)
        self._unfinished = None
        instruction.text = encode(escapes.expand("".join(parts) + "\n", escapes.TEXT))

    def _two_parts(self, letter: str) -> tuple[str, str]:
        delimiter = self._next()
        if not delimiter.isascii():
            self._fail("delimiter character is not a single-byte character")
        left = self._delimited(delimiter, letter == "s")
        right = None if left is None else self._delimited(delimiter, False)
        if left is None or right is None:
            self._fail(f"unterminated `{letter}' command")
        return left, right

    def _transliteration(self, instruction: Instruction) -> None:
        old, new = (escapes.expand(part, escapes.TEXT) for part in self._two_parts("y"))
        if self._syntax.in_bytes:
            old, new = (encode(part).decode("ascii", "surrogateescape") for part in (old, new))
        if len(old) != len(new):
            self._fail("strings for `y' command are different lengths")
        instruction.table = str.maketrans(old[::-1], new[::-1])
        self._end_of_command()

    def _substitution(self, instruction: Instruction) -> None:
        source, text = self._two_parts("s")
        flags = occurrence = 0
        given = ""
        while (letter := self._next_nonblank()) not in ("", "\n", ";"):
            if letter in "}#":
                self._put_back(letter)
                break
            if letter == "w":
                instruction.word = self._file_name()
                self._written.append(instruction.word)
                break
            if letter in _DIGITS:
                if occurrence:
                    self._fail("multiple number options to `s' command")
                occurrence = self._integer(letter) or self._fail(
                    "number option to `s' command may not be zero"
                )
            elif letter in "gp":
                if letter in given and not (letter == "p" and given.endswith("e")):
                    self._fail(f"multiple `{letter}' options to `s' command")
                given += letter
            elif letter in "iImMe" and not self._syntax.posix:
                given += letter
                flags |= patterns.IGNORE_CASE if letter in "iI" else 0
                flags |= patterns.MULTILINE if letter in "mM" else 0
            elif letter == "\r" and self._next() == "\n":
                break
            else:
                self._fail("unknown option to `s'")
        if "e" in given and self._syntax.sandboxed:
            self._fail("e/r/w commands disabled in sandbox mode")
        pattern = self._pattern(source, flags)
        template, highest, adds_lines = escapes.replacement(text, self._syntax.in_bytes)
        if pattern and highest > pattern.regex.groups:
            self._fail(f"invalid reference \\{highest} on `s' command's RHS")
        before, executes, after = given.rpartition("e")
        instruction.substitution = Substitution(
            pattern,
            template,
            highest,
            adds_lines,
            most=0 if "g" in given else 1,
            skip=max(0, occurrence - 1),
            prints="p" in after,
            executes=bool(executes),
            prints_command="p" in before,
        )


def _without_extensions(source: str, extended: bool) -> str:
    """For --posix: the escapes that GNU adds stand for their own second character."""
    import re

    letters = "wWsSbB<>`'" + ("" if extended else "+?|")
    return re.sub(r"\\(.)", lambda found: found[1] if found[1] in letters else found[0], source)

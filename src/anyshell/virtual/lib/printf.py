"""The `printf` utility, as bash's builtin and as GNU's program."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from anyshell.virtual.kernel import Process
from anyshell.virtual.kernel.caches import remembered

from . import escapes
from .conversions import Conversion, parse_integer
from .quoting import backslash_quote, curly_quote, quote_if_needed
from .streams import decode, encode

_SIGNED_MAX = (1 << 63) - 1
_UNSIGNED_MAX = (1 << 64) - 1
_OUT_OF_RANGE = "Numerical result out of range"
_METHODS = {
    **dict.fromkeys("di", "_signed"),
    **dict.fromkeys("ouxX", "_unsigned"),
    **dict.fromkeys("aAeEfFgG", "_real"),
    "s": "_string",
    "c": "_character",
    "b": "_unescaped",
    "q": "_quoted",
}


class _Stop(Exception):
    """Ends the output, after `text`."""

    def __init__(self, text: str = "") -> None:
        self.text = text


class _Step(NamedTuple):
    """A stretch of literal text, and the conversion that follows it."""

    literal: str
    convert: Callable[[Any, Any, str], str] | None
    """A method of `Printf`, or `None` to take the argument as it is."""
    detail: Any
    """The method's first argument, usually a `Conversion`."""
    takes: int = 1


class Printf:
    """What the two dialects share. One instance serves one run."""

    __slots__ = ("_arguments", "_complain", "_next", "_parts", "_process", "status")
    _DIRECTIVE: ClassVar[str]
    _IN_FORMAT: ClassVar[escapes.Dialect]
    _IN_ARGUMENT: ClassVar[escapes.Dialect]

    def __init__(self, process: Process, complain: Callable[[str], object]) -> None:
        self._process = process
        self._complain = complain
        self.status = 0

    def format(self, template: str, arguments: Sequence[str]) -> bytes:
        """The whole output. The template is used again while arguments remain."""
        steps = _compile(type(self), template)
        self._arguments = arguments
        parts: list[str] = []
        self._parts = parts
        count, position, size = len(arguments), 0, 0
        try:
            while True:
                for literal, convert, detail, takes in steps:
                    text = arguments[position] if position < count and takes else ""
                    position += takes
                    parts.append(literal)
                    if convert is not None:
                        self._next = position
                        text = convert(self, detail, text)
                    parts.append(text)
                    size += len(literal) + len(text) + 16
                    if size > 1 << 16:
                        self._process.reserve(size)
                        self._process.check()
                if position >= count:
                    break
                if not position:
                    self._excess(arguments[0])
                    break
        except _Stop as stop:
            parts.append(stop.text)
        return "".join(parts).encode("utf-8", "surrogateescape")

    def _fail(self, message: str) -> None:
        self._complain(message)
        self.status = 1

    def _excess(self, first: str) -> None:
        """The template takes no argument, and there are some."""

    @classmethod
    def _method(cls, directive: re.Match[str]) -> Callable[[Any, Any, str], str] | str:
        """The method that converts a directive, or else why it is invalid."""
        raise NotImplementedError

    def _read_integer(self, text: str, low: int, high: int) -> int:
        if text[:1] in ("'", '"') and (code := self._character_code(text)) is not None:
            return code
        value, end = parse_integer(text)
        out_of_range = not low <= value <= high
        if out_of_range or end < len(text):
            self._bad_number(text, end, out_of_range)
        if out_of_range:
            return low if value < 0 and high == _SIGNED_MAX else high
        return value

    def _character_code(self, text: str) -> int | None:
        code = ord(text[1:2] or "\0")
        return code - 0xDC00 if 0xDC80 <= code <= 0xDCFF else code

    def _bad_number(self, text: str, end: int, out_of_range: bool) -> None:
        raise NotImplementedError

    def _signed(self, conversion: Conversion, text: str) -> str:
        if text.isdigit() and text[0] != "0" and len(text) < 19 and text.isascii():
            return conversion.integer(int(text))
        return conversion.integer(self._read_integer(text, -_SIGNED_MAX - 1, _SIGNED_MAX))

    def _unsigned(self, conversion: Conversion, text: str) -> str:
        return conversion.integer(self._read_integer(text, -_UNSIGNED_MAX, _UNSIGNED_MAX))

    def _real(self, conversion: Conversion, text: str) -> str:
        from . import longdouble

        if text[:1] in ("'", '"') and (code := self._character_code(text)) is not None:
            return conversion.real(float(code), extended=True)
        value, end, out_of_range = longdouble.parse(text)
        if out_of_range or end < len(text):
            self._bad_number(text, end, out_of_range)
        return conversion.real(value, extended=True)

    def _string(self, conversion: Conversion, text: str) -> str:
        return conversion.text_by_bytes(text)

    def _character(self, conversion: Conversion, text: str) -> str:
        return conversion.pad(decode(encode(text[:1] or "\0")[:1]))

    def _unescape(self, dialect: escapes.Dialect, text: str) -> tuple[str, bool]:
        return escapes.unescape(text, dialect, self._fail if dialect.strict else self._complain)

    def _unescaped(self, conversion: Conversion, text: str) -> str:
        text, stopped = self._unescape(self._IN_ARGUMENT, text)
        if stopped:
            raise _Stop(conversion.text_by_bytes(text))
        return conversion.text_by_bytes(text)

    def _eventful_literal(self, source: str, _: str) -> str:
        """Literal text whose escapes draw a complaint or end the output."""
        text, stopped = self._unescape(self._IN_FORMAT, source)
        if stopped:
            raise _Stop(text)
        return text

    def _invalid(self, message: str, _: str) -> str:
        self._fail(message)
        raise _Stop

    def _starred(self, detail: tuple[Any, str, str, str | None, str], _: str) -> str:
        """A conversion whose width or precision comes from the arguments."""
        convert, flags, width, precision, letter = detail
        takes = 1 + (width == "*") + (precision == "*")
        words = iter([*self._arguments[self._next - takes : self._next], "", "", ""])
        if width == "*":
            width = str(self._read_integer(next(words), -_SIGNED_MAX - 1, _SIGNED_MAX))
        if precision == "*":
            precision = str(self._read_integer(next(words), -_SIGNED_MAX - 1, _SIGNED_MAX))
        text: str = convert(self, Conversion.parse(flags, width, precision, letter), next(words))
        return text


@remembered(512)
def _compile(dialect: type[Printf], template: str) -> tuple[_Step, ...]:
    steps: list[_Step] = []
    literal = ""
    for directive in re.finditer(dialect._DIRECTIVE, template, re.DOTALL):
        source = directive[0]
        if source == "%%":
            literal += "%"
            continue
        if source[0] != "%":
            problems: list[str] = []
            text, stopped = escapes.unescape(source, dialect._IN_FORMAT, problems.append)
            if stopped or problems:
                steps.append(_Step(literal, dialect._eventful_literal, source, takes=0))
                literal = ""
            else:
                literal += text
            continue
        convert = dialect._method(directive)
        flags, width, precision, letter = directive.groups()
        stars = (width == "*") + (precision == "*")
        if isinstance(convert, str):
            steps.append(_Step(literal, dialect._invalid, convert, takes=0))
        elif source == "%s":
            steps.append(_Step(literal, None, None))
        elif stars or len(width + (precision or "")) > 4:  # large sizes are checked on each run
            detail = (convert, flags, width, precision, letter)
            steps.append(_Step(literal, dialect._starred, detail, 1 + stars))
        else:
            steps.append(_Step(literal, convert, Conversion.parse(flags, width, precision, letter)))
        literal = ""
    return (*steps, _Step(literal, None, None, takes=0)) if literal else tuple(steps)


class BashPrintf(Printf):
    """`complain` gets what follows "bash: line 1: printf: ".

    `format_time(format, seconds)` serves `%(format)T`, where -1 is now and -2 the shell's start.
    `assign(name, value)` serves `%n`.
    """

    __slots__ = ("_assign", "_format_time")
    _DIRECTIVE = (
        r"%%|[^%]+|%([-+ #0']*)(\*|[0-9]*)(?:\.(\*|-?[0-9]*))?[hlLjzt]*"
        r"(\((?:[^()]|\([^()]*\))*\)T|.?)"
    )
    _IN_FORMAT = escapes.BASH_FORMAT
    _IN_ARGUMENT = escapes.BASH_ARGUMENT

    def __init__(
        self,
        process: Process,
        complain: Callable[[str], object],
        format_time: Callable[[str, int], str],
        assign: Callable[[str, str], object],
    ) -> None:
        self._process = process
        self._complain = complain
        self._format_time = format_time
        self._assign = assign
        self.status = 0

    @classmethod
    def _method(cls, directive: re.Match[str]) -> Callable[[Any, Any, str], str] | str:
        letter = directive[4]
        if not letter:
            return f"`{directive[0]}': missing format character"
        if len(letter) > 1:
            return cls._time
        if letter in "Qn":
            return cls._quoted if letter == "Q" else cls._count
        if letter not in _METHODS:
            return f"`{decode(encode(letter)[:1])}': invalid format character"
        method: Callable[[Any, Any, str], str] = getattr(cls, _METHODS[letter])
        return method

    def _bad_number(self, text: str, end: int, out_of_range: bool) -> None:
        if end == len(text):
            self._complain(f"warning: {text}: {_OUT_OF_RANGE}")
        else:
            octal = text[0] == "0" and text[1:2].isdigit()
            kind = "octal " if octal else "hex " if text.startswith("0x") else ""
            self._fail(f"{text}: invalid {kind}number")

    def _quoted(self, conversion: Conversion, text: str) -> str:
        if conversion.letter == "q":
            return conversion.text_by_bytes(backslash_quote(text))
        if conversion.precision >= 0:
            text = decode(encode(text)[: conversion.precision])
        padding = Conversion("s", conversion.flags, conversion.width)
        return padding.text_by_bytes(backslash_quote(text))

    def _time(self, conversion: Conversion, text: str) -> str:
        given = self._next <= len(self._arguments)
        seconds = self._read_integer(text, -_SIGNED_MAX - 1, _SIGNED_MAX) if given else -1
        return conversion.text_by_bytes(self._format_time(conversion.letter[1:-2] or "%X", seconds))

    def _count(self, _: Conversion, name: str) -> str:
        if name.isidentifier() and name.isascii():
            self._assign(name, str(len(encode("".join(self._parts)))))
        elif name:
            self._invalid(f"`{name}': not a valid identifier", "")
        return ""


class GnuPrintf(Printf):
    __slots__ = ()
    _DIRECTIVE = r"%%|(?:\\.?|[^%\\])+|%([-+ #0']*)(\*|[0-9]*)(?:\.(\*|[0-9]*))?[hlLjzt]*(.?)"
    _IN_FORMAT = escapes.GNU_FORMAT
    _IN_ARGUMENT = escapes.GNU_ARGUMENT

    @classmethod
    def _method(cls, directive: re.Match[str]) -> Callable[[Any, Any, str], str] | str:
        flags, _, precision, letter = directive.groups()
        if (
            letter not in _METHODS
            or (letter in "bq" and len(directive[0]) > 2)
            or ("'" in flags and letter in "aAceEosxX")
            or ("#" in flags and letter in "cdisu")
            or ("0" in flags and letter in "cs")
            or (precision is not None and letter == "c")
        ):
            return f"{directive[0]}: invalid conversion specification"
        method: Callable[[Any, Any, str], str] = getattr(cls, _METHODS[letter])
        return method

    def _character_code(self, text: str) -> int | None:
        if len(text) > 2:
            ignored = "character(s) following character constant have been ignored"
            self._complain(f"warning: {text[2:]}: {ignored}")
        return super()._character_code(text) if len(text) > 1 else None

    def _bad_number(self, text: str, end: int, out_of_range: bool) -> None:
        problem = "value not completely converted" if end else "expected a numeric value"
        self._fail(f"{curly_quote(text)}: {_OUT_OF_RANGE if out_of_range else problem}")

    def _quoted(self, _: Conversion, text: str) -> str:
        if self._next > len(self._arguments):
            return ""
        if text in ("{", "}"):
            return f"'{text}'"
        plain = text.replace(":", "_")
        return text if quote_if_needed(plain) == plain else quote_if_needed(text)

    def _excess(self, first: str) -> None:
        self._complain(f"warning: ignoring excess arguments, starting with {curly_quote(first)}")

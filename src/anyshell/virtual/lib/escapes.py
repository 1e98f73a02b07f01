"""Backslash escapes, in each of the dialects that `echo` and `printf` have."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from anyshell.syntax.escapes import encode_code_point

from .streams import decode, encode

_LETTERS = dict(zip(b"abeEfnrtv", b"\a\b\x1b\x1b\f\n\r\t\v", strict=True))


class Dialect(NamedTuple):
    octal: bytes
    """The pattern of an octal escape."""
    letters: bytes
    """The characters that mean something after a backslash."""
    strict: bool = False
    """Whether a numeric escape that is short of digits is fatal."""


_AFTER_ZERO = rb"0[0-7]{0,3}"
_PLAIN = rb"[0-7]{1,3}"
_EITHER = _AFTER_ZERO + b"|" + _PLAIN

BASH_ECHO = Dialect(_AFTER_ZERO, b"\\abceEfnrtvuU")
BASH_FORMAT = Dialect(_PLAIN, b"\\abeEfnrtvuU'\"?")
BASH_ARGUMENT = Dialect(_EITHER, b"\\abceEfnrtvuU")
GNU_ECHO = Dialect(_EITHER, b"\\abcefnrtv")
GNU_FORMAT = Dialect(_PLAIN, b'\\abcefnrtvuU"', strict=True)
GNU_ARGUMENT = Dialect(_EITHER, b'\\abcefnrtvuU"', strict=True)

_patterns: dict[Dialect, re.Pattern[bytes]] = {}


def _pattern(dialect: Dialect) -> re.Pattern[bytes]:
    numeric = rb"x[0-9a-fA-F]{0,2}"
    if b"u" in dialect.letters:
        numeric += rb"|u[0-9a-fA-F]{0,4}|U[0-9a-fA-F]{0,8}"
    source = rb"\\(%b|%b|[%b])" % (dialect.octal, numeric, re.escape(dialect.letters))
    return _patterns.setdefault(dialect, re.compile(source))


def unescape(
    text: str, dialect: Dialect, complain: Callable[[str], object] | None = None
) -> tuple[str, bool]:
    """The text with its escapes replaced, and whether it was cut short by `\\c` or an error."""
    if "\\" not in text:
        return text, False
    parts = (_patterns.get(dialect) or _pattern(dialect)).split(encode(text))
    for index in range(1, len(parts), 2):
        meaning = _meaning(parts[index], dialect, complain)
        if meaning is None:
            return decode(b"".join(parts[:index])), True
        parts[index] = meaning
    return decode(b"".join(parts)), False


def _meaning(
    escape: bytes, dialect: Dialect, complain: Callable[[str], object] | None
) -> bytes | None:
    first, digits = escape[0], escape[1:]
    if first in _LETTERS:
        return bytes([_LETTERS[first]])
    if escape.isdigit():
        return bytes([int(escape, 8) & 0xFF])
    if first not in b"xuU":
        return None if escape == b"c" else escape
    letter, code = chr(first), int(digits or b"0", 16)
    problem = ""
    if not dialect.strict:
        if not digits:
            problem = f"missing {'hex' if letter == 'x' else 'unicode'} digit for \\{letter}"
    elif len(digits) < {"x": 1, "u": 4, "U": 8}[letter]:
        problem = "missing hexadecimal number in escape"
    elif letter != "x" and ((code < 0xA0 and code not in b"$@`") or 0xD800 <= code <= 0xDFFF):
        problem = f"invalid universal character name \\{letter}{digits.decode().lower()}"
    if not problem:
        return bytes([code]) if letter == "x" else encode_code_point(code)
    if complain is not None:
        complain(problem)
    return None if dialect.strict else b"\\" + escape


def echo(words: list[str], dialect: Dialect = BASH_ECHO, escapes: bool = False) -> bytes:
    """What `echo` prints for these arguments, its options among them."""
    end = "\n"
    if words and words[0][:1] == "-":
        taken = 0
        for word in words:
            if len(word) < 2 or word[0] != "-" or word[1:].strip("neE"):
                break
            taken += 1
            if "n" in word:
                end = ""
            if "e" in word or "E" in word:
                escapes = word.rfind("e") > word.rfind("E")
        words = words[taken:]
    text = " ".join(words)
    if escapes:
        text, stopped = unescape(text, dialect)
        if stopped:
            end = ""
    return (text + end).encode("utf-8", "surrogateescape")

"""A token-by-token JSON parser that accepts and refuses just what jq does, in jq's words.

It serves `--stream`, `--seq` and whatever the fast parsers in `reader` turn down.
"""

import re
from collections.abc import Iterator
from typing import Any

from anyshell.virtual.lib.limits import check_budget

from .errors import InputError
from .numbers import literal
from .printer import DEEPEST

_TOKEN = re.compile(
    rb"""[ \t\r\n]*+(?:(?P<mark>[][{}:,])|(?P<word>[^][{}:," \t\r\n]+)"""
    rb"""|"(?P<string>(?:[^"\\]++|\\.)*+)"|(?P<open>")|(?P<end>\Z))""",
    re.DOTALL,
)
_NUMBER = re.compile(rb"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.I)
_ESCAPE = re.compile(r"\\u([dD][89abAB]\w\w)(?:\\u([dD][c-fC-F]\w\w))?|\\u(.{0,4})|\\(.)", re.S)
_CONTROL = re.compile(rb"[\0-\x1f]")
_SIMPLE_ESCAPES = dict(zip('"\\/bfnrt', '"\\/\b\f\n\r\t', strict=True))
_WORDS = {b"true": True, b"false": False, b"null": None}
_NOTHING: Any = object()


class Malformed(InputError):
    def __init__(self, message: str, offset: int, path: list[Any]) -> None:
        super().__init__(message)
        self.offset = offset
        self.path = path


def _code_unit(digits: str) -> int:
    if len(digits) < 4:
        raise InputError("Invalid \\uXXXX escape")
    if digits.strip("0123456789abcdefABCDEF"):
        raise InputError("Invalid characters in \\uXXXX escape")
    return int(digits, 16)


def _unescape_one(match: re.Match[str]) -> str:
    high, low, digits, letter = match.groups()
    if letter is not None:
        if letter not in _SIMPLE_ESCAPES:
            raise InputError("Invalid escape")
        return _SIMPLE_ESCAPES[letter]
    if high is None:
        unit = _code_unit(digits)
        return "\ufffd" if 0xDC00 <= unit <= 0xDFFF else chr(unit)
    if low is None:
        raise InputError("Invalid \\uXXXX\\uXXXX surrogate pair escape")
    return chr(0x10000 + ((_code_unit(high) - 0xD800) << 10) + _code_unit(low) - 0xDC00)


def unescape(text: str) -> str:
    return _ESCAPE.sub(_unescape_one, text) if "\\" in text else text


def _string(raw: bytes) -> str:
    if _CONTROL.search(raw):
        raise InputError(
            "Invalid string: control characters from U+0000 through U+001F must be escaped"
        )
    return unescape(raw.decode(errors="replace"))


def _word(raw: bytes) -> Any:
    if raw.isdigit() and len(raw) < 19:
        return int(raw)
    if raw in _WORDS:
        return _WORDS[raw]
    if raw.startswith((b"t", b"f", b"nu")):
        raise InputError("Invalid literal")
    if not _NUMBER.fullmatch(raw):
        raise InputError("Invalid numeric literal")
    return literal(raw.decode())


class Scanner:
    """Yields each value of `data`, or each streaming event, with the offset where it ends."""

    def __init__(self, data: bytes, *, events: bool = False, lines_before: int = 0) -> None:
        self._data = data
        self._events: list[Any] | None = [] if events else None
        self._lines_before = lines_before
        self._open: list[Any] = []  # containers, each object followed by its pending key
        self._path: list[Any] = []
        self._value = _NOTHING

    def scan(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[Any, int]]:
        data, events = self._data, self._events
        stop = len(data) if stop is None else stop
        end, at_end = start, False
        try:
            for count, token in enumerate(_TOKEN.finditer(data, start, stop)):
                if not count & 255:
                    check_budget()
                end, kind = token.end(), token.lastgroup
                if kind == "mark":
                    self._punctuation(token["mark"])
                elif kind == "string":
                    self._accept(_string(token["string"]))
                elif kind == "word":
                    at_end = end == stop
                    end += not at_end  # jq sees that a word is over at the next byte
                    self._accept(_word(token["word"]))
                    if not self._open and data[end - 1 : end] in b":,]}":
                        self._punctuation(data[end - 1 : end])
                else:
                    end, at_end = stop, True
                    if kind == "open":
                        raise InputError("Unfinished string")
                    if self._open:
                        raise InputError("Unfinished JSON term")
                if events:
                    for event in events:
                        yield event, end
                    events.clear()
                if not self._open and self._value is not _NOTHING:
                    value, self._value = self._value, _NOTHING
                    if events is None:
                        yield value, end
                    elif not (value and type(value) in (list, dict)):
                        yield [[], value], end
        except InputError as error:
            where = (" at EOF " if at_end else " ") + self.position(end)
            raise Malformed(f"{error}{where}", end, self._path) from None

    def position(self, offset: int) -> str:
        line = self._lines_before + self._data.count(b"\n", 0, offset) + 1
        column = offset - self._data.rfind(b"\n", 0, offset) - 1
        return f"at line {line}, column {column}"

    def _accept(self, value: Any) -> None:
        if self._value is not _NOTHING:
            raise InputError("Expected separator between values")
        self._value = value

    def _store(self) -> None:
        """Moves the finished value into the innermost container."""
        value, self._value = self._value, _NOTHING
        if self._events is not None:
            if not (value and type(value) in (list, dict)):
                self._events.append([self._path.copy(), value])
            value = None
        if type(self._open[-1]) is list:
            self._open[-1].append(value)
        else:
            key = self._open.pop()
            self._open[-1][key] = value

    def _punctuation(self, mark: bytes) -> None:
        stack, has_value = self._open, self._value is not _NOTHING
        inside = type(stack[-1]) if stack else None
        if mark in b"[{":
            if len(stack) >= DEEPEST:
                raise InputError("Exceeds depth limit for parsing")
            if has_value:
                raise InputError("Expected separator between values")
            stack.append([] if mark == b"[" else {})
            self._path.append(0 if mark == b"[" else None)
        elif mark == b":":
            if not has_value:
                raise InputError("Expected string key before ':'")
            if inside is not dict:
                raise InputError("':' not as part of an object")
            if type(self._value) is not str:
                raise InputError("Object keys must be strings")
            stack.append(self._value)
            self._path[-1], self._value = self._value, _NOTHING
        elif mark == b",":
            if not has_value or inside is None:
                raise InputError("Expected value before ','")
            if inside is dict:
                raise InputError("Objects must consist of key:value pairs")
            self._store()
            if inside is list:
                self._path[-1] += 1
        else:
            self._close(mark, inside, has_value)

    def _close(self, mark: bytes, inside: type | None, has_value: bool) -> None:
        if mark == b"]":
            if inside is not list:
                raise InputError("Unmatched ']'")
            if not has_value and self._open[-1]:
                raise InputError("Expected another array element")
        elif inside is None or (not has_value and inside is not dict):
            raise InputError("Unmatched '}'")
        elif has_value and inside is not str:
            raise InputError("Objects must consist of key:value pairs")
        elif not has_value and self._open[-1]:
            raise InputError("Expected another key-value pair")
        if has_value:
            self._store()
            if self._events is not None:
                self._events.append([self._path.copy()])
        self._path.pop()
        self._value = self._open.pop()

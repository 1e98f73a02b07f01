"""JSON text, as jq writes it."""

import re
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any, NamedTuple

import orjson

from anyshell.virtual.lib.limits import check_budget

from .limits import reserve, reserve_text
from .numbers import NUMBERS, Spelled, number_text

DEEPEST = 256
# null, false, true, numbers, strings, arrays, objects, object keys
COLOURS = ("0;90", "0;39", "0;39", "0;39", "0;32", "1;39", "1;39", "1;34")
_RESET = "\x1b[0m"


class Style(NamedTuple):
    indent: str = ""
    sort_keys: bool = False
    ascii_only: bool = False
    colours: tuple[str, ...] | None = None


COMPACT = Style()


def _spelling(number: Spelled) -> orjson.Fragment:
    return orjson.Fragment(number.text)


def _escape_wide(match: re.Match[str]) -> str:
    units = match[0].encode("utf-16-be").hex(" ", 2)
    return "\\u" + units.replace(" ", "\\u")


def _reindent(text: bytes, indent: bytes) -> bytes:
    # A raw NUL never occurs in JSON, so it can stand for one level.
    text = text.replace(b"\n  ", b"\n\0")
    while b"\0  " in text:
        text = text.replace(b"\0  ", b"\0\0")
    return text.replace(b"\0", indent)


def dump_all(values: list[Any], style: Style = COMPACT, end: bytes = b"\n") -> bytes:
    """The values' texts, each followed by `end`."""
    if not values:
        return b""
    reserve_text(values)
    text = None if style.colours else _dump_natively(values, style, end)
    if text is None:
        texts = ["".join(_pieces(value, style, 0)).encode() for value in values]
        text = end.join(texts) + end
    if b"\x7f" in text:
        text = text.replace(b"\x7f", b"\\u007f")
    if style.ascii_only and not text.isascii():
        text = re.sub("[^\0-\x7f]+", _escape_wide, text.decode()).encode()
    return text


def _dump_natively(values: list[Any], style: Style, end: bytes) -> bytes | None:
    options = orjson.OPT_INDENT_2 if style.indent else 0
    if style.sort_keys:
        options |= orjson.OPT_SORT_KEYS
    try:
        texts = list(map(orjson.dumps, values, repeat(_spelling), repeat(options)))
    except orjson.JSONEncodeError:  # an integer past 64 bits, or deep nesting
        return None
    if style.indent not in ("", "  "):
        texts = [_reindent(text, style.indent.encode()) for text in texts]
    texts.append(b"")
    return end.join(texts)


def to_json(value: Any, style: Style = COMPACT) -> str:
    if type(value) in NUMBERS and not style.colours:
        return number_text(value)
    if type(value) is str:
        reserve(len(value) * 6)  # each character may become an escape, again and again
    return dump_all([value], style, b"").decode()


def to_text(value: Any) -> str:
    """What `tostring` gives."""
    kind = type(value)
    return value if kind is str else repr(value) if kind is int else to_json(value)


def preview(value: Any, room: int = 14) -> str:
    """The start of a value's text, for error messages."""
    text = b""
    for piece in _pieces(value, COMPACT, 0):
        text += piece[: room + 1].encode()
        if len(text) > room:
            return text[: room - 3].decode(errors="replace") + "..."
    return text.decode()


def _scalar(value: Any) -> tuple[str, int]:
    """A scalar's text and the number of its colour."""
    if value is None:
        return "null", 0
    if type(value) is bool:
        return ("true", 2) if value else ("false", 1)
    if type(value) is str:
        return orjson.dumps(value).decode(), 4
    return number_text(value), 3 if value == value else 0


def _pieces(value: Any, style: Style, depth: int) -> Iterator[str]:
    colours = style.colours
    colour: Callable[[int], str] = (lambda n: f"\x1b[{colours[n]}m") if colours else lambda n: ""
    reset = _RESET if colours else ""
    is_object = type(value) is dict
    if depth > DEEPEST:
        yield "<skipped: too deep>"
    elif not is_object and type(value) is not list:
        text, number = _scalar(value)
        yield colour(number) + text + reset
    elif not value:
        yield colour(5 + is_object) + ("{}" if is_object else "[]") + reset
    else:
        check_budget()
        own = colour(5 + is_object)
        margin = "\n" + style.indent * depth if style.indent else ""
        lead = own + ("{" if is_object else "[")
        colon = ": " if style.indent else ":"
        for item in sorted(value) if is_object and style.sort_keys else value:
            yield lead + margin + style.indent
            if is_object:
                yield f"{reset}{colour(7)}{_scalar(item)[0]}{reset}{own}{colon}{reset}"
            yield from _pieces(value[item] if is_object else item, style, depth + 1)
            lead = own + ","
        yield own + margin + own + ("}" if is_object else "]") + reset

"""Builtins for strings, and conversions to and from them."""

import sys
from typing import Any

from ..errors import JqError
from ..formats import formatter, join
from ..limits import POINTER, reserve
from ..numbers import NUMBERS, truncated
from ..operators import add, split
from ..printer import to_json, to_text
from ..reader import from_json
from ..values import CONTAINERS, members, type_error
from .registry import function

_SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)

function("tostring/0")(to_text)
function("tojson/0")(to_json)


def _text(value: Any, complaint: str) -> str:
    if type(value) is not str:
        raise JqError(complaint)
    return value


@function("fromjson/0")
def _from_json(value: Any) -> Any:
    if type(value) is not str:
        raise type_error(value, "only strings can be parsed")
    return from_json(value)


@function("tonumber/0")
def _to_number(value: Any) -> Any:
    number = value
    if type(value) is str:
        if len(value) < 16 and value.isdigit() and value.isascii():
            return int(value)
        number = from_json(value)
    if type(number) not in NUMBERS:
        raise type_error(value, "cannot be parsed as a number")
    return number


@function("toboolean/0")
def _to_boolean(value: Any) -> Any:
    if type(value) is not bool and value not in ("true", "false"):
        raise type_error(value, "cannot be parsed as a boolean")
    return value is True or value == "true"


@function("format/1")
def _format(value: Any, name: Any) -> str:
    if type(name) is not str:
        raise type_error(name, "is not a valid format")
    return formatter(name)(value)


@function("utf8bytelength/0")
def _byte_length(value: Any) -> int:
    if type(value) is not str:
        raise type_error(value, "only strings have UTF-8 byte length")
    return len(value.encode())


@function("explode/0")
def _explode(value: Any) -> list[int]:
    reserve(len(_text(value, "explode input must be a string")) * POINTER)
    return list(map(ord, value))


def _character(point: Any) -> str:
    if type(point) is not int:
        if type(point) not in NUMBERS or point != point:
            raise type_error(point, "can't be imploded, unicode codepoint needs to be numeric")
        point = truncated(point)
    return chr(point) if 0 <= point < 0xD800 or 0xDFFF < point <= sys.maxunicode else "\ufffd"


@function("implode/0")
def _implode(points: Any) -> str:
    if type(points) is not list:
        raise JqError("implode input must be an array")
    return "".join(map(_character, points))


@function("ascii_downcase/0")
def _lower(value: Any) -> str:
    return _text(value, "explode input must be a string").encode().lower().decode()


@function("ascii_upcase/0")
def _upper(value: Any) -> str:
    return _text(value, "explode input must be a string").encode().upper().decode()


@function("startswith/1")
def _starts_with(value: Any, prefix: Any) -> bool:
    if type(value) is not str or type(prefix) is not str:
        raise JqError("startswith() requires string inputs")
    return value.startswith(prefix)


@function("endswith/1")
def _ends_with(value: Any, suffix: Any) -> bool:
    if type(value) is not str or type(suffix) is not str:
        raise JqError("endswith() requires string inputs")
    return value.endswith(suffix)


@function("ltrimstr/1")
def _remove_prefix(value: Any, prefix: Any) -> Any:
    return value.removeprefix(prefix) if type(value) is str and type(prefix) is str else value


@function("rtrimstr/1")
def _remove_suffix(value: Any, suffix: Any) -> Any:
    return value.removesuffix(suffix) if type(value) is str and type(suffix) is str else value


function("trimstr/1")(lambda value, edge: _remove_suffix(_remove_prefix(value, edge), edge))
function("trim/0")(lambda value: _text(value, "trim input must be a string").strip(_SPACES))
function("ltrim/0")(lambda value: _text(value, "trim input must be a string").lstrip(_SPACES))
function("rtrim/0")(lambda value: _text(value, "trim input must be a string").rstrip(_SPACES))


@function("split/1")
def _split(value: Any, separator: Any) -> list[str]:
    if type(value) is not str or type(separator) is not str:
        raise JqError("split input and separator must be strings")
    return split(value, separator)


@function("join/1")
def _join(value: Any, separator: Any) -> Any:
    parts = [
        item if type(item) is str or type(item) in CONTAINERS else _joinable(item)
        for item in members(value)
    ]
    if type(separator) is str and CONTAINERS.isdisjoint(map(type, parts)):
        return join(separator, parts)
    result = None
    for part in parts:  # most likely up to an error, which shows the text so far
        result = add("" if result is None else add(result, separator), part)
    return result or ""


def _joinable(scalar: Any) -> str:
    return "" if scalar is None else to_json(scalar)

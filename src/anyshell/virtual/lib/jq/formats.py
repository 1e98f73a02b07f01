"""The `@name` formats."""

import binascii
import re
from collections.abc import Callable
from typing import Any

from .errors import JqError
from .limits import LARGE, reserve
from .numbers import NUMBERS, number_text
from .printer import to_json, to_text
from .values import CONTAINERS, type_error

Format = Callable[[Any], str]
_HTML = str.maketrans(
    {"<": "&lt;", ">": "&gt;", "&": "&amp;", "'": "&apos;", '"': "&quot;", "\0": "\\0"}
)
_TSV = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r", "\\": "\\\\", "\0": "\\0"})


def _expandable(value: Any, factor: int) -> str:
    text = to_text(value)
    reserve(len(text) * factor)
    return text


def join(separator: str, parts: list[str]) -> str:
    if (size := sum(map(len, parts)) + len(separator) * len(parts)) > LARGE:
        reserve(size)
    return separator.join(parts)


def _cell(item: Any) -> str:
    if type(item) in NUMBERS:
        return number_text(item) if item == item else ""
    if type(item) in CONTAINERS:
        raise type_error(item, "is not valid in a csv row")
    return "" if item is None else "true" if item else "false"


def _reserve_cells(row: list[Any]) -> None:
    """Each is about to be copied, and many may be one long string."""
    if len(row) > 64:
        reserve(sum([len(cell) for cell in row if type(cell) is str]))


def _csv(row: Any) -> str:
    if type(row) is not list:
        raise type_error(row, "cannot be csv-formatted, only array")
    _reserve_cells(row)
    cells = ['"' + x.replace('"', '""') + '"' if type(x) is str else _cell(x) for x in row]
    return join(",", cells).replace("\0", "\\0")


def _tsv(row: Any) -> str:
    if type(row) is not list:
        raise type_error(row, "cannot be tsv-formatted, only array")
    cells = [x if type(x) is str else _cell(x) for x in row]
    whole = join("", cells)
    if "\\" in whole or not whole.isprintable():
        cells = [cell.translate(_TSV) for cell in cells]
    return "\t".join(cells)


def _shell_word(item: Any) -> str:
    if type(item) in CONTAINERS:
        raise type_error(item, "can not be escaped for shell")
    if type(item) is not str:
        return to_json(item)
    return "'" + _expandable(item, 4).replace("'", "'\\''").replace("\0", "\\0") + "'"


def _uri(value: Any) -> str:
    from urllib.parse import quote

    return quote(_expandable(value, 3), safe="")


def _from_uri(value: Any) -> str:
    from urllib.parse import unquote

    text = to_text(value)
    try:
        if not re.search("%(?![0-9A-Fa-f]{2})", text):
            return unquote(text, errors="strict")
    except UnicodeDecodeError:
        pass
    raise type_error(text, "is not a valid uri encoding")


def _from_base64(value: Any) -> str:
    text = to_text(value)
    digits = text.partition("=")[0]
    if not re.fullmatch("[A-Za-z0-9+/]*", digits):
        raise type_error(text, "is not valid base64 data")
    if len(digits) % 4 == 1:
        raise type_error(text, "trailing base64 byte found")
    return binascii.a2b_base64(digits + "==").decode(errors="replace")


def _base32(value: Any) -> str:
    from base64 import b32encode

    return b32encode(_expandable(value, 2).encode()).decode()


def _from_base32(value: Any) -> str:
    from base64 import b32decode

    digits = to_text(value).partition("=")[0]
    try:
        return b32decode(digits + "=" * (-len(digits) % 8)).decode(errors="replace")
    except ValueError:
        raise type_error(to_text(value), "is not valid base32 data") from None


FORMATS: dict[str, Format] = {
    "text": to_text,
    "json": to_json,
    "csv": _csv,
    "tsv": _tsv,
    "html": lambda value: _expandable(value, 6).translate(_HTML),
    "sh": lambda value: join(" ", [*map(_shell_word, value if type(value) is list else [value])]),
    "uri": _uri,
    "urid": _from_uri,
    "base64": lambda value: binascii.b2a_base64(_expandable(value, 2).encode())[:-1].decode(),
    "base64d": _from_base64,
    "base32": _base32,
    "base32d": _from_base32,
}


def formatter(name: str) -> Format:
    """An unknown format is an error only once it is used."""

    def unknown(value: Any) -> str:
        raise JqError(f"{name} is not a valid format")

    return FORMATS.get(name, unknown)

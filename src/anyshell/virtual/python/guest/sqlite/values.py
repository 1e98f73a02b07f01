"""SQL values and names as text."""

import re
from typing import Any

_PLAIN_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_KEYWORDS = """
    abort action add after all alter always analyze and as asc attach autoincrement before begin
    between by cascade case cast check collate column commit conflict constraint create cross
    current current_date current_time current_timestamp database default deferrable deferred delete
    desc detach distinct do drop each else end escape except exclude exclusive exists explain fail
    filter first following for foreign from full generated glob group groups having if ignore
    immediate in index indexed initially inner insert instead intersect into is isnull join key
    last left like limit match materialized natural no not nothing notnull null nulls of offset on
    or order others outer over partition plan pragma preceding primary query raise range recursive
    references regexp reindex release rename replace restrict returning right rollback row rows
    savepoint select set table temp temporary then ties to transaction trigger unbounded union
    unique update using vacuum values view virtual when where window with without
"""
_KEYWORD_SET = frozenset(_KEYWORDS.split())


def _with_point(number: str) -> str:
    digits, mark, exponent = number.partition("e")
    return number if "." in digits else f"{digits}.0{mark}{exponent}"


def text_of(value: Any, null: str = "") -> str:
    """As SQLite casts it."""
    kind = type(value)
    if kind is str:
        return value  # type: ignore[no-any-return]
    if kind is int:
        return str(value)
    if kind is float:
        text = f"{value + 0.0:.15g}"
        return text.title() if text.endswith("inf") else _with_point(text)
    if value is None:
        return null
    return str(value.partition(b"\0")[0], "utf-8", "surrogateescape")


def exact_number(value: float) -> str:
    text = repr(value)
    return text.replace("inf", "9.0e+999") if text.endswith("inf") else _with_point(text)


def literal(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    return exact_number(value) if isinstance(value, float) else str(value)


def one_line_literal(value: Any) -> str:
    """Line ends are spelled out, so that no tool on the way can change them."""
    text = literal(value)
    for character, escape, number in (("\r", "\\r", 13), ("\n", "\\n", 10)):
        if isinstance(value, str) and character in value:
            spellings = (escape, f"\\{number:03o}", *(f"({escape}{n})" for n in range(len(text))))
            unused = next(spelling for spelling in spellings if spelling not in text)
            text = f"replace({text.replace(character, unused)},'{unused}',char({number}))"
    return text


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def identifier(name: str) -> str:
    is_plain = _PLAIN_NAME.fullmatch(name) and name.lower() not in _KEYWORD_SET
    return name if is_plain else quoted(name)

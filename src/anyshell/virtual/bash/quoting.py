"""Writes values so that the shell would read them back, in the styles that bash uses."""

from __future__ import annotations

import re

from anyshell.virtual.lib.characters import is_printable
from anyshell.virtual.lib.quoting import dollar_quote

from .arrays import Array, Associative
from .shell import Shell
from .variables import DYNAMIC, LETTERS

_META = r"""[ \t\n'"\\|&;()<>!{}*\[?\]^$`]|^[#~]|[=:]~"""


def single_quoted(text: str) -> str:
    return "\\'" if text == "'" else "'" + text.replace("'", "'\\''") + "'"


def reusable(text: str) -> str:
    """As `${name@Q}`."""
    return single_quoted(text) if is_printable(text) else dollar_quote(text)


def double_quoted(text: str) -> str:
    if not is_printable(text):
        return dollar_quote(text)
    for char in '\\"$`':
        text = text.replace(char, "\\" + char)
    return f'"{text}"'


def as_needed(text: str) -> str:
    """As `set` lists values."""
    return reusable(text) if not is_printable(text) or re.search(_META, text) else text


def traced(text: str) -> str:
    return single_quoted(text) if not text or re.search(_META, text) else as_needed(text)


def key_text(key: int | str) -> str:
    key = str(key)
    return double_quoted(key) if key == "@" or as_needed(key) != key else key


def array_text(array: Array) -> str:
    items = zip(array.keys(), array.values(), strict=True)
    pairs = [f"[{key_text(key)}]={double_quoted(value)}" for key, value in items]
    return "(" + " ".join(pairs) + (" )" if pairs and isinstance(array, Associative) else ")")


def letters_of(flags: int) -> str:
    return "".join([letter for letter, flag in LETTERS.items() if flags & flag])


def own_value(sh: Shell, name: str) -> Array | str | None:
    """What the name itself holds, without following a nameref, for printing."""
    if sh.flags.get(name, 0) & DYNAMIC:
        return sh.dynamic(name)
    value = sh.values.get(name)
    held = sh.others.get(name) if value is None else str(value)
    sh.reserve_joined(list(held.items.values()) if isinstance(held, Array) else [held or ""])
    return held


def declaration(sh: Shell, name: str) -> str:
    """As `declare -p`."""
    head = f"declare -{letters_of(sh.flags.get(name, 0)) or '-'} {name}"
    value = own_value(sh, name)
    if value is None:
        return head
    return f"{head}={double_quoted(value) if isinstance(value, str) else array_text(value)}"

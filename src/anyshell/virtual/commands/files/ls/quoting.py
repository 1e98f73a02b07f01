"""The styles in which `ls` and `stat` can quote a name."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from ....formatting.characters import is_printable
from ....formatting.quoting import curly_quote
from ....streams import encode, quote


def _escaped(name: str, special: str = "") -> str:
    escaped = curly_quote(name)[1:-1]
    return escaped.replace(special, "\\" + special) if special else escaped


def _in_double_quotes(name: str, always: bool = True) -> str:
    plain = not always and '"' not in name and is_printable(name)
    return name if plain else '"' + _escaped(name, '"') + '"'


def _for_shell(name: str, always: bool, escapes: bool) -> str:
    special = re.search(r"""^$|^[#~]|^[{}]$|[\t\n\r !"$&'()*;<=>?\[\\^`|]""", name)
    if is_printable(name) or not escapes:
        if not (always or special):
            return name
        return quote(name) if name.isprintable() else "'" + name.replace("'", "'\\''") + "'"
    return quote(name)


def hide_controls(name: str) -> str:
    """With a question mark for each character that does not print."""
    if is_printable(name):
        return name
    return "".join(character if is_printable(character) else "?" for character in name)


def octal_escaped(name: str) -> str:
    """With each byte that does not print as a backslash and three digits."""
    if is_printable(name):
        return name
    return "".join(
        character if is_printable(character) else "".join(f"\\{b:03o}" for b in encode(character))
        for character in name
    )


STYLES: dict[str, Callable[[str], str]] = {
    "literal": str,
    "shell": partial(_for_shell, always=False, escapes=False),
    "shell-always": partial(_for_shell, always=True, escapes=False),
    "shell-escape": partial(_for_shell, always=False, escapes=True),
    "shell-escape-always": partial(_for_shell, always=True, escapes=True),
    "c": _in_double_quotes,
    "c-maybe": partial(_in_double_quotes, always=False),
    "escape": partial(_escaped, special=" "),
    "locale": curly_quote,
    "clocale": curly_quote,
}

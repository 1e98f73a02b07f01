"""The styles in which `ls` and `stat` can quote a name."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from anyshell.virtual.lib.characters import is_printable
from anyshell.virtual.lib.quoting import c_escaped, curly_quote, shell_quote


def _escaped(name: str, special: str = "") -> str:
    escaped = c_escaped(name)
    return escaped.replace(special, "\\" + special) if special else escaped


def _in_double_quotes(name: str, always: bool = True) -> str:
    plain = not always and '"' not in name and is_printable(name)
    return name if plain else '"' + _escaped(name, '"') + '"'


def hide_controls(name: str) -> str:
    """With a question mark for each character that does not print."""
    if is_printable(name):
        return name
    return "".join(character if is_printable(character) else "?" for character in name)


STYLES: dict[str, Callable[[str], str]] = {
    "literal": str,
    "shell": partial(shell_quote, always=False, escapes=False),
    "shell-always": partial(shell_quote, always=True, escapes=False),
    "shell-escape": partial(shell_quote, always=False, escapes=True),
    "shell-escape-always": partial(shell_quote, always=True, escapes=True),
    "c": _in_double_quotes,
    "c-maybe": partial(_in_double_quotes, always=False),
    "escape": partial(_escaped, special=" "),
    "locale": curly_quote,
    "clocale": curly_quote,
}

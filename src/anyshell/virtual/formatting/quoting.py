"""Quoting text so that bash reads it back, and so that GNU's messages can show it."""

from __future__ import annotations

import re

from ..streams import encode
from .characters import is_printable

_CONTROLS = dict(zip("\a\b\t\n\v\f\r\\", "abtnvfr\\", strict=True))
_IN_DOLLAR_QUOTES = {**_CONTROLS, "\x1b": "E", "'": "'"}


def _escaped(text: str, letters: dict[str, str]) -> str:
    table = {
        ord(character): "\\" + letters[character]
        if character in letters
        else "".join(f"\\{byte:03o}" for byte in encode(character))
        for character in set(text)
        if character in letters or not is_printable(character)
    }
    return text.translate(table)


def dollar_quote(text: str) -> str:
    """As `$'...'`, which bash uses for text that is not all printable."""
    return f"$'{_escaped(text, _IN_DOLLAR_QUOTES)}'"


def backslash_quote(text: str) -> str:
    """As bash's `printf %q`."""
    if not is_printable(text):
        return dollar_quote(text)
    return re.sub(r"""[ !"$&'()*,;<>?\[\\\]^`{|}]|^[#~]|(?<=[:=])~""", r"\\\g<0>", text) or "''"


def curly_quote(text: str) -> str:
    """As GNU's messages show an argument that is not a file's name."""
    return f"‘{_escaped(text, _CONTROLS)}’"

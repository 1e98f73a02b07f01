"""Quoting text so that bash reads it back, and so that GNU's messages can show it."""

from __future__ import annotations

import re

from .characters import is_printable
from .streams import encode, quote

_CONTROLS = dict(zip("\a\b\t\n\v\f\r\\", "abtnvfr\\", strict=True))
_SPECIAL = "\\ !\"$&'()*,;<>?[]^`{|}"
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
    for character in _SPECIAL:
        if character in text:
            text = text.replace(character, "\\" + character)
    text = text.replace(":~", ":\\~").replace("=~", "=\\~")
    return "\\" + text if text[:1] in ("#", "~") else text or "''"


def curly_quote(text: str) -> str:
    """As GNU's messages show an argument that is not a file's name."""
    return f"‘{c_escaped(text)}’"


def c_escaped(text: str) -> str:
    """With C's escapes for backslashes and for what does not print."""
    return text if text.isprintable() and "\\" not in text else _escaped(text, _CONTROLS)


def octal_escaped(text: str) -> str:
    """With each byte that does not print as a backslash and three digits."""
    return text if is_printable(text) else _escaped(text, {})


def shell_quote(name: str, always: bool = False, escapes: bool = True) -> str:
    """GNU's `shell` quoting styles. With `escapes`, what does not print goes in `$'...'`."""
    special = re.search(r"""^$|^[#~]|^[{}]$|[\t\n\r !"$&'()*;<=>?\[\\^`|]""", name)
    if is_printable(name) or not escapes:
        if not (always or special):
            return name
        return quote(name) if name.isprintable() else "'" + name.replace("'", "'\\''") + "'"
    return quote(name)


def caret_notation(byte: int) -> str:
    """As `cat -v` shows a byte: ^A, or M-a above 127."""
    low = byte & 127
    return "M-" * (byte > 127) + (f"^{chr(low ^ 64)}" if low < 32 or low == 127 else chr(low))

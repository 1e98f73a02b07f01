"""Quoting text so that bash reads it back, and so that GNU's messages can show it."""

from __future__ import annotations

import re

from .characters import is_printable

_CONTROLS = dict(zip("\a\b\t\n\v\f\r\\", "abtnvfr\\", strict=True))
_SPECIAL = "\\ !\"$&'()*,;<>?[]^`{|}"
_IN_DOLLAR_QUOTES = {**_CONTROLS, "\x1b": "E", "'": "'"}
_NEEDS_QUOTES = r"""\A\Z|\A[#~]|\A[{}]\Z|[\t\n\r !"$&'()*;<=>?\[\\^`|]"""
_BARS_DOUBLE_QUOTES = r"""[\t\n\r!"$&()*;<=>?\[\\^`|{}]|.[#~]"""


def _escaped(text: str, letters: dict[str, str]) -> str:
    table = {
        ord(character): "\\" + letters[character]
        if character in letters
        else "".join(f"\\{byte:03o}" for byte in character.encode("utf-8", "surrogateescape"))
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
    prints = is_printable(name)
    if prints or not escapes:
        if not (always or re.search(_NEEDS_QUOTES, name)):
            return name
        if "'" in name and prints and not re.search(_BARS_DOUBLE_QUOTES, name):
            return f'"{name}"'
        return "'" + name.replace("'", "'\\''") + "'"
    quoted, escaping = "'", False
    for character in name:
        if is_printable(character):
            quoted += "'\\''" if character == "'" else "''" * escaping + character
            escaping = False
        else:
            quoted += ("" if escaping else "'$'") + _escaped(character, _CONTROLS)
            escaping = True
    return quoted + "'"


def quote(name: str) -> str:
    """A file's name in shell quotes, as GNU's messages have it: `cannot stat 'a b'`."""
    return shell_quote(name, always=True)


def quote_if_needed(name: str) -> str:
    """For a name that a colon follows. A plain one stays bare: `cat: notes.txt: No such file`."""
    return shell_quote(name, always=":" in name)


def caret_notation(byte: int) -> str:
    """As `cat -v` shows a byte: ^A, or M-a above 127."""
    low = byte & 127
    return "M-" * (byte > 127) + (f"^{chr(low ^ 64)}" if low < 32 or low == 127 else chr(low))

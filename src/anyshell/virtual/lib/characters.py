"""Which characters print, how wide they are, and their other case, in the C.UTF-8 locale."""

from __future__ import annotations

from collections.abc import Callable
from unicodedata import category, east_asian_width

_UNPRINTABLE = frozenset({"Cc", "Cs", "Cn", "Zl", "Zp"})


def is_printable(text: str) -> bool:
    """As `iswprint` for every character. Unlike Python, C prints no-break and zero-width spaces."""
    return text.isprintable() or _UNPRINTABLE.isdisjoint(map(category, text))


def character_width(character: str) -> int:
    """As `wcwidth`, but 0 for what does not print."""
    kind = category(character)
    if kind in _UNPRINTABLE or kind in ("Mn", "Me") or "\u1160" <= character <= "\u11ff":
        return 0
    if kind == "Cf":
        return int(character == "\xad")
    return 2 if east_asian_width(character) in "WF" else 1


def display_width(text: str) -> int:
    """How many terminal columns the text takes."""
    if text.isascii() and text.isprintable():
        return len(text)
    return sum(map(character_width, text))


def by_character(text: str, convert: Callable[[str], str]) -> str:
    return text.translate({ord(char): convert(char) for char in set(text)})


def toupper(text: str) -> str:
    """Character by character, as C does it: no letter becomes two."""
    if len(whole := text.upper()) == len(text):
        return whole
    return by_character(text, lambda char: big if len(big := char.upper()) == 1 else char)


def tolower(text: str) -> str:
    if "Σ" not in text and len(whole := text.lower()) == len(text):
        return whole
    return by_character(text, lambda char: char.lower()[0])

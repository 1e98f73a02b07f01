"""Which characters print, and how wide they are, in the C.UTF-8 locale."""

from __future__ import annotations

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

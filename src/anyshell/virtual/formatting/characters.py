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


def toupper(text: str) -> str:
    changed = text.upper()
    return changed if len(changed) == len(text) else _by_character(text, str.upper)


def tolower(text: str) -> str:
    changed = text.lower()
    if len(changed) == len(text) and "Σ" not in text:
        return changed
    return _by_character(text.replace("İ", "i"), str.lower)


def _by_character(text: str, change: Callable[[str], str]) -> str:
    """As C does it, one character for one, with no regard to its neighbours."""
    return "".join([new if len(new := change(old)) == 1 else old for old in text])

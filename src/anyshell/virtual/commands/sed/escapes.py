"""Backslashes in sed's patterns, texts and replacements."""

from __future__ import annotations

import re
from collections.abc import Callable

from anyshell.virtual.lib.streams import decode, encode
from anyshell.virtual.patterns import Match

from .tree import Template

PATTERN, TEXT, REPLACEMENT = range(3)

_CONTROLS = dict(zip("afnrtv\n", "\a\f\n\r\t\v\n", strict=True))
_BASES = {"d": 10, "o": 8, "x": 16}
_ESCAPE = r"(?s)\\(d[0-9]{1,3}|o[0-7]{1,3}|x[0-9a-fA-F]{1,2}|c\\\\|c.|.)"


def expand(text: str, place: int) -> str:
    """Turns the escapes that stand for one character into it. In TEXT, no backslash is left."""
    if "\\" not in text:
        return text

    def character(found: re.Match[str]) -> str:
        letter, rest = found[1][0], found[1][1:]
        if letter in _CONTROLS:
            return _CONTROLS[letter]
        if not rest:
            return letter if place == TEXT or letter in _BASES else found[0]
        code = ord(rest[0].upper()[0]) ^ 64 if letter == "c" else int(rest, _BASES[letter])
        made = decode(bytes([code & 0xFF]))
        return "\\" + made if place == REPLACEMENT and made in "\\&" else made

    # Escaped bytes may add up to a character.
    return decode(encode(re.sub(_ESCAPE, character, text)))


def replacement(text: str, in_bytes: bool) -> tuple[Template, int, bool]:
    """The template for an `s` command, its highest group, and whether it holds a newline."""
    text = expand(text, REPLACEMENT)
    pieces: list[bytes | int | str] = []  # a str is one of the marks that change case
    literal = ""
    characters = iter(text)
    for character in characters:
        special: int | str | None = 0 if character == "&" else None
        if character == "\\":
            character = next(characters, "\\")
            if character in "0123456789":
                special = int(character)
            elif character in "LUElu":
                special = character
        if special is None:
            literal += character
        else:
            pieces += [encode(literal), special] if literal else [special]
            literal = ""
    if literal:
        pieces.append(encode(literal))
    highest = max([piece for piece in pieces if isinstance(piece, int)], default=0)
    plain = [piece for piece in pieces if not isinstance(piece, str)]
    template = plain if len(plain) == len(pieces) else _recasing(pieces, in_bytes)
    return template, highest, "\n" in text


def _recased(data: bytes, mark: str, in_bytes: bool, first_only: bool = False) -> bytes:
    upper = mark in "Uu"
    if in_bytes or data.isascii():
        end = 1 if first_only else len(data)
        return (data[:end].upper() if upper else data[:end].lower()) + data[end:]
    text = decode(data)
    end = 1 if first_only else len(text)
    # One character at a time, as C does it: ß has no capital.
    changed = [(c, c.upper() if upper else c.lower()) for c in text[:end]]
    return encode("".join([new if len(new) == 1 else old for old, new in changed]) + text[end:])


def _recasing(pieces: list[bytes | int | str], in_bytes: bool) -> Callable[[Match[bytes]], bytes]:
    def fill(found: Match[bytes]) -> bytes:
        lasting = once = ""
        parts = []
        for piece in pieces:
            if isinstance(piece, str):
                if piece in "lu":
                    once = piece
                else:
                    lasting, once = piece.strip("E"), ""
                continue
            data = found[piece] if isinstance(piece, int) else piece
            if data:
                if lasting:
                    data = _recased(data, lasting, in_bytes)
                if once:
                    data, once = _recased(data, once, in_bytes, True), ""
                parts.append(data)
        return b"".join(parts)

    return fill

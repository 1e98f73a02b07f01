"""GNU's version order, as `sort -V` and `ls -v` have it."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import repeat

_PARTS = re.compile(rb"[^0-9]*+[0-9]*+")
_LONGEST_KEPT = 256
_DOTTED = re.compile(rb"\.(?:[A-Za-z~]|(?<=\n.))")  # a suffix, or a hidden name
_SUFFIXES_BACKWARDS = re.compile(rb"(?:[A-Za-z0-9~]++(?<![0-9])\.(?=.))*+", re.DOTALL)
_LETTERS = bytes([*range(65, 91), *range(97, 123)])
_END = b"\1"
_OTHERS = bytes(range(256)).translate(None, b"~0123456789" + _LETTERS)
_RANKS = bytes.maketrans(b"~" + _LETTERS + _OTHERS, b"\0" + bytes(range(2, 247)))
"""A tilde comes before the end of a part, and letters before all the rest."""


@lru_cache(maxsize=4096)
def _ranked(part: bytes) -> bytes:
    word = part.rstrip(b"0123456789")
    digits = part[len(word) :].lstrip(b"0")
    return b"%b%b%b%b" % (word.translate(_RANKS), _END, len(digits).to_bytes(4), digits)


def _parts(text: bytes) -> bytes:
    rank = _ranked if len(text) <= _LONGEST_KEPT else _ranked.__wrapped__
    return b"".join(map(rank, _PARTS.findall(text)))


def version_keys(names: list[bytes]) -> list[bytes]:
    """As `version_key` of each, but the results of two calls do not compare."""
    text = b"\n" + b"\n".join(names)
    if not all(names) or max(map(len, names), default=0) > _LONGEST_KEPT or _DOTTED.search(text):
        return list(map(version_key, names))
    return list(map(b"".join, map(map, repeat(_ranked), map(_PARTS.findall, names))))


def version_key(name: bytes) -> bytes:
    """Bytes that order as the names do: hidden names first, and a file's suffixes last."""
    if name in (b"", b".", b".."):
        return bytes([len(name)])
    whole = _parts(name)
    suffixes = _SUFFIXES_BACKWARDS.match(name[::-1])
    stem = _parts(name[: -suffixes.end()]) if suffixes and suffixes.end() else whole
    return (b"\3" if name[0] == 46 else b"\4") + stem + whole

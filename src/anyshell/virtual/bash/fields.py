"""Splits the expanded pieces of a word into fields, and turns them into patterns."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter

from .settings import DEFAULT_IFS
from .shell import Shell

QUOTED, BARE, SPLIT, BREAK, NOTHING = range(5)
"""Kinds of piece: text that stands for itself, unquoted text, the result of an unquoted expansion,
the gap between two elements of "$@" (whose text is a space), and a "$@" without elements."""

Pieces = list[tuple[int, str]]
_is_one_field = re.compile(r"[^ \t\n*?\[(]++").fullmatch
_text = itemgetter(1)
_BLANKS = " \t\n\r\f\v"


class Splitter:
    """The rules of one value of IFS."""

    __slots__ = ("blanks", "cut", "hard")

    def __init__(self, ifs: str) -> None:
        self.blanks = "".join([char for char in ifs if char in _BLANKS])
        self.hard = "".join([char for char in ifs if char not in _BLANKS])
        self.cut: Callable[[str, int], list[str]]
        """The text between delimiters, at most so many times if that is more than zero."""
        if not ifs:
            self.cut = lambda text, times: [text]
        elif len(ifs) == 1 and self.hard:
            self.cut = lambda text, times: text.split(ifs, times or -1)
        else:
            soft, hard = (f"[{re.escape(chars)}]" for chars in (self.blanks, self.hard))
            if self.blanks and self.hard:
                self.cut = re.compile(f"{soft}++(?:{hard}{soft}*)?|{hard}{soft}*").split
            else:
                self.cut = re.compile(f"{soft}+" if self.blanks else hard).split

    def fields(self, text: str) -> list[str]:
        if self.blanks == DEFAULT_IFS and not self.hard:
            return list(filter(None, text.replace("\n", " ").replace("\t", " ").split(" ")))
        fields = self.cut(text.lstrip(self.blanks), 0)
        if not fields[-1]:
            fields.pop()
        return fields


_remembered_splitter = lru_cache(maxsize=64)(Splitter)


def splitter_for(ifs: str) -> Splitter:
    return _remembered_splitter(ifs if len(ifs) < 256 else "".join(set(ifs)))


def has_wildcards(text: str) -> bool:
    """Whether the text might be a pattern."""
    return "*" in text or "?" in text or "[" in text or "(" in text


def reserve_fields(sh: Shell, text: str, ifs: str) -> None:
    if len(text) > 1 << 20:
        sh.reserve(len(text) + 56 * sum(map(text.count, set(ifs))))


def split_value(sh: Shell, text: str) -> list[str]:
    """The fields of a word that is one unquoted expansion."""
    ifs = sh.ifs()
    if ifs == DEFAULT_IFS and (text.isalnum() or _is_one_field(text)):
        return [text]
    reserve_fields(sh, text, ifs)
    fields = splitter_for(ifs).fields(text)
    if has_wildcards(text):
        return [name for field in fields for name in sh.glob(field, field)]
    return fields


def to_pattern(pieces: Pieces, escape: Callable[[str], str]) -> str:
    return "".join([escape(text) if kind == QUOTED else text for kind, text in pieces])


def _finish(sh: Shell, field: Pieces, fields: list[str]) -> None:
    if len(field) == 1 and field[0][0] == QUOTED:
        fields.append(field[0][1])
        return
    text = "".join(map(_text, field))
    if has_wildcards(text) and any(kind != QUOTED and has_wildcards(text) for kind, text in field):
        from anyshell.virtual.patterns import escape_glob

        fields += sh.glob(to_pattern(field, escape_glob), text)
    else:
        fields.append(text)


def to_fields(sh: Shell, pieces: Pieces) -> list[str]:
    whole = "".join(map(_text, pieces))
    if _is_one_field(whole) and sh.ifs() == DEFAULT_IFS:
        return [whole]
    fields: list[str] = []
    field: Pieces = []
    unsplit = ""
    for kind, text in (*pieces, (BREAK, "")):
        if kind == SPLIT:
            unsplit += text
            continue
        if unsplit:
            reserve_fields(sh, unsplit, sh.ifs())
            splitter = splitter_for(sh.ifs())
            first, *others = splitter.cut(unsplit, 0)
            if first or (others and unsplit.lstrip(splitter.blanks)[:1] in {*splitter.hard}):
                field.append((BARE, first))
            if others:
                if field:
                    _finish(sh, field, fields)
                last = others.pop()
                for other in others:
                    fields += sh.glob(other, other) if has_wildcards(other) else (other,)
                field = [(BARE, last)] if last else []
            unsplit = ""
        if kind == BREAK:
            if field:
                _finish(sh, field, fields)
                field = []
        elif kind == QUOTED or text:
            field.append((kind, text))
    return fields

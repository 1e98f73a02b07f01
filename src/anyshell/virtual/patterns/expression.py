"""Compiled regular expressions: what commands call."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, AnyStr, Protocol, TypeVar

from anyshell.virtual.lib.limits import check_budget, reserve
from anyshell.virtual.lib.streams import decode, encode

from .dialects import (
    BRE,
    C_LOCALE,
    CAPTURED,
    EXACT,
    FINDING,
    FIXED,
    FROM_RUN_START,
    IGNORE_CASE,
    LINES,
    ONIGURUMA,
    PCRE,
    TESTING,
    TO_LINE_END,
    VERBOSE,
    WHOLE,
    WORD,
)

if TYPE_CHECKING:
    import re

    from .lines import LineFinder
    from .program import Program

_SPECIAL = frozenset("\\.[*^$+?(){|\n")
_BASIC_SPECIAL = frozenset("\\.[*^$\n")
_ESCAPES = {ord(character): "\\" + character for character in "\\.[]*^$+?(){}|"}
_CACHE_SIZE = 512
_CACHED_LENGTH = 4096
_LONG_SUBJECT = 1 << 16
_WORTH_A_SHAPE = 2000
_MOST_AT_ONCE = 1 << 20  # matches that one uninterruptible call may gather
_LARGE_RESULT = 1 << 24
_cache: dict[tuple[str | tuple[str, ...], int, int], Regex] = {}

Text_co = TypeVar("Text_co", str, bytes, covariant=True)


class Match(Protocol[Text_co]):
    """Offsets count in the subject's own units: characters of a `str`, bytes of a `bytes`."""

    def __getitem__(self, group: int, /) -> Text_co | Any: ...
    def groups(self) -> tuple[Text_co | Any, ...]: ...
    def start(self, group: int = 0, /) -> int: ...
    def end(self, group: int = 0, /) -> int: ...
    def span(self, group: int = 0, /) -> tuple[int, int]: ...


def compile_regex(pattern: str | tuple[str, ...], dialect: int, flags: int = 0) -> Regex:
    """Compile a pattern, or several of which any may match. Raises PatternError."""
    key = (pattern, dialect, flags)
    compiled = _cache.get(key)
    if compiled is None:
        sources = (pattern,) if isinstance(pattern, str) else pattern
        compiled = Regex(sources, dialect, flags)
        if sum(map(len, sources)) <= _CACHED_LENGTH:
            if len(_cache) >= _CACHE_SIZE:
                _cache.clear()
            _cache[key] = compiled
    return compiled


def escape_regex(text: str) -> str:
    """A pattern that matches the text itself, in ERE and the Perl family."""
    return text.translate(_ESCAPES)


class Regex:
    """One pattern for `str` and `bytes` subjects alike."""

    __slots__ = (
        "_bytes",
        "_nullable",
        "_program",
        "_quick",
        "_quick_length",
        "_sources",
        "_words",
        "dialect",
        "finder",
        "flags",
        "groups",
        "literal",
        "names",
        "warnings",
    )

    def __init__(self, sources: tuple[str, ...], dialect: int, flags: int) -> None:
        self._sources = sources
        self.dialect = dialect
        self.flags = flags
        self.groups = 0
        self.names: dict[str, int] = {}  # each named group's number
        self.warnings: list[str] = []
        self.literal: str | None = None  # the only text that matches, if the pattern is just that
        self.finder: LineFinder | None = None  # kept here by `line_finder`
        self._bytes = b""
        self._program: Program | None = None
        self._nullable: bool | None = None
        self._quick_length = -1
        self._quick: dict[int, re.Pattern[Any]] = {}
        special = _BASIC_SPECIAL if dialect == BRE else _SPECIAL
        plain = not flags & VERBOSE and (dialect == FIXED or all(map(special.isdisjoint, sources)))
        self._words = list(sources) if plain else None
        if plain and len(sources) == 1 and sources[0] and not flags & (IGNORE_CASE | WORD | WHOLE):
            self.literal = sources[0]
            self._bytes = encode(sources[0])
        elif not plain:
            program = self.program
            self.groups, self.names, self.warnings = program.groups, program.names, program.warnings
            if literal := program.literal:
                self.literal, self._bytes = literal, literal.encode()

    @property
    def words(self) -> list[str]:
        """The pattern's alternatives, if each is plain text. Flags still apply to them."""
        if self._words is None:
            program = self.program
            is_raw = self.flags & C_LOCALE and not all(map(str.isascii, program.words))
            self._words = (
                [] if is_raw or program.flags & ~self.flags & IGNORE_CASE else program.words
            )
        return self._words

    @property
    def program(self) -> Program:
        if self._program is None:
            from .program import parse

            self._program = parse(self._sources, self.dialect, self.flags)
            self._quick_length = -1 if self.literal else self._program.safe_length
        return self._program

    @property
    def nullable(self) -> bool:
        """Whether a match may be empty."""
        if self._nullable is None:
            from .analysis import nullable

            self._nullable = (
                "" in self.words
                if self.words
                else (
                    nullable(self.program.tree) or any("\\K" in source for source in self._sources)
                )
            )
        return self._nullable

    def _prepare(self, subject: str | bytes, shape: int) -> tuple[re.Pattern[Any], Any]:
        """The engine for a subject, and the subject itself or, if need be, its decoded text."""
        program = self._program or self.program
        if len(subject) <= self._quick_length and subject.isascii():
            # By far the commonest case, and so the one with the cheapest look-up.
            key = shape if isinstance(subject, str) else ~shape
            engine = self._quick.get(key)
            if engine is None:
                engine = self._quick[key] = program.engine(key < 0, True, 0, shape)
            return engine, subject
        length = program.reach(subject)
        if isinstance(subject, str):
            return program.engine(False, subject.isascii(), length, shape), subject
        if subject.isascii() or program.reads_bytes:
            return program.engine(True, True, length, shape), subject
        return program.engine(False, False, length, shape), decode(subject)

    def tester(
        self, block: bytes, shape: int = TESTING, *, bytewise: bool = False
    ) -> tuple[re.Pattern[Any], Any]:
        """As `_prepare`, for a block of lines. With `bytewise` it is never decoded."""
        program = self.program
        if bytewise or program.reads_bytes or block.isascii():
            return program.engine(True, True, program.reach(block), shape), block
        return program.engine(False, False, program.reach(block), shape), decode(block)

    def direct(self, positions: bool) -> tuple[re.Pattern[str], int, bool]:
        """The engine itself, for the hottest loops over `str` subjects.

        With it come the longest subject that it may be given, and whether only an ASCII one.
        Without `positions`, only whether it matches is right.
        """
        program = self.program
        length, narrow = program.safe_length, program.names_classes
        engine = program.engine(False, narrow, 0, positions)
        return engine, length if length >= 0 else 1 << 62, narrow

    def test(self, subject: str | bytes) -> bool:
        """Whether the pattern matches anywhere. Cheaper than `search`."""
        if self.literal is not None:
            if isinstance(subject, str):
                return self.literal in subject
            return subject.find(self._bytes) >= 0  # `in` first tries to read bytes as a number
        if len(subject) <= self._quick_length and subject.isascii():
            engine = self._quick.get(TESTING if isinstance(subject, str) else ~TESTING)
            if engine is not None:
                return engine.search(subject) is not None
        engine, text = self._prepare(subject, TESTING)
        return engine.search(text) is not None

    def search(self, subject: AnyStr, start: int = 0) -> Match[AnyStr] | None:
        """The first match from `start` on; anchors still see the text before it."""
        engine, text = self._prepare(subject, EXACT)
        if text is subject:
            return engine.search(text, start)
        found: Any = engine.search(text, len(decode(subject[:start])))  # type: ignore[arg-type]
        return found and _EncodedMatch(found, 0, 0)

    def match(self, subject: AnyStr, start: int = 0) -> Match[AnyStr] | None:
        """The match that begins exactly at `start`."""
        engine, text = self._prepare(subject, EXACT)
        if text is subject:
            return engine.match(text, start)
        found: Any = engine.match(text, len(decode(subject[:start])))  # type: ignore[arg-type]
        return found and _EncodedMatch(found, 0, 0)

    def finditer(self, subject: AnyStr) -> Iterator[Match[AnyStr]]:
        """Successive matches. Only PCRE and Oniguruma count an empty one right after another."""
        engine, text = self._prepare(subject, EXACT)
        matches: Iterator[Any] = engine.finditer(text)
        if self.nullable and self.dialect not in (PCRE, ONIGURUMA):
            matches = _without_adjoining_empty(matches)
        if len(subject) > _LONG_SUBJECT:
            matches = _polled(matches)
        return matches if text is subject else _encoded_matches(matches, text)

    def findall(self, subject: AnyStr) -> list[AnyStr]:
        """The text of each match that is not empty."""
        if len(subject) > _MOST_AT_ONCE:
            return [each[0] for each in self.finditer(subject) if each[0]]
        in_bulk = len(subject) > _WORTH_A_SHAPE and not self.nullable and self.program.finds_in_bulk
        engine, text = self._prepare(subject, FINDING if in_bulk else EXACT)
        if self.groups and not in_bulk:
            found = [each[0] for each in engine.finditer(text)]
        else:
            found = engine.findall(text)
        if self.nullable:
            found = list(filter(None, found))
        if text is subject or not found:
            return found
        if self.flags & LINES:
            return encode("\n".join(found)).split(b"\n")  # type: ignore[return-value]
        return list(map(encode, found))  # type: ignore[arg-type]

    def split(self, subject: AnyStr) -> list[AnyStr]:
        """The text between matches, leaving out groups. An empty match separates nothing."""
        if self.literal is not None:
            return subject.split(self.literal if isinstance(subject, str) else self._bytes)
        engine, text = self._prepare(subject, EXACT)
        if self.nullable:
            pieces, start = [], 0
            for found in engine.finditer(text):
                if found[0]:
                    pieces.append(text[start : found.start()])
                    start = found.end()
            pieces.append(text[start:])
        else:
            pieces = engine.split(text)
            pieces = pieces[:: self.groups + 1] if self.groups else pieces
        return pieces if text is subject else list(map(encode, pieces))  # type: ignore[arg-type]

    def substitute(
        self,
        template: Sequence[AnyStr | int] | Callable[[Match[AnyStr]], AnyStr],
        subject: AnyStr,
        count: int = 0,
        skip: int = 0,
    ) -> tuple[AnyStr, int]:
        """Replace `count` matches (0: all) after the first `skip`; also says how many were.

        A template is a function of the match, or pieces: text, and numbers of groups.
        """
        if count == 1 and not skip and self.literal is None and not callable(template):
            return self._substitute_first(template, subject)
        if callable(template) or skip or (self.nullable and not self._empties_are_plain()):
            return self._substitute_each(template, subject, count, skip)
        if self.literal is None:
            shape = EXACT | (CAPTURED if 0 in template else 0)
            shape |= FROM_RUN_START if self.nullable else 0
            return self._substitute_all(template, subject, count, shape)
        old: Any = self.literal if isinstance(subject, str) else self._bytes
        new: Any = template[0] if len(template) == 1 else 0
        if isinstance(new, int):
            new = subject[:0].join([old if isinstance(piece, int) else piece for piece in template])
        if len(subject) * len(new) > _LARGE_RESULT * len(old):
            reserve(len(subject) + (count or subject.count(old)) * len(new))
        result = subject.replace(old, new, count or -1)
        if len(new) != len(old):
            return result, (len(result) - len(subject)) // (len(new) - len(old))
        return result, min(subject.count(old), count or len(subject))

    def _empties_are_plain(self) -> bool:
        from .analysis import empties_are_plain

        return self.dialect not in (PCRE, ONIGURUMA) and empties_are_plain(self.program.tree)

    def substitute_in_lines(self, template: Sequence[bytes | int], block: bytes) -> bytes | None:
        """Replace the first match of each line, or give None if one scan cannot do that.

        The pattern must have the LINES flag, and the block must end in a newline.
        """
        if self.program.searches_longest:
            return None
        shape = EXACT | TO_LINE_END | FROM_RUN_START | (CAPTURED if 0 in template else 0)
        return self._substitute_all([*template, self.groups + 1], block, 0, shape)[0]

    def _substitute_first(
        self, template: Sequence[AnyStr | int], subject: AnyStr
    ) -> tuple[AnyStr, int]:
        engine, text = self._prepare(subject, EXACT | FROM_RUN_START)
        found: Any = engine.search(text)
        if found is None:
            return subject, 0
        if text is not subject:
            found = _EncodedMatch(found, 0, 0)
        if len(subject) * len(template) > _LARGE_RESULT:
            reserve(len(subject) + sum(len(found[p] or "") for p in template if isinstance(p, int)))
        start, end = found.span()
        if len(template) == 1 and not isinstance(template[0], int):
            return subject[:start] + template[0] + subject[end:], 1
        pieces = [subject[:start]]
        for piece in template:
            pieces.append(found[piece] or subject[:0] if isinstance(piece, int) else piece)
        pieces.append(subject[end:])
        return subject[:0].join(pieces), 1

    def _substitute_all(
        self, template: Sequence[AnyStr | int], subject: AnyStr, count: int, shape: int
    ) -> tuple[AnyStr, int]:
        """Split at the matches and weave the template in, with no Python step for each match."""
        engine, text = self._prepare(subject, shape)
        parts = engine.split(text, count or (0 if shape & TO_LINE_END else _MOST_AT_ONCE))
        if len(parts) == 1:
            return subject, 0
        shift = bool(shape & CAPTURED)
        stride = self.groups + 1 + shift + bool(shape & TO_LINE_END)
        matches = (len(parts) - 1) // stride
        if matches == _MOST_AT_ONCE and not shape & TO_LINE_END:
            return self._substitute_each(template, subject, count, 0)
        pieces: Sequence[Any] = template
        if text is not subject:
            pieces = [decode(piece) if isinstance(piece, bytes) else piece for piece in template]
        if len(subject) * len(pieces) > 1 << 12:
            fixed = sum(8 if isinstance(piece, int) else 8 + len(piece) for piece in pieces)
            copies = 1 + sum(isinstance(piece, int) for piece in pieces)
            if (size := matches * fixed + copies * len(subject)) > _LARGE_RESULT:
                reserve(size)
        if len(pieces) == 1 and not isinstance(pieces[0], int):
            result = pieces[0].join(parts[::stride] if stride > 1 else parts)
        else:
            width = len(pieces) + 1
            woven = [None, *pieces] * matches
            woven.append(None)
            woven[::width] = parts[::stride]
            for index, piece in enumerate(pieces, 1):
                if isinstance(piece, int):
                    woven[index::width] = parts[piece + shift :: stride]
            result = text[:0].join(filter(None, woven))
        return result if text is subject else encode(result), matches  # type: ignore[return-value]

    def _substitute_each(
        self,
        template: Sequence[AnyStr | int] | Callable[[Match[AnyStr]], AnyStr],
        subject: AnyStr,
        count: int,
        skip: int,
    ) -> tuple[AnyStr, int]:
        empty = subject[:0]
        pieces: list[AnyStr] = []
        copied = replaced = size = 0
        allowed = _LARGE_RESULT
        for found in self.finditer(subject):
            if skip:
                skip -= 1
                continue
            if callable(template):
                new = template(found)
            else:
                new = empty.join([found[p] or empty if isinstance(p, int) else p for p in template])
            start, end = found.span()
            pieces += (subject[copied:start], new)
            copied = end
            replaced += 1
            size += len(new) + 16
            if size > allowed:
                reserve(size + len(subject))
                allowed += _LARGE_RESULT
            if replaced == count:
                break
        if not replaced:
            return subject, 0
        pieces.append(subject[copied:])
        return empty.join(pieces), replaced


def _polled(matches: Iterator[re.Match[Any]]) -> Iterator[re.Match[Any]]:
    for found in matches:
        yield found
        check_budget()


def _without_adjoining_empty(matches: Iterator[re.Match[Any]]) -> Iterator[re.Match[Any]]:
    previous_end = -1
    for found in matches:
        if found.end() != previous_end:
            previous_end = found.end()
            yield found


def _encoded_matches(matches: Iterator[re.Match[str]], text: str) -> Iterator[Any]:
    index = offset = 0
    for found in matches:
        offset += len(encode(text[index : found.start()]))
        index = found.start()
        yield _EncodedMatch(found, index, offset)


class _EncodedMatch:
    """A match in decoded text, seen as one in the bytes; character `index` is at byte `offset`."""

    __slots__ = ("_index", "_match", "_offset")

    def __init__(self, match: re.Match[str], index: int, offset: int) -> None:
        self._match = match
        self._index = index
        self._offset = offset

    def __getitem__(self, group: int) -> bytes | None:
        text = self._match[group]
        return None if text is None else encode(text)

    def groups(self) -> tuple[bytes | None, ...]:
        return tuple(None if text is None else encode(text) for text in self._match.groups())

    def start(self, group: int = 0) -> int:
        return self._byte_offset(self._match.start(group))

    def end(self, group: int = 0) -> int:
        return self._byte_offset(self._match.end(group))

    def span(self, group: int = 0) -> tuple[int, int]:
        return self.start(group), self.end(group)

    def _byte_offset(self, index: int) -> int:
        text = self._match.string
        if index >= self._index:
            return self._offset + len(encode(text[self._index : index]))
        return -1 if index < 0 else self._offset - len(encode(text[index : self._index]))

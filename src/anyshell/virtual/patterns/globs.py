"""Shell patterns, for matching names and for trimming and replacing in strings."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Protocol

from anyshell.virtual.lib.characters import tolower

from .dialects import IGNORE_CASE

EXTGLOB = 2  # ?(a|b), *(..), +(..), @(..) and !(..)
PATHNAME = 4  # only a slash matches a slash
PERIOD = 8  # only a period matches a leading period
NO_ESCAPE = 16  # a backslash is an ordinary character
LEADING_DIR = 32  # a match of the part before any slash is enough

_ESCAPES = {ord(character): "\\" + character for character in "\\*?[]()|!@+^-"}
_CACHE_SIZE = 1024
_CACHED_LENGTH = 1024
_cache: dict[tuple[str, int], Glob] = {}


class Matcher(Protocol):
    def matches(self, text: str) -> bool: ...

    def end(self, text: str, start: int, longest: bool) -> int:
        """Where the shortest or longest match that begins at `start` ends, or -1."""

    def search(self, text: str, start: int) -> tuple[int, int] | None:
        """The leftmost longest match from `start` on."""

    def reversed(self) -> Matcher:
        """The matcher of the same strings written backwards."""


def compile_glob(pattern: str, flags: int = 0) -> Glob:
    """Compile a shell pattern. Any text is a valid one. IGNORE_CASE is among the flags."""
    key = (pattern, flags)
    compiled = _cache.get(key)
    if compiled is None:
        compiled = Glob(pattern, flags)
        if len(pattern) <= _CACHED_LENGTH:
            if len(_cache) >= _CACHE_SIZE:
                _cache.clear()
            _cache[key] = compiled
    return compiled


def escape_glob(text: str) -> str:
    """A pattern that matches the text itself, also inside brackets and extended groups."""
    return text.translate(_ESCAPES)


class Glob:
    """`match(text)` says whether the whole text matches. The other methods heed no path flag."""

    __slots__ = ("_backward", "_fold", "_matcher", "literal", "match")

    def __init__(self, pattern: str, flags: int) -> None:
        self._fold = bool(flags & IGNORE_CASE)
        self._backward: Matcher | None = None
        self._matcher = _matcher(pattern, flags)
        self.literal: str | None = None  # the unescaped text, if the pattern has no wildcard
        match: Callable[[str], bool] = self._matcher.matches
        if isinstance(self._matcher, Stars):
            match = self._matcher.quickest()
            if len(self._matcher.parts) == 1:
                self.literal = self._matcher.parts[0]
            if self._fold:
                self._matcher = Stars([tolower(part) for part in self._matcher.parts])
                match = self._matcher.quickest()
        if self._fold:
            match = _folding(match)
        if flags & PATHNAME and self.literal is None:
            match = _by_component(pattern, flags)
        elif flags & PERIOD:
            match = _guarding_period(match, pattern, flags)
        self.match: Callable[[str], bool] = _or_leading(match) if flags & LEADING_DIR else match

    def prefix_length(self, text: str, longest: bool) -> int:
        """The length of the shortest or longest matching prefix, or -1."""
        return self._matcher.end(tolower(text) if self._fold else text, 0, longest)

    def suffix_length(self, text: str, longest: bool) -> int:
        """The length of the shortest or longest matching suffix, or -1."""
        if self._backward is None:
            self._backward = self._matcher.reversed()
        return self._backward.end((tolower(text) if self._fold else text)[::-1], 0, longest)

    def remove_prefix(self, text: str, longest: bool) -> str:
        length = self.prefix_length(text, longest)
        return text[length:] if length > 0 else text

    def remove_suffix(self, text: str, longest: bool) -> str:
        length = self.suffix_length(text, longest)
        return text[:-length] if length > 0 else text

    def search(self, text: str, start: int = 0) -> tuple[int, int] | None:
        """The start and end of the leftmost longest match from `start` on."""
        return self._matcher.search(tolower(text) if self._fold else text, start)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Successive matches, as `${text//pattern/}` takes them."""
        search = self._matcher.search
        text = tolower(text) if self._fold else text
        start = 0
        while span := search(text, start):
            yield span
            start = span[1] + (span[0] == span[1])
            if start >= len(text):
                return


class Stars:
    """Literal parts with a star between each two: string methods are all that it needs."""

    __slots__ = ("parts",)

    def __init__(self, parts: list[str]) -> None:
        self.parts = parts

    def quickest(self) -> Callable[[str], bool]:
        first, last = self.parts[0], self.parts[-1]
        if len(self.parts) == 1:
            return first.__eq__
        if len(self.parts) == 2 and not first:
            return lambda text: text.endswith(last)
        if len(self.parts) == 2 and not last:
            return lambda text: text.startswith(first)
        if len(self.parts) == 3 and not first and not last:
            middle = self.parts[1]
            return lambda text: middle in text
        return self.matches

    def matches(self, text: str) -> bool:
        return self.end(text, 0, True) == len(text)

    def end(self, text: str, start: int, longest: bool) -> int:
        parts = self.parts
        if not text.startswith(parts[0], start):
            return -1
        start += len(parts[0])
        if len(parts) == 1:
            return start
        for part in parts[1:-1]:
            start = text.find(part, start)
            if start < 0:
                return -1
            start += len(part)
        last = parts[-1]
        start = text.rfind(last, start) if longest else text.find(last, start)
        return start + len(last) if start >= 0 else -1

    def search(self, text: str, start: int) -> tuple[int, int] | None:
        # If the rest fails after the first place where the first part fits, it fails after any.
        start = text.find(self.parts[0], start)
        end = self.end(text, start, True) if start >= 0 else -1
        return (start, end) if end >= 0 else None

    def reversed(self) -> Stars:
        return Stars([part[::-1] for part in self.parts[::-1]])


def _matcher(pattern: str, flags: int) -> Matcher:
    if "?" in pattern or "[" in pattern or "\\" in pattern or (flags & EXTGLOB and "(" in pattern):
        from .wildcards import build_matcher

        built = build_matcher(
            pattern,
            bool(flags & EXTGLOB),
            not flags & NO_ESCAPE,
            tolower,
            bool(flags & IGNORE_CASE),
        )
        return Stars(built) if isinstance(built, list) else built
    return Stars(pattern.split("*"))


def _folding(match: Callable[[str], bool]) -> Callable[[str], bool]:
    return lambda text: match(tolower(text))


def _by_component(pattern: str, flags: int) -> Callable[[str], bool]:
    flags &= ~(PATHNAME | LEADING_DIR)
    tests = [Glob(part, flags).match for part in pattern.replace("\\/", "/").split("/")]

    def match(text: str) -> bool:
        names = text.split("/")
        return len(names) == len(tests) and all(
            test(name) for test, name in zip(tests, names, strict=True)
        )

    return match


def _guarding_period(
    match: Callable[[str], bool], pattern: str, flags: int
) -> Callable[[str], bool]:
    if pattern.startswith((".", "\\.")):
        return match
    if flags & EXTGLOB and pattern[1:2] == "(" and pattern[0] in "?*+@":
        # A group lets a hidden name through only by an alternative that spells the period.
        from .wildcards import hidden_matcher

        hidden = hidden_matcher(pattern, tolower, bool(flags & IGNORE_CASE))
        return lambda text: match(text) and (not text.startswith(".") or hidden(text))
    return lambda text: match(text) and not text.startswith(".")


def _or_leading(match: Callable[[str], bool]) -> Callable[[str], bool]:
    return lambda text: match(text) or any(match(text[:i]) for i, c in enumerate(text) if c == "/")

"""Shell patterns that need more than string methods: `?`, brackets and extended groups."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from anyshell.virtual.lib.limits import check_budget

from .dialects import MAX_NESTING
from .emit import Emitter
from .engines import compile_bounded, compile_source
from .tree import ASCII, CLASSES, LOWER, UPPER, WORD_CLASS, Chars, Text

_CLASSES = CLASSES | {"word": WORD_CLASS, "ascii": (ASCII, "")}
_ANY = Chars(negated=True)
_STEP_LIMIT = 20_000_000


class Extended(NamedTuple):
    operator: str
    branches: list[list[Item]]


Item = Text | Chars | Extended | None  # None is a star


def build_matcher(
    pattern: str, extended: bool, escapes: bool, lower: Callable[[str], str], fold: bool
) -> list[str] | Segments | Positions:
    """The pattern's matcher or, if stars are its only wildcards, the text between them."""
    items = _Parser(pattern, extended, escapes, lower if fold else None).items()
    if any(isinstance(item, Extended) for item in items):
        return Positions(items)
    segments: list[list[Text | Chars]] = [[]]
    for item in items:
        if isinstance(item, Text | Chars):
            segments[-1].append(item)
        else:
            segments.append([])
    if any(isinstance(item, Chars) for item in items):
        return Segments(segments)
    if fold:
        return build_matcher(pattern, extended, escapes, lower, False)
    return ["".join(item.text for item in part if isinstance(item, Text)) for part in segments]


def hidden_matcher(pattern: str, lower: Callable[[str], str], fold: bool) -> Callable[[str], bool]:
    """Matches names whose first character the pattern gives literally."""
    matcher = Positions(_Parser(pattern, True, True, lower if fold else None).items(), hidden=True)
    return lambda text: matcher.matches(lower(text) if fold else text)


class _Parser:
    def __init__(
        self, pattern: str, extended: bool, escapes: bool, lower: Callable[[str], str] | None
    ) -> None:
        self._pattern = pattern
        self._extended = extended
        self._escapes = escapes
        self._lower = lower
        self._at = 0
        self._unclosed = False

    def items(self, depth: int = 0) -> list[Item]:
        pattern = self._pattern
        items: list[Item] = []
        while self._at < len(pattern) and not (depth and pattern[self._at] in "|)"):
            character = pattern[self._at]
            self._at += 1
            if character in "?*+@!" and (group := self._group(character, depth)):
                items.append(group)
            elif character == "*":
                if not items or items[-1] is not None:
                    items.append(None)
            elif character == "?":
                items.append(_ANY)
            elif character == "[" and (members := self._bracket()):
                items.append(members)
            else:
                if character == "\\" and self._escapes and self._at < len(pattern):
                    character = pattern[self._at]
                    self._at += 1
                items.append(Text(self._lower(character) if self._lower else character))
        return items

    def _group(self, operator: str, depth: int) -> Extended | None:
        start = self._at
        if not self._extended or not self._pattern.startswith("(", start):
            return None
        branches = []
        while depth < MAX_NESTING and not self._unclosed:
            self._at += 1
            branches.append(self.items(depth + 1))
            if self._pattern.startswith(")", self._at):
                self._at += 1
                return Extended(operator, branches)
            self._unclosed = self._at >= len(self._pattern)
        self._at = start
        return None

    def _bracket(self) -> Chars | None:
        """The set after a `[`, or None if it is never closed."""
        pattern, opened = self._pattern, self._at
        if pattern.find("]", opened) < 0:
            return None
        members = Chars(negated=pattern[opened] in "!^")
        start = self._at = opened + members.negated
        while self._at < len(pattern):
            if pattern[self._at] == "]" and self._at > start:
                self._at += 1
                if self._lower:
                    members.mask |= (members.mask & UPPER) << 32 & LOWER
                return members
            first = last = self._member(members)
            ahead = pattern[self._at : self._at + 2]
            if first and len(ahead) == 2 and ahead[0] == "-" and ahead[1] != "]":
                self._at += 1
                last = self._member(members)
            if first and self._lower:
                first, last = self._lower(first), self._lower(last)
            if first and first <= last:
                members.add_range(first, last)
        self._at = opened
        return None

    def _member(self, members: Chars) -> str:
        pattern, at = self._pattern, self._at
        character, kind = pattern[at], pattern[at + 1 : at + 2]
        self._at += 1
        if character == "\\" and self._escapes and kind:
            self._at += 1
            return kind
        if character == "[" and kind in (":", ".", "="):
            end = pattern.find(kind + "]", at + 2, at + 40)
            if end >= 0:
                self._at = end + 2
                name = pattern[at + 2 : end]
                if kind != ":":
                    return name if len(name) == 1 else ""
                members.add_class(_CLASSES.get(name, (0, "")))
                return ""
        return character


def _compile(nodes: list[Text | Chars | str], narrow: bool, slow: bool) -> re.Pattern[str]:
    emitter = Emitter(narrow=narrow, lines=False, raw=False, any_byte=True)
    source = "".join([node if isinstance(node, str) else emitter.emit(node) for node in nodes])
    if slow or emitter.needs_regex:
        return compile_bounded(source, fold=False, narrow=narrow, posix=False, slow=slow)
    return compile_source(source, fold=False, narrow=narrow)


class Segments:
    """Runs of single characters with a star between each two.

    Each inner run may take the first place where it fits, so nothing is ever tried twice.
    """

    __slots__ = ("_engines", "_safe_length", "_segments")

    def __init__(self, segments: list[list[Text | Chars]]) -> None:
        self._segments = segments
        self._safe_length = _STEP_LIMIT // max(map(len, segments))
        self._engines: dict[tuple[str, bool, bool], re.Pattern[str]] = {}

    def _engine(self, goal: str, text: str) -> re.Pattern[str]:
        key = (goal, text.isascii(), len(text) > self._safe_length)
        engine = self._engines.get(key)
        if engine is None:
            first, *rest = self._segments
            nodes: list[Text | Chars | str] = [*first]
            if rest and goal != "first":
                for segment in rest[:-1]:
                    nodes += ["(?>(?s:.*?)", *segment, ")"]
                nodes += ["(?s:.*?)" if goal == "shortest" else "(?s:.*)", *rest[-1]]
            nodes.append("\\Z" if goal == "whole" else "")
            engine = self._engines[key] = _compile(nodes, key[1], key[2])
        return engine

    def matches(self, text: str) -> bool:
        return self._engine("whole", text).match(text) is not None

    def end(self, text: str, start: int, longest: bool) -> int:
        found = self._engine("longest" if longest else "shortest", text).match(text, start)
        return found.end() if found else -1

    def search(self, text: str, start: int) -> tuple[int, int] | None:
        found = self._engine("first", text).search(text, start)
        if found is None or len(self._segments) == 1:
            return found and found.span()
        end = self.end(text, found.start(), True)
        return (found.start(), end) if end >= 0 else None

    def reversed(self) -> Segments:
        return Segments([segment[::-1] for segment in self._segments[::-1]])


class Positions:
    """Extended patterns, matched by carrying the set of positions reached as an integer's bits.

    A regular expression could not say `!(...)`, and would backtrack on the other groups.
    """

    __slots__ = ("_hidden", "_items", "_last")

    def __init__(self, items: list[Item], hidden: bool = False) -> None:
        self._items = items
        self._hidden = hidden
        self._last: _Subject | None = None

    def _subject(self, text: str) -> _Subject:
        """Successive searches of one text share its character masks."""
        subject = self._last
        if subject is None or subject.text is not text:
            subject = _Subject(text, self._hidden)
            self._last = subject if len(text) < 100_000 else None
        return subject

    def _ends(self, text: str, start: int) -> int:
        return self._subject(text).advance(self._items, 1 << start)

    def matches(self, text: str) -> bool:
        return bool(self._ends(text, 0) >> len(text))

    def end(self, text: str, start: int, longest: bool) -> int:
        ends = self._ends(text, start)
        return (ends if longest else ends & -ends).bit_length() - 1

    def search(self, text: str, start: int) -> tuple[int, int] | None:
        subject = self._subject(text)
        for at in range(start, len(text) + 1):
            if ends := subject.advance(self._items, 1 << at):
                return at, ends.bit_length() - 1
            check_budget()
        return None

    def reversed(self) -> Positions:
        return Positions(_backwards(self._items))


def _backwards(items: list[Item]) -> list[Item]:
    return [
        Extended(item.operator, [_backwards(branch) for branch in item.branches])
        if isinstance(item, Extended)
        else item
        for item in items[::-1]
    ]


class _Subject:
    __slots__ = ("_every", "_masks", "_wild", "text")

    def __init__(self, text: str, hidden: bool) -> None:
        self.text = text
        self._every = (2 << len(text)) - 1
        self._wild = self._every - hidden  # where a wildcard may begin
        self._masks: dict[Text | Chars, int] = {}

    def advance(self, items: list[Item], reached: int) -> int:
        for item in items:
            if not reached:
                break
            if item is None:
                reached &= self._wild
                reached = self._every & -(reached & -reached)
            elif isinstance(item, Extended):
                reached = self._group(item, reached)
            else:
                reached = (reached & self._mask(item)) << 1
        return reached

    def _mask(self, item: Text | Chars) -> int:
        """The positions whose character the item matches."""
        mask = self._masks.get(item)
        if mask is None:
            present = "".join(set(self.text))
            if isinstance(item, Text):
                members = [item.text]
            else:
                members = _compile([item], present.isascii(), False).findall(present)
            bits = dict.fromkeys(map(ord, present), "0") | dict.fromkeys(map(ord, members), "1")
            mask = int("0" + self.text.translate(bits)[::-1], 2)
            mask = self._masks[item] = mask if isinstance(item, Text) else mask & self._wild
        return mask

    def _once(self, group: Extended, reached: int) -> int:
        ends = 0
        for branch in group.branches:
            ends |= self.advance(branch, reached)
        return ends

    def _group(self, group: Extended, reached: int) -> int:
        ends = reached if group.operator in "?*" else 0
        if group.operator in "?@":
            return ends | self._once(group, reached)
        if group.operator == "!":
            reached &= self._wild
            while reached:
                start = reached & -reached
                ends |= self._every & -start & ~self._once(group, start)
                reached ^= start
                check_budget()
            return ends
        while reached := self._once(group, reached) & ~ends:
            ends |= reached
            check_budget()
        return ends

"""A parsed pattern, and the compiled forms of it that each kind of subject needs."""

from __future__ import annotations

import re
from itertools import count, repeat
from typing import Any

from . import analysis
from .dialects import (
    C_LOCALE,
    CAPTURED,
    CRLF,
    FINDING,
    FIXED,
    FROM_RUN_START,
    IGNORE_CASE,
    LINE_REST,
    LINES,
    LONGEST,
    MATCHING_LINE,
    MAX_PATTERN_LENGTH,
    MULTILINE,
    OTHER_LINE,
    PCRE,
    TESTING,
    TO_LINE_END,
    TOO_BIG,
    WHOLE,
    WORD,
    PatternError,
)
from .emit import Emitter
from .engines import compile_bounded, compile_source
from .posix import PosixParser
from .tree import (
    CRLF_END,
    NEWLINE,
    WORD_CLASS,
    Anchor,
    Chars,
    Choice,
    Group,
    Node,
    Reference,
    Repeat,
    Sequence,
    Text,
    Verbatim,
    choice,
    sequence,
    trie,
)

_MANY_WORDS = 100  # so many are worth a trie even if the order of alternatives is lost
_MAX_UNROLLED = 300_000
_WINDOW = 256
_LARGEST_BLOCK = 600_000
_ACROSS_LINES = Emitter(narrow=True, lines=False, raw=True, any_byte=True)


class Program:
    __slots__ = (
        "_bound_by_lines",
        "_engines",
        "_reads_bytes",
        "_searches_longest",
        "any_byte",
        "flags",
        "fold",
        "groups",
        "names",
        "safe_length",
        "tree",
        "warnings",
        "words",
    )

    def __init__(self, tree: Node, flags: int, *, any_byte: bool = False) -> None:
        self.tree = tree
        self.flags = flags
        self.fold = bool(flags & IGNORE_CASE)
        self.any_byte = any_byte  # a negated set matches an undecodable byte too
        self.groups = 0
        self.names: dict[str, int] = {}
        self.warnings: list[str] = []
        self.words: list[str] = []  # the pattern's alternatives, if each is a literal
        ambiguity = analysis.Ambiguity(tree, self.fold)
        self.safe_length = ambiguity.safe_length
        self._bound_by_lines = bool(flags & LINES) and ambiguity.is_quadratic
        self._reads_bytes: bool | None = True if flags & C_LOCALE else None
        self._searches_longest: bool | None = None if flags & LONGEST else False
        self._engines: dict[tuple[bool, bool, bool, int], re.Pattern[Any]] = {}

    @property
    def reads_bytes(self) -> bool:
        """Whether bytes can be matched without decoding them, whatever they hold."""
        if self._reads_bytes is None:
            self._reads_bytes = analysis.reads_bytes(self.tree, self.fold)
        return self._reads_bytes

    @property
    def self_referring(self) -> bool:
        """Back-references and the like, which forbid rewriting the tree, also have no bound."""
        return self.safe_length < 0 and any(
            isinstance(node, Reference | Verbatim) for node in analysis.walk(self.tree)
        )

    @property
    def finds_in_bulk(self) -> bool:
        """Whether it can take the shape FINDING."""
        return not self.searches_longest and not any(
            isinstance(node, Reference | Verbatim) for node in analysis.walk(self.tree)
        )

    @property
    def literal(self) -> str:
        """The text that the pattern spells with escapes, if it is just that and ASCII."""
        text = self.tree.text if isinstance(self.tree, Text) and not self.fold else ""
        return text if text.isascii() and not (self.flags & LINES and "\n" in text) else ""

    @property
    def anchored(self) -> bool:
        """Whether a match can only begin at the start of a line-sized subject."""
        first = self.tree.items[0] if isinstance(self.tree, Sequence) else self.tree
        return isinstance(first, Anchor) and first.kind == "\\A"

    @property
    def names_newline(self) -> bool:
        """Whether some part of the pattern matches a newline and nothing else."""
        return any(
            (isinstance(node, Text) and "\n" in node.text)
            or (isinstance(node, Chars) and (node.mask, node.negated) == (NEWLINE, False))
            for node in analysis.walk(self.tree)
        )

    @property
    def names_classes(self) -> bool:
        """Whether text that is not ASCII takes Unicode's tables, which slow a match."""
        return bool(self.flags & (IGNORE_CASE | C_LOCALE)) or any(
            (isinstance(node, Chars) and "\\" in node.wide)
            or (isinstance(node, Anchor) and node.kind not in ("^", "$", "\\A", "\\z"))
            for node in analysis.walk(self.tree)
        )

    @property
    def character_run(self) -> tuple[str, bool]:
        """The members of the ASCII set that the pattern is, if it is one, and whether with `+`."""
        tree = self.tree
        repeats = isinstance(tree, Repeat) and (tree.low, tree.high, tree.mode) == (1, None, "")
        item = tree.item if isinstance(tree, Repeat) and repeats else tree
        if (
            self.fold
            or not isinstance(item, Chars)
            or item.negated
            or item.wide
            or item.mask >> 128
        ):
            return "", False
        return "".join([chr(code) for code in range(128) if item.mask >> code & 1]), repeats

    @property
    def may_cross_lines(self) -> bool:
        """Whether it could match a newline, or tell the subject's ends from those of a line."""
        return self.names_newline or any(
            (isinstance(node, Chars) and bool(node.mask & NEWLINE) != node.negated)
            or (isinstance(node, Anchor) and node.kind in ("\\A", "\\z"))
            for node in analysis.walk(self.tree)
        )

    @property
    def searches_longest(self) -> bool:
        """Whether the engine has to try every way of matching in order to find the longest."""
        if self._searches_longest is None:
            by_line = bool(self.flags & LINES)
            self._searches_longest = not analysis.greedy_is_longest(self.tree, self.fold, by_line)
        return self._searches_longest

    def reach(self, subject: str | bytes) -> int:
        """The length that bounds a search: the subject's, or a line's if they are all short."""
        size = len(subject)
        if not (self._bound_by_lines and self.safe_length < size <= _LARGEST_BLOCK):
            return size
        if analysis.starts_with_choice(self.tree):  # which the bounded engine finds sooner
            return size
        find: Any = subject.find
        starts = range(0, size - _WINDOW, _WINDOW)
        newlines = repeat("\n" if isinstance(subject, str) else b"\n")
        return size if -1 in map(find, newlines, starts, count(_WINDOW, _WINDOW)) else 2 * _WINDOW

    def engine(self, binary: bool, narrow: bool, length: int, shape: int) -> re.Pattern[Any]:
        """The compiled pattern for subjects of a type and length; `narrow` ones are ASCII."""
        key = (binary, narrow, length > self.safe_length, shape)
        engine = self._engines.get(key)
        if engine is None:
            engine = self._engines[key] = self._compile(*key)
        return engine

    def _compile(self, binary: bool, narrow: bool, slow: bool, shape: int) -> re.Pattern[Any]:
        tree = self.tree
        testing = shape in (TESTING, MATCHING_LINE, OTHER_LINE, LINE_REST)
        if not self.self_referring and testing:
            tree = analysis.for_testing(tree)
        elif (
            not self.self_referring
            and shape & FROM_RUN_START
            and (run := analysis.leading_run(tree))
        ):
            tree = Sequence([Group(run, "(?<!"), tree])
        if not slow:
            tree = analysis.first_spelled_out(tree)
        if shape == FINDING:
            tree = analysis.never_giving_back(tree)
        captured = bool(shape & CAPTURED)
        emitter = Emitter(
            narrow=narrow,
            lines=bool(self.flags & LINES),
            raw=bool(self.flags & C_LOCALE),
            any_byte=self.any_byte,
            shift=captured,
            captures=self.self_referring or not (testing or shape == FINDING),
        )
        text = emitter.emit(Group(tree) if captured else tree)
        if shape & TO_LINE_END:
            text += "(.*\\n)"
        elif shape == MATCHING_LINE:
            text = f"\\n({text.removeprefix('^')}.*)"
        elif shape == OTHER_LINE:
            text = f"\\n(?!{text.removeprefix('^')})(.*)"
        elif shape == LINE_REST:
            text += ".*\\n"
        elif shape == FINDING:
            text = f"({text}){self._idle_text(narrow)}"
        source = text.encode("latin-1") if binary else text
        posix = not testing and self.searches_longest
        if slow or posix or emitter.needs_regex:
            return compile_bounded(source, fold=self.fold, narrow=narrow, posix=posix, slow=slow)
        return compile_source(source, fold=self.fold, narrow=narrow)

    def _idle_text(self, narrow: bool) -> str:
        """What can be passed over after a match, where a search would try every character."""
        if self.anchored and self.flags & LINES:
            return "(?:.*\\n)?"
        if narrow and not self.fold and (start := analysis.run_then_literal(self.tree)):
            mark = 1 << ord(start[1])
            sets = [Chars(mask, negated=True) for mask in (mark, start[0] | mark)]
            return "(?:{}*{}|)".format(*map(_ACROSS_LINES.emit, sets))
        return ""


def parse(sources: tuple[str, ...], dialect: int, flags: int) -> Program:
    """The program that matches any one of the patterns."""
    if sum(map(len, sources)) > MAX_PATTERN_LENGTH:
        raise PatternError(TOO_BIG)
    if flags & C_LOCALE:
        sources = tuple(s.encode("utf-8", "surrogateescape").decode("latin-1") for s in sources)
    if dialect < PCRE:
        flags |= LONGEST
        parser: Any = PosixParser(dialect, flags)
    else:
        from .perl import PerlParser

        if len(sources) == 1 and sources[0].startswith("(?i)"):
            flags |= IGNORE_CASE
        parser = PerlParser(dialect, flags)
    try:
        tree = choice([Text(s) if dialect == FIXED else parser.parse(s) for s in sources])
        # `regex` writes out what must repeat, so each `+` around another doubles the program.
        grows = any("{" in source or source.count("+") > 8 for source in sources)
        if grows and analysis.unrolled_size(tree) > max(_MAX_UNROLLED, len(sources)):
            raise PatternError(TOO_BIG)
        words = _words(tree, flags)
        if flags & LONGEST or len(words) > _MANY_WORDS:
            tree = _longest_first(tree, flags)
        program = Program(_delimited(tree, dialect, flags), flags)
    except RecursionError:
        raise PatternError(TOO_BIG) from None
    program.groups, program.names, program.warnings = parser.groups, parser.names, parser.warnings
    program.words = words
    if program.safe_length < 0:
        # Only `regex` can tell whether it accepts the rarer constructs: ask now, not mid-match.
        program.engine(False, False, 0, TESTING)
    return program


def _words(tree: Node, flags: int) -> list[str]:
    while isinstance(tree, Group) and tree.opener in ("(", "(?:"):
        tree = tree.item
    branches = tree.items if isinstance(tree, Choice) else [tree]
    words = [branch.text for branch in branches if isinstance(branch, Text)]
    if len(words) < len(branches):
        return []
    if flags & IGNORE_CASE:
        words = [_lowered(word, flags) for word in words]
    return list(dict.fromkeys(words))


def _lowered(word: str, flags: int) -> str:
    if word.isascii():
        return word.lower()
    limit = "\x7f" if flags & C_LOCALE else "\U0010ffff"
    return "".join(c.lower() if c <= limit and len(c.lower()) == 1 else c for c in word)


def _longest_first(tree: Node, flags: int) -> Node:
    if isinstance(tree, Group):
        return Group(_longest_first(tree.item, flags), tree.opener)
    if isinstance(tree, Choice) and (words := _words(tree, flags)):
        return trie(words)
    return analysis.ends_first(tree, bool(flags & LINES))


def _delimited(tree: Node, dialect: int, flags: int) -> Node:
    if flags & WHOLE:
        start, end = ("^", "$") if flags & MULTILINE else ("\\A", "\\z")
        return sequence([Anchor(start), tree, Anchor(CRLF_END if flags & CRLF else end)])
    if flags & WORD:
        if dialect == PCRE:
            letter = Chars(WORD_CLASS[0])
            return Sequence([Group(letter, "(?<!"), tree, Group(letter, "(?!")])
        return sequence([Anchor("(?<!\\w)"), tree, Anchor("(?!\\w)")])
    return tree

"""A file beside all of its parents at once, in the "combined diff format" of git-diff(1)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from anyshell.gitformat import Item
from anyshell.linediff import compare_lines, lines_of
from anyshell.virtual.lib.streams import encode

from ..core.attributes import Attributes
from ..core.errors import Unsupported
from ..core.session import Git
from .hunks import content
from .pairs import Pair
from .patches import header_lines
from .settings import DiffSettings


class Combined(NamedTuple):
    path: str
    parents: list[Item]
    result: Item
    statuses: str = ""


def combine(against_each: list[list[Pair]]) -> list[Combined]:
    """The files that differ from every parent."""
    others = [{pair.path: pair for pair in pairs} for pairs in against_each]
    found = []
    for path, first in others[0].items():
        if all(path in each for each in others):
            pairs = [each[path] for each in others]
            statuses = "".join(pair.status for pair in pairs)
            found.append(Combined(path, [pair.old for pair in pairs], first.new, statuses))
    return found


class _Row:
    """A line of the result, with the lines that were lost before it. Sets hold parents' numbers."""

    def __init__(self, text: bytes | None) -> None:
        self.text = text
        self.new_to: frozenset[int] = frozenset()
        self.lost: list[tuple[bytes, frozenset[int]]] = []

    def lose(self, lines: list[bytes], parent: int) -> None:
        merged, at, own = [], 0, frozenset([parent])
        for a, b, c, d in compare_lines([text for text, _ in self.lost], lines):
            merged += [(text, who | own) for text, who in self.lost[at:a]]
            merged += self.lost[a:b] + [(text, own) for text in lines[c:d]]
            at = b
        self.lost = merged + [(text, who | own) for text, who in self.lost[at:]]


def _spans(rows: list[_Row], parents: int, context: int, dense: bool) -> list[tuple[int, int]]:
    """The rows of each hunk, without its context."""
    spans: list[list[int]] = []
    for at, row in enumerate(rows):
        if row.new_to or row.lost:
            last = spans[-1][-1] if spans else 0
            if spans and at - last - bool(rows[last].new_to) < max(context, 1):
                spans[-1].append(at)
            else:
                spans.append([at])
    kept: list[tuple[int, int]] = []
    for span in spans:
        sets = {rows[at].new_to for at in span} | {who for at in span for _, who in rows[at].lost}
        sets.discard(frozenset())
        if dense and len(sets) == 1 and len(sets.pop()) < parents:
            continue
        start, end = span[0], span[-1] + bool(rows[span[-1]].new_to)
        if kept and start - kept[-1][1] < 2 * context:
            start = kept.pop()[0]
        kept.append((start, end))
    return kept


def _hunks(
    sides: list[bytes], result: bytes, settings: DiffSettings, dense: bool
) -> Iterator[bytes]:
    lines, count, context = lines_of(result), len(sides), settings.context
    rows = [*map(_Row, lines), _Row(None)]
    for parent, old in enumerate(map(lines_of, sides)):
        for a, b, c, d in settings.compare(old, lines):
            rows[c].lose([line.removesuffix(b"\n") for line in old[a:b]], parent)
            for row in rows[c:d]:
                row.new_to |= {parent}
    places, done = [1] * count, 0

    def lengths(part: list[_Row]) -> list[int]:
        return [
            sum(sum(n in who for _, who in row.lost) + (n not in row.new_to) for row in part)
            - (bool(part) and part[-1].text is None)
            for n in range(count)
        ]

    for first, last in _spans(rows, count, context, dense):
        start, end = max(done, first - context), last + context
        end = (
            len(rows)
            if end >= len(lines) and (context or last == len(lines))
            else max(end, first + 1)
        )
        titles = [it for it in lines[done:start] if it[:1].isalpha() or it[:1] in b"_$"]
        places = [at + n for at, n in zip(places, lengths(rows[done:start]), strict=True)]
        hidden = [row.lost for row in rows[start:first]]
        sizes = lengths(rows[start:end])
        ranges = b"".join(b" -%d,%d" % pair for pair in zip(places, sizes, strict=True))
        fence, size = b"@" * (count + 1), min(end, len(lines)) - start
        title = titles[-1][:40].rstrip()[:-1] if titles else b""
        yield b"%b%b +%d,%d %b%b\n" % (
            fence,
            ranges,
            start + 1,
            size,
            fence,
            title and b" " + title,
        )
        for at, row in enumerate(rows[start:end]):
            for text, who in row.lost if at >= len(hidden) else ():
                yield bytes(b" -"[n in who] for n in range(count)) + text + b"\n"
            if row.text is not None:
                marks = bytes(b" +"[n in row.new_to] for n in range(count))
                yield marks + row.text.removesuffix(b"\n") + b"\n"
        places, done = [at + n for at, n in zip(places, sizes, strict=True)], end


def combined_patch(
    git: Git, file: Combined, settings: DiffSettings, *, dense: bool, unsaved: bool = False
) -> Iterator[bytes]:
    """An `unsaved` result is in the working tree, and always gets its header."""
    path, parents, result, _ = file
    sides, data = [content(git, item) for item in parents], content(git, result)
    is_binary = any(git.the(Attributes).is_binary(path, each) for each in (*sides, data))
    hunks = [] if is_binary or not result[0] else list(_hunks(sides, data, settings, dense))
    modes = [mode for mode, _ in parents]
    modes_differ = set(modes) != {result[0]}
    if not (hunks or modes_differ or unsaved or is_binary):
        return
    if settings.color or settings.words != "none":
        raise Unsupported("a combined diff in colour or by words")
    length = 40 if "full-index" in settings.given else settings.abbreviation
    ids = ",".join(git.short(oid, length) for _, oid in parents)
    own = git.short("0" * 40 if unsaved else result[1], length)
    lines = [f"diff --{'cc' if dense else 'combined'} {git.quoted(path)}", f"index {ids}..{own}"]
    listed = ",".join(f"{mode:06o}" for mode in modes)
    if not any(modes):
        lines.append(f"new file mode {result[0]:06o}")
    elif modes_differ:
        lines.append(
            f"mode {listed}..{result[0]:06o}" if result[0] else f"deleted file mode {listed}"
        )
    if is_binary:
        lines.append("Binary files differ")
    else:
        old, new = (git.quoted(prefix + path) for prefix in settings.prefixes)
        lines += (
            f"--- {old if any(modes) else '/dev/null'}",
            f"+++ {new if result[0] else '/dev/null'}",
        )
    yield header_lines(lines, False)
    yield from hunks


def combined_names(git: Git, file: Combined, settings: DiffSettings) -> bytes:
    zero, items = "z" in settings.given, [*file.parents, file.result]
    fields = [file.statuses, file.path if zero else git.quoted(file.path)]
    if "name-only" in settings.forms:
        del fields[0]
    elif "raw" in settings.forms:
        modes = " ".join(f"{mode:06o}" for mode, _ in items)
        ids = " ".join(git.short(oid, settings.raw_length) for _, oid in items)
        fields[0] = f"{':' * len(file.parents)}{modes} {ids} {fields[0]}"
    return encode("\0".join([*fields, ""]) if zero else "\t".join(fields) + "\n")

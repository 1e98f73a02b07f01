"""Two texts, the hunks between them, and how a hunk is written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from anyshell.gitformat import GITLINK, Item
from anyshell.linediff import Change, lines_of
from anyshell.linediff.hunks import NO_NEWLINE, Hunk, marked, unified_heading

from ..core.attributes import Attributes
from ..core.session import Git
from .functions import Heading, heading_finder
from .pairs import Pair
from .settings import DiffSettings
from .words import word_diff

_LONGEST_HEADING = 80


def content(git: Git, item: Item) -> bytes:
    if item[0] == GITLINK:
        return b"Subproject commit %b\n" % item[1].encode()
    return git.objects.blob(item[1]) if item[0] else b""


class Texts:
    def __init__(self, git: Git, pair: Pair, settings: DiffSettings) -> None:
        self._git, self._pair, self._settings = git, pair, settings
        self.old_data, self.new_data = content(git, pair.old), content(git, pair.new)

    @cached_property
    def is_binary(self) -> bool:
        is_binary, pair = self._git.the(Attributes).is_binary, self._pair
        return "text" not in self._settings.given and (
            is_binary(pair.old_path, self.old_data) or is_binary(pair.path, self.new_data)
        )

    @cached_property
    def old(self) -> list[bytes]:
        return lines_of(self.old_data)

    @cached_property
    def new(self) -> list[bytes]:
        return lines_of(self.new_data)

    @cached_property
    def changes(self) -> list[Change]:
        """Those to show. One that may be overlooked is shown only close to another."""
        settings = self._settings
        changes = settings.compare(self.old, self.new)
        if not (settings.trivial or "ignore-blank-lines" in settings.given):
            return changes
        shown = [not self._is_trivial(change) for change in changes]
        for order in (range(1, len(changes)), range(len(changes) - 1, 0, -1)):
            for at in order:
                if changes[at].old_start - changes[at - 1].old_end < settings.context:
                    shown[at] = shown[at - 1] = shown[at] or shown[at - 1]
        return [change for change, wanted in zip(changes, shown, strict=True) if wanted]

    def _is_trivial(self, change: Change) -> bool:
        settings = self._settings
        lines = self.old[change[0] : change[1]] + self.new[change[2] : change[3]]
        if "ignore-blank-lines" in settings.given:
            text = b"".join(lines)
            if not (text.strip() if settings.key else text.strip(b"\n")):
                return True
        return all(any(it.search(line.rstrip(b"\n")) for it in settings.trivial) for line in lines)

    def counts(self) -> tuple[int, int]:
        """Lines added and lines removed."""
        changes = self.changes
        return sum(it[3] - it[2] for it in changes), sum(it[1] - it[0] for it in changes)

    @cached_property
    def _heading(self) -> Heading:
        return heading_finder(self._git, self._pair.old_path)

    def _reach(self, change: Change) -> tuple[int, int]:
        """The old lines that are shown for a change."""
        old, context = self.old, self._settings.context
        start, end = max(0, change.old_start - context), min(len(old), change.old_end + context)
        if "function-context" not in self._settings.given:
            return start, end
        heading, first, last = self._heading, change.old_start, change.old_end
        if first < len(old) or not any(map(heading, self.new[change.new_start :])):
            first = min(first, len(old) - 1)
            while first > 0 and not heading(old[first]):
                first -= 1
            while first > 0 and old[first - 1].strip() and not heading(old[first - 1]):
                first -= 1
        while last < len(old) and not heading(old[last]):
            last += 1
        while 0 < last < len(old) and not old[last - 1].strip():
            last -= 1
        return max(0, min(start, first)), max(end, last)

    def hunks(self) -> Iterator[Hunk]:
        groups: list[tuple[list[Change], int, int]] = []
        for change in self.changes:
            start, end = self._reach(change)
            if groups and start - groups[-1][2] <= self._settings.gap:
                members, start, _ = groups.pop()
                members.append(change)
                groups.append((members, start, end))
            else:
                groups.append(([change], start, end))
        for members, start, end in groups:
            first, last = members[0], members[-1]
            new = first.new_start - first.old_start + start, last.new_end - last.old_end + end
            yield Hunk(members, start, end, *new)

    def written_hunks(self) -> Iterator[bytes]:
        settings, old, new = self._settings, self.old, self.new
        mark = _painted if settings.color else marked
        title, searched = b"", 0
        for hunk in self.hunks():
            above = map(self._heading, reversed(old[searched : hunk.old_start]))
            title, searched = next(filter(None, above), title), hunk.old_start
            yield heading_line(unified_heading(hunk), title, settings.color)
            parts, at = list[bytes](), hunk.new_start
            if settings.words != "none":
                yield word_diff(self._git, hunk, old, new, settings)
                continue
            for old_start, old_end, new_start, new_end in hunk.changes:
                parts += mark(b" ", new[at:new_start]), mark(b"-", old[old_start:old_end])
                parts.append(mark(b"+", new[new_start:new_end]))
                at = new_end
            yield b"".join([*parts, mark(b" ", new[at : hunk.new_end])])


def heading_line(ranges: bytes, title: bytes, color: bool) -> bytes:
    title = title[:_LONGEST_HEADING].rstrip()
    if not title.isascii():
        title = re.split("[\udc80-\udcff]", title.decode("utf-8", "surrogateescape"))[0].encode()
    if color:
        return b"\033[36m%b\033[m%b\n" % (ranges, title and b" \033[m%b\033[m" % title)
    return b"%b %b\n" % (ranges, title) if title else ranges + b"\n"


def _painted(mark: bytes, lines: list[bytes]) -> bytes:
    parts = []
    for line in lines:
        text = line.removesuffix(b"\n")
        if mark == b"+":
            body = text.rstrip(b" \t\r")
            parts.append(b"\033[32m+\033[m")
            for code, piece in ((32, body), (41, text[len(body) :])):
                parts.append(piece and b"\033[%dm%b\033[m" % (code, piece))
        else:
            body = text.removesuffix(b"\r")
            parts.append(b"\033[31m" * (mark == b"-") + mark + body + b"\033[m" + text[len(body) :])
        parts.append(b"\n" if text != line else NO_NEWLINE[:-1] + b"\033[m\n")
    return b"".join(parts)

"""The side-by-side format."""

from collections.abc import Iterator
from itertools import zip_longest

from anyshell.linediff.compare import Change
from anyshell.virtual.lib.characters import character_width
from anyshell.virtual.lib.streams import decode, encode

from .formats import Report

_GUTTER = 3


class Columns:
    def __init__(self, report: Report) -> None:
        self._report = report
        settings = report.settings
        self._tab_size = settings.tab_size
        self._expands = "expand-tabs" in settings.options
        stop = 1 if self._expands else settings.tab_size
        offset = (settings.width + stop + _GUTTER) // (2 * stop) * stop
        self._width = max(0, min(offset - _GUTTER, settings.width - offset))
        self._second = offset if self._width else settings.width

    def __iter__(self) -> Iterator[bytes]:
        report = self._report
        old, new, options = report.old, report.new, report.settings.options
        x = y = 0
        for change in [*report.significant, Change(len(old), len(old), len(new), len(new))]:
            if "suppress-common-lines" not in options:
                for left, right in zip_longest(
                    old[x : change.old_start], new[y : change.new_start]
                ):
                    if left and right and "left-column" not in options:
                        yield self._row(left, " ", right)
                    else:
                        yield self._row(left, "(", None) if left else self._row(None, ")", right)
            x, y = change.old_end, change.new_end
            for left, right in zip_longest(old[change.old_start : x], new[change.new_start : y]):
                yield self._row(left, "|" if left and right else "<" if left else ">", right)

    def _row(self, left: bytes | None, mark: str, right: bytes | None) -> bytes:
        ended = [side.endswith(b"\n") for side in (left, right) if side]
        row, column = self._half(left, 0) if left else ("", 0)
        if mark != " ":
            middle = (self._width + self._second - 1) // 2
            if mark == "|" and ended[0] != ended[1]:
                mark = "/" if ended[0] else "\\"
            row += self._padding(column, middle) + mark
            column = middle + 1
        if right and right != b"\n":
            row += self._padding(column, self._second) + self._half(right, self._second)[0]
        colour = {"<": "de", ">": "ad"}.get(mark, "")
        return self._report.paint(colour, encode(row + "\n" * any(ended)))

    def _padding(self, start: int, end: int) -> str:
        tabs = 0 if self._expands else end // self._tab_size - start // self._tab_size
        return "\t" * tabs + " " * (end % self._tab_size) if tabs > 0 else " " * (end - start)

    def _half(self, line: bytes, indent: int) -> tuple[str, int]:
        """As much of a line as fits, and the column where that ends."""
        text, limit = decode(line).removesuffix("\n"), self._width
        if text.isascii() and text.isprintable():
            return text[:limit], min(len(text), limit)
        shown = ""
        reached = written = 0
        for character in text:
            if character == "\t":
                stop = reached + self._tab_size - reached % self._tab_size
                if reached == written and self._expands:
                    shown += " " * (min(stop, limit) - written)
                    written = min(stop, limit)
                elif reached == written and stop < limit:
                    shown, written = shown + "\t", stop
                reached = stop
            elif character == "\r":
                shown += "\r" + self._padding(0, indent)
                reached = written = 0
            elif character == "\b":
                if reached and (reached := reached - 1) < limit:
                    shown += " " * (reached - written) if written <= reached else "\b"
                    written = reached
            elif character in "\f\v\0" or "\udc80" <= character <= "\udcff":
                shown += character * (reached < limit)
            elif (reached := reached + character_width(character)) <= limit:
                shown, written = shown + character, reached
        return shown, written

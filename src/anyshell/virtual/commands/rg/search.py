"""Searches one input after another, and reports on each as the options ask."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, compress

from anyshell.virtual.kernel import OpenFile, Process
from anyshell.virtual.kernel.locations import Location, Locations
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.streams import Output
from anyshell.virtual.lib.text.selection import (
    UNLIMITED,
    Query,
    Selection,
    select_in_files,
    sifted,
    text_before_zero,
)
from anyshell.virtual.patterns import LINES, Regex
from anyshell.virtual.patterns.lines import find_byte, line_finder

from .contents import BYTE_ORDER_MARKS, Contents
from .hits import Hit, line_hits, spanning_hits
from .printer import Printer
from .reports import JsonPrinter, Tally
from .settings import number

_SUMMARIES = ("quiet", "count", "count-matches", "files-with-matches", "files-without-match")
_BUFFER = 1 << 16


class Searcher:
    def __init__(self, process: Process, output: Output, options: Options, regex: Regex) -> None:
        self._process = process
        self._output = output
        self._options = options
        self._regex = regex
        delimiter = b"\0" if "null-data" in options else b"\n"
        self._contents = Contents(process, options, delimiter)
        self._json = (
            JsonPrinter(process, output, "line-number" in options) if "json" in options else None
        )
        self._summary = next((key for key in _SUMMARIES if key in options), "")
        around = number(options, "context", 0)
        before = number(options, "before-context", around)
        after = number(options, "after-context", around)
        self._printer = Printer(process, output, options, regex, bool(before or after))
        if self._summary:
            before = after = 0
        everything = UNLIMITED if "passthru" in options and not self._summary else 0
        self._tallies = "stats" in options or self._json is not None
        self._spanning = "multiline" in options and not regex.flags & LINES
        self._detailed = (
            self._tallies
            or self._summary == "count-matches"
            or (not self._summary and self._printer.needs_matches)
        )
        self._first_only = not self._tallies and self._summary not in ("", "count", "count-matches")
        self._query = Query(
            line_finder(regex, delimiter),
            "invert-match" in options,
            number(options, "max-count", UNLIMITED),
            before,
            everything or after,
            self._detailed or bool(before or after or everything) or "line-number" in options,
            self._detailed,
            everything,
            bool(before or after or everything),
            "only-matching" in options and bool(regex.flags & LINES),
        )
        self._sniffs = delimiter == b"\n" and "text" not in options
        self._skims = not (self._query.invert or everything or self._tallies or self._spanning)
        self._plain = (
            not (everything or self._tallies or self._spanning or self._contents.converts)
            and delimiter == b"\n"
            and self._summary != "files-without-match"
            and "include-zero" not in options
        )
        self._in_bulk = not (self._detailed or options.keys() & {"heading", "max-count"})
        self._binary_at: int | None = None
        self.total = Tally()

    def search(
        self, file: OpenFile, name: str, named: bool, explicit: bool, is_stdin: bool
    ) -> bool:
        """Reports on one input, and says whether it counts as a success."""
        blocks = self._contents.blocks(file, None if is_stdin else name)
        self._binary_at = None
        gives_up = not explicit and "binary" not in self._options
        first = next(blocks, b"")
        seen = [first]
        if self._skims and self._query.finder.absent(first):
            if (second := next(blocks, None)) is not None:
                seen.append(second)
            elif self._summary != "files-without-match" and "include-zero" not in self._options:
                return False
        tally = Tally()
        printer = self._json or self._printer
        written = printer.written
        self._printer.begin(name if named else None)
        if self._json:
            self._json.begin(name)
        source = self._text(chain(seen, blocks), gives_up, tally)
        if self._spanning:
            self._search_whole(source, tally)
        else:
            self._search_lines(source, tally, not file.seekable)
        if self._binary_at is not None and gives_up and self._summary:
            return False
        if self._binary_at is not None and tally.selected and not (self._summary or self._json):
            notice = (
                "WARNING: stopped searching binary file after match"
                if gives_up
                else "binary file matches"
            )
            self._printer.note(f'{notice} (found "\\0" byte around offset {self._binary_at})')
        if self._tallies:
            tally.searches, tally.searches_with_match = 1, bool(tally.selected) + 0
            tally.bytes_printed = printer.written - written
            if tally.selected or not self._json:
                self.total.add(tally)
        if self._json:
            self._json.end(tally, self._binary_at)
        elif self._summary:
            self._summarise(name, named, tally)
        return bool(tally.selected) != (self._summary == "files-without-match")

    def search_many(
        self, files: Locations, hidden: int, named: bool, alone: Callable[[Location], bool]
    ) -> Iterator[bool]:
        """As `search`, in steps. What cannot be searched with others goes to `alone`.

        The first `hidden` characters of each path are not shown.
        """
        if not self._plain:
            yield from map(alone, files)
            return
        for run, texts in sifted(files, self._query, BYTE_ORDER_MARKS):
            if texts is None:
                yield alone(run[0])
            elif not self._in_bulk:
                yield from map(alone, run.where(texts))
            elif names := [path[hidden:] for path in compress(run.paths, texts)]:
                yield self._at_once(names, list(filter(None, texts)), named)
            self._process.check()

    def _at_once(self, names: list[str], texts: list[bytes], named: bool) -> bool:
        query, printer = self._query, self._printer
        if self._summary == "count":
            counts = [query.finder.count(text, query.invert) for text in texts]
            for name, count in compress(zip(names, counts, strict=True), counts):
                printer.total(name if named else None, count)
            return any(counts)
        if self._summary:
            names = list(compress(names, map(query.selects_any, texts)))
            if self._summary != "quiet":
                printer.file_names(names)
            return bool(names)
        if rows := select_in_files(query, texts, named):
            printer.rows_of_files(rows, names if named else [])
        return bool(rows)

    def finish(self) -> None:
        if self._json:
            self._json.summary(self.total)
        elif self._tallies:
            self._output.print(self.total.as_text())

    def _summarise(self, name: str, named: bool, tally: Tally) -> None:
        if self._summary.startswith("count"):
            if tally.selected or "include-zero" in self._options:
                by_match = self._summary == "count-matches" or (self._spanning and tally.matches)
                self._printer.total(
                    name if named else None, tally.matches if by_match else tally.selected
                )
        elif self._summary == ("files-with-matches" if tally.selected else "files-without-match"):
            self._printer.file_names([name])

    def _text(self, blocks: Iterable[bytes], gives_up: bool, tally: Tally) -> Iterator[bytes]:
        """The blocks, watched for the zero byte that makes a file binary."""
        for block in filter(None, blocks):
            if self._sniffs and self._binary_at is None and (at := find_byte(block, b"\0")) >= 0:
                offset = tally.bytes_searched + at
                clean = text_before_zero(block, at, tally.bytes_searched, _BUFFER)
                if clean:
                    tally.bytes_searched += clean
                    yield block[:clean]
                self._binary_at, block = offset, block[clean:]
                if gives_up:
                    return
            tally.bytes_searched += len(block)
            yield block

    @property
    def _muted(self) -> bool:
        return bool(self._summary) or (self._binary_at is not None and not self._json)

    def _search_lines(self, blocks: Iterable[bytes], tally: Tally, streaming: bool) -> None:
        query = self._query
        selection = Selection(query)
        for block in blocks if query.limit else ():
            if self._first_only:
                if query.selects_any(block):
                    tally.selected = 1
                    return
                continue
            if self._summary and not self._detailed:
                selection.tally(block)
                tally.selected = selection.count
            elif rows := selection.feed(block):
                if self._detailed:
                    self._show(line_hits(rows, self._regex, query, tally.bytes_searched), tally)
                elif not self._muted:
                    self._printer.rows(rows)
                tally.selected = selection.count
                if streaming or "line-buffered" in self._options:
                    self._output.flush()
                if selection.finished or (self._muted and not self._summary):
                    return

    def _search_whole(self, blocks: Iterable[bytes], tally: Tally) -> None:
        parts = []
        for block in blocks:
            self._process.reserve(tally.bytes_searched)
            parts.append(block)
        self._show(spanning_hits(self._process, b"".join(parts), self._regex, self._query), tally)

    def _show(self, hits: Iterable[Hit], tally: Tally) -> None:
        show = None if self._muted else (self._json or self._printer).hit
        delimiter, check = self._query.finder.delimiter, self._process.check
        for hit in hits:
            if hit.selected:
                tally.selected += 1
                tally.matches += len(hit.matches)
                tally.matched_lines += hit.text.count(delimiter, 0, -1) + 1
            if show:
                show(hit)
            check()

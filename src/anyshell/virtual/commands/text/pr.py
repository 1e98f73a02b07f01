"""pr"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import lru_cache
from itertools import chain, count, islice, repeat, zip_longest
from time import time_ns
from typing import Any

from anyshell.virtual.kernel import Failure, OpenFile, Process
from anyshell.virtual.lib.characters import display_width
from anyshell.virtual.lib.dates import strftime, zone_of
from anyshell.virtual.lib.operands import count_argument
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import Inputs, Output, encode
from anyshell.virtual.lib.text.arguments import signed_argument
from anyshell.virtual.lib.text.buffers import each_line

_MARGINS = 10
"""The lines of a page that its header and trailer take."""
_ATTACHED = {"e": "expand-tabs", "i": "output-tabs", "n": "number-lines", "s": "separator"}
_ATTACHED["S"] = "sep-string"
_UNPRINTABLE = bytes([*range(32), *range(127, 256)])
_PLAIN_CELLS = re.compile(rb"(?:[!-~]++[ \n])*+[!-~]++").fullmatch
_Page = list[list[bytes | None]]
"""Rows of cells. `None` is the cell of a file that has ended."""


def _modernise(words: list[str]) -> list[str]:
    return [f"--pages={word[1:]}" if re.match(r"\+[0-9]", word) else word for word in words]


@command(
    "pr [OPTION]... [FILE]...",
    "Lay out the FILEs in pages or columns for printing.",
    {
        "--pages=FIRST[:LAST]": "print only these pages; also +FIRST[:LAST]",
        "--columns=N": "N columns, filled downwards; also -N",
        "-a --across": "fill the columns across",
        "-c --show-control-chars": "show control characters as ^G, and other bytes in octal",
        "-d --double-space": "put an empty line after each line",
        "-D --date-format=FORMAT": "how the header shows the date",
        "-e[=CHAR WIDTH]": "turn tabs, or CHAR, into spaces",
        "-F -f --form-feed": "end pages with a form feed instead of empty lines",
        "-h --header=TITLE": "put TITLE in the header instead of the file's name",
        "-i[=CHAR WIDTH]": "turn spaces into tabs, or CHAR",
        "-J --join-lines": "do not align or cut the columns",
        "-l --length=LINES": "the length of a page; 66 by default",
        "-m --merge": "print the FILEs side by side",
        "-n[=SEP DIGITS]": "number the lines",
        "-N --first-line-number=N": "the number of the first line printed",
        "-o --indent=MARGIN": "indent every line",
        "-r --no-file-warnings": "say nothing of files that cannot be opened",
        "-s[=CHAR]": "separate columns with CHAR, or a tab, and without -w do not align them",
        "-S[=STRING]": "separate columns with STRING",
        **{f"--{name}[=VALUE]": f"the same as -{letter}" for letter, name in _ATTACHED.items()},
        "-t --omit-header": "print no headers or trailers",
        "-T --omit-pagination": "as -t, and drop form feeds",
        "-v --show-nonprinting": "show unprintable bytes in octal",
        "-w --width=WIDTH": "the width of a page of several columns; 72 by default",
        "-W --page-width=WIDTH": "the width of any page, cutting longer lines",
    },
    numeric="columns",
    rewrite=_modernise,
    differences="-m keeps form feeds as text, and ragged columns may be spaced differently.",
)
def pr(process: Process, options: Options) -> int:
    for letter, name in _ATTACHED.items():
        if name in options:
            options[letter] = options[name]
    if "merge" in options and "columns" in options:
        raise Failure("cannot specify number of columns when printing in parallel")
    if "merge" in options and "across" in options:
        raise Failure("cannot specify both printing across and printing in parallel")
    names = options.operands
    if "no-file-warnings" in options:
        names = [name for name in names if name == "-" or process.exists(name)]
        if options.operands and not names:
            return 1
    inputs = Inputs(process, names)
    with Output(process) as output, ExitStack() as stack:
        if "merge" in options and names:
            files = [stack.enter_context(file.share()) for _, file in inputs]
            printer = _Printer(process, options, output, max(1, len(files)))
            printer.print(printer.merged_pages(files), "", time_ns())
        else:
            columns = count_argument(options.get("columns", "1"), "invalid number of columns", 1)
            printer = _Printer(process, options, output, columns)
            for name, file in inputs:
                title, when = ("", time_ns()) if name == "-" else (name, file.stat().st_mtime_ns)
                printer.print(printer.pages(file), title, when)
                output.flush()
    return inputs.status or int(names != options.operands)


def _character_and_count(options: Options, key: str, default: int) -> tuple[bytes, int]:
    text = options.get(key, "")
    character, digits = ("\t", text) if text[:1].isdigit() or not text else (text[0], text[1:])
    if digits and not re.fullmatch("0*[1-9][0-9]{0,5}", digits):
        problem = "extra characters or invalid number in the argument"
        raise UsageError(f"'-{key}' {problem}: {curly_quote(digits)}")
    return encode(character), int(digits or default)


class _Row:
    """One line of output. Spaces are held back, since they may become tabs or end the line."""

    def __init__(self, tabs: tuple[bytes, int]) -> None:
        self.tabs = tabs
        self.parts: list[bytes] = []
        self.position = self.spaces = 0

    def add(self, text: bytes) -> None:
        if text == b" ":  # the usual separator
            self.spaces += 1
            return
        for index, word in enumerate(text.split(b" ")):
            self.spaces += index > 0
            if word:
                self.flush()
                self.parts.append(word)
                self.position += len(word.translate(None, _UNPRINTABLE)) - word.count(b"\b")

    def move_to(self, position: int) -> None:
        self.spaces = position - self.position

    def flush(self) -> None:
        if not self.spaces:
            return
        start, goal = self.position, self.position + max(self.spaces, 0)
        tab, size = self.tabs
        while goal - start > 1 and start + size - start % size <= goal:
            self.parts.append(tab)
            start += size - start % size
        self.parts.append(b" " * (goal - start))
        self.position, self.spaces = goal, 0


class _Printer:
    def __init__(self, process: Process, options: Options, output: Output, columns: int) -> None:
        self.process = process
        self.options = options
        self.output = output
        self.columns = columns
        self.merges = "merge" in options
        length = count_argument(
            options.get("length", "66"), "'-l PAGE_LENGTH' invalid number of lines", 1
        )
        self.decorated = length > _MARGINS and not options.last("omit-header", "omit-pagination")
        self.spacing = 1 + ("double-space" in options)
        self.rows = max(1, (length - _MARGINS * self.decorated) // self.spacing)
        width_key = "page-width" if "page-width" in options else "width"
        complaint = (
            f"'-{'w' if width_key == 'width' else 'W'} PAGE_WIDTH' invalid number of characters"
        )
        self.width = count_argument(options.get(width_key, "72"), complaint, 1)
        self.margin = count_argument(options.get("indent", "0"), "'-o MARGIN' invalid line offset")
        process.reserve(self.width + self.margin + length + columns)
        self._choose_separator()
        self.number_gap, self.digits = _character_and_count(options, "n", 5)
        self.number_width = self.digits + (8 - self.digits % 8 if self.number_gap == b"\t" else 1)
        self.number_width *= "n" in options
        self.input_tab = _character_and_count(options, "e", 8)
        self.expands = "e" in options or (columns > 1 and self.separator != b"\t")
        self.tabs = _character_and_count(options, "i", 8) if "i" in options or columns > 1 else None
        spare = self.number_width * self.merges + (columns - 1) * len(self.separator)
        self.column_width = (self.width - spare) // columns
        if self.column_width < 1:
            raise Failure("page width too narrow")
        self.ended_by_form_feed = False
        shows_controls = options.last("show-control-chars", "show-nonprinting")
        self.verbatim = not (self.truncates or self.expands or shows_controls)
        self._gap = lru_cache(1024)(self._measure_gap)
        self.plain_line = re.compile(rb"[ -~]*+").fullmatch

    def _choose_separator(self) -> None:
        options = self.options
        in_columns = "merge" in options or "columns" in options
        sized = options.last("width", "page-width") is not None
        ragged = "join-lines" in options or (
            in_columns and "s" in options and "S" not in options and not sized
        )
        given = options.get("S", options.get("s") or (None if ragged or "s" not in options else ""))
        self.separator = (b"\t" if ragged else b" ") if given is None else encode(given)
        if self.separator == b"\t" and not ragged:
            self.separator = b" "
        self.truncates = not ragged and (
            self.columns > 1
            or options.last("width", "page-width") == "page-width"
            or (in_columns and sized)
        )

    def pages(self, file: OpenFile) -> Iterator[_Page]:
        lines: list[bytes] = []
        just_filled = False
        for line in each_line(self.process, file):
            *ended, rest = line.split(b"\f")
            for text in ended:
                if text or lines or not just_filled:
                    self.ended_by_form_feed = True
                    yield self._arrange([*lines, text] if text else lines)
                lines, just_filled, self.ended_by_form_feed = [], False, False
            if rest or not ended:
                lines.append(rest)
                just_filled = len(lines) == self.rows * self.columns
                if just_filled:
                    yield self._arrange(lines)
                    lines = []
        if lines:
            yield self._arrange(lines)

    def _arrange(self, lines: list[bytes]) -> _Page:
        numbered: list[bytes | None] = [*lines]
        if self._is_plain(lines):
            numbered = [line[: self.column_width] for line in lines]
        elif self.number_width or not self.verbatim:
            numbered = [self._cell(line, self._number()) for line in lines]
        if "across" in self.options or self.columns == 1:
            return [numbered[at : at + self.columns] for at in range(0, len(lines), self.columns)]
        height, taller = divmod(len(lines), self.columns)
        cells = iter(numbered)
        columns = [list(islice(cells, height + (at < taller))) for at in range(self.columns)]
        rows = list(map(list, zip(*columns, strict=False)))
        return [*rows, [column[-1] for column in columns[:taller]]] if taller else rows

    def _is_plain(self, lines: list[bytes]) -> bool:
        """Whether they go into columns as they are, with nothing but a cut at the edge."""
        if not (self.truncates and self.columns > 1) or self.number_width:
            return False
        text = b"".join(lines)
        return bool(self.plain_line(text)) and self.input_tab[0] not in text

    def merged_pages(self, files: list[OpenFile]) -> Iterator[_Page]:
        rows = zip_longest(*(each_line(self.process, file) for file in files))
        while batch := list(islice(rows, self.rows)):
            page: _Page = [[line and self._cell(line, b"") for line in row] for row in batch]
            for row in page:
                row[0] = self._number() + (row[0] or b"")
            yield page

    def _number(self) -> bytes:
        if not self.number_width:
            return b""
        number = (b"%*d" % (self.digits, next(self.numbers)))[-self.digits :]
        if self.columns > 1 and self.number_gap == b"\t":
            return number.ljust(self.number_width)
        return number + self.number_gap

    def _cell(self, line: bytes, number: bytes) -> bytes:
        """The line as it is shown: expanded, made visible and cut to the column."""
        position = self.number_width if number and self.truncates else 0
        room = self.column_width if self.truncates else 1 << 62
        tab, tab_size = self.input_tab
        if self.verbatim or (self.plain_line(line) and tab not in line):
            return number + line[: max(0, room - position)]
        self.process.reserve(len(line) * 64)
        shown = [number]
        for byte in line:
            text = bytes([byte])
            width = 1
            if text in (tab, b"\t"):
                size = tab_size if text == tab else 8
                width = size - position % size
                text = b" " * width if self.expands else text
            elif byte in _UNPRINTABLE:
                if "show-control-chars" in self.options and "show-nonprinting" not in self.options:
                    text = b"^%c" % (byte ^ 64) if byte < 128 else b"\\%03o" % byte
                elif "show-nonprinting" in self.options:
                    text = b"\\%03o" % byte
                width = len(text) if len(text) > 1 else -(byte == 8)
            position = max(0, position + width)
            if position > room:
                break
            shown.append(text)
        return b"".join(shown)

    def print(self, pages: Iterator[_Page], title: str, when: int) -> None:
        options, write = self.options, self.output.write
        wanted = re.fullmatch("0*([1-9][0-9]{0,17})(?::([0-9]{1,18}))?", options.get("pages", "1"))
        if wanted is None or int(wanted[2] or wanted[1]) < int(wanted[1]):
            raise Failure(f"invalid page range {curly_quote(options['pages'])}")
        first, last = int(wanted[1]), int(wanted[2]) if wanted[2] else None
        self.numbers = count(1)
        skipped = sum(1 for _ in islice(pages, first - 1))
        if "first-line-number" in options:
            complaint = "'-N NUMBER' invalid starting line number"
            self.numbers = count(signed_argument(options["first-line-number"], complaint))
        number = 0
        for number, page in enumerate(islice(pages, last and last - first + 1), first):
            if self.decorated:
                write(self._header(options.get("header", title), when, number))
            text = b"".join([row + b"\n" * self.spacing for row in self._rows(page)])
            if not self.decorated:
                if self.spacing > 1 and self.columns > 1 and not options.last("merge", "across"):
                    text = text[:-1]
                write(text + b"\f" * (self.ended_by_form_feed and "omit-pagination" not in options))
            elif "form-feed" in options:
                write(text + b"\f")
            else:
                write(text + b"\n" * (self.rows * self.spacing + _MARGINS // 2 - text.count(b"\n")))
        if not number and first > 1:
            self.process.error(f"starting page number {first} exceeds page count {max(skipped, 1)}")

    def _header(self, title: str, when: int, number: int) -> bytes:
        moment = zone_of(self.process.env).local_ns(when)
        date = strftime(self.options.get("date-format", "%Y-%m-%d %H:%M"), moment)
        page = f"Page {number}"
        room = max(0, self.width - display_width(date + title + page))
        left, right = " " * max(1, room // 2), " " * max(1, room - room // 2)
        margin = " " * self.margin
        return encode(f"{margin}\n\n{margin}{date}{left}{title}{right}{page}\n\n\n")

    def _rows(self, page: _Page) -> Iterable[bytes]:
        """Between cells that have no run of blanks, the gap depends only on a cell's length."""
        full: Any = page[:-1]
        usual = self.truncates and self.separator == b" " and not (self.merges or self.margin)
        if not (full and usual and self.tabs and self.tabs[0] == b"\t" and self.columns > 1):
            return map(self._row, page)
        if not _PLAIN_CELLS(b"\n".join(chain.from_iterable(full))):
            return map(self._row, page)
        *columns, last = zip(*full, strict=True)
        parts: list[Iterable[bytes]] = []
        for index, column in enumerate(columns):
            parts += [column, map(self._gap, repeat(index), map(len, column))]
        return [*map(b"".join, zip(*parts, last, strict=True)), self._row(page[-1])]

    def _measure_gap(self, index: int, length: int) -> bytes:
        """What follows a cell of that length in that column."""
        row = self._row([*[b"x"] * index, b"x" * length, b"x"])
        return row[:-1].rpartition(b"x")[2]

    def _row(self, cells: list[bytes | None]) -> bytes:
        if self.tabs is None:
            return b" " * self.margin + (cells[0] or b"")
        row = _Row(self.tabs)
        row.move_to(self.margin)
        row.flush()
        edge = self.margin + self.number_width * self.merges + self.column_width
        for index, cell in enumerate(cells):
            if index:
                if self.truncates:
                    row.move_to(edge)
                    edge += len(self.separator) + self.column_width
                row.add(self.separator)
                row.position += self.separator.count(b"\t")
                row.flush()
            row.add(cell or b"")
        return b"".join(row.parts)

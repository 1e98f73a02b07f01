"""One run of grep over its files and trees."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import compress
from stat import S_IFDIR, S_IFLNK, S_IFREG

from anyshell.virtual.kernel import OpenFile, Process
from anyshell.virtual.kernel.locations import Location, Locations
from anyshell.virtual.lib.streams import Output, encode, located
from anyshell.virtual.lib.text.selection import (
    Selection,
    file_blocks,
    select_in_files,
    sifted,
    text_before_zero,
)
from anyshell.virtual.lib.walking import Step, Walk
from anyshell.virtual.patterns.lines import find_byte

from .output import Printer
from .plan import Plan

_BUFFER = 96 << 10


class Search:
    __slots__ = (
        "_failed",
        "_matched",
        "_named",
        "_output",
        "_output_file",
        "_plan",
        "_printer",
        "_process",
    )

    def __init__(self, process: Process, plan: Plan, output: Output) -> None:
        self._process = process
        self._plan = plan
        self._output = output
        self._printer = Printer(output, plan.layout)
        self._matched = self._failed = self._named = False
        self._output_file = None
        written = process.fds.get(1)
        if written and written.seekable and plan.prints_lines and plan.query.limit > 1:
            self._output_file = written.stat()[1:3]

    def run(self, operands: list[str]) -> int:
        self._named = self._plan.naming == "with-filename" or (
            not self._plan.naming and len(operands) > 1
        )
        if not operands and self._plan.directories == "recurse":
            self._walk(".", 2)
        elif len(operands) < 2:
            self._operand(operands[0] if operands else "-")
        else:
            for run in located(self._process, operands):
                if isinstance(run, str):
                    self._operand(run)
                else:
                    self._files(self._wanted(run, True), 0)
                if self._is_answered:
                    break
        if self._plan.quiet and self._matched:
            return 0
        return 2 if self._failed else int(not self._matched)

    @property
    def _is_answered(self) -> bool:
        return self._matched and self._plan.quiet

    def _say(self, message: str) -> None:
        self._output.flush()
        self._process.error(message)

    def _complain(self, name: str, reason: str | None) -> None:
        self._failed = True
        if not self._plan.silent:
            self._say(f"{name}: {reason}")

    def _operand(self, name: str) -> None:
        process = self._process
        if name == "-":
            self._search(process.stdin, self._plan.label, True)
            return
        try:
            if self._plan.devices == "skip" and process.stat(name).kind not in (
                S_IFREG,
                S_IFDIR,
            ):
                return
            file = process.open(name)
        except OSError as error:
            self._complain(name, error.strerror)
            return
        with file:
            is_directory = file.kind == S_IFDIR
            wants = self._plan.wants_directory if is_directory else self._plan.wants_file
            if wants and not wants(name, True):
                return
            if not is_directory or self._plan.directories == "read":
                self._search(file, name)
            elif self._plan.directories == "recurse":
                self._walk(name.rstrip("/") + "/" if name.endswith("//") else name, 0)

    def _walk(self, top: str, hidden: int) -> None:
        """Searches a tree. The first `hidden` characters of each path are not shown."""
        plan = self._plan
        devices = plan.devices == "read" or (plan.follows and not plan.devices)
        self._named = plan.naming != "no-filename"
        walk = Walk(self._process, top, follow_top=True, follow=plan.follows)
        for step, here in walk.in_batches():
            if step is Step.FILES:
                files = walk.files
                kinds = files.kinds
                files = files.where([k != S_IFLNK if devices else k == S_IFREG for k in kinds])
                self._files(self._wanted(files, False), hidden)
                if self._is_answered:
                    return
            elif step is Step.INACCESSIBLE or step is Step.UNREADABLE:
                self._complain(here.path[hidden:] or top, walk.error.strerror)
            elif walk.depth and plan.wants_directory and not plan.wants_directory(here.name, False):
                walk.skip()
            elif step is Step.CYCLE and not plan.silent:
                self._say(f"{here.path[hidden:]}: warning: recursive directory loop")

    def _wanted(self, files: Locations, are_operands: bool) -> Locations:
        wants = self._plan.wants_file
        return files.where([wants(name, are_operands) for name in files.names]) if wants else files

    def _files(self, files: Locations, hidden: int) -> None:
        in_bulk = self._plan.in_bulk
        if self._output_file and files.includes(self._output_file):
            runs: Iterable[tuple[Locations, list[bytes] | None]] = [(files, None)]
        else:
            runs = sifted(files, self._plan.query)
        for run, texts in runs:
            names = [path[hidden:] for path in run.paths] if hidden else run.paths
            if not (in_bulk and texts and self._at_once(names, texts)):
                for at, name in enumerate(names):
                    if texts and not texts[at]:
                        self._conclude(name, 0)
                    elif not self._is_answered:
                        self._open_and_search(run[at], name)
            if self._is_answered:
                return
            self._process.check()

    def _at_once(self, names: list[str], texts: list[bytes]) -> bool:
        """Searches small text files. False if that has to be done for each in turn."""
        plan, query = self._plan, self._plan.query
        if not plan.prints_lines:
            count = partial(query.finder.count, invert=query.invert)
            measure = count if plan.counting else query.selects_any
            for name, text in zip(names, texts, strict=True):
                self._conclude(name, measure(text) if text else 0)
        elif any(texts) and (rows := select_in_files(query, [*filter(None, texts)], self._named)):
            shown = list(map(encode, compress(names, texts))) if self._named else []
            if not self._printer.at_once(rows, shown):
                return False
            self._matched = True
        return True

    def _open_and_search(self, here: Location, name: str) -> None:
        try:
            file = here.open()
        except OSError as error:
            self._complain(name, error.strerror)
            return
        with file:
            self._search(file, name)

    def _search(self, file: OpenFile, name: str, is_stdin: bool = False) -> None:
        if self._output_file and file.seekable and file.stat()[1:3] == self._output_file:
            self._complain(name, "input file is also the output")
            return
        count = 0
        if file.kind == S_IFDIR:
            self._complain(name, "Is a directory")
        elif self._plan.query.limit:
            count = self._select(file, name, is_stdin)
        self._conclude(name, count)

    def _conclude(self, name: str, count: int) -> None:
        if count:
            self._matched = True
        if self._plan.counting:
            self._printer.total(name if self._named else None, count)
        elif self._plan.listing and bool(count) == (self._plan.listing == "files-with-matches"):
            self._printer.file_name(name)

    def _select(self, file: OpenFile, name: str, is_stdin: bool) -> int:
        """Prints what one input has to show, and returns how many lines it selected."""
        plan, printer = self._plan, self._printer
        query = plan.query
        start = file.seek(0, 1) if is_stdin and file.seekable else -1
        source = file_blocks(self._process, file, plan.delimiter)
        if type(source) is tuple:
            if plan.counting and plan.in_bulk and 0 not in source[0]:
                return query.finder.count(source[0], query.invert)
            if not query.invert and query.finder.absent(source[0]):
                return 0
        selection = Selection(query)
        if plan.prints_lines:
            printer.begin(name if self._named else None, file)
        binary = announce = False
        offset = 0
        for block in source:
            zero = find_byte(block, b"\0") if plan.sniffs else -1
            offset += len(block)
            if zero >= 0:
                if plan.prints_lines and not binary:
                    clean = text_before_zero(block, zero, offset - len(block), _BUFFER)
                    if clean and (rows := selection.feed(block[:clean])):
                        printer.rows(rows)
                    block = block[clean:]
                if plan.binary == "without-match":
                    return 0
                binary = True
                block = block.replace(b"\0", b"\n")
            if plan.counting:
                selection.tally(block)
            elif binary or not plan.prints_lines:
                if query.selects_any(block):
                    selection.count += 1
                    announce = plan.prints_lines
                    break
            elif rows := selection.feed(block):
                printer.rows(rows)
                if plan.line_buffered or not file.seekable:
                    self._output.flush()
            if selection.finished:
                if start >= 0:
                    file.seek(start + selection.end)
                break
        if announce or (printer.withheld and plan.binary == "binary"):
            printer.note_match()
            self._say(f"{name}: binary file matches")
        return selection.count

"""One run of grep over its files and trees."""

from __future__ import annotations

from stat import S_IFDIR, S_IFLNK, S_IFREG

from anyshell.virtual.kernel import Entry, OpenFile, Process
from anyshell.virtual.lib.streams import Output
from anyshell.virtual.lib.text.selection import Selection, file_blocks, text_before_zero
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
        else:
            for name in operands or ("-",):
                self._operand(name)
                if self._plan.quiet and self._matched:
                    break
        if self._plan.quiet and self._matched:
            return 0
        return 2 if self._failed else int(not self._matched)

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
        process, wants_file = self._process, self._plan.wants_file
        follow = self._plan.follows
        devices = self._plan.devices == "read" or (follow and not self._plan.devices)
        self._named = self._plan.naming != "no-filename"
        try:
            stack = [iter(process.scandir(top))]
            above = [process.stat(top)[1:3]] if follow else []
        except OSError as error:
            self._complain(top, error.strerror)
            return
        while stack:
            for entry in stack[-1]:
                kind = entry.kind
                try:
                    if kind == S_IFLNK:
                        if not follow:
                            continue
                        kind = process.stat(entry.path).kind
                    if kind == S_IFDIR:
                        if self._enters(entry, hidden, above):
                            stack.append(iter(entry.scandir()))
                            above += [process.stat(entry.path)[1:3]] if follow else []
                            break
                        continue
                    if wants_file and not wants_file(entry.name, False):
                        continue
                    if kind != S_IFREG and not devices:
                        continue
                    file = entry.open()
                except OSError as error:
                    self._complain(entry.path[hidden:], error.strerror)
                    continue
                try:
                    self._search(file, entry.path[hidden:])
                finally:
                    file.close()
                if self._plan.quiet and self._matched:
                    return
            else:
                stack.pop()
                del above[len(stack) :]

    def _enters(self, entry: Entry, hidden: int, above: list[tuple[int, int]]) -> bool:
        self._process.check()
        if self._plan.wants_directory and not self._plan.wants_directory(entry.name, False):
            return False
        if above and self._process.stat(entry.path)[1:3] in above:
            if not self._plan.silent:
                self._say(f"{entry.path[hidden:]}: warning: recursive directory loop")
            return False
        return True

    def _search(self, file: OpenFile, name: str, is_stdin: bool = False) -> None:
        if self._output_file and file.seekable and file.stat()[1:3] == self._output_file:
            self._complain(name, "input file is also the output")
            return
        count = 0
        if file.kind == S_IFDIR:
            self._complain(name, "Is a directory")
        elif self._plan.query.limit:
            count = self._select(file, name, is_stdin)
        if count:
            self._matched = True
        if self._plan.counting:
            self._printer.total(name if self._named else None, count)
        elif self._plan.listing and bool(count) == (self._plan.listing == "files-with-matches"):
            self._printer.file_name(name)

    def _select(self, file: OpenFile, name: str, is_stdin: bool) -> int:
        """Prints what one input has to show, and returns how many lines it selected.

        In one piece on purpose: under -r most files are small, and calls are most of their cost.
        """
        plan, printer = self._plan, self._printer
        query = plan.query
        start = file.seek(0, 1) if is_stdin and file.seekable else -1
        source = file_blocks(self._process, file, plan.delimiter)
        if type(source) is tuple and not query.invert and query.finder.absent(source[0]):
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

"""Visits each file below a starting point."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from errno import ENOENT, ENOTDIR
from stat import S_IFDIR, S_IFLNK
from time import time_ns

from anyshell.virtual.kernel import Entry, Process, Stat
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import Output

DAY = 86400 * 10**9


class Visit:
    """One file. `kind` and `stat` see through a link if the walk follows it."""

    __slots__ = ("_entry", "_stat", "depth", "kind", "name", "path", "walk")

    def __init__(
        self, walk: Walk, path: str, name: str, kind: int, depth: int, entry: Entry | None
    ) -> None:
        self.walk = walk
        self.path = path
        self.name = name
        self.kind = kind
        self.depth = depth
        self._entry = entry
        self._stat: Stat | None = None

    def stat(self) -> Stat:
        if self._stat is None:
            self._stat = self._entry.lstat() if self._entry else self.walk.process.lstat(self.path)
        return self._stat

    def follow(self) -> None:
        """Becomes the file that the link points to, if there is one."""
        try:
            self._stat = self.walk.process.stat(self.path)
        except OSError as error:
            if error.errno not in (ENOENT, ENOTDIR):
                raise
        else:
            self.kind, self._entry = self._stat.kind, None

    def children(self) -> list[Entry]:
        return self._entry.scandir() if self._entry else self.walk.process.scandir(self.path)


Test = Callable[[Visit], object]


class Stop(Exception):
    """Raised by -quit."""


class Walk:
    """The state of one run of find: its global options, its output and its status."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.output = Output(process)
        self.status = 0
        self.follow = "P"
        self.min_depth = 0
        self.max_depth = 1 << 30
        self.depth_first = False
        self.same_device = False
        self.ignore_races = False
        self.volatile = False
        """Whether commands may move files meanwhile, so that each must be looked up anew."""
        self.pruned = False
        self.start = ""
        self.now = time_ns()

    def say(self, message: str) -> None:
        self.output.flush()
        self.process.error(message)

    def complain(self, path: str, error: OSError) -> None:
        if not (self.ignore_races and error.errno == ENOENT and path != self.start):
            self.status = 1
            self.say(f"{curly_quote(path)}: {error.strerror}")

    def run(self, start: str, test: Test) -> None:
        self.start = start
        name = start.rstrip("/").rpartition("/")[2] or "/"
        top = Visit(self, start, name, 0, 0, None)
        try:
            top.kind = top.stat().kind
            if top.kind == S_IFLNK and self.follow != "P":
                top.follow()
        except OSError as error:
            self.complain(start, error)
            return
        stack: list[tuple[Visit, Iterator[Entry]]] = []
        self._arrive(top, test, stack)
        follows, volatile, check = self.follow == "L", self.volatile, self.process.check
        while stack:
            directory, entries = stack[-1]
            depth = directory.depth + 1
            tested = depth >= self.min_depth
            for entry in entries:
                kind = entry.kind
                visit = Visit(
                    self, entry.path, entry.name, kind, depth, None if volatile else entry
                )
                if kind == S_IFDIR or (follows and kind == S_IFLNK):
                    if self._arrive(visit, test, stack):
                        break
                elif tested:
                    try:
                        test(visit)
                    except OSError as error:
                        self._failed(visit, error)
                    check()
            else:
                stack.pop()
                if self.depth_first:
                    self._apply(directory, test)

    def _apply(self, visit: Visit, test: Test) -> None:
        if visit.depth >= self.min_depth:
            try:
                test(visit)
            except OSError as error:
                self._failed(visit, error)

    def _failed(self, visit: Visit, error: OSError) -> None:
        if error.filename is None:  # not this file's fault: output cannot be written
            raise error
        self.complain(visit.path, error)

    def _arrive(self, visit: Visit, test: Test, stack: list[tuple[Visit, Iterator[Entry]]]) -> bool:
        """Deals with what may be a directory, and says whether it was put on the stack."""
        self.process.check()
        try:
            if visit.depth and self.follow == "L":
                visit.follow()
                if visit.kind == S_IFDIR and self._loops(visit, stack):
                    return False
            enters = visit.kind == S_IFDIR and visit.depth < self.max_depth
            if enters and self.same_device and stack:
                enters = visit.stat().st_dev == stack[0][0].stat().st_dev
        except OSError as error:
            self.complain(visit.path, error)
            return False
        if not (enters and self.depth_first):
            self.pruned = False
            self._apply(visit, test)
            if not enters or self.pruned:
                return False
        try:
            children = visit.children()
        except OSError as error:
            self.complain(visit.path, error)
            children = []
        stack.append((visit, iter(children)))
        return True

    def _loops(self, visit: Visit, stack: list[tuple[Visit, Iterator[Entry]]]) -> bool:
        identity = visit.stat()[1:3]
        for above, _ in stack:
            if above.stat()[1:3] == identity:
                self.status = 1
                self.say(
                    f"File system loop detected; {curly_quote(visit.path)} is part of the same"
                    f" file system loop as {curly_quote(above.path)}."
                )
                return True
        return False

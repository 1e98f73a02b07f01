"""Applies find's expression to the files below a starting point, many at a time where it can."""

from __future__ import annotations

from collections.abc import Callable
from errno import ENOENT, ENOTDIR
from stat import S_IFLNK
from time import time_ns

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.kernel.locations import Location, Locations
from anyshell.virtual.lib.quoting import curly_quote
from anyshell.virtual.lib.streams import Output
from anyshell.virtual.lib.walking import BATCH, Step, Walk

DAY = 86400 * 10**9

Test = Callable[[Locations], Locations]
"""Gives those of the files for which it is true. It is never given none."""


class Stop(Exception):
    """Raised by -quit."""


class Search:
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
        self.stepwise = False
        """Whether a directory must be tested before the walk goes on."""
        self.pruned = False
        self.start = ""
        self.now = time_ns()
        self._batch: Locations | None = None

    def flush(self) -> None:
        try:
            self.output.flush()
        except OSError as error:
            raise write_failure(error) from None

    def say(self, message: str) -> None:
        self.flush()
        self.process.error(message)

    def complain(self, path: str, error: OSError) -> None:
        if not (self.ignore_races and error.errno == ENOENT and path != self.start):
            self.status = 1
            self.say(f"{curly_quote(path)}: {error.strerror}")

    def below_start(self, path: str) -> str:
        return path[len(self.start) :].removeprefix("/")

    def one_by_one(self, test: Test) -> Test:
        """For a test whose effects on one file must come before it sees the next."""

        def apply(files: Locations) -> Locations:
            for here in files:
                if self.volatile:
                    here.look_again(self.follows_at(here.path))
                try:
                    test(here.alone())
                except OSError as error:
                    self.complain(here.path, error)
                self.process.check()
            return files

        return apply

    def follows_at(self, path: str) -> bool:
        return self.follow == "L" or (self.follow == "H" and path == self.start)

    def run(self, start: str, test: Test) -> None:
        self.start, device = start, 0
        walk = Walk(self.process, start, follow_top=self.follow == "H", follow=self.follow == "L")
        for step, here in walk.in_runs():
            if step is Step.FILES:
                if walk.depth >= self.min_depth:
                    self._add(walk.files, test)
                continue
            if not walk.depth:
                here.name = start.rstrip("/").rpartition("/")[2] or "/"
            if step is Step.ENTER:
                enters = walk.depth < self.max_depth
                if self.same_device:
                    device = device if walk.depth else here.stat().st_dev
                    enters = enters and here.stat().st_dev == device
                self.pruned = False
                if walk.depth >= self.min_depth and not (enters and self.depth_first):
                    self._add(here.alone(), test)
                if self.pruned or not enters:
                    walk.skip()
                elif self.volatile:
                    here.look_again(self.follows_at(here.path))
            elif self._is_tested(step, here, walk, test) and walk.depth >= self.min_depth:
                self._add(here.alone(), test)
        self._test_batch(test)

    def _is_tested(self, step: Step, here: Location, walk: Walk, test: Test) -> bool:
        """Reports the step if it is a fault."""
        if step is Step.FILE or step is Step.LEAVE:
            return step is Step.FILE or self.depth_first
        if here.kind == S_IFLNK and walk.error.errno in (ENOENT, ENOTDIR):
            return True
        self._test_batch(test)
        if step is Step.CYCLE:
            self.status = 1
            self.say(
                f"File system loop detected; {curly_quote(here.path)} is part of the same"
                f" file system loop as {curly_quote(walk.ancestor.path)}."
            )
        else:
            self.complain(here.path, walk.error)
        return step is Step.UNREADABLE and self.depth_first

    def _add(self, files: Locations, test: Test) -> None:
        if self._batch is None:
            self._batch = files
        else:
            self._batch.extend(files)
        if self.stepwise or len(self._batch.names) >= BATCH:
            self._test_batch(test)

    def _test_batch(self, test: Test) -> None:
        files, self._batch = self._batch, None
        if files is not None:
            try:
                test(files)
            except OSError:  # nothing has been done yet, as the only action comes last
                self.one_by_one(test)(files)


def write_failure(error: OSError) -> Failure:
    """Keeps a fault of the output from passing for one of the file at hand."""
    return Failure(f"write error: {error.strerror}")

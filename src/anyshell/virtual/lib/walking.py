"""The one directory walker. It needs no stack, however deep it goes, and notices cycles."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from errno import ENOENT
from itertools import compress, count
from stat import S_IFDIR, S_IFLNK
from typing import Any

from anyshell.virtual.kernel import Process, os_error
from anyshell.virtual.kernel.locations import Location, Locations

Descent = Iterator["Descent"]
Choose = Callable[[Location, Locations], Locations]
"""Given a directory and what it holds, says which of that to visit, and in what order."""

BATCH = 2048
"""About the most files in one step, so that the budget is polled and the columns stay small."""


def descend(process: Process, work: Descent | None) -> None:
    """Runs a recursion that is written as generators, each of which yields its inner calls."""
    stack = [] if work is None else [work]
    while stack:
        inner = next(stack[-1], None)
        if inner is None:
            stack.pop()
        else:
            stack.append(inner)
        process.check()


class Step(Enum):
    FILE = auto()
    """Anything but a directory."""
    FILES = auto()
    """Many of those at once. They are in `Walk.files`."""
    ENTER = auto()
    LEAVE = auto()
    UNREADABLE = auto()
    """Comes after ENTER in place of the contents and LEAVE. See `Walk.error`."""
    INACCESSIBLE = auto()
    """See `Walk.error`. The location's `kind` tells a link that leads nowhere."""
    CYCLE = auto()
    """A link leads back to `Walk.ancestor`."""


_FILE, _FILES, _ENTER, _LEAVE = Step.FILE, Step.FILES, Step.ENTER, Step.LEAVE


class Walk:
    """The steps of a walk from `path`. Call `skip` on entering a directory to leave it out.

    Iterate for one file at a time. `in_runs` and `in_batches` are several times faster.
    """

    error: OSError
    files: Locations
    ancestor: Location

    def __init__(
        self,
        process: Process,
        path: str,
        *,
        follow_top: bool = False,
        follow: bool = False,
        choose: Choose | None = None,
    ) -> None:
        self._process = process
        self._path = path
        self._follow_top = follow_top or follow
        self._follow = follow
        self._choose = choose
        self._skipped = False
        self.depth = 0
        """Of the latest step: 0 for `path` itself. In `choose`, that of the directory."""

    def skip(self) -> None:
        self._skipped = True

    def __iter__(self) -> Iterator[tuple[Step, Location]]:
        check = self._process.check
        for step, here in self.in_runs():
            if step is _FILES:
                for file in self.files:
                    check()
                    yield _FILE, file
            else:
                yield step, here

    def in_batches(self) -> Iterator[tuple[Step, Location]]:
        """Gives FILES from many directories together, and faults in their place among them.

        ENTER comes early, ahead of the files before it, and is good only for `skip`.
        """
        batch: Locations | None = None
        for step, here in self.in_runs():
            if step is _FILES or step is _FILE:
                files = self.files if step is _FILES else here.alone()
                if batch is None:
                    batch = files
                else:
                    batch.extend(files)
                if len(batch.names) >= BATCH // 4:
                    self.files, batch = batch, None
                    yield _FILES, here
            elif step is not _LEAVE:
                if batch and step is not _ENTER:
                    self.files, batch = batch, None
                    yield _FILES, here
                yield step, here
        if batch:
            self.files = batch
            yield _FILES, here

    def in_runs(self) -> Iterator[tuple[Step, Location]]:
        """Gives the files between one directory and the next as FILES, with their directory."""
        try:
            directory = Location.of(self._process, self._path)
            if not directory.kind:
                raise os_error(ENOENT)
        except OSError as error:
            self.error = error
            yield Step.INACCESSIBLE, Location(self._process, None, self._path, self._path, None)
            return
        above: list[tuple[Location, Iterator[Location | Locations]]] = []
        entered: dict[tuple[int, int], Location] = {}
        siblings: Iterator[Location | Locations] = iter([directory])
        check, follow = self._process.check, self._follow
        while True:
            for here in siblings:
                check()
                if isinstance(here, Locations):
                    self.files = here
                    yield _FILES, directory
                    continue
                try:
                    if here.kind == S_IFLNK and (follow or self._follow_top):
                        target = here.followed()
                        target.stat()
                        here = target
                    identity = here.stat()[1:3] if here.kind == S_IFDIR else None
                except OSError as error:
                    self.error = error
                    yield Step.INACCESSIBLE, here
                    continue
                if identity is None:
                    yield _FILE, here
                    continue
                if follow and identity in entered:
                    self.ancestor = entered[identity]
                    yield Step.CYCLE, here
                    continue
                self._skipped = False
                yield _ENTER, here
                if self._skipped:
                    continue
                try:
                    children = here.children()
                except OSError as error:
                    self.error = error
                    yield Step.UNREADABLE, here
                    continue
                if self._choose:
                    children = self._choose(here, children)
                above.append((directory, siblings))
                if follow:
                    entered[identity] = here
                directory, siblings = here, _in_pieces(children, follow)
                self.depth += 1
                break
            else:
                if not above:
                    return
                left, (directory, siblings) = directory, above.pop()
                if follow:
                    entered.popitem()
                self.depth -= 1
                yield _LEAVE, left


def _in_pieces(children: Locations, follow: bool) -> Iterator[Location | Locations]:
    """What may be a directory comes alone, and the rest in runs."""
    kinds, start = children.kinds, 0
    size = len(kinds)
    if S_IFDIR not in kinds and 0 < size <= BATCH and not (follow and S_IFLNK in kinds):
        yield children
        return
    alone = {S_IFDIR, S_IFLNK} if follow else {S_IFDIR}
    for stop in [*compress(count(), map(alone.__contains__, kinds)), size]:
        for at in range(start, stop, BATCH):
            yield children.between(at, min(at + BATCH, stop))
        if stop < size:
            yield children[stop]
        start = stop + 1


def in_order(children: Locations, keys: Sequence[Any], reverse: bool = False) -> Locations:
    """Sorted by a column of keys."""
    order = sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)
    return children if order == list(range(len(keys))) else children.pick(order)

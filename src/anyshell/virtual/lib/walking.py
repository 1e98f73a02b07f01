"""Walks over trees that use no stack, however deep they go, and notice cycles of links."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import Enum, auto
from errno import ENOENT
from stat import S_IFDIR, S_IFLNK
from typing import Any

from anyshell.virtual.kernel import Process, os_error
from anyshell.virtual.kernel.locations import Location

Descent = Iterator["Descent"]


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
    ENTER = auto()
    LEAVE = auto()
    UNREADABLE = auto()
    """Comes after ENTER in place of the contents and LEAVE. See `Walk.error`."""
    INACCESSIBLE = auto()
    """See `Walk.error`. The location's `kind` tells a link that leads nowhere."""
    CYCLE = auto()


class Walk:
    """The steps of a walk from `path`. Call `skip` on entering a directory to leave it out."""

    error: OSError

    def __init__(
        self,
        process: Process,
        path: str,
        *,
        follow_top: bool = False,
        follow: bool = False,
        order: Callable[[Location], Any] | None = None,
    ) -> None:
        self._process = process
        self._path = path
        self._follow_top = follow_top or follow
        self._follow = follow
        self._order = order
        self._skipped = False
        self.depth = 0

    def skip(self) -> None:
        self._skipped = True

    def __iter__(self) -> Iterator[tuple[Step, Location]]:
        try:
            top = Location.of(self._process, self._path)
            if not top.kind:
                raise os_error(ENOENT)
        except OSError as error:
            self.error = error
            yield Step.INACCESSIBLE, Location(self._process, None, self._path, self._path, None)
            return
        above: list[tuple[Location, Iterator[Location]]] = []
        identities: list[tuple[int, int]] = []
        siblings = iter([top])
        check, file = self._process.check, Step.FILE
        while True:
            for here in siblings:
                check()
                try:
                    if here.kind == S_IFLNK and (self._follow if above else self._follow_top):
                        target = here.followed()
                        target.stat()
                        here = target
                    identity = here.stat()[1:3] if here.kind == S_IFDIR else None
                except OSError as error:
                    self.error = error
                    yield Step.INACCESSIBLE, here
                    continue
                if identity is None:
                    yield file, here
                    continue
                if self._follow and identity in identities:
                    yield Step.CYCLE, here
                    continue
                self._skipped = False
                yield Step.ENTER, here
                if self._skipped:
                    continue
                try:
                    children = here.children()
                    if self._order:
                        children.sort(key=self._order)
                except OSError as error:
                    self.error = error
                    yield Step.UNREADABLE, here
                    continue
                above.append((here, siblings))
                identities.append(identity)
                siblings = iter(children)
                self.depth += 1
                break
            else:
                if not above:
                    return
                here, siblings = above.pop()
                identities.pop()
                self.depth -= 1
                yield Step.LEAVE, here

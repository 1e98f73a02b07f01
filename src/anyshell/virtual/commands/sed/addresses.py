"""Decides whether a command applies to the current line."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from .inputs import Reader
from .tree import COUNT, LAST, MULTIPLE, NUMBER, PATTERN, Address, Pattern

Test = Callable[[], bool]


class Context(Protocol):
    reader: Reader

    def matcher(self, pattern: Pattern | None) -> Test: ...


def line_test(address: Address, context: Context) -> Test:
    kind, number, step, pattern = address
    if kind == PATTERN:
        return context.matcher(pattern)
    if kind == NUMBER:
        return lambda: context.reader.number == number
    if kind == LAST:
        return lambda: context.reader.exhausted()
    return lambda: (now := context.reader.number) >= number and not (now - number) % step


class Range:
    """`first,second`, with the memory of whether it has begun."""

    __slots__ = ("_begins", "_context", "_ends", "active", "first", "last_line", "second", "spent")

    def __init__(self, first: Address, second: Address, context: Context) -> None:
        self.first = first
        self.second = second
        self._context = context
        self._begins = line_test(first, context)
        counted = second.kind in (NUMBER, COUNT, MULTIPLE)
        self._ends = None if counted else line_test(second, context)
        self.last_line = second.number
        self.reset()

    def reset(self) -> None:
        self.active = self.first[:2] == (NUMBER, 0)
        self.spent = False  # a range that begins at a line number does so once

    def test(self) -> bool:
        """Whether the current line is in it. `n`, `N` and jumps can pass over either end."""
        now = self._context.reader.number
        if self.active:
            self._close_if(self._ends() if self._ends else now >= self.last_line)
            return self.second.kind != NUMBER or now <= self.last_line
        kind, number, _, _ = self.first
        if not (now >= number and not self.spent if kind == NUMBER else self._begins()):
            return False
        self.active, self.last_line = True, self._last_from(now)
        if self.second.kind != PATTERN:  # which is first tried on the next line
            self._close_if(self._ends() if self._ends else now >= self.last_line)
        passed_over = kind == self.second.kind == NUMBER and now > max(number, self.last_line)
        return not passed_over

    def _last_from(self, start: int) -> int:
        kind, number, step, _ = self.second
        if kind == MULTIPLE:
            return (start // step + 1) * step
        return start + step if kind == COUNT else number

    def _close_if(self, is_last: bool) -> None:
        if is_last:
            self.active, self.spent = False, True

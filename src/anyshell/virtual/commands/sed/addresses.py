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
        now = self._context.reader.number
        if not self.active:
            first, second = self.first, self.second
            if first.kind == NUMBER:
                if self.spent or now < first.number:
                    return False
            elif not self._begins():
                return False
            self.active = True
            if second.kind == PATTERN:
                return True
            if second.kind == COUNT:
                self.last_line = now + second.step
            elif second.kind == MULTIPLE:
                self.last_line = now + second.step - now % second.step
            elif second.kind == NUMBER and now >= self.last_line:
                self.active, self.spent = False, True
                return now == self.last_line or first.kind != NUMBER or now == first.number
        if now >= self.last_line if self._ends is None else self._ends():
            self.active, self.spent = False, True
            return self.second.kind != NUMBER or now == self.last_line
        return True

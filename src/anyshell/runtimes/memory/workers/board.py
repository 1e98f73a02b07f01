"""A page of memory that the application and all its workers share, with a row for each worker.

It can be read without the worker's help, which matters most when it is too busy to give any.
"""

from __future__ import annotations

import mmap
import os

MOST_WORKERS = 1024
RESIDENT, MOVABLE, PULSE = _COLUMNS = range(3)
"""A worker's memory; whether some of that could go to disk; a count that is zero while it rests."""

_SIZE = MOST_WORKERS * len(_COLUMNS) * 8


def new_board_file() -> int:
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("anyshell-workers")
    else:
        from tempfile import TemporaryFile

        with TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, _SIZE)
    return descriptor


class Row:
    def __init__(self, descriptor: int, number: int) -> None:
        self.number = number
        self._cells = memoryview(mmap.mmap(descriptor, _SIZE)).cast("Q")

    def __getitem__(self, column: int) -> int:
        return self._cells[column * MOST_WORKERS + self.number]

    def __setitem__(self, column: int, value: int) -> None:
        self._cells[column * MOST_WORKERS + self.number] = value

    def total(self, column: int) -> int:
        """Over all the workers."""
        return sum(self._cells[column * MOST_WORKERS : (column + 1) * MOST_WORKERS])

    def clear(self) -> None:
        for column in _COLUMNS:
            self[column] = 0

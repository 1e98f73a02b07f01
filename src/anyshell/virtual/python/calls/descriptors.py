"""What the guest's C library would know about descriptors, and the kernel does not."""

from __future__ import annotations

from collections.abc import Iterator
from errno import EMFILE, ENOTDIR
from itertools import count

from anyshell.virtual.kernel import Entry, OpenFile, os_error
from anyshell.virtual.wasm.interpreter import Interpreter, Thread

MOST_DESCRIPTORS = 1024
CURRENT_DIRECTORY = -2


class Descriptors:
    def __init__(self, interpreter: Interpreter) -> None:
        self.process = interpreter.process
        self.private: set[int] = set()
        """Those that a new program does not inherit."""
        self.paths: dict[int, str] = {}
        """Of open directories."""
        self.listings: dict[int, Iterator[Entry]] = {}

    def add(self, file: OpenFile, path: str | None = None) -> int:
        """Gives `file` the lowest free number."""
        fds = self.process.fds
        number = next((number for number in range(MOST_DESCRIPTORS) if number not in fds), None)
        if number is None:
            file.close()
            raise os_error(EMFILE)
        self.put(number, file, path)
        return number

    def put(self, number: int, file: OpenFile, path: str | None) -> None:
        self.close(number)
        self.process.set_fd(number, file)
        self.private.add(number)
        if path is not None:
            self.paths[number] = path

    def add_listing(self, entries: list[Entry]) -> int:
        if len(self.listings) >= MOST_DESCRIPTORS:
            raise os_error(EMFILE)
        handle = next(number for number in count(1) if number not in self.listings)
        self.listings[handle] = iter(entries)
        return handle

    def close(self, number: int) -> None:
        self.process.set_fd(number, None)
        self.private.discard(number)
        self.paths.pop(number, None)


def descriptors(thread: Thread) -> Descriptors:
    return thread.interpreter.part(Descriptors)


def path_at(thread: Thread, directory: int, address: int) -> str:
    path = thread.memory.string(address)
    if directory == CURRENT_DIRECTORY or path.startswith("/") or not path:
        return path
    thread.process.fd(directory)
    if (base := descriptors(thread).paths.get(directory)) is None:
        raise os_error(ENOTDIR)
    return f"{base}/{path}"

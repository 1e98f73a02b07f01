"""Whole folders of the sandbox's files."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from stat import S_IFDIR

from anyshell.virtual.kernel import Process


def files_below(process: Process, path: str) -> Iterator[str]:
    pending = [path]
    while pending:
        process.check()
        if (kind := process.kind(current := pending.pop(), False)) == S_IFDIR:
            pending += (f"{current}/{name}" for name in process.listdir(current))
        elif kind:
            yield current


def remove_tree(process: Process, path: str) -> None:
    found = [path]
    for current in found:
        process.check()
        if process.kind(current, False) == S_IFDIR:
            found += (f"{current}/{name}" for name in process.listdir(current))
    for current in reversed(found):
        with suppress(OSError):
            (process.rmdir if process.kind(current, False) == S_IFDIR else process.unlink)(current)


def put(process: Process, path: str, content: bytes, *, is_executable: bool = False) -> None:
    """In place of whatever has that name."""
    flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if is_executable else 0o666
    try:
        process.write_file(path, content, flags, mode)
    except FileNotFoundError:
        process.makedirs(posixpath.dirname(path))
        process.write_file(path, content, flags, mode)
    except FileExistsError:
        process.unlink(path)
        process.write_file(path, content, flags, mode)


@contextmanager
def scratch_folder(process: Process) -> Iterator[str]:
    path = f"/tmp/pip-{os.urandom(4).hex()}"
    process.makedirs(path)
    try:
        yield path
    finally:
        remove_tree(process, path)

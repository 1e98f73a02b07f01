"""Keeps versions of files on the host, since a workspace may be larger than memory."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import IO

from anyshell.sandbox.trees import TreeEntry, check_relative
from anyshell.sandbox.versions import OnDisk, Version

_CHUNK = 1 << 20
_IN_MEMORY = 8 << 20


class Spool:
    """The first few megabytes stay in memory. Its file goes with the last version that uses it."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._room = _IN_MEMORY

    def keep(self, chunks: Iterable[bytes], size: int) -> bytes | OnDisk:
        if size <= self._room:
            self._room -= size
            return b"".join(chunks)
        if self._file is None:
            from tempfile import TemporaryFile

            self._file = TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start = self._file.tell()
        self._file.writelines(chunks)
        self._file.flush()
        end = self._file.tell()
        return OnDisk(end - start, partial(self._read, start, end))

    def _read(self, start: int, end: int) -> Iterator[bytes]:
        assert self._file is not None
        for at in range(start, end, _CHUNK):
            yield os.pread(self._file.fileno(), min(_CHUNK, end - at), at)

    def versions(self, entries: Iterable[TreeEntry]) -> dict[str, Version]:
        """By path. A hard link is a file like any other."""
        found: dict[str, Version] = {}
        for entry in entries:
            path = check_relative(entry.path)
            if entry.kind == "hardlink":
                if entry.target in found:
                    found[path] = found[entry.target]
                continue
            content = os.fsencode(entry.target) or self.keep(entry.chunks, entry.size)
            found[path] = Version(entry.kind, entry.mode, content, entry.mtime_ns)
        return found


def as_entry(path: str, version: Version) -> TreeEntry:
    kind, mode, _, mtime = version
    if kind == "symlink":
        return TreeEntry(path, kind, mode, mtime, target=os.fsdecode(version.data))
    return TreeEntry(path, kind, mode, mtime, version.size, chunks=version.chunks())


def as_entries(versions: Mapping[str, Version]) -> Iterator[TreeEntry]:
    """Parents first. Paths that have one and the same object are hard links."""
    first_names: dict[int, str] = {}
    for path, version in sorted(versions.items()):
        if version.kind == "file" and (first := first_names.setdefault(id(version), path)) != path:
            yield TreeEntry(path, "hardlink", version.mode, version.mtime_ns, target=first)
        else:
            yield as_entry(path, version)

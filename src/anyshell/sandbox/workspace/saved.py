"""Checkpoints for runtimes that have no cheaper way to make one."""

from __future__ import annotations

import os
import stat
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.trees import TreeEntry, below, check_relative
from anyshell.sandbox.versions import Applied, Change, Checkpoint, Excluded, Version, same


def versions(entries: Iterable[TreeEntry], excluded: Excluded) -> Iterator[tuple[str, Version]]:
    """Every entry below the root. A hard link is a file like any other."""
    spool = Spool()
    for entry in entries:
        version = spool.add(entry)
        if version and not excluded(entry.path):
            yield entry.path, version


class Spool:
    """Versions kept in a temporary file, since a workspace may be larger than memory."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.index: dict[str, tuple[Version, int, int]] = {}

    def add(self, entry: TreeEntry) -> Version | None:
        """Keeps any entry but the root, and returns its version."""
        if not (path := check_relative(entry.path)):
            return None
        if entry.kind == "hardlink":
            if entry.target in self.index:
                self.index[path] = self.index[entry.target]
            return self.get(path)
        data = os.fsencode(entry.target) if entry.kind == "symlink" else b"".join(entry.chunks)
        version = Version(entry.kind, entry.mode, data, entry.mtime_ns)
        self.index[path] = version._replace(data=b""), self._file.tell(), len(data)
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]
        return version

    def get(self, path: str) -> Version | None:
        if path not in self.index:
            return None
        version, offset, size = self.index[path]
        starts = range(offset, offset + size, 1 << 30)
        pieces = (
            os.pread(self._file.fileno(), min(1 << 30, offset + size - at), at) for at in starts
        )
        return version._replace(data=b"".join(pieces))


class SavedTree(Checkpoint):
    """A copy of the folder, held on the host."""

    def __init__(self, root: str, entries: Iterable[TreeEntry]) -> None:
        self.root = root
        self._spool = Spool()
        for entry in entries:
            self._spool.add(entry)

    def differences(
        self, runtime: object, excluded: Excluded, applied: Applied
    ) -> Iterator[Change]:
        assert isinstance(runtime, Runtime)
        gone = dict.fromkeys(self._spool.index)
        for path, new in versions(runtime.read_tree(self.root), excluded):
            gone.pop(path, None)
            if not same(old := self._spool.get(path), new):
                yield Change(path, old, new)
        yield from (
            Change(path, self._spool.get(path), None) for path in gone if not excluded(path)
        )


class _Seen(NamedTuple):
    mode: int
    size: int
    mtime_ns: int


def _seen(status: os.stat_result) -> _Seen:
    is_directory = stat.S_ISDIR(status.st_mode)
    return _Seen(
        status.st_mode, *((0, 0) if is_directory else (status.st_size, status.st_mtime_ns))
    )


def host_version(root: str, path: str) -> Version | None:
    """What the host has at `path`. Nothing, if the way to it is through a link."""
    real = below(root, path)
    parent = os.path.dirname(real)
    if os.path.realpath(parent) != parent or not os.path.lexists(real):
        return None
    status = os.lstat(real)
    mode, mtime = stat.S_IMODE(status.st_mode), status.st_mtime_ns
    if stat.S_ISLNK(status.st_mode):
        return Version("symlink", mode, os.fsencode(os.readlink(real)), mtime)
    if stat.S_ISDIR(status.st_mode):
        return Version("directory", mode, b"", mtime)
    if not stat.S_ISREG(status.st_mode):
        return None
    with open(real, "rb") as file:
        return Version("file", mode, file.read(), mtime)


class MountedTree(Checkpoint):
    """A mounted host folder, with a note of how each file looked when the sandbox opened.

    The note tells the sandbox's changes from those made on the host since.
    """

    def __init__(self, root: str, source: str) -> None:
        self.root = root
        self._source = source
        self._opening: dict[str, _Seen] = {}
        for folder, folders, names in os.walk(source):
            for name in folders + names:
                real = f"{folder}/{name}"
                if seen := self._now(path := real[len(source) :].lstrip("/")):
                    self._opening[path] = seen

    def _now(self, path: str) -> _Seen | None:
        try:
            return _seen(os.lstat(below(self._source, path)))
        except OSError:
            return None

    def differences(
        self, runtime: object, excluded: Excluded, applied: Applied
    ) -> Iterator[Change]:
        assert isinstance(runtime, Runtime)
        gone = dict.fromkeys([*self._opening, *filter(applied.get, applied)])
        for path, new in versions(runtime.read_tree(self.root), excluded):
            gone.pop(path, None)
            opening = self._opening.get(path)
            stale = self._now(path) != opening
            if stale and opening and path not in applied and _untouched(opening, new):
                continue
            if not same(old := host_version(self._source, path), new):
                # What seemed to be at a new path may lie behind a link.
                yield Change(path, old, new, stale and bool(opening or old))
        for path in gone:
            if not excluded(path) and (old := host_version(self._source, path)):
                yield Change(path, old, None, self._now(path) != self._opening.get(path))


def _untouched(opening: _Seen, version: Version) -> bool:
    if version.kind == "directory":
        return stat.S_ISDIR(opening.mode)
    # A copy may have lost the fraction of a second.
    times = opening.mtime_ns, opening.mtime_ns - opening.mtime_ns % 10**9
    unchanged = (stat.S_IMODE(opening.mode), opening.size) == (version.mode, len(version.data))
    return unchanged and version.mtime_ns // 1000 in (time // 1000 for time in times)

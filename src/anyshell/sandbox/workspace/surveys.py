"""A mounted host folder as a sandbox found it, for runtimes that cannot watch each write."""

from __future__ import annotations

import os
import stat
from collections.abc import Container
from functools import partial
from typing import TYPE_CHECKING

from anyshell.sandbox import host_tree
from anyshell.sandbox.hiding import Hiding
from anyshell.sandbox.settings import Mount
from anyshell.sandbox.trees import below
from anyshell.sandbox.versions import OnDisk, Version

from .spool import Spool

if TYPE_CHECKING:
    from anyshell.sandbox.trees import Stamp

_LARGEST_KEPT = 1 << 20
_MOST_KEPT = 64 << 20


def alike(left: Stamp | None, right: Stamp | None) -> bool:
    """Whether two stamps, even from two views of one disk, tell of the same version."""
    if left is None or right is None:
        return left is right
    return left[0] == right[0] if stat.S_ISDIR(left[0]) else left[:4] == right[:4]


def host_stamp(root: str, path: str) -> Stamp | None:
    """Nothing, if the way to `path` is through a link."""
    real = below(root, path)
    parent = os.path.dirname(real)
    try:
        return host_tree.stamp_of(os.lstat(real)) if os.path.realpath(parent) == parent else None
    except OSError:
        return None


def host_version(root: str, path: str, stamp: Stamp | None) -> Version | None:
    """What `host_stamp` found. A file is not read until its content is asked for."""
    if stamp is None:
        return None
    real, mode, mtime = below(root, path), stat.S_IMODE(stamp[0]), stamp[2]
    if stat.S_ISLNK(stamp[0]):
        return Version("symlink", mode, os.fsencode(os.readlink(real)), mtime)
    if stat.S_ISDIR(stamp[0]):
        return Version("directory", mode, b"", mtime)
    content = OnDisk(stamp[1], partial(host_tree.content, real, stamp[1]))
    return Version("file", mode, content, mtime) if stat.S_ISREG(stamp[0]) else None


class Survey:
    """Made before the sandbox gets the folder. It reads no file until that one is needed."""

    def __init__(self, mount: Mount, covered: Container[str], *, live: bool) -> None:
        """`covered` holds the paths that other mounts lie on."""
        self.source: str = mount.source
        self.live = live
        """The sandbox sees the host's later changes, as through an overlay."""
        self.hiding = Hiding.of(mount)
        self.hidden: dict[str, bytes | None] = {}
        """As `hidden_in` gives."""
        self.stamps: dict[str, Stamp] = {}
        if os.path.isdir(self.source):
            self.stamps = host_tree.scan(
                self.source,
                skip=lambda path, is_folder: (
                    path in covered or self.hiding.note(self.hidden, path, is_folder)
                ),
            )
        else:
            self.stamps[""] = host_tree.stamp_of(os.stat(self.source))
        self.kept: dict[str, tuple[Version | None, bool]] = {}
        """The originals that have been read, each with whether it is `Change.stale`."""
        self._spool = Spool()
        self._kept_all = False

    def original(self, path: str) -> tuple[Version | None, bool]:
        """What was at `path`. If that is lost, what the host has now, and True."""
        if path in self.kept:
            return self.kept[path]
        if (then := self.stamps.get(path)) is None:
            return None, False
        if stat.S_ISDIR(then[0]):
            return host_version(self.source, path, then), False
        is_intact = self._is_intact(path)
        version = host_version(
            self.source, path, then if is_intact else host_stamp(self.source, path)
        )
        if version and version.kind == "file":
            shown = self.hiding.redacted(path)
            content = self._spool.keep(version.chunks(), version.size) if shown is None else shown
            version = Version("file", version.mode, content, version.mtime_ns)
        if not (is_intact and self._is_intact(path)):
            return version, True
        self.kept[path] = version, False
        return version, False

    def _is_intact(self, path: str) -> bool:
        try:
            return alike(self.stamps[path], host_tree.stamp_of(os.lstat(below(self.source, path))))
        except OSError:
            return False

    def keep_small_files(self) -> None:
        """So that a checkpoint stays whole whatever the host then does to them."""
        if self._kept_all:
            return
        self._kept_all, room = True, _MOST_KEPT
        for path in sorted(self.stamps, key=lambda path: (".git/" in path, path.count("/"))):
            if (size := self.stamps[path][1]) <= min(room, _LARGEST_KEPT):
                room -= max(size, 2048)
                try:
                    self.original(path)
                except OSError:
                    pass

"""Writes changes to a host folder."""

from __future__ import annotations

import errno
import os
import tempfile
from collections.abc import Sequence

from anyshell.errors import Conflict
from anyshell.sandbox import host_tree
from anyshell.sandbox.trees import TreeEntry, below, check_relative
from anyshell.sandbox.versions import Change, Version, same

from .saved import host_version


def as_entry(path: str, version: Version) -> TreeEntry:
    kind, mode, data, mtime = version
    if kind == "symlink":
        return TreeEntry(path, kind, mode, mtime, target=os.fsdecode(data))
    return TreeEntry(path, kind, mode, mtime, len(data), chunks=(data,))


def _is_directory(version: Version | None) -> bool:
    return version is not None and version.kind == "directory"


def _conflicts(root: str, changes: dict[str, Change], overwrite: bool) -> list[str]:
    found = []
    for path, change in changes.items():
        parent = path.rpartition("/")[0]
        if parent in changes:
            sound = change.new is None or _is_directory(changes[parent].new)
        else:
            sound = not parent or _is_directory(host_version(root, parent))
        if change.stale and not overwrite:
            sound = False
        if _is_directory(change.old) and change.new and not _is_directory(change.new):
            sound = sound and all(
                f"{path}/{name}" in changes for name in os.listdir(below(root, path))
            )
        if not sound:
            found.append(path)
    return found


def apply(root: str, changes: Sequence[Change], overwrite: bool) -> None:
    """Checks every path, then writes every new file aside, and only then moves them in."""
    pending = {}
    for change in changes:
        now = host_version(root, check_relative(change.path))
        if not same(now, change.new):
            pending[change.path] = change._replace(
                old=now, stale=change.stale or not same(now, change.old)
            )
    if conflicts := _conflicts(root, pending, overwrite):
        raise Conflict(conflicts)
    for path in pending:
        parent = os.path.dirname(below(root, path))
        if os.path.isdir(parent) and not os.access(parent, os.W_OK | os.X_OK):
            raise PermissionError(errno.EACCES, "Nothing was applied: cannot write to", parent)
    if not pending:
        return
    with tempfile.TemporaryDirectory(prefix=".anyshell-", dir=root) as stage:
        staged = {}
        for number, (path, change) in enumerate(pending.items()):
            if change.new and not _is_directory(change.new):
                staged[path] = f"{stage}/{number}"
                host_tree.write_leaf(staged[path], as_entry(path, change.new))
                os.utime(staged[path], follow_symlinks=False)  # so that build tools see it as new
        for path in sorted(pending, reverse=True):
            _clear(below(root, path), pending[path])
        for path in sorted(pending):
            if path in staged:
                os.replace(staged[path], below(root, path))
            elif pending[path].new:
                os.makedirs(below(root, path), 0o700, exist_ok=True)
        for path in sorted(pending, reverse=True):
            if (new := pending[path].new) and _is_directory(new):
                os.chmod(below(root, path), new.mode & 0o777)


def _clear(real: str, change: Change) -> None:
    """Removes what a rename will not replace."""
    if _is_directory(change.old):
        if not _is_directory(change.new) and not os.listdir(real):
            os.rmdir(real)
    elif change.old and (change.new is None or _is_directory(change.new)):
        os.unlink(real)

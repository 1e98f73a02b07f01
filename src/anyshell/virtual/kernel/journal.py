"""Which files below one folder have been written, at no cost to calls that write none."""

from __future__ import annotations

from contextlib import suppress
from stat import S_IFDIR, S_IFREG
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .descriptors import OpenFile
    from .filesystem import FileSystem
    from .nodes import Node

_MOST = 100_000
"""Of paths to remember, for a journal that nobody reads any more."""

Stamp = tuple[int, int, int]


def _stamp(node: Node) -> Stamp:
    status = node.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


class Journal:
    def __init__(self, real_folder: str) -> None:
        self._prefix = real_folder.rstrip("/") + "/"
        self.suspects: dict[str, Stamp | None] = {}
        """Paths that may have changed, and how each looked before, if it may not have."""
        self._writers: list[tuple[str, OpenFile]] = []

    def note(self, names: list[str], before: Node | None = None) -> str | None:
        path = "/" + "/".join(names)
        if not path.startswith(self._prefix) or len(self.suspects) >= _MOST:
            return None
        if before is None:
            self.suspects[path] = None
        elif before.kind == S_IFREG and path not in self.suspects:
            self.suspects[path] = _stamp(before)
        return path

    def note_path(self, cwd: str, path: str) -> None:
        """For one whose real names are not at hand. Whether it is in the folder is seen later."""
        if len(self.suspects) < _MOST:
            self.suspects[path if path[0] == "/" else f"{cwd}/{path}"] = None

    def follow(self, path: str, file: OpenFile) -> None:
        """A file that stays open, such as a server's log, may change in any later call."""
        self._writers = [it for it in self._writers if it[1].references]
        self._writers.append((path, file))

    def take(self, files: FileSystem) -> list[str]:
        """The regular files that changed since the last time, relative to the folder."""
        suspects, self.suspects = self.suspects, {}
        self._writers = [it for it in self._writers if it[1].references]
        still_open, changed = {path for path, _ in self._writers}, set()
        for path, before in suspects.items():
            with suppress(OSError):
                _, names, node = files.locate(path, False)
                if node is None or not (path := "/" + "/".join(names)).startswith(self._prefix):
                    continue
                if node.kind == S_IFDIR:
                    changed.update(_files_in(files, path, node))
                elif node.kind == S_IFREG:
                    if (now := _stamp(node)) != before:
                        changed.add(path)
                    if path in still_open:
                        self.suspects[path] = now
        return [path[len(self._prefix) :] for path in changed]


def _files_in(files: FileSystem, path: str, directory: Node) -> list[str]:
    found, pending = [], [(path, directory)]
    while pending:
        path, directory = pending.pop()
        for name, child in files.current(directory).entries():
            if child.kind == S_IFDIR:
                pending.append((f"{path}/{name}", child))
            elif child.kind == S_IFREG:
                found.append(f"{path}/{name}")
    return found

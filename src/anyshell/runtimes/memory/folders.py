"""The application's side of an fsspec mount, where the filesystem and its credentials stay."""

from __future__ import annotations

from datetime import datetime
from typing import Any


class FsspecFolder:
    """A filesystem, or a folder of one as `fs.get_mapper(path)`. Paths are a store's."""

    def __init__(self, source: Any) -> None:
        is_folder = hasattr(source, "fs") and hasattr(source, "root")
        self._fs, root = (source.fs, source.root) if is_folder else (source, "")
        if not hasattr(self._fs, "cat_file"):
            raise TypeError(
                f"cannot mount a {type(source).__name__}: give a path or an fsspec filesystem"
            )
        self._root = root.rstrip("/") or self._fs.root_marker

    def _real(self, path: str) -> str:
        if not self._root:
            return path[1:]
        return f"{self._root.rstrip('/')}{path}" or "/"

    def listing(self, path: str) -> list[tuple[str, bool, int, int | None]]:
        """Each entry's name, whether it is a folder, its size and its time in nanoseconds."""
        real, entries = self._real(path), []
        for found in self._fs.ls(real, detail=True):
            full = found["name"].rstrip("/")
            name = full.rpartition("/")[2]
            # Object stores list a folder's own marker, and allow any key.
            if name not in ("", ".", "..") and full.strip("/") != real.strip("/"):
                size = int(found.get("size") or 0)
                entries.append((name, found["type"] == "directory", size, _modified(found)))
        return entries

    def read(self, path: str, start: int, end: int) -> bytes:
        return bytes(self._fs.cat_file(self._real(path), start=start, end=end))


def _modified(found: dict[str, Any]) -> int | None:
    when = found.get("mtime") or found.get("LastModified") or found.get("last_modified")
    seconds = when.timestamp() if isinstance(when, datetime) else when
    return int(seconds * 1e9) if isinstance(seconds, int | float) else None

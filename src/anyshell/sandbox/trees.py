"""A tree of files as a stream of entries: the one form in which trees move anywhere."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    Stamp = tuple[int, ...]
    """A file's `st_mode`, size, mtime and ctime in nanoseconds, inode, and count of links."""

UNLISTED = -1
"""The size in the stamp of a folder whose entries could not be read."""


class TreeEntry(NamedTuple):
    path: str
    """Relative, with "/" between names. The tree's root, which may be a file, is ""."""
    kind: Literal["file", "directory", "symlink", "hardlink"]
    mode: int
    mtime_ns: int
    size: int = 0
    target: str = ""
    """What a symbolic link holds, or the `path` of the earlier entry that a hard link shares."""
    chunks: Iterable[bytes] = ()
    """A file's content, which can be read only until the next entry is asked for."""


def check_relative(path: str) -> str:
    """Refuses a path that could leave its tree. What comes from a sandbox is not trusted."""
    if path and ("\0" in path or not {"", ".", ".."}.isdisjoint(path.split("/"))):
        raise ValueError(f"the path {path!r} leaves its folder")
    return path


def below(root: str, path: str) -> str:
    return f"{root.rstrip('/')}/{path}" if path else root


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def folders_above(paths: Iterable[str]) -> set[str]:
    """Of relative paths, without the root."""
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found

"""A tree of files as a stream of entries: the one form in which trees move anywhere."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple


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

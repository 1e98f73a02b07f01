"""Taking paths apart and making them canonical."""

from __future__ import annotations

from errno import ELOOP, ENOENT, ENOTDIR
from stat import S_IFDIR, S_IFLNK
from typing import Literal

from anyshell.virtual.kernel import Process, os_error

Existence = Literal["all", "parents", "none"]
_MAX_LINKS = 400


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2] or path[:1]


def directory_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[0].rstrip("/") or ("/" if path[:1] == "/" else ".")


def join(directory: str, name: str) -> str:
    return f"{directory.rstrip('/')}/{name}"


def ancestors(path: str) -> list[str]:
    """The directories on the way to `path` as it spells them, outermost first."""
    bare = path.rstrip("/")
    return [bare[:end] for end in range(1, len(bare)) if bare[end] == "/" != bare[end - 1]]


def canonical(process: Process, path: str, must_exist: Existence, follow: bool = True) -> str:
    """The absolute path without `.`, `..` and, if they are followed, links."""
    if not path:
        raise os_error(ENOENT)
    resolved = "" if path[0] == "/" else process.cwd.rstrip("/")
    pending, links = path.split("/")[::-1], 0
    while pending:
        name = pending.pop()
        if name == "..":
            resolved = resolved.rpartition("/")[0]
        if name in ("", ".", ".."):
            continue
        candidate = f"{resolved}/{name}"
        try:
            kind = process.stat(candidate, not follow).kind
            if kind == S_IFLNK:
                if (links := links + 1) > _MAX_LINKS:
                    raise os_error(ELOOP)
                target = process.readlink(candidate)
                pending += target.split("/")[::-1]
                resolved = "" if target[0] == "/" else resolved
                continue
            if pending and kind != S_IFDIR:
                raise os_error(ENOTDIR)
        except OSError as error:
            last = not any(pending) or (not follow and ".." not in pending)
            may_miss = must_exist == "parents" and error.errno == ENOENT and last
            if must_exist != "none" and not may_miss:
                raise
        resolved = candidate
    return resolved or "/"


def relative(path: str, start: str) -> str:
    """The way from `start` to `path`, which are both canonical."""
    to, origin = (list(filter(None, each.split("/"))) for each in (path, start))
    shared = 0
    while shared < min(len(to), len(origin)) and to[shared] == origin[shared]:
        shared += 1
    return "/".join([".."] * (len(origin) - shared) + to[shared:]) or "."

"""The states that a sandbox's files can be compared with or taken back to."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.settings import Mount
from anyshell.sandbox.trees import is_within
from anyshell.sandbox.versions import Applied, Change, Checkpoint, same

if TYPE_CHECKING:
    from .changes import Changes


def shared_below(runtime: Runtime, root: str) -> list[str]:
    """The read-only and read-write mounts below `root`. Their files are the host's."""
    return [
        posixpath.relpath(mount.target, root)
        for mount in runtime.mounts
        if mount.mode != "copy-on-write" and mount.target != root and is_within(mount.target, root)
    ]


def take_checkpoint(runtime: Runtime, root: str) -> Checkpoint:
    taken = runtime.checkpoint(root)
    if taken is None:
        from .saved import SavedTree

        taken = SavedTree(root, runtime.read_tree(root))
    taken.workdir = runtime.workdir
    return taken


def _opening_state(runtime: Runtime, mount: Mount) -> Checkpoint:
    if quick := runtime.checkpoint(mount.target, opening=True):
        return quick
    from .saved import MountedTree

    opening = MountedTree(mount.target, mount.source)
    opening.workdir = runtime.workdir
    return opening


class History:
    __slots__ = ("applied", "last", "starts")

    def __init__(self, runtime: Runtime | None) -> None:
        self.starts = {
            mount.target: _opening_state(runtime, mount)
            for mount in (runtime.mounts if runtime else ())
            if runtime and mount.mode == "copy-on-write"
        }
        """By folder: each copy-on-write mount as it was opened, or the initial files."""
        self.last: Checkpoint | None = None
        self.applied: dict[str, Applied] = {}
        """By folder."""

    def copy(self, workdir: str) -> History:
        twin = History(None)
        starts = (start.within(workdir) for start in self.starts.values())
        twin.starts, twin.last = {start.root: start for start in starts}, self.last
        twin.applied = {root: dict(paths) for root, paths in self.applied.items()}
        return twin

    def default_root(self, runtime: Runtime) -> str:
        """The mount that holds the working directory, else the only mount, else the directory."""
        around = [root for root in self.starts if is_within(runtime.workdir, root)]
        if len(self.starts) > 1 and not around:
            raise ValueError(f"say which mount to compare, with path=: {', '.join(self.starts)}")
        return max(around or self.starts or [runtime.workdir], key=len)

    def changes(
        self, runtime: Runtime, since: Checkpoint | None, root: str | None, exclude: Iterable[str]
    ) -> Changes:
        from .changes import Changes
        from .saved import SavedTree

        since = since and since.within(runtime.workdir)
        root = since.root if since else posixpath.normpath(root or self.default_root(runtime))
        if since is None and root not in self.starts and root != runtime.workdir:
            raise ValueError(f"{root} is neither a copy-on-write mount nor the working directory")
        unwanted = _matcher([exclude] if isinstance(exclude, str) else exclude)
        others = shared_below(runtime, root)
        if since is None:  # another mount has another host folder to go back to
            inner = (other for other in self.starts if other != root and is_within(other, root))
            others += [posixpath.relpath(other, root) for other in inner]

        def excluded(path: str) -> bool:
            named = any(map(unwanted, [path, *path.split("/")]))
            return named or any(is_within(path, other) for other in others)

        start = since or self.starts.get(root) or SavedTree(root, ())
        applied = self.applied.setdefault(root, {})
        differences = start.differences(runtime, excluded, applied)
        found = [_fresh_if_ours(it, applied) for it in differences]
        sources = (it.source for it in runtime.mounts if it.target == root)
        return Changes(found, next((it for it in sources if isinstance(it, str)), None), applied)


def _matcher(patterns: Iterable[str]) -> Callable[[str], object]:
    import re
    from fnmatch import translate

    # On a host that ignores case, `.GIT` is the same folder.
    globs = (".[gG][iI][tT]" if pattern == ".git" else pattern for pattern in patterns)
    return re.compile("|".join(map(translate, globs)) or "(?!)").match


def _fresh_if_ours(change: Change, applied: Applied) -> Change:
    ours = change.path in applied and same(applied[change.path], change.old)
    return change._replace(stale=False) if ours else change

"""The states that a sandbox's files can be compared with or taken back to."""

from __future__ import annotations

import posixpath
from _thread import RLock
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.settings import Mount
from anyshell.sandbox.trees import is_within
from anyshell.sandbox.versions import Change, Checkpoint, Comparison, Version

from .frozen import FrozenComparison, FrozenTree
from .ledger import Amended, Ledger
from .nesting import mounts_below

if TYPE_CHECKING:
    from .changes import Changes
    from .scanning import Scanner


Method = TypeVar("Method", bound=Callable[..., Any])


def _one_at_a_time(method: Method) -> Method:
    @wraps(method)
    def locked(self: History, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            return method(self, *arguments, **options)

    return cast(Method, locked)


def outside(paths: Iterable[str], folders: list[str]) -> list[str]:
    prefixes = tuple(f"{folder}/" for folder in folders)
    return [path for path in paths if not f"{path}/".startswith(prefixes)]


def mount_around(runtime: Runtime, path: str) -> Mount | None:
    return next((it for it in reversed(runtime.mounts) if is_within(path, it.target)), None)


def is_hosts(runtime: Runtime) -> bool:
    """Whether the files in the working directory are someone's own, and not a copy."""
    mount = mount_around(runtime, runtime.workdir)
    return mount.mode == "read-write" if mount else not runtime.owns_workdir


class History:
    """Make it before the sandbox has changed anything."""

    __slots__ = ("_ledgers", "_lock", "_runtime", "_scanner", "last", "starts")

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = RLock()
        self._scanner: Scanner | None = None
        self._ledgers: dict[str, Ledger] = {}
        self.last: Checkpoint | None = None
        self.starts: dict[str, Checkpoint] = {}
        """By folder: each copy-on-write mount as it was opened, or the initial files."""
        if targets := [it.target for it in runtime.mounts if it.mode == "copy-on-write"]:
            files = runtime.freeze()
            if files is None:
                self._get_scanner()
            for target in targets:
                self.starts[target] = (
                    _nothing(target) if files is None else FrozenTree(target, files)
                )
                self.starts[target].workdir = runtime.workdir

    def _get_scanner(self) -> Scanner:
        if self._scanner is None:
            from .scanning import Scanner

            self._scanner = Scanner(self._runtime)
        return self._scanner

    def ledger(self, root: str) -> Ledger:
        if root not in self._ledgers:
            mount = mount_around(self._runtime, root)
            if mount is None or not isinstance(mount.source, str):
                self._ledgers[root] = Ledger()
            else:
                source = mount.source + root[len(mount.target) :]
                self._ledgers[root] = Ledger(source, tuple(mount.hide))
        return self._ledgers[root]

    @_one_at_a_time
    def for_fork(self, fork: Runtime, *, has_files: bool) -> History:
        """Unless it `has_files`, the fork is a new sibling, and is given them."""
        twin, runtime = History(fork), self._runtime
        moved = {root: start.within(fork.workdir) for root, start in self.starts.items()}
        twin.starts, twin.last = {start.root: start for start in moved.values()}, self.last
        for root, ledger in self._ledgers.items():
            inside = is_within(root, runtime.workdir)
            twin._ledgers[fork.workdir + root[len(runtime.workdir) :] if inside else root] = (
                ledger.copy()
            )
        if not has_files:
            from .replacing import copy_unmounted, put

            for mount, its in zip(runtime.mounts, fork.mounts, strict=True):
                if mount.mode != "copy-on-write":
                    continue
                if not runtime.stat(mount.target, True).is_dir:
                    fork.write_tree(its.target, runtime.read_tree(mount.target))
                else:
                    mine, theirs = self._get_scanner(), twin._get_scanner()
                    put(fork, its.target, mine.hand_over(mount.target, theirs, its.target))
            copy_unmounted(runtime, fork)
        return twin

    @_one_at_a_time
    def checkpoint(self, root: str) -> Checkpoint:
        root, runtime = posixpath.normpath(root), self._runtime
        mount = mount_around(runtime, root)
        # The files of a read-write mount change in place, so they have to be copied.
        files = None if mount and mount.mode == "read-write" else runtime.freeze()
        taken = self._get_scanner().checkpoint(root) if files is None else FrozenTree(root, files)
        taken.workdir = runtime.workdir
        return taken

    def default_root(self) -> str:
        """The mount that holds the working directory, else the only mount, else the directory."""
        workdir = self._runtime.workdir
        around = [root for root in self.starts if is_within(workdir, root)]
        if len(self.starts) > 1 and not around:
            raise ValueError(f"say which mount to compare, with path=: {', '.join(self.starts)}")
        return max(around or self.starts or [workdir], key=len)

    def _compare(self, since: Checkpoint, *, since_applied: bool, inner: bool) -> Comparison:
        """With `inner`, copy-on-write mounts below the root are compared too."""
        runtime = self._runtime
        plain: Comparison
        if isinstance(since, FrozenTree):
            plain = FrozenComparison(runtime, since)
        else:
            from .scanning import ScannedComparison, ScannedTree

            if not isinstance(since, ScannedTree):
                raise TypeError(f"{since!r} is not a checkpoint")
            plain = ScannedComparison(self._get_scanner(), since)
        if others := mounts_below(runtime, since.root, shared_only=inner):
            plain.outlines = {it: plain.outlines[it] for it in outside(plain.outlines, others)}
        return Amended(plain, self.ledger(since.root), since_applied=since_applied)

    def since_start(self, root: str) -> Comparison:
        """How a folder differs from what it began as, or what has been applied from it."""
        if root not in self.starts and root != self._runtime.workdir:
            raise ValueError(f"{root} is neither a copy-on-write mount nor the working directory")
        start = self.starts.get(root) or _nothing(root)
        return self._compare(start, since_applied=True, inner=False)

    @_one_at_a_time
    def all_changes(self, root: str) -> list[Change]:
        """With `.git` and what Git ignores: all that a sandbox needs to carry on."""
        comparison = self.since_start(root)
        return list(comparison.load(comparison.outlines))

    @_one_at_a_time
    def changes(
        self, since: Checkpoint | None, root: str | None, exclude: Iterable[str], ignored: bool
    ) -> Changes:
        from .changes import Changes
        from .repositories import find_repositories
        from .selecting import select

        if since is None:
            root = posixpath.normpath(root or self.default_root())
            comparison = self.since_start(root)
        else:
            since = since.within(self._runtime.workdir)
            root, comparison = since.root, self._compare(since, since_applied=False, inner=False)
        ledger = self.ledger(root)
        patterns = [exclude] if isinstance(exclude, str) else list(exclude)
        chosen = select(self._runtime, root, comparison, ledger, patterns, ignored)
        # A commit can rest on objects that were made before the checkpoint.
        whole = None if since is None or root not in self.starts else self.since_start
        repositories = find_repositories(chosen, comparison, whole and (lambda: whole(root)))
        return Changes(chosen, repositories, ledger)

    @_one_at_a_time
    def undo(self, checkpoint: Checkpoint | None) -> None:
        from .replacing import put

        target = checkpoint or self.last or self.starts.get(self.default_root())
        if target is None:
            raise ValueError("there is no checkpoint to go back to")
        target = target.within(self._runtime.workdir)
        comparison = self._compare(target, since_applied=False, inner=True)
        replaced = self.ledger(target.root).replaced
        added = {
            path
            for path, (old, new) in comparison.outlines.items()
            if new and not old and not replaced.get(path)
        }
        versions: dict[str, Version | None] = dict.fromkeys(added)
        for change in comparison.load(comparison.outlines.keys() - added):
            versions[change.path] = change.old
        kinds = {path: new.kind for path, (_, new) in comparison.outlines.items() if new}
        put(self._runtime, target.root, versions, kinds)


def _nothing(root: str) -> Checkpoint:
    """A folder with nothing in it but what its mounts began with."""
    from .scanning import ScannedTree

    return ScannedTree(root)

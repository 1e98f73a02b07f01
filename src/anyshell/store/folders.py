"""The folders of a sandbox that a store keeps, and what has changed in each since its last save."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from stat import S_IFMT, S_ISDIR
from typing import NamedTuple

from anyshell.errors import Unsupported
from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.trees import TreeEntry, below, is_within
from anyshell.sandbox.versions import KINDS, Kind, Version
from anyshell.sandbox.workspace.history import History, mount_around, outside
from anyshell.sandbox.workspace.nesting import mounts_below
from anyshell.sandbox.workspace.replacing import put, try_stat
from anyshell.sandbox.workspace.scanning import is_settled
from anyshell.sandbox.workspace.snapshots import Base, base_of, restore_changes, with_parents
from anyshell.sandbox.workspace.spool import as_entries

_WAS_THERE = "present"
_LARGEST_SAVED_TWICE = 1 << 20


class Delta(NamedTuple):
    base: Base
    """The paths to set. One that is not in `folders` or `leaves` is deleted."""
    forgotten: list[str]
    """Paths that are again as in a new sandbox."""
    folders: dict[str, Version]
    leaves: Iterable[TreeEntry]


class _Follower:
    """Tells which paths were touched since it was last asked, without reading any."""

    def __init__(self, runtime: Runtime, root: str) -> None:
        self._runtime, self._root = runtime, root
        self._frozen = runtime.freeze()
        self._stamps = {} if self._frozen is not None else self._scan()[1]

    def _scan(self) -> tuple[dict[str, tuple[int, ...]], dict[str, tuple[int, ...]]]:
        """The stamps, and those of them that can be trusted to show the next change."""
        now, stamps = self._runtime.scan(self._root)
        return stamps, {
            path: it
            if S_ISDIR(it[0]) or it[1] > _LARGEST_SAVED_TWICE or is_settled(it, now)
            else ()
            for path, it in stamps.items()
        }

    def touched(self) -> dict[str, tuple[bool, Kind | None]]:
        """By path: whether it was there, and what it is."""
        if (frozen := self._frozen) is not None:
            self._frozen = self._runtime.freeze()
            rows = self._runtime.compare(self._root, frozen, self._frozen).rows()
            return {path: (bool(old), new and KINDS[S_IFMT(new[0])]) for path, old, new, _ in rows}
        before = self._stamps
        stamps, self._stamps = self._scan()
        changed = (it for it in {*before, *stamps} if before.get(it) != stamps.get(it))
        return {
            path: (path in before, KINDS.get(S_IFMT(stamps[path][0])) if path in stamps else None)
            for path in changed
        }


class Folder:
    """Kept as what differs from a new sandbox, as the home folder is."""

    def __init__(self, runtime: Runtime, root: str, others: Iterable[str] = ()) -> None:
        self._runtime, self.root = runtime, root
        inner = [it[len(root) + 1 :] for it in others if it != root and is_within(it, root)]
        self._inner = mounts_below(runtime, root, shared_only=False) + inner
        self._base: Base = {}
        self._kinds: dict[str, Kind | None] = {}
        self._unsaved: dict[str, tuple[bool, Kind | None]] = {}

    def begin(self, base: Base | None, versions: Mapping[str, Version]) -> None:
        """Takes up what was saved. `base` is `None` for a key that has no save."""
        if base is not None:
            self._restore(base, versions)
            self._base = base
            self._kinds = {path: versions[path].kind if path in versions else None for path in base}
        self._follower = _Follower(self._runtime, self.root)

    def _restore(self, base: Base, versions: Mapping[str, Version]) -> None:
        if base:
            put(self._runtime, self.root, {path: versions.get(path) for path in base})

    def has_changed(self) -> bool:
        touched = self._follower.touched()
        self._unsaved |= {it: touched[it] for it in outside(touched, self._inner)}
        return bool(self._unsaved)

    def _base_of(self, was_there: bool) -> str | None:
        return _WAS_THERE if was_there else None

    def delta(self, *, whole: bool) -> Delta:
        unsaved, self._unsaved, forgotten = self._unsaved, {}, []
        for path, (was_there, kind) in unsaved.items():
            self._kinds[path] = kind
            if self._base.setdefault(path, self._base_of(was_there)) is None and kind is None:
                del self._base[path], self._kinds[path]
                forgotten.append(path)
        paths = sorted(path for path in (self._base if whole else unsaved) if path in self._base)
        folders = {}
        for path in paths:
            if self._kinds[path] == "directory" and (found := self._stat(path)):
                folders[path] = found
        leaves = [path for path in paths if self._kinds[path] in ("file", "symlink")]
        return Delta({it: self._base[it] for it in paths}, forgotten, folders, self._read(leaves))

    def _stat(self, path: str) -> Version | None:
        try:
            found = try_stat(self._runtime, below(self.root, path))
        except PermissionError:  # a command has locked a folder above it
            return Version("directory", 0o755)
        return found and Version("directory", found.mode, b"", int(found.mtime * 1e9))

    def _read(self, paths: list[str]) -> Iterator[TreeEntry]:
        yield from self._runtime.read_paths(self.root, paths) if paths else ()


class Workspace(Folder):
    """Kept whole, so that it returns whatever `files=` the next sandbox is opened with."""

    def begin(self, base: Base | None, versions: Mapping[str, Version]) -> None:
        super().begin(base, versions)
        if base is None:
            stamps = self._runtime.scan(self.root)[1]
            own = outside(stamps, self._inner)
            self._unsaved = {it: (False, KINDS.get(S_IFMT(stamps[it][0]))) for it in own}

    def _restore(self, base: Base, versions: Mapping[str, Version]) -> None:
        runtime, present = self._runtime, self._runtime.scan(self.root)[1]
        if present:
            stay = [it for it in present if any(is_within(mount, it) for mount in self._inner)]
            unwanted = set(outside(present, self._inner)).difference(stay)
            put(runtime, self.root, dict.fromkeys(unwanted) | dict(versions))
        else:
            runtime.write_tree(self.root, as_entries(with_parents(versions)))

    def _base_of(self, was_there: bool) -> None:
        return None


class Mounted(Folder):
    """Kept as changes, each with what the host had, so that applying them later is still judged."""

    def __init__(self, runtime: Runtime, root: str, history: History) -> None:
        super().__init__(runtime, root)
        self._history, self._ledger = history, history.ledger(root)
        self._applied: dict[str, Version | None] = {}

    def _restore(self, base: Base, versions: Mapping[str, Version]) -> None:
        if base:
            restore_changes(self._runtime, self.root, base, versions, self._ledger)

    def has_changed(self) -> bool:
        applied, known = self._ledger.applied, self._applied
        fresh = [it for it in applied if it not in known or known[it] is not applied[it]]
        self._unsaved, self._applied = dict.fromkeys(fresh, (True, None)), applied.copy()
        return super().has_changed()

    def delta(self, *, whole: bool) -> Delta:
        unsaved, self._unsaved = self._unsaved, {}
        if not (unsaved or whole):
            return Delta({}, [], {}, ())
        comparison = self._history.since_start(self.root)
        paths = comparison.outlines.keys() if whole else comparison.outlines.keys() & unsaved
        changes = list(comparison.load(paths))
        base = {change.path: base_of(change) for change in changes}
        versions = {change.path: change.new for change in changes if change.new}
        folders = {path: it for path, it in versions.items() if it.kind == "directory"}
        leaves = as_entries({path: it for path, it in versions.items() if path not in folders})
        return Delta(base, list(unsaved.keys() - base.keys()), folders, leaves)


def folders_of(runtime: Runtime, history: History) -> dict[str, Folder]:
    """By the name that each has in a save, which is the same on every runtime."""
    workdir, found = runtime.workdir, dict[str, Folder]()
    if mount_around(runtime, workdir) is None:
        if not runtime.owns_workdir:
            raise Unsupported(
                f"every key would share {workdir}: leave out workdir, so that each gets its own"
            )
        found["workspace"] = Workspace(runtime, workdir)
    for mount in runtime.mounts:
        if mount.mode == "copy-on-write" and runtime.stat(mount.target, True).is_dir:
            place = mount.target.removeprefix(workdir if is_within(mount.target, workdir) else "")
            name = f"mount-{hashlib.sha256(os.fsencode(place)).hexdigest()[:16]}"
            found[name] = Mounted(runtime, mount.target, history)
    home = runtime.own_home()
    if home and not (is_within(home, workdir) or mount_around(runtime, home)):
        found["home"] = Folder(runtime, home, [workdir])
    return found

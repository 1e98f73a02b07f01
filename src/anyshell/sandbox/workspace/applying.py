"""Judges changes against a host folder, and plans how to write them. All runtimes come here."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from anyshell.errors import Conflict
from anyshell.sandbox import host_tree
from anyshell.sandbox.trees import below, check_relative
from anyshell.sandbox.versions import Change, Version, same, same_content

from .journal import Journal, Step, folded, give_to_owner_of
from .spool import as_entry
from .surveys import host_stamp, host_version

if TYPE_CHECKING:
    from anyshell.sandbox.trees import Stamp


def _is_directory(version: Version | None) -> bool:
    return version is not None and version.kind == "directory"


class _Pending(NamedTuple):
    now: Version | None
    new: Version | None
    stamp: Stamp | None

    @property
    def seen(self) -> list[int] | None:
        return self.stamp and list(self.stamp[:3])  # type: ignore[return-value]


class Plan:
    """Making one raises `Conflict` or `PermissionError`, with nothing written."""

    def __init__(
        self,
        root: str,
        changes: Iterable[Change],
        ours: Mapping[str, Version | None],
        departed: Mapping[str, str | None],
        overwrite: bool,
    ) -> None:
        self._root = root
        self._listings: dict[str, frozenset[str]] = {}
        self._folders = {"": True}
        self._pending: dict[str, _Pending] = {}
        self._respelled: dict[str, str] = {}
        """Folders whose name changes only in case, by their new path."""
        self._moves: dict[str, str] = {}
        conflicts, occupied = [], []
        for path, old, new, stale in changes:
            stamp = self._stamp(check_relative(path))
            # A disk may respell the accents in a name that we gave it.
            is_exact = stamp is not None and (ours.get(path) or self._is_spelled_so(path))
            now = host_version(root, path, stamp) if is_exact else None
            if stamp and new and not now:
                occupied.append(path)
            if same(now, new) or (_is_directory(now) and _is_directory(new) and not old):
                continue
            self._pending[path] = _Pending(now, new, stamp if now else None)
            expected = [old] * (not stale) + ([ours[path]] if path in ours else [])
            is_folder_still = _is_directory(now) and _is_directory(old) and new is None
            if not (overwrite or is_folder_still or any(same(now, it) for it in expected)):
                conflicts.append(path)
        self._keep_repositories_whole(departed, overwrite)
        conflicts += self._blocked(occupied)
        if conflicts:
            raise Conflict(sorted(set(conflicts)))
        for parent in {os.path.dirname(below(root, path)) for path in self._pending}:
            if os.path.isdir(parent) and not os.access(parent, os.W_OK | os.X_OK):
                raise PermissionError(errno.EACCES, "Nothing was applied: cannot write to", parent)

    def _is_folder(self, path: str) -> bool:
        """With no link on the way."""
        if path not in self._folders:
            stamp = host_stamp(self._root, path)
            self._folders[path] = stamp is not None and stat.S_ISDIR(stamp[0])
        return self._folders[path]

    def _stamp(self, path: str) -> Stamp | None:
        if self._is_folder(path.rpartition("/")[0]):
            with suppress(FileNotFoundError):
                return host_tree.stamp_of(os.lstat(below(self._root, path)))
        return None

    def _names_in(self, folder: str) -> frozenset[str]:
        if folder not in self._listings:
            self._listings[folder] = frozenset(os.listdir(below(self._root, folder)))
        return self._listings[folder]

    def _is_spelled_so(self, path: str) -> bool:
        """False for README.md where the disk would give Readme.md for it."""
        while path:
            path, _, name = path.rpartition("/")
            if name not in self._names_in(path):
                return False
        return True

    def _keep_repositories_whole(self, departed: Mapping[str, str | None], overwrite: bool) -> None:
        """The host's own `.git` goes where its files go. No history is ever deleted."""
        parted = []
        for path, destination in departed.items():
            stamp = self._stamp(path)
            if stamp is None or path.rpartition("/")[0] not in self._pending:
                continue
            is_folder = stat.S_ISDIR(stamp[0])
            top = (destination or "").rpartition("/")[0]
            has_place = top in self._pending or self._is_folder(top)
            if is_folder and destination and has_place and not self._stamp(destination):
                self._moves[path] = destination
            elif not is_folder and destination is None:  # it only points at a submodule's history
                self._pending[path] = _Pending(host_version(self._root, path, stamp), None, stamp)
            elif not overwrite:
                parted.append(path.rpartition("/")[0])
        if parted:
            raise Conflict(parted, "this would part a Git repository from its files")

    def _blocked(self, occupied: list[str]) -> list[str]:
        """Paths that cannot be written even by force."""
        pending, blocked = self._pending, []
        leaving = {folded(path): path for path, it in pending.items() if it.new is None}
        for path in occupied:
            if (other := leaving.get(folded(path))) is None:
                blocked.append(path)
            elif _is_directory(pending[other].now) and _is_directory(pending[path].new):
                self._respelled[path] = other
        for path, (now, new, _) in pending.items():
            if new is None:
                continue
            if (parent := path.rpartition("/")[0]) in pending:
                is_sound = _is_directory(pending[parent].new)
            else:
                is_sound = self._is_folder(parent)
            if is_sound and _is_directory(now) and not _is_directory(new):
                is_sound = self._is_emptied(path)
            blocked += [path] * (not is_sound)
        return blocked

    def _is_emptied(self, folder: str) -> bool:
        inside = (f"{folder}/{path}" for path in host_tree.scan(below(self._root, folder)))
        return all(path in self._pending or path in self._moves for path in inside)

    def stage(self, journal: Journal) -> None:
        """Writes the new content aside, and gives the journal its steps."""
        pending = sorted(self._pending.items())
        staying = set(self._respelled.values())
        leaving: dict[int, list[str]] = {}
        for path, it in pending:
            if it.now and not _is_directory(it.now) and (not it.new or _is_directory(it.new)):
                journal.add(Step("remove", path, it.seen))
                if it.now.kind == "file" and it.now.size:
                    leaving.setdefault(it.now.size, []).append(path)
        for path, it in pending:
            if path in self._respelled:
                journal.add(Step("move", self._respelled[path], target=path))
            elif _is_directory(it.new) and not _is_directory(it.now):
                journal.add(Step("mkdir", path))
        for path, destination in self._moves.items():
            journal.add(Step("move", path, target=destination))
        for path, it in reversed(pending):
            if _is_directory(it.now) and not _is_directory(it.new) and path not in staying:
                journal.add(Step("rmdir", path))
        rewritten: dict[int, Version] = {}
        for path, it in pending:
            if it.new and not _is_directory(it.new):
                self._stage_leaf(journal, path, it, leaving, rewritten)
        for path, it in reversed(pending):
            if it.new and _is_directory(it.new):
                journal.add(Step("chmod", path, mode=it.new.mode & 0o777))

    def _stage_leaf(
        self,
        journal: Journal,
        path: str,
        change: _Pending,
        leaving: dict[int, list[str]],
        rewritten: dict[int, Version],
    ) -> None:
        now, new, stamp = change
        assert new is not None
        real = below(self._root, path)
        if not (now and stamp and now.kind == new.kind == "file"):
            staged = journal.add(Step("put", path, None if _is_directory(now) else change.seen))
            if not self._link_if_moved(path, new, staged, leaving):
                _write(staged, path, new)
                give_to_owner_of(self._nearest_folder(real), staged)
            return
        if stamp[5] > 1 and stamp[4] in rewritten:  # another name of this file has had its turn
            if not same_content(rewritten[stamp[4]], new):
                raise Conflict([path], "two names of one hard-linked file were changed apart")
        elif not same_content(now, new):
            staged = journal.add(Step("put", path, change.seen))
            _write(staged, path, new)
            if stamp[5] == 1 and _stands_in_for(real, staged, new):
                return
            os.chmod(staged, 0o600)
            journal.steps[-1] = Step("rewrite", path, change.seen)
            rewritten[stamp[4]] = new
        if (now.mode ^ new.mode) & 0o777:
            journal.add(Step("chmod", path, mode=new.mode & 0o777))

    def _link_if_moved(
        self, path: str, new: Version, staged: str, leaving: dict[int, list[str]]
    ) -> bool:
        """A file that was only renamed stays the same file, with its owner and its other names."""
        sources, name = leaving.get(new.size, []), path.rpartition("/")[2]
        likely = sources if len(sources) < 9 else [it for it in sources if it.endswith(name)][:8]
        for source in likely:
            if same(self._pending[source].now, new):
                with suppress(OSError):
                    os.link(below(self._root, source), staged, follow_symlinks=False)
                    sources.remove(source)
                    return True
        return False

    def _nearest_folder(self, real: str) -> str:
        while not os.path.isdir(real := os.path.dirname(real)):
            pass
        return real


def _write(staged: str, path: str, version: Version) -> None:
    host_tree.write_leaf(staged, as_entry(path, version))
    os.utime(staged, follow_symlinks=False)  # so that build tools see it as new


def _has_attributes(real: str) -> bool:
    try:
        return bool(os.listxattr(real))
    except (AttributeError, OSError):  # Python has this only on Linux
        return False


def _stands_in_for(real: str, staged: str, new: Version) -> bool:
    """Gives the staged file the owner and extended attributes of the host's, if that is allowed."""
    theirs, mine = os.lstat(real), os.lstat(staged)
    if theirs.st_dev != mine.st_dev:
        return False
    try:
        if _has_attributes(real):
            shutil.copystat(real, staged)
            os.chmod(staged, new.mode & 0o777)
            os.utime(staged)
        if (theirs.st_uid, theirs.st_gid) != (mine.st_uid, mine.st_gid):
            os.chown(staged, theirs.st_uid, theirs.st_gid)
    except OSError:
        return False
    return True

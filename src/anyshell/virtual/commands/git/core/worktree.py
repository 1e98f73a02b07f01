"""The working tree: which files differ from the index, and writing files out."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from os import O_CREAT, O_EXCL, O_WRONLY
from stat import S_IFDIR, S_IFLNK, S_IFREG

from anyshell.gitformat import (
    EXECUTABLE,
    GITLINK,
    REGULAR,
    SYMLINK,
    IndexEntry,
    Item,
    Repository,
    git_directory,
    object_id,
)
from anyshell.gitformat.index import ASSUME_UNCHANGED, INTENT_TO_ADD, SKIP_WORKTREE, in_order
from anyshell.virtual.kernel import Stat
from anyshell.virtual.lib.streams import decode, encode

from .attributes import Attributes
from .errors import Stop
from .pathspec import EVERYTHING, Pathspec
from .session import Git
from .staging import ABSENT, Staging, check_path
from .surveying import suspects

Keep = Callable[[str, bytes], str]
"""Gives an object's id, and may hold or store the object."""


class Worktree:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._process = git.process
        self.root = git.root
        self._trusts_modes = git.config.flag("core.filemode", True)
        self._has_links = git.config.flag("core.symlinks", True)
        self._folders = {""}
        """Those known to be real folders, so that no link leads the way out of the tree."""
        self._refreshed = 0

    @cached_property
    def _staging(self) -> Staging:
        return self._git.the(Staging)

    def is_folder(self, folder: str) -> bool:
        if folder not in self._folders:
            above = folder[: folder.rfind("/", 0, -1) + 1]
            if folder[len(above) :] in ("../", "/") or not self.is_folder(above):
                return False
            if self._process.kind(self.root + folder[:-1], False) != S_IFDIR:
                return False
            self._folders.add(folder)
        return True

    def status_of(self, path: str) -> Stat | None:
        if not self.is_folder(path[: path.rfind("/") + 1]):
            return None
        return self._process.try_stat(self.root + path, False)

    def read(self, path: str, status: Stat, *, anew: bool = False) -> bytes:
        """A file's content as the repository would store it."""
        if status.kind == S_IFLNK:
            return encode(self._process.readlink(self.root + path))
        data = self._process.read_file(self.root + path)
        return self._git.the(Attributes).to_repository(path, data, anew=anew)

    def nested_head(self, path: str) -> str | None:
        """The commit that a repository inside this one has checked out."""
        directory = git_directory(self._git.files, self.root + path)
        return directory and Repository(self._git.files, directory).refs.get("HEAD")

    def _mode(self, status: Stat, staged: int) -> int:
        if status.kind == S_IFLNK or (staged == SYMLINK and not self._has_links):
            return SYMLINK
        if self._trusts_modes:
            return EXECUTABLE if status.st_mode & 0o100 else REGULAR
        return EXECUTABLE if staged == EXECUTABLE else REGULAR

    def look(self, path: str, keep: Keep = object_id, *, anew: bool = False) -> IndexEntry | None:
        """What staging the file as it is now would enter. `anew` trusts no earlier look."""
        self._git.check()
        index = self._staging.index
        entry = index.entries.get(path)
        if entry and entry.flags & (ASSUME_UNCHANGED | SKIP_WORKTREE):
            return entry
        status = self.status_of(path)
        known = entry or index.conflicts.get(path, {}).get(2)
        if status is not None and status.kind == S_IFDIR:
            if head := self.nested_head(path):
                return IndexEntry(GITLINK, head)
            return known if known and known.mode == GITLINK else None
        if status is None or status.kind not in (S_IFREG, S_IFLNK):
            return None
        mode = self._mode(status, known.mode if known else 0)
        seen = status.st_size & 0xFFFFFFFF, status.st_mtime_ns, status.st_ctime_ns
        if entry and entry[2:5] == seen and entry.mtime < self._staging.written and not anew:
            return entry if entry.mode == mode else entry._replace(mode=mode)
        return _entry((mode, keep("blob", self.read(path, status, anew=anew))), status)

    def item(self, path: str, keep: Keep = object_id) -> Item:
        entry = self.look(path, keep)
        return entry.item if entry else ABSENT

    def changes(self, pathspec: Pathspec = EVERYTHING, keep: Keep = object_id) -> dict[str, Item]:
        """What each file without a conflict holds, if that is not what the index has."""
        entries, changed = self._staging.index.entries, {}
        for path in in_order(suspects(self._git, pathspec)):
            old, new = entries[path], self.look(path, keep)
            if new is None or new.item != old.item or old.flags & INTENT_TO_ADD:
                changed[path] = new.item if new else ABSENT
            elif new is not old and new.mode != GITLINK:
                entries[path] = new
                self._refreshed += 1
        return changed

    def save_refreshed(self) -> None:
        """Spares the next run from reading the files again, where the index can be written."""
        few = self._refreshed * 200 < len(self._staging.index.entries)
        if self._refreshed and not few and self._git.env.get("GIT_OPTIONAL_LOCKS") != "0":
            try:
                self._staging.save()
            except (OSError, Stop):
                pass

    def stage(self, path: str, *, anew: bool = False) -> None:
        entry = self.look(path, self._git.objects.write, anew=anew)
        if entry is None:
            self._staging.index.remove(path)
        else:
            self._staging.add(path, entry)

    def _make_folder(self, folder: str) -> None:
        if not self.is_folder(folder):
            self._make_folder(folder[: folder.rfind("/", 0, -1) + 1])
            self._git.files.remove(self.root + folder[:-1])
            self._process.mkdir(self.root + folder[:-1])

    def write(self, path: str, mode: int, data: bytes) -> None:
        """Puts a file in place of whatever is there."""
        check_path(path)
        process, full = self._process, self.root + path
        if mode not in (SYMLINK, GITLINK):
            data = self._git.the(Attributes).to_worktree(path, data)
        self._make_folder(path[: path.rfind("/") + 1])
        if mode == GITLINK:
            self._make_folder(path + "/")
            return
        if kind := process.kind(full, False):
            self._git.files.remove_tree(full)
            if kind == S_IFDIR:
                self._folders = {""}
        if mode == SYMLINK and self._has_links:
            process.symlink(decode(data), full)
        else:
            permissions = 0o777 if mode == EXECUTABLE else 0o666
            process.write_file(full, data, O_WRONLY | O_CREAT | O_EXCL, permissions)

    def write_item(self, path: str, item: Item) -> None:
        self.write(path, item[0], b"" if item[0] == GITLINK else self._git.objects.blob(item[1]))

    def remove(self, path: str) -> None:
        """Removes a file, and the folders that this leaves empty."""
        check_path(path)
        if self.status_of(path) is not None:
            self._git.files.remove(self.root + path)
        while path := path.rpartition("/")[0]:
            if f"{path}/" == self._git.prefix or not self.is_folder(f"{path}/"):
                break
            try:
                self._process.rmdir(self.root + path)
            except OSError:
                break
            self._folders.discard(f"{path}/")

    def check_out(self, items: Iterable[tuple[str, Item]], *, stage: bool = True) -> None:
        """Gives files these contents, or removes those that are `ABSENT`."""
        git, staging = self._git, self._staging
        wanted = sorted(items, key=lambda each: each[1] != ABSENT)
        for path, item in wanted:
            check_path(path)
            if item[0] not in (0, GITLINK) and item[1] not in git.objects:
                raise Stop(f"error: unable to read sha1 file of {path} ({item[1]})", 128)
            if path.rpartition("/")[2] == ".gitattributes" and item[0] in (0, REGULAR):
                git.the(Attributes).expect(path, git.objects.blob(item[1]) if item[0] else b"")
        for path, item in wanted:
            old = staging.index.entries.get(path)
            if old and old.flags & SKIP_WORKTREE and item != ABSENT:
                staging.add(path, IndexEntry(*item, flags=SKIP_WORKTREE))
            elif item == ABSENT:
                self.remove(path)
                if stage:
                    staging.index.remove(path)
            else:
                self.write_item(path, item)
                if stage:
                    staging.add(path, _entry(item, self._process.lstat(self.root + path)))


def _entry(item: Item, status: Stat) -> IndexEntry:
    if item[0] == GITLINK:
        return IndexEntry(*item)
    identity = status.st_dev, status.st_ino, status.st_uid, status.st_gid
    times = max(0, status.st_mtime_ns), status.st_ctime_ns
    return IndexEntry(*item, status.st_size & 0xFFFFFFFF, *times, 0, identity)

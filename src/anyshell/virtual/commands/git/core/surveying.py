"""Finds out quickly where in a large working tree something may have changed."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress
from stat import S_IFDIR
from time import time_ns
from weakref import WeakKeyDictionary

from anyshell.virtual.kernel import Entry, Kernel
from anyshell.virtual.kernel.stores import Looks
from anyshell.virtual.kernel.surveys import differing, looks_of

from .pathspec import Pathspec
from .session import Git
from .staging import Parsed, Staging

_SECOND = 1_000_000_000
Kinds = dict[str, int]


def listing(git: Git, folder: str, entry: Entry | None = None) -> list[Entry]:
    git.check()
    try:
        return entry.scandir() if entry else git.process.scandir(git.root + folder)
    except OSError as error:
        git.warn(f"warning: could not open directory '{folder}': {error.strerror}")
        return []


class _Folders:
    """What the tracked folders of one working tree held, and how each looked at that time."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.index: Parsed | None = None
        self.names: list[str] = []
        """Sorted, without their slashes, and without the top."""
        self.looks: list[Looks | None] = []
        self.kinds: dict[str, Kinds] = {}
        self.strangers: dict[str, Kinds] = {}
        """By folder, what the index lacks."""
        self.gone: set[str] = set()
        """Those that are not there as folders."""

    def _note(self, folder: str, kinds: Kinds, index: Parsed) -> None:
        self.kinds[folder] = kinds
        entries, folders = index.index.entries, index.folders
        unknown = {
            name: kind
            for name, kind in kinds.items()
            if name != ".git"
            and (
                f"{folder}{name}/" not in folders
                if kind == S_IFDIR
                else folder + name not in entries
            )
        }
        if unknown:
            self.strangers[folder] = unknown
        else:
            self.strangers.pop(folder, None)

    def _adopt(self, index: Parsed) -> None:
        before, self.index = self.index, None
        looks = dict(zip(self.names, self.looks, strict=True))
        self.names = sorted(folder[:-1] for folder in index.folders if folder)
        self.looks = list(map(looks.get, self.names))
        self.gone &= index.folders
        changed = set(self.kinds)
        if before:
            paths = before.index.entries.keys() ^ index.index.entries.keys()
            paths.update(folder[:-1] for folder in before.folders ^ index.folders)
            changed &= {
                path[: path.rfind("/") + 1] for path in paths
            } | before.folders - index.folders
        for folder in changed:
            if folder in index.folders:
                self._note(folder, self.kinds[folder], index)
            else:
                del self.kinds[folder]
                self.strangers.pop(folder, None)
        self.index = index

    def refresh(self, git: Git, index: Parsed) -> None:
        if index is not self.index:
            self._adopt(index)
        process, now = git.process, time_ns()
        entries = {entry.name: entry for entry in listing(git, "")}
        self._note("", {name: entry.kind for name, entry in entries.items()}, index)
        places = differing(process, git.root, self.names, self.looks)
        for at in places:
            self.looks[at] = None
        for at in places:
            path, above = self.names[at], self._above(at)
            status, entry = None, entries.get(path)
            if (
                above not in self.gone
                and self.kinds.get(above, {}).get(path[len(above) :]) == S_IFDIR
            ):
                status = entry.lstat() if entry else process.try_stat(git.root + path, False)
            if status is None:
                self.gone.add(f"{path}/")
                self._note(f"{path}/", {}, index)
                continue
            self.gone.discard(f"{path}/")
            inside = listing(git, f"{path}/", entry)
            entries.update((f"{path}/{it.name}", it) for it in inside if it.kind == S_IFDIR)
            self._note(f"{path}/", {it.name: it.kind for it in inside}, index)
            # A change within the same tick of the disk's clock would leave no trace.
            tick = _SECOND // 20 if status.st_ctime_ns % _SECOND else 2 * _SECOND
            self.looks[at] = looks_of(status) if status.st_ctime_ns < now - tick else None

    def _above(self, at: int) -> str:
        return self.names[at][: self.names[at].rfind("/") + 1]


_remembered: WeakKeyDictionary[Kernel, _Folders] = WeakKeyDictionary()


def _folders(git: Git, index: Parsed) -> _Folders:
    """Up to date. While it is being refreshed, another process cannot get at it."""
    kernel = git.process.kernel
    folders = _remembered.pop(kernel, None)
    if folders is None or folders.root != git.root:
        folders = _Folders(git.root)
    folders.refresh(git, index)
    _remembered[kernel] = folders
    return folders


def strangers(git: Git, pathspec: Pathspec) -> Iterator[tuple[str, Kinds]]:
    """For each tracked folder, the names in it that the index lacks."""
    index = git.the(Staging).current()
    _ = index.paths
    folders = _folders(git, index)
    for folder, kinds in list(folders.strangers.items()):
        if pathspec.reaches(folder) and not (
            folders.gone and folder.startswith(tuple(folders.gone))
        ):
            yield folder, kinds


def suspects(git: Git, pathspec: Pathspec) -> list[str]:
    """The tracked files that cannot be shown to be unchanged without a closer look."""
    staging = git.the(Staging)
    index, written = staging.current(), staging.written
    paths, looks = index.paths, index.looks
    if index.newest >= written:
        looks = [None if it and it[2] >= written else it for it in looks]
    if not pathspec.everything:
        wanted = list(map(pathspec.matches, paths))
        paths, looks = list(compress(paths, wanted)), list(compress(looks, wanted))
    if len(paths) < 20:
        return paths
    found = [paths[at] for at in differing(git.process, git.root, paths, looks)]
    known = _remembered.get(git.process.kernel)
    if known and known.root == git.root and (gone := tuple(known.gone)):
        return list({*found, *(path for path in paths if path.startswith(gone))})
    return found

"""Looks over the whole working tree: for files that may have changed, and for untracked ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from stat import S_IFDIR, S_IFLNK, S_IFREG

from anyshell.gitformat import GITLINK, git_directory
from anyshell.gitformat.index import in_order
from anyshell.virtual.kernel import Entry

from .ignores import Ignores
from .pathspec import Pathspec
from .session import Git
from .staging import Staging, folders_of


def suspects(git: Git, pathspec: Pathspec) -> list[str]:
    """The tracked files that cannot be shown to be unchanged without a closer look."""
    return pathspec.select(git.the(Staging).index.entries)


def read_each(git: Git, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    """The content of those paths that are regular files."""
    listed: dict[str, dict[str, Entry]] = {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        try:
            if folder not in listed:
                listed[folder] = {}
                listed[folder] = {it.name: it for it in git.process.scandir(git.root + folder)}
            entry = listed[folder].get(name)
            if entry is None or entry.kind != S_IFREG:
                continue
            with entry.open() as file:
                data = file.read_all()
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError as error:
            git.warn(f"error: failed to stat '{path}': {error.strerror}")
            continue
        yield path, data


class Untracked:
    """The files that the index lacks. A folder that stands for its files ends in a slash."""

    def __init__(
        self,
        git: Git,
        pathspec: Pathspec,
        ignores: Ignores | None = None,
        *,
        collapse: bool = False,
        with_ignored: bool = False,
        with_empty: bool = False,
        matching: bool = False,
        whole: Iterable[str] = (),
    ) -> None:
        """With `matching`, an ignored folder is listed only if a pattern names it.

        The folders in `whole` never stand for their files.
        """
        self._matching = matching
        self._git = git
        self._pathspec = pathspec
        self._ignores = ignores or git.the(Ignores)
        self._collapse, self._with_ignored, self._with_empty = collapse, with_ignored, with_empty
        self._index = git.the(Staging).index
        self._tracked = folders_of([*self._index.entries, *self._index.conflicts])
        self._tracked.update(whole, [git.prefix] * with_empty)
        self.paths, self.ignored = map(in_order, self._scan("", False))
        self.ignored *= with_ignored

    def _scan(self, folder: str, is_ignored: bool) -> tuple[list[str], list[str]]:
        git, pathspec, index = self._git, self._pathspec, self._index
        git.check()
        found: tuple[list[str], list[str]] = [], []
        try:
            kinds = {it.name: it.kind for it in git.process.scandir(git.root + folder)}
        except OSError as error:
            git.warn(f"warning: could not open directory '{folder}': {error.strerror}")
            return found
        self._ignores.layers(folder, ".gitignore" in kinds)
        kinds.pop(".git", None)
        for name, kind in kinds.items():
            path = folder + name
            if kind == S_IFDIR:
                entry = index.entries.get(path)
                if pathspec.reaches(path + "/") and not (entry and entry.mode == GITLINK):
                    ignored = is_ignored or self._ignores.by_itself(path, True)
                    if self._with_ignored or not ignored:
                        self._enter(path + "/", ignored, found)
            elif path not in index and kind in (S_IFREG, S_IFLNK) and pathspec.matches(path):
                found[is_ignored or self._ignores.by_itself(path, False)].append(path)
        return found

    def _enter(self, folder: str, is_ignored: bool, found: tuple[list[str], list[str]]) -> None:
        git, is_new = self._git, folder not in self._tracked
        is_wanted = is_new and self._pathspec.matches(folder)
        if is_new and (
            (self._matching and is_ignored) or git_directory(git.files, git.root + folder)
        ):
            found[is_ignored].extend([folder] * is_wanted)
            return
        if self._collapse and folder[:-1] in self._index:
            return
        paths, ignored = self._scan(folder, is_ignored)
        if self._collapse and is_wanted:
            if paths or (self._with_empty and not ignored and not is_ignored):
                paths = [folder]
            elif (ignored or self._with_empty) and not self._matching:
                ignored = [folder]
        found[0].extend(paths)
        found[1].extend(ignored)

"""Reads many files of the working tree, and finds the untracked ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from stat import S_IFDIR, S_IFLNK, S_IFREG

from anyshell.gitformat import GITLINK, git_directory
from anyshell.gitformat.index import in_order
from anyshell.virtual.kernel import Entry

from .ignores import Ignores
from .pathspec import Pathspec
from .session import Git
from .staging import Staging
from .surveying import listing, strangers

Found = tuple[list[str], list[str]]
"""Untracked paths, and ignored ones."""


def read_each(git: Git, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    """The content of those paths that are regular files."""
    listed: dict[str, dict[str, Entry]] = {}

    def names_in(folder: str) -> dict[str, Entry]:
        if folder not in listed:
            above, _, name = folder.rpartition("/")
            entry = names_in(above).get(name) if folder else None
            is_folder = not folder or (entry and entry.kind == S_IFDIR)
            listed[folder] = (
                {it.name: it for it in listing(git, folder, entry)} if is_folder else {}
            )
        return listed[folder]

    for path in paths:
        folder, _, name = path.rpartition("/")
        try:
            entry = names_in(folder).get(name)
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
        self._tracked = git.the(Staging).folders() | {*whole, git.prefix * with_empty}
        found: Found = [], []
        for folder, kinds in strangers(git, pathspec):
            is_ignored = bool(folder) and self._ignores.ignores(folder[:-1], True)
            if with_ignored or not is_ignored:
                self._sort(folder, kinds, is_ignored, found)
        self.paths, self.ignored = in_order(found[0]), in_order(found[1] * with_ignored)

    def _sort(self, folder: str, kinds: dict[str, int], is_ignored: bool, found: Found) -> None:
        pathspec, index = self._pathspec, self._index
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

    def _scan(self, folder: str, is_ignored: bool) -> Found:
        found: Found = [], []
        kinds = {entry.name: entry.kind for entry in listing(self._git, folder)}
        self._ignores.layers(folder, ".gitignore" in kinds)
        kinds.pop(".git", None)
        self._sort(folder, kinds, is_ignored, found)
        return found

    def _enter(self, folder: str, is_ignored: bool, found: Found) -> None:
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

"""The index of one run: loading it, saving it, and the tree that it stands for."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from functools import cached_property
from operator import itemgetter

from anyshell.gitformat import (
    EMPTY_BLOB,
    EMPTY_TREE,
    GITLINK,
    NO_OBJECT,
    SYMLINK,
    TREE,
    DamagedRepository,
    Index,
    IndexEntry,
    Item,
    format_tree,
    is_safe_name,
)
from anyshell.gitformat.index import INTENT_TO_ADD
from anyshell.virtual.kernel.stores import Looks

from .errors import Fatal, Stop, hint
from .session import Git

ABSENT: Item = (0, NO_OBJECT)
_WITH_PERMISSIONS = {SYMLINK: 0o120777}
_MOST_REMEMBERED = 16 << 20
"""Bytes of index files whose parsed form is kept between runs."""


class Parsed:
    """An index as a file holds it. It is shared, and never changes."""

    def __init__(self, data: bytes, index: Index) -> None:
        self.data = data
        self.index = index

    @cached_property
    def folders(self) -> set[str]:
        return folders_of([*self.index.entries, *self.index.conflicts])

    @cached_property
    def paths(self) -> list[str]:
        """Without conflicts, and sorted as texts. None of them leads out of the working tree."""
        paths = sorted(self.index.entries)
        text = "/" + "/\0/".join(paths) + "/"
        if paths and ("/../" in text or "/./" in text or "//" in text):
            raise DamagedRepository("the index holds an invalid path")
        return paths

    @cached_property
    def looks(self) -> list[Looks | None]:
        """How each of `paths` looked when it was staged, if it has the usual permissions."""
        entries = map(self.index.entries.__getitem__, self.paths)
        return [
            None
            if flags or (not size and oid != EMPTY_BLOB)
            else (_WITH_PERMISSIONS.get(mode, mode), size, mtime, ctime)
            for mode, oid, size, mtime, ctime, flags, _ in entries
        ]

    @cached_property
    def submodules(self) -> list[str]:
        return [path for path, entry in self.index.entries.items() if entry[0] == GITLINK]

    @cached_property
    def newest(self) -> int:
        return max(map(itemgetter(3), self.index.entries.values()), default=0)


_recent: list[Parsed] = []


def _remember(parsed: Parsed) -> Parsed:
    kept, size = [], 0
    for each in (parsed, *_recent[:3]):
        if (size := size + len(each.data)) <= _MOST_REMEMBERED:
            kept.append(each)
    _recent[:] = kept
    return parsed


def check_path(path: str) -> None:
    if not all(map(is_safe_name, path.split("/"))):
        raise Stop(f"error: invalid path '{path}'", 128)


class Staging:
    def __init__(self, git: Git) -> None:
        self._git = git
        named = git.env.get("GIT_INDEX_FILE")
        self.path = git.absolute(named) if named else f"{git.repo.directory}/index"
        status = git.process.try_stat(self.path)
        self.written = status.st_mtime_ns if status else 0
        """A file that changed at this time or later may have changed again unnoticed."""
        data = git.files.read(self.path) or b""
        known = next((parsed for parsed in _recent if parsed.data == data), None)
        if known is None:
            git.admit(len(data) * 4)
            known = _remember(Parsed(data, Index.parse(data, git.check) if status else Index()))
        self.loaded = known

    @cached_property
    def index(self) -> Index:
        return self.loaded.index.copy()

    def save(self) -> None:
        git, index, before = self._git, self.index, self.loaded.index.entries
        if git.files.exists(f"{self.path}.lock"):
            raise Fatal(
                f"Unable to create '{self.path}.lock': File exists.\n\n"
                "Another git process seems to be running in this repository. If none is,\n"
                "remove the file manually to continue."
            )
        written = self.written
        if (status := git.process.try_stat(self.path)) and status.st_mtime_ns != written:
            raise Fatal("another git process changed the index meanwhile; run the command again")
        for path, entry in index.entries.items() if self.loaded.newest >= written else ():
            if entry[3] >= written and before.get(path) is entry:
                index.entries[path] = entry._replace(mtime=0)
        data = index.format()
        git.files.write(self.path, data)
        self.written = git.process.stat(self.path).st_mtime_ns
        if self.loaded in _recent:
            _recent.remove(self.loaded)
        self.loaded = _remember(Parsed(data, index.copy()))

    def current(self) -> Parsed:
        """The index as it is now, with what has been worked out from it if it is unchanged."""
        index, loaded = self.index, self.loaded.index
        if index.entries == loaded.entries and index.conflicts == loaded.conflicts:
            return self.loaded
        return Parsed(b"", index)

    def folders(self) -> set[str]:
        """Those that hold an entry. Do not change the set."""
        return self.current().folders

    def item(self, path: str) -> Item:
        entry = self.index.entries.get(path)
        return entry.item if entry else ABSENT

    def put(self, path: str, item: Item) -> None:
        """Stages an object or a removal, without a look at the working tree."""
        if item == ABSENT:
            self.index.remove(path)
        elif item != self.item(path) or self.index.entries[path].flags & INTENT_TO_ADD:
            self.add(path, IndexEntry(*item))

    def add(self, path: str, entry: IndexEntry) -> None:
        """A file takes the place of a folder of the same name, and the other way round."""
        index = self.index
        if path not in index:
            check_path(path)
            if f"{path}/" in self._folders:
                for other in [it for it in index.paths() if it.startswith(f"{path}/")]:
                    index.remove(other)
            end = len(path)
            while (end := path.rfind("/", 0, end)) > 0:
                self._folders.add(path[: end + 1])
                if path[:end] in index:
                    index.remove(path[:end])
        index.set(path, entry)

    @cached_property
    def _folders(self) -> set[str]:
        """At least those that hold an entry."""
        return self.folders().copy()

    def refuse_conflicts(self, doing: str) -> None:
        if self.index.conflicts:
            advice = hint(
                "Fix them up in the work tree, and then use 'git add/rm <file>'\n"
                "as appropriate to mark resolution and make a commit."
            )
            last = "Exiting because of an unresolved conflict."
            if doing in ("Cherry-picking", "Reverting"):
                last = f"{doing.lower().removesuffix('ing')} failed"
            problem = f"{doing} is not possible because you have unmerged files."
            raise Stop(f"error: {problem}\n{advice}\nfatal: {last}", 128)

    def write_tree(self) -> str:
        return build_tree(self._git, self.index, store=True)

    def tree(self, changes: Mapping[str, Item] | None = None, *, store: bool = False) -> str:
        """The index's tree after some changes. Unless it is stored, it lasts for this run."""
        index = self.index
        if not changes and "" in index.trees:
            return index.trees[""][1]
        index = index.copy()
        for path, item in (changes or {}).items():
            if item == ABSENT:
                index.remove(path)
            else:
                index.set(path, IndexEntry(*item))
        return build_tree(self._git, index, store=store)


def folders_of(paths: list[str]) -> set[str]:
    found = {""}
    for folder in {path[: path.rfind("/") + 1] for path in paths}:
        while folder not in found:
            found.add(folder)
            folder = folder[: folder.rfind("/", 0, -1) + 1]
    return found


def build_tree(git: Git, index: Index, *, store: bool) -> str:
    """Leaves out conflicts. The index learns the id of each tree."""
    entries, known = index.entries, index.trees
    paths = sorted(entries)
    keep = git.objects.write if store else git.objects.hold

    def build(folder: str, start: int, end: int) -> str:
        git.check()
        if folder in known:
            return known[folder][1]
        items: dict[str, Item] = {}
        at, whole = start, not index.conflicts
        while at < end:
            name, slash, _ = paths[at][len(folder) :].partition("/")
            if slash:
                stop = bisect_left(paths, f"{folder}{name}0", at, end)
                if (tree := build(f"{folder}{name}/", at, stop)) != EMPTY_TREE:
                    items[name] = TREE, tree
                whole &= f"{folder}{name}/" in known
                at = stop
                continue
            entry = entries[paths[at]]
            if entry.flags & INTENT_TO_ADD:
                whole = False
            else:
                items[name] = entry[:2]
            at += 1
        if store and not all(map(is_safe_name, items)):
            raise DamagedRepository(f"the index holds an invalid path in '{folder}'")
        tree = keep("tree", format_tree(items))
        if whole:
            known[folder] = end - start, tree
        return tree

    return build("", 0, len(paths))


def edit_tree(git: Git, tree: str, changes: Mapping[str, Item], *, store: bool = True) -> str:
    """A tree with some of its files replaced, added or, where they are `ABSENT`, removed."""
    items = dict(git.objects.tree(tree))
    below: dict[str, dict[str, Item]] = {}
    for path, item in changes.items():
        name, slash, rest = path.partition("/")
        if slash:
            below.setdefault(name, {})[rest] = item
    for name, inner in below.items():
        mode, old = items.get(name, ABSENT)
        new = edit_tree(git, old if mode == TREE else EMPTY_TREE, inner, store=store)
        if new != EMPTY_TREE:
            items[name] = TREE, new
        elif mode == TREE:
            del items[name]
    for name, item in changes.items():
        if "/" not in name:
            if item != ABSENT:
                items[name] = item
            elif items.get(name, ABSENT)[0] != TREE:
                items.pop(name, None)
    if not items:
        return EMPTY_TREE
    return (git.objects.write if store else git.objects.hold)("tree", format_tree(items))


def item_at(git: Git, tree: str, path: str) -> Item:
    item = TREE, tree
    for name in filter(None, path.split("/")):
        if item[0] != TREE:
            return ABSENT
        item = git.objects.child(item[1], name) or ABSENT
    return item

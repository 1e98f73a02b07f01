"""Reads the tree that is to be shown, with its files chosen and ordered."""

from __future__ import annotations

from collections.abc import Callable
from stat import S_IFDIR, S_IFLNK
from typing import Any, NamedTuple

from anyshell.virtual.kernel import Failure, Process, Stat
from anyshell.virtual.kernel.locations import Location, Locations
from anyshell.virtual.lib.files.ignoring import GitIgnores
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.paths import join
from anyshell.virtual.lib.streams import encode
from anyshell.virtual.lib.walking import Step, Walk

_SORTS = {"v": "version", "t": "mtime", "c": "ctime", "U": "none"}


class Item:
    __slots__ = ("children", "link", "name", "note", "path", "size", "status", "target")

    def __init__(self, name: str, path: str, status: Stat) -> None:
        self.name = name
        self.path = path
        self.status = self.target = status
        """`target` is that of what a link leads to."""
        self.size = status.st_size
        self.link: str | None = None
        self.note = ""
        self.children: list[Item] = []

    @property
    def is_directory(self) -> bool:
        return self.target.kind == S_IFDIR


class _Level(NamedTuple):
    """A directory that the walk is in."""

    item: Item
    all_wanted: bool
    below: dict[str, Item]
    """The directories in it that may be opened, by name."""


class Reader:
    def __init__(self, process: Process, options: Options) -> None:
        self._process = process
        self._options = options
        self._ignored, self._wanted = (self._matcher(options.all(key)) for key in "IP")
        self._levels = _positive(options, "L", "Invalid level, must be greater than 0.")
        self._file_limit = _positive(options, "filelimit", "")
        key = options.last("sort", *_SORTS)
        self._order = _SORTS.get(key or "") or options.get("sort", "name")
        if self._order not in ("name", "version", "size", "mtime", "ctime", "none"):
            raise Failure(
                f"Sort type '{self._order}' not valid, should be one of: "
                "name,version,size,mtime,ctime"
            )
        self._seen: set[tuple[int, int]] = set()
        self._levels_open: list[_Level] = []
        self._device = 0
        self._git = GitIgnores(process) if "gitignore" in options else None
        self.failed = False

    def _matcher(self, patterns: list[str]) -> Callable[[Item], bool]:
        if not patterns:
            return lambda item: False
        from anyshell.virtual.patterns import IGNORE_CASE, compile_glob

        flags = IGNORE_CASE if "ignore-case" in self._options else 0
        parts = [part for pattern in patterns for part in pattern.split("|")]
        globs = [
            (compile_glob(part.removesuffix("/"), flags), part.endswith("/")) for part in parts
        ]
        return lambda item: any(
            glob.match(item.name) and (item.is_directory or not only_directories)
            for glob, only_directories in globs
        )

    def read(self, path: str) -> Item | None:
        status = self._process.try_stat(path, follow=False)
        if status is None:
            self.failed = True
            return None
        top = Item(path, path, status)
        top.target = self._process.try_stat(path) or status
        self._device = top.target.st_dev
        self._levels_open = [_Level(top, "P" not in self._options, {})]
        walk = Walk(self._process, path, follow_top=True, choose=self._fill)
        for step, here in walk.in_runs():
            del self._levels_open[walk.depth + 1 :]
            if walk.depth and step in (Step.ENTER, Step.INACCESSIBLE):
                del self._levels_open[walk.depth :]
                if not self._enters(here.name, walk.depth):
                    walk.skip()
                    continue
            item = self._levels_open[-1].item
            if step is Step.LEAVE:
                self._finish(item)
            elif step is not Step.ENTER:
                self._give_up(item, "error opening dir")
        return top

    def _enters(self, name: str, depth: int) -> bool:
        options, above = self._options, self._levels_open[-1]
        item = above.below[name]
        if item.link is not None and item.target[1:3] in self._seen:
            item.note = "recursive, not followed"
            return False
        if depth >= self._levels or ("x" in options and item.target.st_dev != self._device):
            return False
        matched = "matchdirs" in options and self._wanted(item)
        self._levels_open.append(_Level(item, above.all_wanted or matched, {}))
        return True

    def _give_up(self, directory: Item, note: str) -> None:
        directory.note = note
        self.failed |= len(self._levels_open) > 1

    def _fill(self, here: Location, files: Locations) -> Locations:
        """Gives the directory its items, and says which of them to walk."""
        directory, all_wanted, below = self._levels_open[-1]
        self._seen.add(directory.target[1:3])
        try:
            items = self._list(directory.path, files, all_wanted)
        except OSError:
            items = []
            self._give_up(directory, "error opening dir")
        if len(items) > self._file_limit:
            self._give_up(directory, f"{len(items)} entries exceeds filelimit, not opening dir")
            items = []
        directory.children = self._ordered(items)
        follows = "l" in self._options
        for item in directory.children:
            if item.is_directory and (item.link is None or follows):
                below[item.name] = item
        if follows:  # `_enters` has its own rule for links that lead back
            followed = Locations.of(self._process, [item.path for item in below.values()])
            followed.names = list(below)
            return followed
        places = {name: at for at, name in enumerate(files.names)} if below else {}
        return files.pick([places[name] for name in below])

    def _finish(self, directory: Item) -> None:
        options, items = self._options, directory.children
        if "prune" in options and "d" not in options:
            items = [
                item
                for item in items
                if item.children
                or not item.is_directory
                or ("matchdirs" in options and self._wanted(item))
            ]
        if "du" in options:
            directory.size += sum(item.size for item in items)
            items = self._ordered(items)
        directory.children = items

    def _list(self, path: str, files: Locations, all_wanted: bool) -> list[Item]:
        process, options, git, items = self._process, self._options, self._git, []
        if "a" not in options:
            files = files.where([name[0] != "." for name in files.names])
        if git:
            git.enter(path)
            pairs = zip(files.paths, files.kinds, strict=True)
            files = files.where([not git.ignores(it, kind == S_IFDIR) for it, kind in pairs])
        prefix = join(path, "")
        for name, kind, status in zip(files.names, files.kinds, files.stats(), strict=True):
            item = Item(name, prefix + name, status)
            if kind == S_IFLNK:
                item.link = process.readlink(item.path)
                item.target = process.try_stat(item.path) or status
            if "d" in options and not item.is_directory:
                continue
            opens = kind == S_IFDIR or ("l" in options and item.is_directory)
            if (all_wanted or opens or self._wanted(item)) and not self._ignored(item):
                items.append(item)
        return items

    def _ordered(self, items: list[Item]) -> list[Item]:
        if self._order == "none":
            return items
        items.sort(key=lambda item: encode(item.name))
        if self._order != "name":
            items.sort(key=self._key())
        if "r" in self._options:
            items.reverse()
        if first := self._options.last("dirsfirst", "filesfirst"):
            items.sort(key=lambda item: item.is_directory != (first == "dirsfirst"))
        return items

    def _key(self) -> Callable[[Item], Any]:
        if self._order == "size":
            return lambda item: -item.size
        if self._order == "version":
            from anyshell.virtual.lib.versions import version_key

            return lambda item: version_key(encode(item.name))
        field = f"st_{self._order}_ns"
        return lambda item: getattr(item.status, field) // 1_000_000_000


def _positive(options: Options, key: str, complaint: str) -> float:
    text = options.get(key, "")
    number = int(text[:9]) if text.isascii() and text.isdigit() else 0
    if key in options and complaint and not number:
        raise Failure(complaint)
    return number or float("inf")

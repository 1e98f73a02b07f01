"""Reads the tree that is to be shown, with its files chosen and ordered."""

from __future__ import annotations

from collections.abc import Callable
from stat import S_IFDIR, S_IFLNK
from typing import Any

from anyshell.virtual.kernel import Failure, Process, Stat
from anyshell.virtual.lib.files.ignoring import GitIgnores
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.paths import join
from anyshell.virtual.lib.streams import encode
from anyshell.virtual.lib.walking import Descent, descend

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
        descend(self._process, self._fill(top, 1, "P" not in self._options))
        return top

    def _fill(self, directory: Item, level: int, all_wanted: bool) -> Descent:
        options = self._options
        self._seen.add(directory.target[1:3])
        try:
            items = self._list(directory.path, all_wanted)
        except OSError:
            directory.note = "error opening dir"
            self.failed |= level > 1
            return
        if len(items) > self._file_limit:
            directory.note = f"{len(items)} entries exceeds filelimit, not opening dir"
            self.failed |= level > 1
            return
        items = self._ordered(items)
        for item in items:
            follows = item.is_directory and (item.link is None or "l" in options)
            if follows and item.link is not None and item.target[1:3] in self._seen:
                item.note = "recursive, not followed"
            elif (
                follows
                and level < self._levels
                and ("x" not in options or item.target.st_dev == self._device)
            ):
                matched = "matchdirs" in options and self._wanted(item)
                yield self._fill(item, level + 1, all_wanted or matched)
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

    def _list(self, path: str, all_wanted: bool) -> list[Item]:
        process, options, items = self._process, self._options, []
        if self._git:
            self._git.enter(path)
        for entry in process.scandir(path):
            if self._git and self._git.ignores(entry.path, entry.kind == S_IFDIR):
                continue
            if entry.name[0] == "." and "a" not in options:
                continue
            item = Item(entry.name, join(path, entry.name), entry.lstat())
            if entry.kind == S_IFLNK:
                item.link = process.readlink(entry.path)
                item.target = process.try_stat(entry.path) or item.status
            if not item.is_directory and "d" in options:
                continue
            opens = entry.kind == S_IFDIR or (item.is_directory and "l" in options)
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

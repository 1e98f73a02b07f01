"""Names held together with their directory, as the `*at` system calls take them.

Copying or removing a tree through these resolves no path twice, and works at any depth.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from errno import EACCES, ENOENT
from itertools import compress, repeat
from operator import attrgetter, itemgetter
from stat import S_IFDIR, S_IFLNK, S_IFREG
from types import NoneType
from typing import Any

from .contents import Content
from .descriptors import CHUNK, OpenFile
from .faults import os_error
from .filecalls import FileCalls
from .filesystem import Place
from .nodes import Descriptor, Directory, File, Inode, Node, Stat
from .stores import Stored

_WHOLE_CHUNK = bytes(CHUNK)
_IN_MEMORY = frozenset({File, Directory})
_ATTRIBUTES = {
    "st_ino": "ino",
    "st_dev": "device",
    "st_nlink": "nlink",
    "st_uid": "uid",
    "st_gid": "uid",
    "st_atime_ns": "atime",
    "st_mtime_ns": "mtime",
    "st_ctime_ns": "ctime",
}


class Location:
    """A name, which need not exist yet. Errors do not carry its path."""

    __slots__ = ("_calls", "_node", "_parent", "kind", "name", "path")

    def __init__(
        self, calls: FileCalls, parent: Location | None, name: str, path: str, node: Node | None
    ) -> None:
        self._calls = calls
        self._parent = parent
        self._node = node
        self.name = name
        self.path = path
        self.kind = 0 if node is None else node.kind
        """`stat.S_IFREG`, `stat.S_IFDIR` and so on, or 0 if nothing has this name."""

    @classmethod
    def of(cls, calls: FileCalls, path: str, follow: bool = False) -> Location:
        """Raises unless all but the last name of `path` are there."""
        node = calls._locate(path, follow)[2]
        location = cls(calls, None, path, path, node)
        if type(node) is Descriptor:
            location.kind = calls.kind(path)
        return location

    def followed(self) -> Location:
        """What this leads to if it is a link, under the same name."""
        if self.kind != S_IFLNK:
            return self
        target = Location.of(self._calls, self.path, follow=True)
        target.name = self.name
        return target

    def look_again(self, follow: bool) -> None:
        """For after another program has run, which may have moved or replaced the file."""
        try:
            node = self._calls._locate(self.path, follow)[2]
            self._node = node or self._calls._locate(self.path, False)[2]
        except OSError:
            self._node = None

    def _current(self) -> Node:
        node = self._node
        if not self.kind or node is None:
            raise os_error(ENOENT)
        if self._parent is not None:
            directory = self._parent._node
            if type(directory) is Directory and not directory.mode & 0o100:
                raise os_error(EACCES)
        node = self._node = self._calls.kernel.files.current(node)
        return node

    def stat(self) -> Stat:
        return self._calls._stat_of(self._current())

    def alone(self) -> Locations:
        """As the one row of some columns."""
        found = Locations(
            self._calls,
            [self.name],
            [self.path],
            [self.kind],
            [self._node],  # type: ignore[list-item]
            [self._parent],
        )
        above = self._parent and self._parent._node
        found._plain = type(self._node) not in (Descriptor, NoneType) and (
            type(above) is not Directory or bool(above.mode & 0o100)
        )
        return found

    def read_link(self) -> str:
        return self._current().read_link()

    def open(self) -> OpenFile:
        return self._calls.open_node(self._current(), os.O_RDONLY)

    def children(self) -> Locations:
        """Sorted by name for a directory in memory; in the host's order for a mounted one."""
        calls, prefix = self._calls, self.path if self.path[-1] == "/" else self.path + "/"
        directory = self._current()
        nodes: list[Node]
        if type(directory) is Directory and directory.lower is None and directory.permits(os.R_OK):
            names = sorted(directory.children)
            nodes = list(map(directory.children.__getitem__, names))  # type: ignore[arg-type]
        else:
            entries = dict(calls._entries(directory))
            names, nodes = list(entries), list(entries.values())
        nodes = list(map(calls.kernel.files.latest.get, nodes, nodes))
        paths = [prefix + name for name in names]
        kinds = [node.kind for node in nodes]
        found = Locations(calls, names, paths, kinds, nodes, [self] * len(names))
        found._plain = type(directory) is not Directory or bool(directory.mode & 0o100)
        return found

    def child(self, name: str) -> Location:
        path = self.path + name if self.path[-1] == "/" else f"{self.path}/{name}"
        directory = self._current()
        if type(directory) is Directory and not directory.mode & 0o100:
            raise os_error(EACCES)
        return Location(self._calls, self, name, path, directory.lookup(name))

    def _place(self) -> Place:
        """As the filesystem wants it, with only so many names as tell it how deep this lies."""
        if self._parent is None:
            return self._calls._locate(self.path.rstrip("/") or self.path, False)
        files, directory = self._calls.kernel.files, self._parent._current()
        at_top = (directory.origin or directory) is files.root
        node = directory.lookup(self.name)
        return directory, [self.name] if at_top else ["", self.name], node and files.current(node)

    def remove(self) -> None:
        is_directory = self.kind == S_IFDIR
        if self._parent is None:
            (self._calls.rmdir if is_directory else self._calls.unlink)(self.path)
        else:
            self._calls.kernel.files.remove(self._place(), directory=is_directory)
        self.kind = 0

    def _create(self, new: Inode) -> Node:
        node = self._node = self._calls.kernel.files.create(self._place(), new)
        self.kind = new.kind
        return node

    def make_directory(self, mode: int) -> None:
        """The umask does not apply."""
        self._create(Directory(mode))

    def make_clone(self, source: Location, mode: int) -> bool:
        """Makes a file that shares the bytes of `source`. False if either is not in memory."""
        original = source._current()
        if type(original) is not File or not original.permits(os.R_OK):
            return False
        return self.make_file(original.shared_content(), mode)

    def make_file(self, data: Content, mode: int, times_ns: tuple[int, int] | None = None) -> bool:
        """False if it would not be in memory. The umask does not apply."""
        place, new = self._place(), File(mode, data)
        if isinstance(place[0], Stored) and not place[0].store.copy_on_write:
            return False
        if times_ns:
            new.atime, new.mtime = times_ns
        self._node, self.kind = self._calls.kernel.files.create(place, new), S_IFREG
        self._calls._note(self.path)
        return True

    def change(self, mode: int | None = None, times_ns: tuple[int, int] | None = None) -> None:
        """Sets the mode, or the access and modification times."""
        self._calls.kernel.files.change(self._current(), mode, times_ns)
        if self._current().kind == S_IFREG:
            self._calls._note(self.path)


class Locations:
    """Many names as columns, so that a command takes no Python step for each file.

    The columns tell how the files were when their directory was read. Iterating gives a
    `Location` for each, which is always up to date.
    """

    __slots__ = (
        "_calls",
        "_columns",
        "_nodes",
        "_parents",
        "_plain",
        "_stats",
        "kinds",
        "names",
        "paths",
    )

    def __init__(
        self,
        calls: FileCalls,
        names: list[str],
        paths: list[str],
        kinds: list[int],
        nodes: list[Node],
        parents: list[Location | None],
    ) -> None:
        self._calls = calls
        self.names = names
        self.paths = paths
        self.kinds = kinds
        self._nodes = nodes
        self._parents = parents
        self._plain = True  # whether the nodes may be read without asking their directory's leave
        self._stats: list[Stat] | None = None
        self._columns: dict[str, list[int]] = {}

    @classmethod
    def of(cls, calls: FileCalls, paths: Sequence[str], follow: bool = True) -> Locations:
        """Each path is also its name. One that leads nowhere, or to a descriptor, has no kind."""
        nodes: list[Any] = []
        latest, known, directory = calls.kernel.files.latest, None, None
        for path in paths:
            name = path.rpartition("/")[2]
            folder = path.removesuffix(name)
            try:
                # Names in one directory tend to come together, and it is looked up only once.
                is_near = folder == known and name.isprintable() and name.strip(".")
                node = directory.lookup(name) if directory and is_near else None
                if node is not None and node.kind != S_IFLNK:
                    node = latest.get(node, node)
                elif (node := calls._locate(path, follow)[2]) and name and len(paths) > 2:
                    known, directory = folder, calls._locate(folder or ".")[2]
            except OSError:
                node = None
            nodes.append(None if type(node) is Descriptor else node)
        kinds = [0 if node is None else node.kind for node in nodes]
        return cls(calls, list(paths), list(paths), kinds, nodes, [None] * len(paths))

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Location]:
        columns = self._parents, self.names, self.paths, self._nodes
        return map(Location, repeat(self._calls), *columns)

    def __getitem__(self, index: int) -> Location:
        return Location(
            self._calls,
            self._parents[index],
            self.names[index],
            self.paths[index],
            self._nodes[index],
        )

    def between(self, start: int, stop: int) -> Locations:
        part = Locations(
            self._calls,
            self.names[start:stop],
            self.paths[start:stop],
            self.kinds[start:stop],
            self._nodes[start:stop],
            self._parents[start:stop],
        )
        part._plain = self._plain
        return part

    def where(self, marks: Sequence[object]) -> Locations:
        """The rows whose mark is true."""
        return self if all(marks) else self.pick(list(compress(range(len(marks)), marks)))

    def pick(self, indices: Sequence[int]) -> Locations:
        """These rows, in this order."""
        if len(indices) < 2:
            part = self.between(indices[0], indices[0] + 1) if indices else self.between(0, 0)
        else:
            get = itemgetter(*indices)
            columns = self.names, self.paths, self.kinds, self._nodes, self._parents
            part = Locations(self._calls, *[list(get(column)) for column in columns])
        part._plain = self._plain
        part._stats = self._stats and [self._stats[at] for at in indices]
        return part

    def extend(self, more: Locations) -> None:
        self.names += more.names
        self.paths += more.paths
        self.kinds += more.kinds
        self._nodes += more._nodes
        self._parents += more._parents
        self._plain &= more._plain
        self._stats, self._columns = None, {}

    def assume(self, stats: list[Stat]) -> None:
        """Has the columns tell these attributes from now on."""
        self._stats, self._columns = stats, {}
        self.kinds = [each.kind for each in stats]

    def stats(self) -> list[Stat]:
        """Raises if any one fails: then ask each `Location`."""
        if self._stats is None:
            self._stats = [each.stat() for each in (self._nodes if self._plain else self)]
        return self._stats

    def column(self, field: str) -> list[int]:
        """One field of `Stat`, such as "st_size", for each. Raises as `stats` does. It is kept."""
        if field not in self._columns:
            self._columns[field] = self._gather(field)
        return self._columns[field]

    def _gather(self, field: str) -> list[int]:
        nodes: list[File] = self._nodes  # type: ignore[assignment]
        if self._stats is None and (
            self._columns or (self._plain and _IN_MEMORY.issuperset(map(type, nodes)))
        ):
            if field == "st_size":
                return [len(node.data) if type(node) is File else node.size() for node in nodes]
            if field == "st_blocks":
                return [(size + 4095) // 4096 * 8 for size in self.column("st_size")]
            if field == "st_mode":
                return [node.kind | node.mode for node in nodes]
            return list(map(attrgetter(_ATTRIBUTES[field]), nodes))
        return list(map(attrgetter(field), self.stats()))

    def includes(self, identity: tuple[int, int]) -> bool:
        """Whether one of them may be the file with this inode and device number."""
        try:
            return identity[0] in self.column("st_ino")
        except OSError:
            return True

    def contents(self) -> Iterator[tuple[Locations, list[bytes] | None]]:
        """The rows in runs, each with what its files hold: about one chunk in all.

        `None` comes with a single row that has to be opened: it is large, or no regular file, or
        cannot be read.
        """
        start = size = 0
        held: list[bytes] = []
        for node in self._nodes if self._plain else repeat(None, len(self)):
            if (
                type(node) is File
                and node.mode & 0o404 == 0o404
                and type(own := node.data) is bytes
            ):
                data = own
            else:
                data = _first_chunk(node)
            if (length := len(data)) < CHUNK:
                held.append(data)
                size += length
                if size < 2 * CHUNK:
                    continue
            if held:
                yield self.between(start, start + len(held)), held
                start, size, held = start + len(held), 0, []
            if length >= CHUNK:
                yield self.between(start, start + 1), None
                start += 1
        if held:
            yield self.between(start, len(self)) if start else self, held


def _first_chunk(node: Node | None) -> bytes:
    """A whole chunk stands for a file that has to be opened in the usual way."""
    if type(node) is File and node.permits(os.R_OK):
        return bytes(node.data[:CHUNK])
    if not isinstance(node, Stored) or node.kind != S_IFREG:
        return _WHOLE_CHUNK
    try:
        blob = node.store.open(node.path, os.O_RDONLY)
        try:
            return blob.read(CHUNK, 0)
        finally:
            blob.close()
    except OSError:
        return _WHOLE_CHUNK

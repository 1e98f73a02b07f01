"""Names held together with their directory, as the `*at` system calls take them.

Copying or removing a tree through these resolves no path twice, and works at any depth.
"""

from __future__ import annotations

import os
from errno import EACCES, ENOENT
from stat import S_IFDIR, S_IFLNK

from .descriptors import OpenFile
from .faults import os_error
from .filecalls import FileCalls
from .filesystem import Place
from .nodes import Descriptor, Directory, File, Inode, Node, Stat
from .stores import Stored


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

    def read_link(self) -> str:
        return self._current().read_link()

    def open(self) -> OpenFile:
        return self._calls.open_node(self._current(), os.O_RDONLY)

    def children(self) -> list[Location]:
        calls, prefix = self._calls, self.path if self.path[-1] == "/" else self.path + "/"
        current = calls.kernel.files.current
        return [
            Location(calls, self, name, prefix + name, current(node))
            for name, node in calls._entries(self._current())
        ]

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
        place = self._place()
        if isinstance(place[0], Stored) and not place[0].store.copy_on_write:
            return False
        self._node = self._calls.kernel.files.create(place, File(mode, bytes(original.data)))
        self.kind = original.kind
        return True

    def change(self, mode: int | None = None, times_ns: tuple[int, int] | None = None) -> None:
        """Sets the mode, or the access and modification times."""
        self._calls.kernel.files.change(self._current(), mode, times_ns)
        self._current()

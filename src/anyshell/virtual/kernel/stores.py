"""Files that live outside the sandbox's memory, and the nodes that stand for them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from errno import ENOTDIR, EROFS
from stat import S_IFDIR, S_IFLNK, S_IFREG
from typing import Protocol

from .contents import BLOCK, Blocks, Original
from .faults import os_error
from .nodes import Directory, Fifo, File, Inode, Node, Stat, Symlink

Looks = tuple[int, int, int, int]
"""A file's mode, size, and times of modification and change."""


class Blob(Protocol):
    """An open file of a store."""

    def read(self, size: int, offset: int) -> bytes: ...
    def write(self, data: bytes, offset: int) -> None: ...
    def truncate(self, size: int) -> None: ...
    def size(self) -> int: ...
    def close(self) -> None: ...


class FixedBlob:
    """Bytes that stand in for a file, and cannot be changed."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def read(self, size: int, offset: int) -> bytes:
        return self._content[offset : offset + size]

    def write(self, data: bytes, offset: int) -> None:
        raise os_error(EROFS)

    def truncate(self, size: int) -> None:
        raise os_error(EROFS)

    def size(self) -> int:
        return len(self._content)

    def close(self) -> None:
        pass


class Store:
    """A tree to mount. Paths are "" for its root and "/a/b" below it, and hold no link or `..`.

    A store never follows a symbolic link: the kernel does, inside the sandbox's own tree.
    """

    copy_on_write = True
    """Whether changes stay in memory. If not, they go to the store, unless it is `read_only`."""
    read_only = False
    opened_at: int | None = None
    """For a store that others may change while the sandbox works on a copy: when that began."""

    surveys = False
    """Whether `survey` works, and no other mount lies inside to make its answers wrong."""

    def stat(self, path: str) -> Stat:
        raise NotImplementedError

    def survey(self, folder: str, paths: list[str], expected: list[Looks | None]) -> list[int]:
        """`surveys.differing` for the store's own files."""
        raise NotImplementedError

    def kind(self, path: str) -> int | None:
        try:
            return self.stat(path).kind
        except FileNotFoundError:
            return None

    def changed_at(self, path: str) -> int:
        return self.stat(path).st_ctime_ns

    def length(self, path: str) -> int:
        """A file's exact size, where `stat` may give only what was announced."""
        return self.stat(path).st_size

    def list(self, path: str) -> Iterable[tuple[str, int]]:
        """The name and kind of each entry of a directory."""
        raise NotImplementedError

    def open(self, path: str, flags: int) -> Blob:
        raise NotImplementedError

    def read_link(self, path: str) -> str:
        raise NotImplementedError

    def create(self, path: str, like: Inode) -> None:
        raise os_error(EROFS)

    def replace(self, path: str, data: bytes) -> bool:
        """Gives a file new content in one step. False if it can only be written in place."""
        return False

    def remove(self, path: str, kind: int) -> None:
        raise os_error(EROFS)

    def rename(self, path: str, new_path: str) -> None:
        raise os_error(EROFS)

    def link(self, path: str, new_path: str) -> None:
        raise os_error(EROFS)

    def set_mode(self, path: str, mode: int) -> None:
        raise os_error(EROFS)

    def set_times(self, path: str, atime: int, mtime: int) -> None:
        raise os_error(EROFS)


class Stored(Node):
    """A file of a store. It keeps no attributes or content, so it is never out of date."""

    __slots__ = ("covered", "kind", "known", "parent", "path", "store")

    def __init__(self, store: Store, path: str, kind: int, parent: Stored | None = None) -> None:
        self.origin = self.owner = None
        self.parent = parent
        self.store = store
        self.path = path
        self.kind = kind
        self.known: dict[str, Stored] | None = None
        """Children seen so far. Copies are found by a node's identity, so it must stay."""
        self.covered: dict[str, Node] | None = None
        """Other mounts directly below."""

    def stat(self) -> Stat:
        return self.store.stat(self.path)

    def permits(self, access: int) -> bool:
        return self.stat().st_mode >> 6 & access == access

    def is_still_there(self) -> bool:
        chain = []
        node: Stored | None = self
        while node is not None and node.path:
            chain.append(node.path)
            node = node.parent
        return all(self.store.kind(path) == S_IFDIR for path in reversed(chain))

    def _child(self, name: str, kind: int) -> Stored:
        if self.known is None:
            self.known = {}
        child = self.known.get(name)
        if child is None or child.kind != kind:
            child = self.known[name] = Stored(self.store, f"{self.path}/{name}", kind, self)
        return child

    def lookup(self, name: str) -> Node | None:
        if self.kind != S_IFDIR:
            raise os_error(ENOTDIR)
        if self.covered and name in self.covered:
            return self.covered[name]
        kind = self.store.kind(f"{self.path}/{name}")
        return None if kind is None else self._child(name, kind)

    def entries(self) -> list[tuple[str, Node]]:
        if self.kind != S_IFDIR:
            raise os_error(ENOTDIR)
        found: list[tuple[str, Node]] = [
            (name, self._child(name, kind)) for name, kind in self.store.list(self.path)
        ]
        return list((dict(found) | self.covered).items()) if self.covered else found

    def read_link(self) -> str:
        return self.store.read_link(self.path) if self.kind == S_IFLNK else super().read_link()

    def copy(self, status: Stat, *, with_content: bool) -> Inode:
        """The same file as a node in memory."""
        twin: Inode
        if self.kind == S_IFDIR:
            twin = Directory(0, self)
        elif self.kind == S_IFLNK:
            twin = Symlink(self.read_link())
        elif self.kind == S_IFREG:
            twin = File(0, self._content() if with_content else b"")
        else:
            twin = Fifo(0)
        return twin.adopt(status)

    def _content(self) -> bytes | Blocks:
        """A large file stays where it is, and stays open in case the host renames or removes it."""
        if (size := self.length()) < 2 * BLOCK:
            return b"".join(self.chunks())
        return Blocks.borrowing(Original(self.store.open(self.path, 0), size))

    def length(self) -> int:
        return self.store.length(self.path)

    def chunks(self) -> Iterator[bytes]:
        blob, offset = self.store.open(self.path, 0), 0
        try:
            while chunk := blob.read(1 << 20, offset):
                offset += len(chunk)
                yield chunk
        finally:
            blob.close()

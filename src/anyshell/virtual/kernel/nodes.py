"""The inodes that live in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from errno import EINVAL, ENOTDIR
from itertools import count
from stat import S_IFCHR, S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG, S_IFSOCK
from time import time_ns
from typing import NamedTuple, Self

from .contents import Blocks, Content
from .faults import os_error

USER_ID = 1000
USER_NAME = "user"
HOME = "/home/user"
HOSTNAME = "sandbox"

_inode_numbers = count(2)


class Stat(NamedTuple):
    """The fields of `os.stat_result`."""

    st_mode: int
    st_ino: int
    st_dev: int
    st_nlink: int
    st_uid: int
    st_gid: int
    st_size: int
    st_atime_ns: int
    st_mtime_ns: int
    st_ctime_ns: int

    @property
    def kind(self) -> int:
        """`stat.S_IFREG`, `stat.S_IFDIR` and so on."""
        return self.st_mode & 0o170000

    @property
    def st_mtime(self) -> float:
        return self.st_mtime_ns / 1e9

    @property
    def st_blocks(self) -> int:
        """Blocks of 512 bytes, as ext4 allocates them."""
        if self.kind == S_IFLNK and self.st_size < 60:
            return 0
        return (self.st_size + 4095) // 4096 * 8


class Node:
    """Anything with a name in the filesystem.

    Forks of a filesystem share nodes. Only the filesystem whose token is `owner` may change one;
    any other first makes a copy, whose `origin` is the node that directories still point to.
    """

    __slots__ = ("origin", "owner")
    kind: int
    origin: Node | None
    owner: object

    def stat(self) -> Stat:
        raise NotImplementedError

    def permits(self, access: int) -> bool:
        """Whether the user has all of `os.R_OK`, `os.W_OK` and `os.X_OK` that are in `access`."""
        raise NotImplementedError

    def lookup(self, name: str) -> Node | None:
        raise os_error(ENOTDIR)

    def entries(self) -> list[tuple[str, Node]]:
        raise os_error(ENOTDIR)

    def is_still_there(self) -> bool:
        """For a mounted directory: whether it and each one above it is a directory yet."""
        return True

    def read_link(self) -> str:
        raise os_error(EINVAL)

    def length(self) -> int:
        """How many bytes `chunks` gives."""
        return self.stat().st_size

    def chunks(self) -> Iterator[bytes]:
        """A regular file's content, whatever its mode."""
        raise os_error(EINVAL)


class Inode(Node):
    __slots__ = ("atime", "ctime", "device", "ino", "mode", "mtime", "nlink", "uid")

    def __init__(self, mode: int) -> None:
        self.origin = None
        self.owner = None
        self.mode = mode
        self.uid = USER_ID
        self.nlink = 1
        self.device = 1
        self.ino = next(_inode_numbers)
        self.atime = self.mtime = self.ctime = time_ns()

    def size(self) -> int:
        return 0

    def stat(self) -> Stat:
        return Stat(
            self.kind | self.mode,
            self.ino,
            self.device,
            self.nlink,
            self.uid,
            self.uid,
            self.size(),
            self.atime,
            self.mtime,
            self.ctime,
        )

    def permits(self, access: int) -> bool:
        return (self.mode >> 6 if self.uid == USER_ID else self.mode) & access == access

    def adopt(self, status: Stat) -> Self:
        """Takes on the identity and attributes of another node."""
        mode, self.ino, self.device, self.nlink, self.uid, _, _, *times = status
        self.mode = mode & 0o7777
        self.atime, self.mtime, self.ctime = times
        return self

    def copy(self) -> Inode:
        return type(self)(self.mode).adopt(self.stat())


class File(Inode):
    __slots__ = ("data",)
    kind = S_IFREG

    def __init__(self, mode: int, data: Content = b"") -> None:
        Inode.__init__(self, mode)
        self.data = data

    def size(self) -> int:
        return len(self.data)

    def chunks(self) -> Iterator[bytes]:
        data = self.shared_content()
        return data.chunks() if isinstance(data, Blocks) else iter((data,))

    def shared_content(self) -> bytes | Blocks:
        """The content as it is now, without a copy where that can be helped."""
        if isinstance(data := self.data, Blocks):
            return data.copy()
        self.data = data = bytes(data)
        return data

    def copy(self) -> File:
        return File(self.mode, self.shared_content()).adopt(self.stat())


class Directory(Inode):
    """Names in memory, over those of a mounted directory if it has one. `None` hides a name."""

    __slots__ = ("children", "lower")
    kind = S_IFDIR

    def __init__(self, mode: int, lower: Node | None = None) -> None:
        Inode.__init__(self, mode)
        self.nlink = 2
        self.children: dict[str, Node | None] = {}
        self.lower = lower

    def size(self) -> int:
        return 4096

    def lookup(self, name: str) -> Node | None:
        if self.lower is None or name in self.children:
            return self.children.get(name)
        return self.lower.lookup(name) if self.lower.is_still_there() else None

    def entries(self) -> list[tuple[str, Node]]:
        return list(self.each_entry())

    def each_entry(self) -> Iterable[tuple[str, Node]]:
        """To be used at once. A list of 100,000 pairs would keep the collector busy."""
        children = self.children
        if self.lower is None:  # so no name is hidden
            names = sorted(children)
            return zip(names, map(children.get, names), strict=True)  # type: ignore[arg-type]
        merged: dict[str, Node | None] = {}
        if self.lower.is_still_there():
            merged.update(self.lower.entries())
        for name in sorted(children):
            merged[name] = children[name]
        return [(name, node) for name, node in merged.items() if node is not None]

    def drop(self, name: str) -> None:
        if self.lower is None:
            del self.children[name]
        else:
            self.children[name] = None

    def copy(self) -> Directory:
        twin = Directory(self.mode, self.lower).adopt(self.stat())
        twin.children = self.children.copy()
        return twin


class Symlink(Inode):
    __slots__ = ("target",)
    kind = S_IFLNK

    def __init__(self, target: str) -> None:
        Inode.__init__(self, 0o777)
        self.target = target

    def size(self) -> int:
        return len(self.target.encode(errors="surrogateescape"))

    def read_link(self) -> str:
        return self.target

    def copy(self) -> Symlink:
        return Symlink(self.target).adopt(self.stat())


class Fifo(Inode):
    __slots__ = ()
    kind = S_IFIFO


class SocketName(Inode):
    __slots__ = ()
    kind = S_IFSOCK


class Device(Inode):
    __slots__ = ("name",)
    kind = S_IFCHR

    def __init__(self, name: str) -> None:
        Inode.__init__(self, 0o666)
        self.name = name

    def copy(self) -> Device:
        return Device(self.name).adopt(self.stat())


class Descriptor(Inode):
    """`/dev/fd/N`: stands for a descriptor of whichever process asks."""

    __slots__ = ("number",)
    kind = S_IFCHR

    def __init__(self, number: int) -> None:
        Inode.__init__(self, 0o666)
        self.number = number


class DescriptorDirectory(Directory):
    __slots__ = ()

    def lookup(self, name: str) -> Node | None:
        return Descriptor(int(name)) if name.isascii() and name.isdigit() else None

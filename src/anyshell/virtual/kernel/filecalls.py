"""The system calls that take a path. They mirror `os`, and raise the same errors."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from errno import EACCES, EEXIST, EINVAL, EISDIR, ELOOP, ENOENT, ENOTDIR, ENXIO, EPERM, EROFS
from functools import wraps
from stat import S_IFDIR, S_IFLNK, S_IFREG
from time import time_ns
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .descriptors import DeviceFile, MemoryFile, NodeFile, OpenFile, StoredFile
from .faults import os_error
from .filesystem import Place
from .nodes import (
    USER_ID,
    Descriptor,
    Device,
    Directory,
    Fifo,
    File,
    Node,
    SocketName,
    Stat,
    Symlink,
)
from .pipes import Pipe, PipeEnd
from .stores import Stored

if TYPE_CHECKING:
    from .machine import Kernel

WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND
_CHANGES = os.O_WRONLY | os.O_RDWR
_MAY_WRITE = _CHANGES | os.O_CREAT
_KEEPS_LINK = os.O_EXCL | os.O_NOFOLLOW
_MUST_CREATE = os.O_EXCL | os.O_CREAT
_NEEDS = {os.O_RDONLY: os.R_OK, os.O_WRONLY: os.W_OK, os.O_RDWR: os.R_OK | os.W_OK}

Call = TypeVar("Call", bound=Callable[..., Any])


def _names_its_path(call: Call) -> Call:
    """Errors name the path as the command wrote it, and so never a path of the host."""

    @wraps(call)
    def named(self: Any, path: str, *arguments: Any, **options: Any) -> Any:
        try:
            return call(self, path, *arguments, **options)
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from None

    return cast(Call, named)


class Entry:
    """A name in a directory. Walking through entries resolves no path twice."""

    __slots__ = ("_calls", "_node", "kind", "name", "path")

    def __init__(self, calls: FileCalls, name: str, path: str, node: Node) -> None:
        self._calls = calls
        self._node = node
        self.name = name
        self.path = path
        """The directory's path as it was given, and the name."""
        self.kind = node.kind
        """`stat.S_IFREG`, `stat.S_IFDIR` and so on. A link is a link."""

    def lstat(self) -> Stat:
        try:
            return self._calls.kernel.files.current(self._node).stat()
        except OSError as error:
            raise os_error(error.errno or ENOENT, self.path) from None

    def open(self) -> OpenFile:
        """Opens it for reading, through a link if it is one."""
        if self.kind == S_IFLNK:
            return self._calls.open(self.path)
        try:
            return self._calls.open_node(self._calls.kernel.files.current(self._node), os.O_RDONLY)
        except OSError as error:
            raise os_error(error.errno or ENOENT, self.path) from None

    def scandir(self) -> list[Entry]:
        if self.kind == S_IFLNK:
            return self._calls.scandir(self.path)
        return self._calls.scan_node(self.path, self._calls.kernel.files.current(self._node))


class FileCalls:
    __slots__ = ("cwd", "fds", "kernel", "umask")
    kernel: Kernel
    cwd: str
    """The real path of the working directory."""
    umask: int
    fds: dict[int, OpenFile]

    def _locate(self, path: str, follow: bool = True) -> Place:
        if not path:
            raise os_error(ENOENT)
        return self.kernel.files.locate(path if path[0] == "/" else f"{self.cwd}/{path}", follow)

    def _node(self, path: str, follow: bool = True) -> Node:
        node = self._locate(path, follow)[2]
        if node is None or (type(node) is Descriptor and node.number not in self.fds):
            raise os_error(ENOENT)
        return node

    def _note(self, path: str) -> None:
        """Tells the journal of a file that has been made or changed other than by `open`."""
        if journal := self.kernel.files.journal:
            journal.note_path(self.cwd, path)

    def _stat_of(self, node: Node) -> Stat:
        return self.fds[node.number].stat() if type(node) is Descriptor else node.stat()

    @_names_its_path
    def stat(self, path: str, follow: bool = True) -> Stat:
        return self._stat_of(self._node(path, follow))

    def lstat(self, path: str) -> Stat:
        return self.stat(path, False)

    def try_stat(self, path: str, follow: bool = True) -> Stat | None:
        try:
            return self._stat_of(self._node(path, follow))
        except OSError:
            return None

    def kind(self, path: str, follow: bool = True) -> int:
        """`stat.S_IFREG`, `stat.S_IFDIR` and so on, or 0 where there is nothing to be seen."""
        try:
            node = self._locate(path, follow)[2]
            if type(node) is Descriptor:
                return self.stat(path).kind
        except OSError:
            return 0
        return 0 if node is None else node.kind

    def exists(self, path: str, follow: bool = True) -> bool:
        return self.kind(path, follow) != 0

    def is_dir(self, path: str) -> bool:
        return self.kind(path) == S_IFDIR

    def access(self, path: str, access: int) -> bool:
        try:
            node = self._node(path)
            if access & os.W_OK and isinstance(node, Stored) and node.store.read_only:
                return False
            return node.permits(access)
        except OSError:
            return False

    def open(self, path: str, flags: int = os.O_RDONLY, mode: int = 0o666) -> OpenFile:
        """Takes `os.O_*` flags, or this module's `WRITE` and `APPEND`. Close what it returns."""
        try:
            place = self._locate(path, not flags & _KEEPS_LINK)
            journal = self.kernel.files.journal if flags & _MAY_WRITE else None
            noted = journal and journal.note(place[1], place[2])
            if place[2] is None:
                file = self._create(path, place, flags, mode)
            elif flags & _MUST_CREATE == _MUST_CREATE:
                raise os_error(EEXIST)
            else:
                file = self.open_node(place[2], flags)
            if journal and noted:
                journal.follow(noted, file)
            return file
        except OSError as error:  # as `_names_its_path`, without its cost on the commonest call
            raise OSError(error.errno, error.strerror, path) from None

    def _create(self, path: str, place: Place, flags: int, mode: int) -> OpenFile:
        if not flags & os.O_CREAT:
            raise os_error(ENOENT)
        if path[-1] == "/":
            raise os_error(EISDIR)
        files = self.kernel.files
        mode &= ~self.umask
        lent = 0o600 if isinstance(place[0], Stored) and not place[0].store.copy_on_write else 0
        node = files.create(place, File(mode | lent))
        if isinstance(node, Stored):
            # Whoever creates a file may use it whatever its mode, but the host opens it anew.
            file = StoredFile(self.kernel.turn, flags, files, node)
            if mode & lent != lent:
                node.store.set_mode(node.path, mode)
            return file
        return MemoryFile(self.kernel.turn, flags, files, node)

    def open_node(self, node: Node, flags: int) -> OpenFile:
        turn, files = self.kernel.turn, self.kernel.files
        if not flags and type(node) is File and node.mode & 0o400 and node.uid == USER_ID:
            return MemoryFile(turn, flags, files, node)
        writes = flags & _CHANGES
        if node.kind == S_IFDIR:
            if writes:
                raise os_error(EISDIR)
            return NodeFile(turn, flags, files, node)
        if flags & os.O_DIRECTORY:
            raise os_error(ENOTDIR)
        if isinstance(node, Stored):
            if node.kind != S_IFREG:
                raise os_error(ELOOP if node.kind == S_IFLNK else ENXIO)
            if not flags & os.O_TRUNC:
                files.originals.note_read(node)
            if writes:
                if not node.permits(os.W_OK):
                    raise os_error(EROFS if node.store.read_only else EACCES)
                node = files.writable(node, with_content=not flags & os.O_TRUNC)
            if isinstance(node, Stored):
                return StoredFile(turn, flags, files, node)
        if not node.permits(_NEEDS[writes]):
            raise os_error(EACCES)
        if type(node) is File:
            opened = MemoryFile(turn, flags, files, node)
            if writes and flags & os.O_TRUNC:
                opened.truncate(0)
            return opened
        if isinstance(node, Device):
            return DeviceFile(turn, flags, node)
        if isinstance(node, Descriptor):
            if (held := self.fds.get(node.number)) is None:
                raise os_error(ENOENT)
            if isinstance(held, NodeFile):  # Linux opens the file anew, with its own offset
                return self.open_node(files.current(held.node), flags)
            return held.share()
        if isinstance(node, Fifo):
            return self._open_fifo(node, flags)
        raise os_error(ENXIO if isinstance(node, SocketName) else ELOOP)

    def _open_fifo(self, node: Fifo, flags: int) -> OpenFile:
        fifos = self.kernel.fifos
        pipe = fifos.get(node.ino)
        if pipe is None or not (pipe.readers or pipe.writers):
            for idle in [ino for ino, it in fifos.items() if not (it.readers or it.writers)]:
                del fifos[idle]
            pipe = fifos[node.ino] = Pipe()
        end = PipeEnd(self.kernel.turn, flags, pipe)
        if not flags & os.O_NONBLOCK:
            end.meet_other_end()
        return end

    def read_file(self, path: str) -> bytes:
        with self.open(path) as file:
            try:
                return file.read_all()
            except OSError as error:
                raise OSError(error.errno, error.strerror, path) from None

    def write_file(self, path: str, data: bytes, flags: int = WRITE, mode: int = 0o666) -> None:
        with self.open(path, flags, mode) as file:
            file.write(data)

    def truncate(self, path: str, size: int) -> None:
        with self.open(path, os.O_WRONLY) as file:
            file.truncate(size)

    def _entries(self, node: Node) -> Iterable[tuple[str, Node]]:
        if type(node) is not Directory:
            return node.entries()
        if not node.permits(os.R_OK):
            raise os_error(EACCES)
        return node.each_entry()

    @_names_its_path
    def listdir(self, path: str = ".") -> list[str]:
        """Sorted by name for a directory in memory; in the host's order for a mounted one."""
        return [name for name, _ in self._entries(self._node(path))]

    @_names_its_path
    def scandir(self, path: str = ".") -> list[Entry]:
        return self.scan_node(path, self._node(path))

    @_names_its_path
    def scan_node(self, path: str, node: Node) -> list[Entry]:
        prefix = path if path[-1] == "/" else path + "/"
        return [Entry(self, name, prefix + name, child) for name, child in self._entries(node)]

    @_names_its_path
    def mkdir(self, path: str, mode: int = 0o777) -> None:
        place = self._locate(path.rstrip("/") or path, False)
        self.kernel.files.create(place, Directory(mode & ~self.umask))

    def makedirs(self, path: str) -> None:
        """As `mkdir -p`."""
        if self.is_dir(path):
            return
        built = "/" if path.startswith("/") else ""
        for name in filter(None, path.split("/")):
            built += name + "/"
            if not self.exists(built[:-1], False):
                self.mkdir(built[:-1])
        if not self.is_dir(path):
            raise os_error(EEXIST, path)

    @_names_its_path
    def mkfifo(self, path: str, mode: int = 0o666) -> None:
        self.kernel.files.create(self._new_name(path), Fifo(mode & ~self.umask))

    def mksocket(self, path: str) -> None:
        self.kernel.files.create(self._new_name(path), SocketName(0o777 & ~self.umask))

    def _new_name(self, path: str) -> Place:
        place = self._locate(path, False)
        if place[2] is None and path[-1] == "/":
            raise os_error(ENOENT)
        return place

    def symlink(self, target: str, path: str) -> None:
        self._symlink(path, target)

    @_names_its_path
    def _symlink(self, path: str, target: str) -> None:
        if not target or len(target) >= 4096 or "\0" in target:
            raise os_error(EINVAL if target else ENOENT)
        self.kernel.files.create(self._new_name(path), Symlink(target))

    @_names_its_path
    def link(self, path: str, new_path: str, follow: bool = False) -> None:
        self.kernel.files.link(self._node(path, follow), self._new_name(new_path))
        self._note(new_path)

    @_names_its_path
    def readlink(self, path: str) -> str:
        return self._node(path, False).read_link()

    @_names_its_path
    def realpath(self, path: str) -> str:
        """The absolute path without links. Its last name need not exist."""
        return "/" + "/".join(self._locate(path)[1])

    def _old_name(self, path: str) -> Place:
        """The name that a removal or rename acts on: a link itself, even with a slash after it."""
        bare = path.rstrip("/") or path
        if bare.rpartition("/")[2] in (".", ".."):
            raise os_error(EINVAL)
        place = self._locate(bare, False)
        if bare != path and place[2] is not None and place[2].kind != S_IFDIR:
            raise os_error(ENOTDIR)
        return place

    @_names_its_path
    def unlink(self, path: str) -> None:
        self.kernel.files.remove(self._old_name(path), directory=False)

    @_names_its_path
    def rmdir(self, path: str) -> None:
        self.kernel.files.remove(self._old_name(path), directory=True)

    @_names_its_path
    def rename(self, path: str, new_path: str) -> None:
        """Raises EXDEV into or out of a read-only or read-write mount."""
        source, target = self._old_name(path), self._old_name(new_path)
        is_directory = source[2] is not None and source[2].kind == S_IFDIR
        if new_path[-1] == "/" and source[2] is not None and not is_directory:
            raise os_error(ENOTDIR)
        self.kernel.files.rename(source, target)
        self._note(new_path)
        if is_directory:
            old, new = ("/" + "/".join(place[1]) for place in (source, target))
            for process in self.kernel.processes.values():
                if f"{process.cwd}/".startswith(old + "/"):
                    process.cwd = new + process.cwd[len(old) :]

    @_names_its_path
    def chmod(self, path: str, mode: int) -> None:
        self.kernel.files.change(node := self._node(path), mode, None)
        if node.kind == S_IFREG:
            self._note(path)

    @_names_its_path
    def chown(self, path: str, uid: int, gid: int, follow: bool = True) -> None:
        """The user is not root, so only their own ids, or -1, are allowed."""
        self._node(path, follow)
        if not {uid, gid} <= {-1, USER_ID}:
            raise os_error(EPERM)

    @_names_its_path
    def utime(
        self, path: str, times_ns: tuple[int, int] | None = None, follow: bool = True
    ) -> None:
        """Sets the access and modification times, by default to now."""
        node = self._node(path, follow)
        if not isinstance(node, Device | Descriptor):
            self.kernel.files.change(node, None, times_ns or (time_ns(),) * 2)
        if node.kind == S_IFREG:
            self._note(path)

    @_names_its_path
    def chdir(self, path: str) -> None:
        _, names, node = self._locate(path)
        if node is None or node.kind != S_IFDIR:
            raise os_error(ENOENT if node is None else ENOTDIR)
        if not node.permits(os.X_OK):
            raise os_error(EACCES)
        self.cwd = "/" + "/".join(names)

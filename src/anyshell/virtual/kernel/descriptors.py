"""Open files: what a descriptor refers to."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from errno import EBADF, EINVAL, EISDIR, ENOSPC, ESPIPE
from stat import S_IFIFO, S_IFREG
from time import time_ns
from typing import Self

from .budget import in_mib
from .faults import LimitExceeded, os_error
from .filesystem import FileSystem
from .nodes import USER_ID, Device, File, Node, Stat
from .scheduler import Task, Turn
from .stores import Stored

CHUNK = 1 << 18
_ACCESS = os.O_RDONLY | os.O_WRONLY | os.O_RDWR


class OpenFile:
    """An open file description. Descriptors share one, and its offset, through `share`."""

    __slots__ = ("flags", "references", "turn")
    seekable = False

    def __init__(self, turn: Turn, flags: int) -> None:
        self.turn = turn
        self.flags = flags
        self.references = 1

    @property
    def kind(self) -> int:
        """`stat.S_IFREG`, `stat.S_IFIFO` and so on."""
        return self.stat().kind

    @property
    def readable(self) -> bool:
        return self.flags & _ACCESS != os.O_WRONLY

    @property
    def writable(self) -> bool:
        return self.flags & _ACCESS != os.O_RDONLY

    def read(self, size: int = CHUNK) -> bytes:
        """At most `size` bytes, waiting only if there are none. Empty at the end."""
        raise os_error(EBADF)

    def write(self, data: bytes) -> None:
        """Writes all of `data`, which is kept without a copy and so must be real `bytes`."""
        raise os_error(EBADF)

    def unread(self, data: bytes) -> None:
        """Gives back the end of what was last read, for the next reader."""

    def wait_readable(self, timeout: float) -> bool:
        """Whether, within `timeout` seconds, `read` would return without waiting."""
        return True

    def watch(self, task: Task) -> None:
        """Has `task` woken when reading or writing may next be possible."""

    def write_room(self) -> int:
        """How many bytes `write` would take without waiting."""
        return CHUNK

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        raise os_error(ESPIPE)

    def truncate(self, size: int) -> None:
        raise os_error(EINVAL)

    def stat(self) -> Stat:
        now = time_ns()
        return Stat(S_IFIFO | 0o600, id(self) >> 4, 0, 1, USER_ID, USER_ID, 0, now, now, now)

    def __iter__(self) -> Iterator[bytes]:
        """The rest, in chunks, polling the budget between them."""
        while chunk := self.read():
            yield chunk
            self.turn.current.process.check()

    def read_all(self) -> bytes:
        """The rest, refused if it is past the memory limit."""
        chunks, size = [], 0
        while chunk := self.read():
            chunks.append(chunk)
            size += len(chunk)
            if size > CHUNK:
                self._reserve(size)
        return b"".join(chunks)

    def read_exactly(self, size: int) -> bytes:
        """`size` bytes, or fewer only at the end."""
        chunks, wanted = [], size
        while wanted and (chunk := self.read(min(wanted, CHUNK))):
            chunks.append(chunk)
            wanted -= len(chunk)
            self._reserve(size - wanted)
        return b"".join(chunks)

    def read_until(self, delimiter: bytes = b"\n") -> bytes:
        """Up to and with the one-byte `delimiter`, leaving what follows for the next reader."""
        chunks, size = [], 0
        while chunk := self.read(min(256 + size, CHUNK)):
            end = chunk.find(delimiter) + 1
            if end:
                self.unread(chunk[end:])
                chunks.append(chunk[:end])
                break
            chunks.append(chunk)
            size += len(chunk)
            self._reserve(size)
        return b"".join(chunks)

    def _reserve(self, size: int) -> None:
        process = self.turn.current.process
        process.reserve(size)
        process.check()

    def share(self) -> Self:
        """One more reference, which needs its own `close`."""
        self.references += 1
        return self

    def close(self) -> None:
        self.references -= 1
        if not self.references:
            self.release()

    def release(self) -> None:
        """Runs when the last reference closes."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class NodeFile(OpenFile):
    """An open node with an offset. As it stands, a directory."""

    __slots__ = ("files", "node", "offset")
    seekable = True

    def __init__(self, turn: Turn, flags: int, files: FileSystem, node: Node) -> None:
        self.turn = turn
        self.flags = flags
        self.references = 1
        self.files = files
        self.node = node
        self.offset = 0

    @property
    def kind(self) -> int:
        return self.node.kind

    def read(self, size: int = CHUNK) -> bytes:
        raise os_error(EISDIR)

    def unread(self, data: bytes) -> None:
        self.offset -= len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence:
            offset += self.offset if whence == os.SEEK_CUR else self._size()
        if not 0 <= offset < 1 << 63:
            raise os_error(EINVAL)
        self.offset = offset
        return offset

    def _size(self) -> int:
        return self.stat().st_size

    def stat(self) -> Stat:
        return self.files.current(self.node).stat()


class MemoryFile(NodeFile):
    __slots__ = ()
    node: File
    kind = S_IFREG

    def _size(self) -> int:
        return len(self.files.current(self.node).data)  # type: ignore[attr-defined]

    def _data(self) -> bytes | bytearray:
        if self.flags & _ACCESS == os.O_WRONLY:
            raise os_error(EBADF)
        node = self.node
        if node.owner is not self.files.token:
            node = self.node = self.files.current(node)  # type: ignore[assignment]
        return node.data

    def read(self, size: int = CHUNK) -> bytes:
        start, node = self.offset, self.node
        is_ours = not self.flags and node.owner is self.files.token
        chunk = (node.data if is_ours else self._data())[start : start + size]
        self.offset = start + len(chunk)
        return chunk if type(chunk) is bytes else bytes(chunk)

    def read_all(self) -> bytes:
        data = self._data()
        if not self.offset:
            data = self.node.data = bytes(data)
        return self.read(len(data))

    def read_until(self, delimiter: bytes = b"\n") -> bytes:
        data, start = self._data(), self.offset
        line = data[start : data.find(delimiter, start) + 1 or len(data)]
        self.offset = start + len(line)
        return line if type(line) is bytes else bytes(line)

    def _grow_to(self, size: int) -> File:
        """Our own version of the file, paid for up to `size` bytes."""
        if self.flags & _ACCESS == os.O_RDONLY:
            raise os_error(EBADF)
        node, files = self.node, self.files
        if node.owner is not files.token:
            node = self.node = files.writable(node)  # type: ignore[assignment]
        if node.nlink:
            files.charge(size - len(node.data))
        elif size > files.capacity:
            raise LimitExceeded("disk", in_mib(files.capacity))
        node.mtime = node.ctime = time_ns()
        return node

    def write(self, data: bytes) -> None:
        if not data:
            return
        size = self._size()
        start = size if self.flags & os.O_APPEND else self.offset
        end = start + len(data)
        node = self._grow_to(end if end > size else size)
        if not size and not start:
            node.data = data
        else:
            content = node.data
            if not isinstance(content, bytearray):
                content = node.data = bytearray(content)
            if start > size:
                _pad(content, start)
            content[start:end] = data
        self.offset = end

    def replace(self, data: bytes) -> None:
        """The whole content at once."""
        self._grow_to(len(data)).data = data

    def truncate(self, size: int) -> None:
        if size < 0:
            raise os_error(EINVAL)
        node = self._grow_to(size)
        content = node.data
        if size and isinstance(content, bytearray):
            del content[size:]
            _pad(content, size)
        elif size <= len(content):
            node.data = content[:size]
        else:
            node.data = _pad(bytearray(content), size)


def _pad(content: bytearray, size: int) -> bytearray:
    while len(content) < size:
        content += bytes(min(size - len(content), 1 << 24))
    return content


class StoredFile(NodeFile):
    __slots__ = ("_blob", "_end")

    def __init__(self, turn: Turn, flags: int, files: FileSystem, node: Stored) -> None:
        NodeFile.__init__(self, turn, flags, files, node)
        self._blob = node.store.open(node.path, flags & (_ACCESS | os.O_TRUNC))
        self._end = -1

    def read(self, size: int = CHUNK) -> bytes:
        if self.offset == self._end:
            self._end = -1  # a short read has just shown the end, which saves asking again
            return b""
        chunk = self._blob.read(size if size < CHUNK else CHUNK, self.offset)
        self.offset += len(chunk)
        if chunk and len(chunk) < size and len(chunk) < CHUNK:
            self._end = self.offset
        return chunk

    def write(self, data: bytes) -> None:
        if self.flags & os.O_APPEND:
            self.offset = self._blob.size()
        self._blob.write(data, self.offset)
        self.offset += len(data)

    def truncate(self, size: int) -> None:
        self._blob.truncate(size)

    def release(self) -> None:
        self._blob.close()


class DeviceFile(OpenFile):
    """`/dev/null`, `zero`, `full`, `random` or `urandom`."""

    __slots__ = ("_node",)

    def __init__(self, turn: Turn, flags: int, node: Device) -> None:
        OpenFile.__init__(self, turn, flags)
        self._node = node

    def read(self, size: int = CHUNK) -> bytes:
        name = self._node.name
        if not self.readable:
            raise os_error(EBADF)
        if name == "null":
            return b""
        self.turn.current.process.check()
        size = min(size, CHUNK)
        return os.urandom(size) if name.endswith("random") else bytes(size)

    def write(self, data: bytes) -> None:
        if self.flags & _ACCESS == os.O_RDONLY:
            raise os_error(EBADF)
        if self._node.name == "full":
            raise os_error(ENOSPC)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return 0

    def stat(self) -> Stat:
        return self._node.stat()


class Outlet(OpenFile):
    """The writing end of a pipe whose reader is a function, such as the caller's or `$(...)`."""

    __slots__ = ("receive",)
    kind = S_IFIFO

    def __init__(self, turn: Turn, receive: Callable[[bytes], object]) -> None:
        self.turn = turn
        self.flags = os.O_WRONLY
        self.references = 1
        self.receive = receive

    def write(self, data: bytes) -> None:
        if data:
            self.receive(data)

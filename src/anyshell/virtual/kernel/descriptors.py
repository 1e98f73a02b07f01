"""Open files: what a descriptor refers to."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from errno import EBADF, EINVAL, EISDIR, ENOSPC, ESPIPE
from stat import S_IFIFO, S_IFREG
from time import time_ns
from typing import Self

from .budget import in_mib
from .contents import BLOCK, Blocks, Content, in_memory
from .faults import LimitExceeded, os_error
from .filesystem import FileSystem
from .nodes import USER_ID, Device, File, Node, Stat
from .scheduler import Task, Turn, this_thread
from .stores import Stored

CHUNK = 1 << 18
_LARGEST_PIECE = 64 << 20
"""A file that grows past this is kept in blocks."""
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

    def want_only(self, lines: int) -> None:
        """Tells a writer that only the first so many lines matter, or if negative the last."""

    def wanted_lines(self) -> int:
        """What the reader has said with `want_only`, or 0."""
        return 0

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

    def _data(self) -> Content:
        if self.flags & _ACCESS == os.O_WRONLY:
            raise os_error(EBADF)
        node = self.node
        if node.owner is not self.files.token:
            node = self.node = self.files.current(node)  # type: ignore[assignment]
        return node.data

    def read(self, size: int = CHUNK) -> bytes:
        start, node = self.offset, self.node
        is_ours = not self.flags and node.owner is self.files.token
        data = node.data if is_ours else self._data()
        if type(data) is Blocks:
            size = min(size, BLOCK - start % BLOCK if size >= BLOCK else BLOCK)
        if isinstance(data, bytearray):
            chunk = memoryview(data)[start : start + size].tobytes()
        else:
            chunk = data[start : start + size]
        self.offset = start + len(chunk)
        return chunk

    def read_all(self) -> bytes:
        data, start = self._data(), self.offset
        if isinstance(data, Blocks):
            if this_thread.turn is self.turn:
                self._reserve(len(data) - start)
        elif not start:
            data = self.node.data = bytes(data)
        rest = bytes(data[start:])
        self.offset = start + len(rest)
        return rest

    def read_until(self, delimiter: bytes = b"\n") -> bytes:
        data, start = self._data(), self.offset
        if isinstance(data, Blocks):
            return super().read_until(delimiter)
        line = data[start : data.find(delimiter, start) + 1 or len(data)]
        self.offset = start + len(line)
        return line if type(line) is bytes else bytes(line)

    def _own(self) -> File:
        """Our own version of the file."""
        if self.flags & _ACCESS == os.O_RDONLY:
            raise os_error(EBADF)
        if self.node.owner is not self.files.token:
            self.node = self.files.writable(self.node)  # type: ignore[assignment]
        return self.node

    def _pay(self, node: File, growth: int) -> None:
        if node.nlink:
            self.files.charge(growth)
        elif len(node.data) + growth > self.files.capacity:
            raise LimitExceeded("disk", in_mib(self.files.capacity))
        node.mtime = node.ctime = time_ns()

    def write(self, data: bytes) -> None:
        if not data:
            return
        node, files = self._own(), self.files
        size = len(node.data)
        start = size if self.flags & os.O_APPEND else self.offset
        end = start + len(data)
        growth = end - size if end > size else 0
        if (
            type(node.data) is Blocks
            or files.held + growth > files.most_held
            or (size + growth > _LARGEST_PIECE and (size or start))
        ):
            return self._write_blocks(data)
        self._pay(node, growth)
        files.held += growth
        if not size and not start:
            node.data = data
        else:
            content = node.data
            if not isinstance(content, bytearray):
                content = node.data = bytearray(content)  # type: ignore[arg-type]
            if start > size:
                content += bytes(start - size)
            content[start:end] = data
        self.offset = end

    def _blocks(self, start: int | None, length: int) -> tuple[File, Blocks, int]:
        """The content ready for a change at `start`, or at its end; and where that is."""
        while True:
            node = self._own()
            if not isinstance(blocks := node.data, Blocks):
                blocks = node.data = Blocks(blocks)
            at = len(blocks) if start is None else start
            if not blocks.borrowed or not (fetched := blocks.fetch(at, at + length)):
                return node, blocks, at
            self.files.held += fetched
            self.files.used += fetched if node.nlink else 0

    def _write_blocks(self, data: bytes) -> None:
        files = self.files
        node, blocks, start = self._blocks(
            None if self.flags & os.O_APPEND else self.offset, len(data)
        )
        borrowed = blocks.borrowed
        if start < borrowed:
            files.require_room(len(data))
        if files.held + len(data) > files.most_held:
            files.make_room(len(data), blocks)
        self._pay(node, max(0, start + len(data) - len(blocks)))
        files.held += blocks.write(start, data, files.quota)
        files.used += borrowed - blocks.borrowed if node.nlink else 0
        self.offset = start + len(data)

    def replace(self, data: bytes) -> None:
        """The whole content at once. If it fails, the old content stays."""
        node, files = self._own(), self.files
        borrowed = node.data.borrowed if isinstance(node.data, Blocks) else 0
        growth = len(data) - len(node.data) + borrowed
        content: Content = data
        if data:
            files.require_room(growth)
            if files.held + len(data) > files.most_held:
                files.make_room(len(data), content := Blocks(data))
        self._pay(node, growth)
        files.release_content(node)
        node.data = content
        files.held += in_memory(content)

    def truncate(self, size: int) -> None:
        if size < 0:
            raise os_error(EINVAL)
        if not size:
            return self.replace(b"")
        node, files = self._own(), self.files
        content = node.data
        if isinstance(content, Blocks) or size > len(content) + BLOCK:
            node, content, _ = self._blocks(size, 0)
            borrowed = content.borrowed
            self._pay(node, size - len(content))
            content.resize(size)
            files.used += borrowed - content.borrowed if node.nlink else 0
            return
        self._pay(node, size - len(content))
        files.held = max(0, files.held + size - len(content))
        if isinstance(content, bytearray):
            del content[size:]
            content += bytes(size - len(content))
        else:
            node.data = content[:size].ljust(size, b"\0")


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

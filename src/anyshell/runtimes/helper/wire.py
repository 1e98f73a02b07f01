"""The frames that the client and the helper exchange. Each belongs to one numbered stream."""

from __future__ import annotations

import json
from struct import Struct
from threading import Condition
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from anyshell.sandbox.trees import TreeEntry

REQUEST = 1
"""Opens a stream. JSON: the operation's name and its arguments."""
DATA = 2
STDERR = 3
ENTRY = 4
"""JSON: a member of a tree. A file's content follows as DATA."""
END = 5
"""The client has no more input."""
ACK = 6
"""So much of the window is free again."""
CANCEL = 7
STARTED = 8
DONE = 9
FAILED = 10
PING = 11
WRITTEN = b"written"
"""The payload of a PING which says that files have been written."""
GOODBYE = 12

HEADER = Struct("!BII")
CHUNK = 1 << 18
WINDOW = 2 << 20
"""How much of a stream may be in flight, which bounds memory on both sides."""
LARGEST_FRAME = 4 * CHUNK


def frame(kind: int, stream: int, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, stream, len(payload)) + payload


def encode(value: object) -> bytes:
    return json.dumps(value).encode()


def decode(payload: bytes) -> Any:
    return json.loads(payload.decode())


def cost(payload: bytes) -> int:
    """What a frame takes of the window. Even an empty one occupies memory."""
    return len(payload) + 64


class Parser:
    def __init__(self, largest: int | None = None) -> None:
        self._buffer = bytearray()
        self._largest = largest

    def feed(self, data: bytes) -> list[tuple[int, int, bytes]]:
        """The frames that are now whole, as kind, stream and payload."""
        buffer = self._buffer
        buffer += data
        frames = []
        start = 0
        with memoryview(buffer) as view:
            while len(buffer) - start >= HEADER.size:
                kind, stream, size = HEADER.unpack_from(buffer, start)
                if not REQUEST <= kind <= GOODBYE or size > (self._largest or size):
                    raise ValueError("a frame is malformed")
                end = start + HEADER.size + size
                if end > len(buffer):
                    break
                frames.append((kind, stream, bytes(view[end - size : end])))
                start = end
        del buffer[:start]
        return frames


class Window:
    """The sender's side of back-pressure."""

    def __init__(self) -> None:
        self.closed = False
        self._in_flight = 0
        self._changed = Condition()

    def spend(self, payload: bytes, timeout: float | None = None) -> bool:
        """Waits for room, or to be closed. False if neither came in time."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._in_flight < WINDOW or self.closed, timeout):
                return False
            self._in_flight += cost(payload)
            return True

    def refund(self, size: int) -> None:
        with self._changed:
            self._in_flight -= size
            self._changed.notify_all()

    def close(self) -> None:
        self.closed = True
        self.refund(0)


class Receipts:
    """The receiver's side of back-pressure. It acknowledges in batches."""

    def __init__(self, send: Callable[[int, bytes], None]) -> None:
        self._send = send
        self._owed = 0

    def consumed(self, payload: bytes) -> None:
        self._owed += cost(payload)
        if self._owed >= CHUNK:
            owed, self._owed = self._owed, 0
            self._send(ACK, encode(owed))


def pieces(data: bytes) -> Iterator[bytes]:
    return (data[start : start + CHUNK] for start in range(0, len(data), CHUNK))


def tree_to_frames(entries: Iterable[TreeEntry]) -> Iterator[tuple[int, bytes]]:
    for entry in entries:
        yield ENTRY, encode(entry[:6])
        size = 0
        for chunk in entry.chunks:
            size += len(chunk)
            yield from ((DATA, piece) for piece in pieces(chunk))
        if entry.kind == "file" and size != entry.size:
            raise OSError(f"{entry.path} changed size while it was read")


def tree_from_frames(frames: Iterator[tuple[int, bytes]]) -> Iterator[TreeEntry]:
    """Raises `ValueError` or `TypeError` for frames that are not a tree's."""
    from anyshell.sandbox.trees import TreeEntry, check_relative

    def content(size: int) -> Iterator[bytes]:
        while size > 0:
            kind, payload = next(frames, (END, b""))
            size -= len(payload)
            if kind != DATA or size < 0:
                raise ValueError("a file of the tree is not of its stated size")
            yield payload

    for frame_kind, payload in frames:
        path, kind, mode, mtime, size, target = decode(payload)
        if frame_kind != ENTRY or kind not in ("file", "directory", "symlink", "hardlink"):
            raise ValueError("a member of the tree is malformed")
        if abs(int(mtime)) >= 10**9 << 63:
            raise ValueError("a member's time is out of range")
        chunks = content(int(size) if kind == "file" else 0)
        path = check_relative(str(path))
        yield TreeEntry(path, kind, int(mode), int(mtime), int(size), str(target), chunks)
        for _ in chunks:
            pass

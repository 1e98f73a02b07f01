"""The driver for a place with Python: everything goes over one connection to the helper."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from anyshell.runtimes.helper import wire
from anyshell.sandbox.cancellation import raise_if_cancelled
from anyshell.sandbox.results import FileInfo
from anyshell.sandbox.runtime import NOT_WORK
from anyshell.sandbox.trees import TreeEntry, below, check_relative

from .connection import Connection, Stream
from .driver import Driver, Event, Facts, Launch, Program, Target, file_info, signal_name

Frames = Iterable[tuple[int, bytes]]


class _HelperProgram(Program):
    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def next(self, timeout: float | None) -> Event | None:
        if (frame := self._stream.take(timeout)) is None:
            return None
        kind, payload = frame
        if kind == wire.DATA:
            return Event("stdout", payload)
        if kind == wire.STDERR:
            return Event("stderr", payload)
        with self._stream.connection.understanding():
            if kind == wire.STARTED:
                return Event("started", number=int(payload))
            status, notice = wire.decode(payload)
            return Event("ended", number=int(status), notice=str(notice))

    def wake(self) -> None:
        self._stream.inbox.put(None)

    def write(self, data: bytes) -> bool:
        return all(self._stream.send(wire.DATA, piece) for piece in wire.pieces(data))

    def close_input(self) -> None:
        self._stream.post(wire.END)

    def release(self) -> None:
        self._stream.cancel()

    def set_idle(self, idle: bool) -> bool:
        stream = self._stream
        stream.idle = idle
        dropped, stream.dropped = stream.dropped, False
        return dropped


class HelperDriver(Driver):
    def __init__(self, facts: Facts, connection: Connection) -> None:
        super().__init__(facts)
        self._connection = connection

    @property
    def alive(self) -> bool:
        return self._connection.failure is None

    def start(self, launch: Launch) -> Program:
        return _HelperProgram(self._connection.open({"operation": "start", **launch._asdict()}))

    def signal(self, target: Target, number: int) -> None:
        request = {"operation": "signal", "signal": signal_name(number), **target._asdict()}
        stream = self._connection.open(request)
        while stream.take(None) is None:
            pass

    def close(self, *, kill: bool, remove: list[str]) -> None:
        self._connection.close(kill=kill, remove=remove)

    def _exchange(
        self, operation: str, sent: Frames | None = None, **arguments: object
    ) -> Iterator[tuple[int, bytes]]:
        """The frames of a request's answer, of which the last is DONE."""
        stream = self._connection.open({"operation": operation, **arguments})
        try:
            if sent is not None:
                for kind, payload in sent:
                    raise_if_cancelled()
                    if not stream.send(kind, payload):
                        break
                stream.post(wire.END)
            while True:
                raise_if_cancelled()
                if frame := stream.take(0.1):
                    yield frame
                    if frame[0] == wire.DONE:
                        return
        finally:
            stream.cancel()

    def _call(self, operation: str, sent: Frames | None = None, **arguments: object) -> bytes:
        return b"".join(payload for _, payload in self._exchange(operation, sent, **arguments))

    def _content(
        self, operation: str, path: str, sent: Frames | None = None, **arguments: object
    ) -> Iterator[tuple[int, bytes]]:
        """The answer without its DONE. An error that comes first is raised now."""
        frames = self._exchange(operation, sent, path=path, **arguments)
        return (frame for frame in chain([next(frames)], frames) if frame[0] != wire.DONE)

    def read(self, path: str) -> Iterator[bytes]:
        return (payload for _, payload in self._content("read", path))

    def write_chunks(self, path: str, chunks: Iterable[bytes]) -> None:
        pieces = (piece for chunk in chunks for piece in wire.pieces(chunk))
        self._call("write", ((wire.DATA, piece) for piece in pieces), path=path)

    def stat(self, path: str, follow: bool) -> FileInfo:
        answer = self._call("stat", path=path, follow=follow)
        with self._connection.understanding():
            return file_info(path, *wire.decode(answer))

    def list_dir(self, path: str) -> list[FileInfo]:
        answer = b"".join(payload for _, payload in self._content("list_dir", path))
        with self._connection.understanding():
            return [file_info(below(path, name), *facts) for name, *facts in wire.decode(answer)]

    def make_dir(self, path: str) -> None:
        self._call("make_dir", path=path)

    def remove(self, path: str) -> None:
        self._call("remove", path=path)

    def scan(
        self, root: str, since_ns: int, skip: Sequence[str]
    ) -> tuple[int, dict[str, tuple[int, ...]]]:
        frames = self._content("scan", root, since_ns=since_ns, skip=skip)
        answer = b"".join(payload for _, payload in frames)
        with self._connection.understanding():
            now, paths, numbers = wire.decode(answer)
            stamps = zip(*[map(int, numbers)] * 6, strict=True)
            return int(now), dict(zip(map(check_relative, map(str, paths)), stamps, strict=True))

    def written(self) -> list[str] | None:
        if not self._connection.may_have_written:
            return []
        self._connection.may_have_written = False
        frames = self._content("written", ".", unwatched=[*NOT_WORK])
        answer = b"".join(payload for _, payload in frames)
        with self._connection.understanding():
            paths = wire.decode(answer)
            return None if paths is None else [check_relative(str(path)) for path in paths]

    def read_paths(self, root: str, paths: list[str]) -> Iterator[TreeEntry]:
        sent = ((wire.DATA, piece) for piece in wire.pieces(wire.encode(paths)))
        return self._tree(self._content("read_paths", root, sent))

    def read_tree(self, path: str, skip: Sequence[str] = ()) -> Iterator[TreeEntry]:
        return self._tree(self._content("read_tree", path, skip=skip))

    def _tree(self, frames: Iterator[tuple[int, bytes]]) -> Iterator[TreeEntry]:
        with self._connection.understanding():
            yield from wire.tree_from_frames(frames)

    def write_tree(self, path: str, entries: Iterable[TreeEntry]) -> None:
        self._call("write_tree", wire.tree_to_frames(entries), path=path)

"""The contract's file methods. Each runs on a thread of its own, and may block."""

from __future__ import annotations

import errno
import os
import stat
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from time import time_ns
from typing import TYPE_CHECKING, Any

from . import wire

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

    from anyshell.sandbox.trees import TreeEntry

    from .loop import Loop


class Abandoned(Exception):
    """The client no longer wants this."""


def _error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)


def _require_regular(mode: int, path: str) -> None:
    if stat.S_ISDIR(mode):
        raise _error(errno.EISDIR, path)
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "Not a regular file", path)


def _facts(status: os.stat_result) -> list[float]:
    return [status.st_mode, status.st_size, status.st_mtime]


def _make_parents(path: str) -> None:
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    except FileExistsError:
        raise _error(errno.ENOTDIR, path) from None


def _copy(source: BinaryIO, target: BinaryIO) -> None:
    source.seek(0)
    target.writelines(iter(partial(source.read, wire.CHUNK), b""))


def _nameless(folder: str) -> BinaryIO:
    """A file that leaves nothing behind, however this process ends."""
    with suppress(AttributeError, OSError):
        return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "r+b")
    from tempfile import TemporaryFile

    return TemporaryFile(dir=folder if os.access(folder, os.W_OK) else None)


def _replace(staged: BinaryIO, real: str, old: os.stat_result | None) -> None:
    temporary = os.path.join(os.path.dirname(real), f".anyshell-{os.urandom(8).hex()}")
    try:
        try:
            fd = staged.fileno()
            os.link(f"/proc/self/fd/{fd}", temporary, src_dir_fd=fd, follow_symlinks=True)
        except OSError:
            with open(temporary, "xb") as named:
                _copy(staged, named)
        if old is not None:
            new = os.stat(temporary)
            if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
                os.chown(temporary, old.st_uid, old.st_gid)
            os.chmod(temporary, stat.S_IMODE(old.st_mode))
        os.replace(temporary, real)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def _overwrite(staged: BinaryIO, real: str, old: os.stat_result) -> None:
    """For a file that a new one cannot stand in for. The room is claimed before it is touched."""
    size = staged.seek(0, os.SEEK_END)
    with open(real, "r+b") as file:
        if size > old.st_size and hasattr(os, "posix_fallocate"):
            try:
                os.posix_fallocate(file.fileno(), 0, size)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    file.truncate(old.st_size)
                    raise
        _copy(staged, file)
        file.truncate()


def remove_tree(path: str) -> None:
    """Without recursion, since a script chose the depth."""
    pending = [(path, False)]
    while pending:
        path, emptied = pending.pop()
        if emptied:
            os.rmdir(path)
        elif not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
        else:
            if not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                os.chmod(path, 0o700)
            pending.append((path, True))
            pending += [(f"{path}/{name}", False) for name in os.listdir(path)]


class FileCall:
    OPERATIONS = frozenset(
        ["read", "write", "stat", "list_dir", "make_dir", "remove", "read_tree", "write_tree"]
    ) | {"scan", "read_paths", "written"}

    def __init__(self, loop: Loop, stream: int, workdir: str) -> None:
        self._loop, self._stream, self._workdir = loop, stream, workdir
        self._inbox: SimpleQueue[tuple[int, bytes]] = SimpleQueue()
        self._window = wire.Window()

    def receive(self, kind: int, payload: bytes) -> None:
        if kind == wire.ACK:
            self._window.refund(wire.decode(payload))
            return
        if kind == wire.CANCEL:
            self._window.close()
        self._inbox.put((kind, payload))

    def perform(self, request: dict[str, Any]) -> None:
        try:
            answer = getattr(self, request.pop("operation"))(**request)
            self._loop.send(wire.DONE, self._stream, wire.encode(answer))
        except Exception as error:
            self._loop.fail(self._stream, error)

    def _send(self, kind: int, payload: bytes) -> None:
        self._window.spend(payload)
        if self._window.closed:
            raise Abandoned
        self._loop.send(kind, self._stream, payload)

    def _frames(self) -> Iterator[tuple[int, bytes]]:
        receipts = wire.Receipts(lambda kind, payload: self._loop.send(kind, self._stream, payload))
        while True:
            kind, payload = self._inbox.get()
            if kind == wire.CANCEL:
                raise Abandoned
            if kind == wire.END:
                return
            receipts.consumed(payload)
            yield kind, payload

    def read(self, path: str) -> None:
        _require_regular(os.stat(path).st_mode, path)
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            while chunk := file.read(wire.CHUNK):
                self._send(wire.DATA, chunk)

    def write(self, path: str) -> None:
        old = None
        try:
            old = os.stat(path)
        except FileNotFoundError:
            if path.endswith("/"):
                raise _error(errno.EISDIR, path) from None
            _make_parents(path)
        else:
            _require_regular(old.st_mode, path)
            os.close(os.open(path, os.O_WRONLY))
        real = os.path.realpath(path)
        try:
            with _nameless(os.path.dirname(real)) as staged:
                staged.writelines(payload for _, payload in self._frames())
                staged.flush()
                if old is None or old.st_nlink == 1:
                    try:
                        return _replace(staged, real, old)
                    except OSError as error:
                        # It may be another's file, a mount point, or in a locked folder.
                        if old is None or error.errno in (errno.ENOSPC, errno.EDQUOT):
                            raise
                _overwrite(staged, real, old)
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from None

    def stat(self, path: str, follow: bool) -> list[float]:
        return _facts(os.stat(path, follow_symlinks=follow))

    def list_dir(self, path: str) -> None:
        rows = []
        for name in os.listdir(path):
            with suppress(FileNotFoundError):
                rows.append([name, *_facts(os.lstat(f"{path}/{name}"))])
        for piece in wire.pieces(wire.encode(rows)):
            self._send(wire.DATA, piece)

    def make_dir(self, path: str) -> None:
        os.makedirs(path, exist_ok=True)

    def remove(self, path: str) -> None:
        path = path.rstrip("/") or "/"
        if stat.S_ISDIR(os.lstat(path).st_mode):
            path = os.path.realpath(path)
            # By identity, since a bind mount or a disk that ignores case gives a folder two names.
            for above in {os.path.realpath(self._workdir), self._workdir}:
                while True:
                    if os.path.exists(above) and os.path.samefile(above, path):
                        raise ValueError(
                            f"refusing to remove {path}: it holds the working directory"
                        )
                    if above == os.path.dirname(above):
                        break
                    above = os.path.dirname(above)
        remove_tree(path)

    def _send_tree(self, entries: Iterator[TreeEntry]) -> None:
        for kind, payload in wire.tree_to_frames(entries):
            self._send(kind, payload)

    def read_tree(self, path: str, skip: list[str]) -> None:
        from anyshell.sandbox import host_tree

        self._send_tree(host_tree.read_tree(path, skip=lambda it, _: it in skip, unlock=True))

    def read_paths(self, path: str) -> None:
        from anyshell.sandbox import host_tree

        paths = wire.decode(b"".join(payload for _, payload in self._frames()))
        self._send_tree(host_tree.read_paths(path, paths))

    def scan(self, path: str, since_ns: int, skip: list[str]) -> None:
        from anyshell.sandbox import host_tree

        now = time_ns()
        found = host_tree.scan(path, skip=(lambda it, _: it in skip) if skip else None, unlock=True)
        paths = [it for it, stamp in found.items() if stamp[3] >= since_ns]
        numbers = [number for it in paths for number in found[it]]
        for piece in wire.pieces(wire.encode([now, paths, numbers])):
            self._send(wire.DATA, piece)

    def written(self, path: str, unwatched: list[str]) -> None:
        from .watching import Watcher

        watcher = self._loop.watcher = self._loop.watcher or Watcher(self._workdir)
        for piece in wire.pieces(wire.encode(watcher.take(unwatched))):
            self._send(wire.DATA, piece)

    def write_tree(self, path: str) -> None:
        from anyshell.sandbox import host_tree

        _make_parents(path.rstrip("/") or "/")
        host_tree.write_tree(path, wire.tree_from_frames(self._frames()))

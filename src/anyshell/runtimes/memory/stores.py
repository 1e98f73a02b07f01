"""Files from anywhere: lazy files and fsspec filesystems as stores for the kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from errno import EACCES, EIO, ENOENT, EROFS
from stat import S_IFDIR, S_IFREG
from time import time_ns
from typing import TYPE_CHECKING, TypeVar

from anyshell.sandbox.execution import to_bytes
from anyshell.sandbox.hiding import Hiding
from anyshell.sandbox.settings import LazyFile, Mount
from anyshell.virtual.kernel import USER_ID, Stat, current_process, os_error
from anyshell.virtual.kernel.stores import Store

if TYPE_CHECKING:
    from .folders import FsspecFolder

T = TypeVar("T")
_BLOCK = 4 << 20


def _fetch(work: Callable[[], T]) -> T:
    """Runs the application's code so that a timeout can leave it, and a failure is an errno."""
    process = current_process()
    try:
        return work() if process is None else process.offload(work)
    except (FileNotFoundError, PermissionError) as error:
        raise os_error(ENOENT if isinstance(error, FileNotFoundError) else EACCES) from error
    except Exception as error:
        # Its message may hold a credential, so the model gets only its kind.
        raise OSError(EIO, f"Input/output error ({type(error).__name__})") from error


def _stat(kind: int, identity: object, size: int, time: int) -> Stat:
    mode = kind | (0o755 if kind == S_IFDIR else 0o644)
    return Stat(mode, hash(identity) % (1 << 48), 0, 1, USER_ID, USER_ID, size, time, time, time)


class _Blocks:
    """A file that is fetched a block at a time, keeping the last."""

    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self._fetch = fetch
        self._size = size
        self._start, self._block = 0, b""

    def read(self, size: int, offset: int) -> bytes:
        end = min(offset + size, self._size)
        if offset < end and not self._start <= offset <= end <= self._start + len(self._block):
            self._block = self._fetch(offset, min(max(end, offset + _BLOCK), self._size))
            self._start = offset
        return self._block[offset - self._start : end - self._start] if offset < end else b""

    def write(self, data: bytes, offset: int) -> None:
        raise os_error(EROFS)

    def truncate(self, size: int) -> None:
        raise os_error(EROFS)

    def size(self) -> int:
        return self._size

    def close(self) -> None:
        self._block = b""


class LazyStore(Store):
    """One file, loaded once."""

    def __init__(self, file: LazyFile) -> None:
        self._file = file
        self._content: bytes | None = None
        self._time = time_ns()

    def _load(self) -> bytes:
        if self._content is None:
            self._content = _fetch(lambda: to_bytes(self._file.load()))
        return self._content

    def stat(self, path: str) -> Stat:
        size = self._file.size if self._content is None else len(self._content)
        return _stat(S_IFREG, self, size, self._time)

    def length(self, path: str) -> int:
        return len(self._load())

    def open(self, path: str, flags: int) -> _Blocks:
        content = self._load()
        return _Blocks(lambda start, end: content[start:end], len(content))


class FsspecStore(Store):
    """Each folder is listed once."""

    def __init__(self, mount: Mount, on_hidden: Callable[[str], None]) -> None:
        self._folder: FsspecFolder = mount.source
        self._hiding, self._on_hidden = Hiding.of(mount), on_hidden
        self._hidden: set[str] = set()
        self.read_only = mount.mode == "read-only"
        self.copy_on_write = not self.read_only
        self._time = time_ns()
        self._listings: dict[str, dict[str, Stat]] = {}

    def _listing(self, path: str) -> dict[str, Stat]:
        if path not in self._listings:
            listing = {}
            for name, is_folder, size, time in _fetch(lambda: self._folder.listing(path)):
                if self._hiding.hides(f"{path}/{name}"[1:], is_folder):
                    self._hidden.add(f"{path}/{name}")
                    continue
                kind, size = (S_IFDIR, 4096) if is_folder else (S_IFREG, size)
                listing[name] = _stat(kind, (self, path, name), size, time or self._time)
            self._listings[path] = dict(sorted(listing.items()))
        return self._listings[path]

    def stat(self, path: str) -> Stat:
        if not path:
            return _stat(S_IFDIR, self, 4096, self._time)
        folder, _, name = path.rpartition("/")
        if (status := self._listing(folder).get(name)) is None:
            if path in self._hidden:
                self._on_hidden(path)
            raise os_error(ENOENT)
        return status

    def list(self, path: str) -> Iterable[tuple[str, int]]:
        return [(name, status.kind) for name, status in self._listing(path).items()]

    def open(self, path: str, flags: int) -> _Blocks:
        def fetch(start: int, end: int) -> bytes:
            return _fetch(lambda: self._folder.read(path, start, end))

        return _Blocks(fetch, self.stat(path).st_size)

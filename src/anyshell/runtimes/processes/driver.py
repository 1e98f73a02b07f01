"""What the helper and plain `sh` both do for a runtime."""

from __future__ import annotations

import posixpath
import signal
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from queue import Empty, SimpleQueue
from typing import Literal, NamedTuple

from anyshell.sandbox.results import FileInfo, kind_of
from anyshell.sandbox.trees import TreeEntry


class Facts(NamedTuple):
    """What a place said of itself, to one connection."""

    tag: str
    """Ten digits, with which the marks of all this connection's processes begin."""
    workdir: str
    scratch_dir: str
    state_dir: str
    """For sessions' state. In memory where that can be had, since it holds their variables."""
    shell: str
    python: str
    path: str
    marks: bool
    leftovers: tuple[str, ...]
    """Folders that go when the connection does."""

    @property
    def has_bash(self) -> bool:
        return self.shell.endswith("bash")


class Launch(NamedTuple):
    argv: list[str]
    mark: str
    cwd: str | None = None
    env: dict[str, str] = {}  # noqa: RUF012
    input: bool = False
    """Whether standard input will be written. If not, it is /dev/null or the `code`."""
    code: str | None = None
    python: bool = False
    """A warm interpreter may run the `code`, in place of `argv`."""


class Target(NamedTuple):
    """The processes of one command."""

    pid: int
    mark: str
    """Their mark, or how their marks begin."""
    is_call: bool = False
    """`pid` is a session's shell. In place of SIGKILL it gets SIGVTALRM, to save its state."""
    spare: tuple[int, ...] = ()
    """Where there are no marks: the shell's jobs from earlier calls."""


class Event(NamedTuple):
    kind: Literal["started", "stdout", "stderr", "ended"]
    data: bytes = b""
    number: int = 0
    """The process id, or the exit status."""
    notice: str = ""


class Inbox:
    """What has come for a reader, who can be woken."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[object] = SimpleQueue()
        self.put = self._queue.put

    def get(self, timeout: float | None) -> object:
        """`None` after `timeout`, or on being woken. Raises what was put in, if it is an error."""
        try:
            item = self._queue.get(timeout=None if timeout is None else min(max(timeout, 0), 1e6))
        except Empty:
            return None
        if isinstance(item, BaseException):
            raise item
        return item


class Program(ABC):
    """A program that a driver has been asked to start."""

    @abstractmethod
    def next(self, timeout: float | None) -> Event | None:
        """`None` after `timeout`, or sooner. Raises if it could not start or the place has died."""

    @abstractmethod
    def wake(self) -> None:
        """From any thread: makes `next` return."""

    @abstractmethod
    def write(self, data: bytes) -> bool:
        """Waits for room. False once it takes no more."""

    @abstractmethod
    def close_input(self) -> None: ...

    @abstractmethod
    def release(self) -> None:
        """Stops following it. What is still running runs on."""

    def set_idle(self, idle: bool) -> bool:
        """While idle, output past a bound may be dropped. Returns whether any has been."""
        return False


class Driver(ABC):
    """The file methods are those of `Runtime`."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._commands = count()
        self._sessions = count()

    def new_mark(self) -> str:
        return f"{self.facts.tag}{next(self._commands) % 499_999_999 + 1:09}"

    def new_session_mark(self) -> str:
        """Five more digits make the mark of one of its calls."""
        return f"{self.facts.tag}{next(self._sessions) % 5000 + 5000}"

    @property
    def alive(self) -> bool:
        return True

    def written(self) -> list[str] | None:
        """`None` where the system does not tell of writes."""
        return None

    @abstractmethod
    def start(self, launch: Launch) -> Program: ...

    @abstractmethod
    def signal(self, target: Target, number: int) -> None:
        """After SIGKILL, they are dead by the time that it returns."""

    @abstractmethod
    def close(self, *, kill: bool, remove: list[str]) -> None:
        """Never raises, since the place may be gone."""

    @abstractmethod
    def read(self, path: str) -> Iterator[bytes]: ...

    def write(self, path: str, data: bytes) -> None:
        self.write_chunks(path, (data,))

    @abstractmethod
    def write_chunks(self, path: str, chunks: Iterable[bytes]) -> None: ...

    @abstractmethod
    def stat(self, path: str, follow: bool) -> FileInfo: ...

    @abstractmethod
    def list_dir(self, path: str) -> list[FileInfo]: ...

    @abstractmethod
    def make_dir(self, path: str) -> None: ...

    @abstractmethod
    def remove(self, path: str) -> None: ...

    @abstractmethod
    def read_tree(self, path: str, skip: Sequence[str] = ()) -> Iterator[TreeEntry]:
        """`skip` holds paths below `path` to leave out."""

    @abstractmethod
    def scan(
        self, root: str, since_ns: int, skip: Sequence[str]
    ) -> tuple[int, dict[str, tuple[int, ...]]]: ...

    @abstractmethod
    def read_paths(self, root: str, paths: list[str]) -> Iterator[TreeEntry]: ...

    @abstractmethod
    def write_tree(self, path: str, entries: Iterable[TreeEntry]) -> None: ...


def signal_name(number: int) -> str:
    """Numbers differ between systems."""
    try:
        return signal.Signals(number).name.removeprefix("SIG")
    except ValueError:
        return str(number)


def file_info(path: str, mode: int, size: int, mtime: float) -> FileInfo:
    name = posixpath.basename(path.rstrip("/"))
    return FileInfo(name, path, kind_of(mode), int(size), mode & 0o7777, float(mtime))

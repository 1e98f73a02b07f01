"""What a runtime provides. `Sandbox` turns it into the public contract."""

from __future__ import annotations

from _thread import allocate_lock
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from stat import S_IFDIR, S_IFLNK, S_IFREG, S_ISREG
from time import time_ns
from typing import TYPE_CHECKING, Any, Protocol

from anyshell.errors import Unsupported

from .job import Job
from .results import Description, FileInfo
from .settings import Mount
from .trees import TreeEntry

if TYPE_CHECKING:
    from .functions.declared import Function
    from .trees import Stamp
    from .workspace.surveys import Survey


class OfferedFunctions(Protocol):
    """The application's functions, as the code that runs jobs sees them."""

    offered: dict[str, Function]

    def serving(self, guard: Any = None) -> AbstractContextManager[None]: ...
    def around(self, execute: Callable[[Job], int]) -> Callable[[Job], int]: ...
    def enter(self, shell: Shell) -> None: ...


Compared = tuple[str, tuple[int, int] | None, tuple[int, int] | None, bool]
"""A path, its old and its new `st_mode` and size, and whether the old one is `Change.stale`."""

NOT_WORK = frozenset({".git", "__pycache__", ".pytest_cache"})
"""Folders in which programs keep their own records."""


class Touched(Protocol):
    def rows(self) -> list[Compared]: ...

    def read(self, old: bool, paths: list[str]) -> Iterator[TreeEntry]:
        """The old or the new versions of those paths, where they exist and can be read."""


class Executor(ABC):
    """What a runtime and its shells have in common."""

    @abstractmethod
    def execute(self, job: Job) -> int: ...

    def can_await(self, job: Job) -> bool:
        """Whether `execute_awaited` can run this job, which spares it a thread."""
        return False

    async def execute_awaited(self, job: Job) -> int:
        """As `execute`, without blocking the event loop. Cancelling it kills the command."""
        raise NotImplementedError


class Shell(Executor):
    """A persistent shell. It is given one job at a time, with no `cwd`, `env` or `language`."""

    @abstractmethod
    def execute(self, job: Job) -> int:
        """As `Runtime.execute`. Stays usable whatever the job did; losses go in `job.notice`."""

    @abstractmethod
    def close(self) -> None:
        """Ends the shell and its background jobs."""

    def transplant(self, fork: Runtime) -> Callable[[], Shell] | None:
        """A way to open shells in this state in a fork, if there is a quicker one than a script."""
        return None


class Runtime(Executor):
    """A place that runs programs and keeps files.

    Methods block, and are called from several threads at once. Paths are absolute. A failed file
    operation raises the built-in `OSError` subclass, and a dead runtime `SandboxUnavailable`.
    """

    name: str
    id: str
    """`NAME:...`. For a runtime that outlives its client, all that `anyshell.attach` needs."""
    workdir: str
    scratch_dir = "/tmp"
    """A folder outside the working directory that is private to the sandbox and goes with it."""
    mounts: tuple[Mount, ...] = ()
    _stamps: dict[str, Stamp] | None = None
    functions: OfferedFunctions | None = None
    """Set by `Sandbox`. A runtime has nothing to do for them."""
    surveys: Mapping[str, Survey] = {}
    """By target: each copy-on-write mount's folder as it was found, unless `freeze` serves."""
    notice = ""
    """What the next command's result is to tell the model."""
    owns_workdir = True
    """False if the working directory is a folder of someone's that the sandbox only works in."""

    def __init__(self) -> None:
        self.closed = False
        self.edit_lock = allocate_lock()
        """Held by tools from reading a file to writing it back."""

    @abstractmethod
    def execute(self, job: Job) -> int:
        """Runs a job in a new shell or interpreter, and returns its status (128 + N for a signal).

        Returns when the command itself ends, even if a background child holds its output. On a
        timeout, a SIGKILL or an exception, every descendant is dead first. Raises
        `FileNotFoundError` or `NotADirectoryError` for a bad `cwd`, and `UnknownLanguage`, having
        run nothing.
        """

    @abstractmethod
    def open_shell(self) -> Shell: ...

    @abstractmethod
    def read(self, path: str) -> Iterator[bytes]:
        """A regular file's content. Anything else, such as a FIFO, is an `OSError` at once."""

    @abstractmethod
    def write(self, path: str, data: bytes) -> None:
        """Makes parents, follows links and keeps the mode. A failure leaves the old content."""

    def write_each(self, files: Iterable[tuple[str, bytes]]) -> None:
        """As `write` for each path and content, for a runtime that can do many at once."""
        for path, data in files:
            self.write(path, data)

    @abstractmethod
    def stat(self, path: str, follow: bool) -> FileInfo: ...

    @abstractmethod
    def list_dir(self, path: str) -> list[FileInfo]:
        """In any order. Links are not followed."""

    @abstractmethod
    def make_dir(self, path: str) -> None:
        """As `mkdir -p`."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """A file, a link or a whole tree.

        Raises `ValueError` for the working directory or one above it, by any real path.
        """

    @abstractmethod
    def read_tree(self, path: str) -> Iterator[TreeEntry]:
        """`path`, followed if it is a link, and then everything below it, parents first."""

    @abstractmethod
    def write_tree(self, path: str, entries: Iterable[TreeEntry]) -> None:
        """Merges the entries into `path`, making its parents, and never through a link below it."""

    @abstractmethod
    def describe(self) -> Description: ...

    def write_chunks(self, path: str, chunks: Iterable[bytes]) -> None:
        """As `write`, for content too large to hold."""
        self.write(path, b"".join(chunks))

    def scan(self, root: str, since_ns: int = 0) -> tuple[int, dict[str, Stamp]]:
        """The time on the sandbox's clock, and the stamp of each entry below `root`, by path.

        With `since_ns`, only entries changed from then on. Shared mounts below `root` may be left
        out. This default cannot tell when a file changed, so it says that all did just now.
        """
        now = time_ns()
        stamps: dict[str, Stamp] = {}
        for entry in self.read_tree(root):
            kind = {"directory": S_IFDIR, "symlink": S_IFLNK}.get(entry.kind, S_IFREG)
            stamps[entry.path] = kind | entry.mode, entry.size, entry.mtime_ns, now, 0, 1
        del stamps[""]
        return now, stamps

    def written(self) -> list[str]:
        """The files made or changed since this was last asked, relative to the working directory.

        The first call only starts the account. It is asked around tool calls, so a runtime that
        can should answer without this default's look at every file. It may leave out `NOT_WORK`.
        """
        try:
            stamps = self.scan(self.workdir)[1]
        except OSError:  # a command has removed or locked the folder
            stamps = {}
        before = stamps if self._stamps is None else self._stamps
        self._stamps = stamps
        # By mode, size and mtime: an overlay changes the rest when a file is only opened to write.
        files = ((path, it[:3]) for path, it in stamps.items() if S_ISREG(it[0]))
        return [path for path, now in files if before.get(path, ())[:3] != now]

    def read_paths(self, root: str, paths: list[str]) -> Iterator[TreeEntry]:
        """Those of the paths below `root` that are files or links, whatever their modes.

        What is missing or cannot be read is left out.
        """
        wanted = set(paths)
        return (it for it in self.read_tree(root) if it.path in wanted and it.kind != "directory")

    def own_home(self) -> str | None:
        """The home folder, if it is this sandbox's alone."""
        return None

    def freeze(self) -> object:
        """All the files as they are, to pass to `compare`. `None` if that would need a copy."""
        return None

    def compare(self, root: str, before: object, after: object) -> Touched:
        """What differs below `root` between two freezes, of this runtime or of its forks."""
        raise Unsupported("this checkpoint is from an in-memory sandbox; use a snapshot")

    def fork(self) -> Runtime | None:
        """A copy with all the files, if there is a quicker way than to fill a `sibling`."""
        return None

    def sibling(self) -> Runtime:
        """A new runtime with the same settings and an empty working directory, for `fork`."""
        raise Unsupported(f"this {self.name} sandbox cannot be forked; use snapshot and restore")

    @abstractmethod
    def close(self) -> None:
        """Destroys what this object created, and lets go of what it attached to."""

    def detach(self) -> None:
        """Lets go and leaves the sandbox running."""
        raise Unsupported(f"a {self.name} sandbox cannot outlive its client; take a snapshot")

    def destroy(self) -> None:
        """Destroys the sandbox, whoever created it."""
        self.close()

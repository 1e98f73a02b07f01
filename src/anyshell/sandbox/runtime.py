"""What a runtime provides. `Sandbox` turns it into the public contract."""

from __future__ import annotations

from _thread import allocate_lock
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from anyshell.errors import Unsupported

from .job import Job
from .results import Description, FileInfo
from .settings import Mount
from .trees import TreeEntry
from .versions import Checkpoint

if TYPE_CHECKING:
    from .functions import Functions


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
    functions: Functions | None = None
    """Set by `Sandbox`. A runtime has nothing to do for them."""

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

    def checkpoint(self, root: str, *, opening: bool = False) -> Checkpoint | None:
        """A checkpoint of `root`, if there is a quicker way than to copy it.

        With `opening`, it is a copy-on-write mount that nothing has touched yet.
        """
        return None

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

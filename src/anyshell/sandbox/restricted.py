"""Commands and files: all of a sandbox that a tool needs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from errno import EINVAL, ENOENT
from typing import IO, TYPE_CHECKING, Any

from anyshell.errors import UnknownLanguage

from .execution import Input, perform, perform_awaited, require_open, to_bytes, to_input
from .facade import Facade, awaitable, awaitable_maker, same_signature
from .job import DEFAULT_MAX_OUTPUT, DEFAULT_TIMEOUT, Job, OnOutput
from .results import Description, FileInfo, Result
from .session import AsyncSession, Session, Sessions
from .settings import check_environment

if TYPE_CHECKING:
    from .running import AsyncRunningCommand, RunningCommand

Path = str | os.PathLike[str]


class RestrictedSandbox:
    """A sandbox without its lifecycle, host paths or policy. Safe to use from several threads.

    Paths are relative to `workdir`.
    """

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._runtime = sessions.runtime

    @property
    def runtime(self) -> str:
        """The runtime's name."""
        return self._runtime.name

    @property
    def workdir(self) -> str:
        """The folder where commands start, and that relative paths count from."""
        return self._runtime.workdir

    @property
    def scratch_dir(self) -> str:
        """A private folder for files that are no part of the work, such as saved output."""
        return self._runtime.scratch_dir

    def describe(self) -> Description:
        """The shell, programs and network, as the tools tell them to the model."""
        about, functions = require_open(self._runtime).describe(), self._runtime.functions
        offered = functions.offered.values() if functions else ()
        return about._replace(functions=tuple(it.description for it in offered))

    def absolute(self, path: Path) -> str:
        """`path` from the root. `..` stays, since a link may come before it."""
        path = os.fspath(path)
        if not path:
            raise OSError(ENOENT, os.strerror(ENOENT), path)
        if "\0" in path:
            raise OSError(EINVAL, "A path cannot hold a NUL character", path)
        return path if path[0] == "/" else f"{self._runtime.workdir.rstrip('/')}/{path}"

    def run(
        self,
        command: str,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: Input | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        max_output: int | None = DEFAULT_MAX_OUTPUT,
        on_output: OnOutput | None = None,
    ) -> Result:
        """Runs a command in a new shell: bash where there is one, else sh.

        A failure or a timeout (exit 124) is a result. `max_output` bounds each stream, in bytes.
        `on_output(stream, data)` sees output as it comes, and must not call the sandbox.
        """
        job = self._job(command, None, cwd, env, stdin, timeout, max_output, on_output)
        return perform(self._runtime, self._runtime.execute, job)

    def run_code(
        self,
        code: str,
        language: str = "python3",
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: Input | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        max_output: int | None = DEFAULT_MAX_OUTPUT,
        on_output: OnOutput | None = None,
    ) -> Result:
        """Runs code in a new interpreter. `language` is a program on the sandbox's PATH."""
        job = self._job(code, _checked(language), cwd, env, stdin, timeout, max_output, on_output)
        return perform(self._runtime, self._runtime.execute, job)

    def spawn(
        self,
        command: str,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: bytes | str | None = None,
        timeout: float | None = None,
        max_output: int | None = DEFAULT_MAX_OUTPUT,
    ) -> RunningCommand:
        """Starts a command and returns at once. Without `stdin`, it waits for `write`."""
        from .running import RunningCommand

        runtime = require_open(self._runtime)
        return RunningCommand(
            self._job(command, None, cwd, env, None, timeout, max_output, None),
            lambda job: perform(runtime, runtime.execute, job),
            None if stdin is None else to_bytes(stdin),
            runtime,
        )

    def _job(
        self,
        command: str,
        language: str | None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: Input | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        max_output: int | None = DEFAULT_MAX_OUTPUT,
        on_output: OnOutput | None = None,
    ) -> Job:
        return Job(
            command,
            language=language,
            cwd=None if cwd is None else self.absolute(cwd),
            env=check_environment(env),
            stdin=to_input(stdin),
            timeout=timeout,
            max_output=max_output,
            on_output=on_output,
        )

    def session(self) -> Session:
        """A new persistent shell."""
        require_open(self._runtime)
        return Session(self._sessions)

    def read_chunks(self, path: Path) -> Iterator[bytes]:
        """A file's content in pieces, for one too large to hold."""
        try:
            return require_open(self._runtime).read(self.absolute(path))
        except (FileNotFoundError, PermissionError) as error:
            self._explain(error, path)
            raise

    def _explain(self, error: OSError, path: Path) -> None:
        if mounts := self._runtime.mounts:
            from .hiding import WHY, is_hidden

            if is_hidden(mounts, self.absolute(path)):
                error.strerror = f"{error.strerror}: it {WHY}"

    def read_bytes(self, path: Path) -> bytes:
        """The content of a file."""
        return b"".join(self.read_chunks(path))

    def read_text(self, path: Path, encoding: str = "utf-8", errors: str = "strict") -> str:
        """Line endings are left as they are."""
        return self.read_bytes(path).decode(encoding, errors)

    def write_bytes(self, path: Path, data: bytes | IO[bytes] | Iterable[bytes]) -> None:
        """Makes the parent folders too. A failure leaves the old content.

        A binary file or an iterable of pieces is streamed, and never held whole.
        """
        runtime, target = require_open(self._runtime), self.absolute(path)
        if type(data) is bytes:
            runtime.write(target, data)
            return
        source: Any = data
        if isinstance(source, str):
            raise TypeError("write_bytes takes bytes; use write_text for a string")
        try:
            whole = bytes(memoryview(source))
        except TypeError:
            pieces = iter(lambda: source.read(1 << 20), b"") if hasattr(source, "read") else source
            runtime.write_chunks(target, (bytes(memoryview(piece)) for piece in pieces))
        else:
            runtime.write(target, whole)

    def write_text(
        self, path: Path, text: str, encoding: str = "utf-8", errors: str = "strict"
    ) -> None:
        """Replaces a file's content with text."""
        self.write_bytes(path, text.encode(encoding, errors))

    def stat(self, path: Path, *, follow_symlinks: bool = True) -> FileInfo:
        """The kind, size and time of what is at `path`."""
        try:
            return require_open(self._runtime).stat(self.absolute(path), follow_symlinks)
        except (FileNotFoundError, PermissionError) as error:
            self._explain(error, path)
            raise

    def exists(self, path: Path) -> bool:
        """Whether anything is at `path`."""
        try:
            self.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def list_dir(self, path: Path = ".") -> list[FileInfo]:
        """Sorted by name. Links are not followed."""
        absolute = self.workdir if path == "." else self.absolute(path)
        return sorted(require_open(self._runtime).list_dir(absolute))

    def make_dir(self, path: Path) -> None:
        """Makes a folder and its parents, if they are missing."""
        require_open(self._runtime).make_dir(self.absolute(path))

    def remove(self, path: Path) -> None:
        """Removes a file, link or tree. The working directory and those above it are refused."""
        require_open(self._runtime).remove(self.absolute(path))

    def editing(self) -> AbstractContextManager[object]:
        """Hold this from reading a file to writing it back, so that no parallel edit is lost."""
        return self._runtime.edit_lock

    def restricted(self) -> RestrictedSandbox:
        return RestrictedSandbox(self._sessions)

    @property
    def aio(self) -> AsyncRestrictedSandbox:
        """The same methods, awaitable. Cancelling the task kills the command."""
        return AsyncRestrictedSandbox(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._runtime.name} {self.workdir}>"


def _checked(language: str) -> str:
    letters = language.translate({ord(mark): None for mark in "._-+"})
    if not (letters.isascii() and letters.isalnum() and language[0].isalnum()):
        raise UnknownLanguage(f"{language!r} is not the name of a program")
    return language


def _awaitable_command(command: RunningCommand) -> AsyncRunningCommand:
    return command.aio


class AsyncRestrictedSandbox(Facade[RestrictedSandbox]):
    describe = awaitable(RestrictedSandbox.describe)
    spawn = awaitable_maker(RestrictedSandbox.spawn, _awaitable_command)
    session = awaitable_maker(RestrictedSandbox.session, AsyncSession)
    read_bytes = awaitable(RestrictedSandbox.read_bytes)
    read_text = awaitable(RestrictedSandbox.read_text)
    write_bytes = awaitable(RestrictedSandbox.write_bytes)
    write_text = awaitable(RestrictedSandbox.write_text)
    stat = awaitable(RestrictedSandbox.stat)
    exists = awaitable(RestrictedSandbox.exists)
    list_dir = awaitable(RestrictedSandbox.list_dir)
    make_dir = awaitable(RestrictedSandbox.make_dir)
    remove = awaitable(RestrictedSandbox.remove)

    @same_signature(RestrictedSandbox.run)
    async def run(self, command: str, **options: Any) -> Result:
        runtime = self.sync._runtime
        return await perform_awaited(runtime, runtime, self.sync._job(command, None, **options))

    @same_signature(RestrictedSandbox.run_code)
    async def run_code(self, code: str, language: str = "python3", **options: Any) -> Result:
        runtime, job = self.sync._runtime, self.sync._job(code, _checked(language), **options)
        return await perform_awaited(runtime, runtime, job)

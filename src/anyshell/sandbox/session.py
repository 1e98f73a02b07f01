"""A shell that keeps its directory, variables and functions between commands."""

from __future__ import annotations

import os
from _thread import RLock
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

from anyshell.errors import SandboxUnavailable

from .cancellation import acquire
from .execution import Input, perform, perform_awaited, require_open, to_input
from .facade import Facade, awaitable, same_signature
from .job import DEFAULT_MAX_OUTPUT, DEFAULT_TIMEOUT, SIGKILL, Job, OnOutput
from .results import Result
from .runtime import Runtime, Shell
from .settings import check_environment

if TYPE_CHECKING:
    from .shell_state import ShellState


def quote(text: str) -> str:
    """One shell word. `shlex.quote` would do, but for the time that importing it takes."""
    return "'" + text.replace("'", "'\\''") + "'"


class Sessions:
    """What the sessions of one sandbox have in common."""

    __slots__ = ("__weakref__", "generation", "inherited", "kept", "latest", "on_close", "runtime")

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.latest: Session | None = None
        """The one used last, whose state a snapshot or fork takes."""
        self.inherited: Callable[[], Shell] | None = None
        """Opens a shell in the state that a fork or restore brought."""
        self.generation = 0
        self.on_close: Callable[[Session], None] | None = None
        """Hears of a session that is about to close, while its state can still be read."""
        self.kept: dict[str, Any] = {}
        """What the layers above keep for as long as the sandbox lasts."""

    def inherit(self, open_shell: Callable[[], Shell] | None) -> None:
        """Every session, open or yet to be, goes on from this state."""
        self.inherited = open_shell
        self.latest = None
        self.generation += 1

    @contextmanager
    def stateful(self) -> Iterator[Session | None]:
        """The session whose state a snapshot or fork takes, if any has state."""
        if self.latest is not None or self.inherited is None:
            yield self.latest
        else:
            with Session(self) as session:
                yield session


class Session:
    """Commands run one at a time, and survive `exit`, `set -e`, a syntax error and a timeout."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._lock: Any = RLock()
        """It knows its owner, so it is taken inside a `try`, where Ctrl-C cannot strand it."""
        self._shell: Shell | None = None
        self._job: Job | None = None
        self._spill: Job | None = None
        """Holds what background jobs printed while the state was read, for the next command."""
        self._generation = sessions.generation
        self._restarted = self._closed = False

    def _current_shell(self) -> Shell:
        sessions = self._sessions
        require_open(sessions.runtime)
        if self._closed:
            raise SandboxUnavailable("this session is closed")
        if self._generation != sessions.generation:
            self._drop_shell()
            self._generation, self._restarted = sessions.generation, False
        if self._shell is None:
            inherited = None if self._restarted else sessions.inherited
            self._shell = (inherited or sessions.runtime.open_shell)()
            if sessions.runtime.functions is not None:
                sessions.runtime.functions.enter(self._shell)
        return self._shell

    @contextmanager
    def borrow(self) -> Iterator[Shell]:
        """The runtime's shell, between commands. For saving its state."""
        acquire(self._lock)
        try:
            yield self._current_shell()
        finally:
            self._lock.release()

    def run(
        self,
        command: str,
        *,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        stdin: Input | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        max_output: int | None = DEFAULT_MAX_OUTPUT,
        on_output: OnOutput | None = None,
    ) -> Result:
        """As `Sandbox.run`. `cwd` is a `cd` first, so it stays; `env` is for this command only."""
        return self._run(self._job_for(command, cwd, env, stdin, timeout, max_output, on_output))

    def _job_for(
        self,
        command: str,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        stdin: Input | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        max_output: int | None = DEFAULT_MAX_OUTPUT,
        on_output: OnOutput | None = None,
    ) -> Job:
        if cwd is not None or env:
            command = _within(
                command, None if cwd is None else os.fspath(cwd), check_environment(env)
            )
        return Job(
            command,
            stdin=to_input(stdin),
            timeout=timeout,
            max_output=max_output,
            on_output=on_output,
        )

    def _run(self, job: Job) -> Result:
        try:
            acquire(self._lock)
            return perform(self._sessions.runtime, self._begin(job).execute, job)
        finally:
            self._end(job)

    def _ready_shell(self) -> Shell | None:
        """The shell, if having it takes no call to the runtime."""
        return self._shell if self._generation == self._sessions.generation else None

    def _begin(self, job: Job) -> Shell:
        shell = self._current_shell()
        self._sessions.latest, self._job = self, job
        if self._spill is not None:
            spilt, self._spill = self._spill.result(0), None
            job.stdout(spilt.stdout_bytes)
            job.stderr(spilt.stderr_bytes)
            job.notice = spilt.notice
        return shell

    def _end(self, job: Job) -> None:
        if self._job is job:
            self._job = None
        try:
            self._lock.release()
        except RuntimeError:
            pass  # it was stopped while it waited

    def signal(self, number: int) -> None:
        """From another thread: signals the command that is running, if there is one."""
        if job := self._job:
            job.signal(int(number))

    def state(self) -> str:
        """A script that gives another shell this one's directory, variables and functions."""
        return self.capture().script(self._sessions.runtime.workdir)

    def capture(self) -> ShellState:
        from .shell_state import capture

        with self.borrow() as shell:
            self._spill = self._spill or Job("")
            return capture(self._sessions.runtime, shell, self._spill)

    def transplant(self, fork: Runtime) -> Callable[[], Shell]:
        """A way to open shells in this state in a fork of the runtime."""
        with self.borrow() as shell:
            if quick := shell.transplant(fork):
                return quick
        state = self.capture()
        return lambda: state.open_shell(fork)

    def _drop_shell(self) -> None:
        shell, self._shell = self._shell, None
        if shell is not None and not self._sessions.runtime.closed:
            shell.close()

    def restart(self) -> None:
        """Kills what the session is running and starts afresh. Files stay."""
        self.signal(SIGKILL)
        with self._lock:
            self._drop_shell()
            self._generation, self._restarted = self._sessions.generation, True

    def close(self) -> None:
        """Ends the shell."""
        if self._sessions.on_close is not None and not self._closed:
            self._sessions.on_close(self)
        self._closed = True
        self.restart()
        if self._sessions.latest is self:
            self._sessions.latest = None

    @property
    def aio(self) -> AsyncSession:
        """The same methods, to await."""
        return AsyncSession(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _within(command: str, cwd: str | None, env: dict[str, str]) -> str:
    for name in env:
        if not (name.isascii() and name.isidentifier()):
            raise ValueError(f"{name!r} cannot be the name of a shell variable")
    enter = "" if cwd is None else f"cd -- {quote(cwd)} && "
    assignments = "".join(f"{name}={quote(value)} " for name, value in env.items())
    # Without `command`, a POSIX shell would keep the assignments and not export them.
    return f"{enter}{assignments}command eval {quote(command)}"


class AsyncSession(Facade[Session]):
    state = awaitable(Session.state)
    restart = awaitable(Session.restart)
    close = awaitable(Session.close)

    @same_signature(Session.run)
    async def run(self, command: str, **options: Any) -> Result:
        session = self.sync
        job = session._job_for(command, **options)
        # The lock belongs to a thread, which every task of the loop shares.
        if session._job is None and session._lock.acquire(False):
            try:
                if (shell := session._ready_shell()) is not None and shell.can_await(job):
                    return await perform_awaited(
                        session._sessions.runtime, session._begin(job), job
                    )
            finally:
                session._end(job)
        from .aio import in_thread

        return await in_thread(session._run, job)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

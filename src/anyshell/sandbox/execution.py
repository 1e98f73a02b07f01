"""The one path by which every job reaches a runtime."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # without `signal`'s slow enums
import sys
from collections.abc import Callable
from functools import cache
from io import FileIO
from time import monotonic
from typing import Any, BinaryIO, Self

from anyshell.errors import SandboxUnavailable

from .cancellation import current_scope
from .job import Feed, Job
from .results import Result
from .runtime import Executor, Runtime

Input = bytes | str | BinaryIO
"""Standard input: all of it, or a binary file to stream from."""


def require_open(runtime: Runtime) -> Runtime:
    if runtime.closed:
        raise SandboxUnavailable(f"this {runtime.name} sandbox is closed")
    return runtime


def to_bytes(data: bytes | str) -> bytes:
    if isinstance(data, str):
        return data.encode("utf-8", "surrogateescape")
    return data if type(data) is bytes else bytes(memoryview(data))


class _FileFeed:
    """Gives up on a quiet pipe once the command has ended, as a `Feed` must."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.ended = False

    def read(self) -> bytes:
        from select import select

        # Only an unbuffered file's descriptor tells whether a read would wait.
        while isinstance(self._file, FileIO) and not select([self._file], [], [], 0.1)[0]:
            if self.ended:
                return b""
        read = getattr(self._file, "read1", self._file.read)
        return b"" if self.ended else to_bytes(read(1 << 18))


def to_input(stdin: Input | None) -> bytes | Feed | None:
    if stdin is None:
        return None
    return _FileFeed(stdin) if hasattr(stdin, "read") else to_bytes(stdin)  # type: ignore[arg-type]


class _Record:
    """What surrounds each job: a check, a log record and a trace span.

    Records hold no command, output or environment, since any of them may hold a secret. An
    application that has not imported `logging` or OpenTelemetry has nothing listening.
    """

    __slots__ = ("_began", "_job", "_runtime", "_span", "_tracing")

    def __init__(self, runtime: Runtime, job: Job) -> None:
        self._runtime = require_open(runtime)
        self._job = job
        self._began = monotonic()
        self._tracing: Any = None

    def __enter__(self) -> Self:
        if trace := sys.modules.get("opentelemetry.trace"):
            runtime = self._runtime
            self._tracing = trace.get_tracer("anyshell").start_as_current_span(
                "anyshell.run_code" if self._job.language else "anyshell.run",
                attributes={"anyshell.runtime": runtime.name, "anyshell.sandbox.id": runtime.id},
            )
            self._span = self._tracing.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        if isinstance(self._job.stdin, _FileFeed):
            self._job.stdin.ended = True
        if self._tracing is not None:
            self._tracing.__exit__(*exception)

    def result(self, exit_code: int) -> Result:
        runtime, result = self._runtime, self._job.result(exit_code)
        if runtime.notice:
            notice, runtime.notice = f"{runtime.notice} {result.notice}".strip(), ""
            result = result._replace(notice=notice)
        if self._tracing is not None:
            self._span.set_attributes(
                {
                    "process.exit.code": result.exit_code,
                    "anyshell.timed_out": result.timed_out,
                    "anyshell.truncated": result.truncated,
                }
            )
        if logging := sys.modules.get("logging"):
            _logger(logging).debug(
                "%s ran %s: exit %d in %.1f ms",
                runtime.id,
                self._job.language or "a command",
                result.exit_code,
                (monotonic() - self._began) * 1000,
            )
        if runtime.closed and result.exit_code:
            raise SandboxUnavailable(f"this {runtime.name} sandbox was closed during the command")
        return result


@cache
def _logger(logging: Any) -> Any:
    return logging.getLogger("anyshell")


def perform(runtime: Runtime, execute: Callable[[Job], int], job: Job) -> Result:
    """Runs a job. Ctrl-C, or cancelling the task that this works for, kills it."""
    if runtime.functions is not None:
        execute = runtime.functions.around(execute)
    with _Record(runtime, job) as record:
        scope = current_scope.get()
        if scope is None:
            return record.result(_interruptible(execute, job))
        with scope.on_cancel(job.signal):
            exit_code = execute(job)
        return record.result(exit_code)


async def perform_awaited(runtime: Runtime, executor: Executor, job: Job) -> Result:
    """As `perform`. It takes a thread only if the runtime has no other way."""
    if runtime.functions is not None or not executor.can_await(job):
        from .aio import in_thread

        return await in_thread(perform, runtime, executor.execute, job)
    with _Record(runtime, job) as record:
        return record.result(await executor.execute_awaited(job))


def _interruptible(execute: Callable[[Job], int], job: Job) -> int:
    """Ctrl-C kills the command and is raised once that has ended, not in a runtime's mid-step."""
    usual, pressed = _signal.default_int_handler, False
    if _signal.getsignal(_signal.SIGINT) is not usual:
        return execute(job)  # the application has its own plans

    def on_ctrl_c(*_: object) -> None:
        nonlocal pressed
        if pressed:
            raise KeyboardInterrupt  # a second one does not wait
        pressed = True
        job.signal()

    try:
        _signal.signal(_signal.SIGINT, on_ctrl_c)
    except ValueError:
        pass  # only the main thread is interrupted
    else:
        try:
            return execute(job)
        finally:
            _signal.signal(_signal.SIGINT, usual)
            if pressed:
                raise KeyboardInterrupt
    return execute(job)

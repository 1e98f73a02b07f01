"""A Python interpreter that lasts from call to call, as an ordinary process of any runtime."""

from __future__ import annotations

import os
import weakref
from _thread import allocate_lock, start_new_thread
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING

from anyshell.sandbox.cancellation import Cancelled, acquire, current_scope
from anyshell.sandbox.execution import to_bytes
from anyshell.sandbox.job import Job, OnOutput
from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.results import Result, Stream
from anyshell.sandbox.session import quote
from anyshell.tools.schema import ToolError

from . import displays

if TYPE_CHECKING:
    from anyshell.sandbox.running import RunningCommand

_SIGINT = 2
_TIME_TO_STOP = 0.7
_TIME_TO_START = 120.0
_LOST = "The interpreter ended, so its variables are lost; the next call starts a new one."


class _Cell:
    """Passes output on to a job until both streams have shown the mark."""

    def __init__(self, job: Job, mark: bytes, held: dict[Stream, bytes]) -> None:
        self._job = job
        self._mark = mark
        self._held = held
        self._open: set[Stream] = {"stdout", "stderr"}
        self.status: int | None = None

    def take(self, stream: Stream, data: bytes) -> None:
        data = self._held[stream] + data
        if stream not in self._open:
            self._held[stream] = data
            return
        output, found, rest = data.partition(self._mark)
        if rest:
            self._open.remove(stream)
            self.status = None if self._open else rest[0]
            self._held[stream] = rest[1:]
        else:
            # The mark starts with a byte that is never in UTF-8, so text is not held back.
            cut = data.rfind(self._mark[:1], -len(self._mark))
            cut = len(output) if found else len(data) if cut < 0 else cut
            output, self._held[stream] = data[:cut], data[cut:]
        if output:
            getattr(self._job, stream)(output)

    def follow(self, process: RunningCommand, seconds: float) -> bool:
        """Whether the cell, or the interpreter, ended in time."""
        deadline = monotonic() + seconds
        while self.status is None:
            if monotonic() >= deadline:
                return False
            ended = process.exit_code is not None
            for chunk in process.read(deadline - monotonic()):
                self.take(chunk.stream, chunk.data)
            if ended:
                break
        return True


class Notebook:
    def __init__(self, language: str) -> None:
        self._language = language
        self._lock = allocate_lock()
        self._process: RunningCommand | None = None
        self._mark = b"\xff" + os.urandom(12).hex().encode()
        self._held: dict[Stream, bytes] = {}
        self._lost = False

    def run(
        self,
        sandbox: RestrictedSandbox,
        code: str,
        *,
        restart: bool,
        cwd: str | None,
        env: dict[str, str],
        timeout: float,
        max_output: int,
        on_output: OnOutput | None,
    ) -> Result:
        if "\0" in code:
            raise ToolError("Python code cannot hold a NUL character; write it as \\0")
        job = Job(code, cwd=cwd, env=env, max_output=max_output, on_output=on_output)
        acquire(self._lock)
        try:
            if restart:
                self.close()
            if self._lost or (self._process and self._process.exit_code is not None):
                job.notice = "This is a new interpreter: the last one ended, with its variables."
                self.close()
            return job.result(self._run(sandbox, job, timeout))
        finally:
            self._lock.release()

    def _run(self, sandbox: RestrictedSandbox, job: Job, timeout: float) -> int:
        process, cell = self._process, None
        try:
            if process is None:
                process = self._start(sandbox, job)
                greeting = _Cell(job, self._mark, self._held)
                greeting.follow(process, _TIME_TO_START)
                if greeting.status is None:
                    return self._end(process)
            cell = _Cell(job, self._mark, self._held)
            with suppress(BrokenPipeError):
                request = "\0".join([job.command, *map("=".join, job.env.items())])
                process.write(to_bytes(request).hex() + "\n")
            if not cell.follow(process, timeout):
                job.timed_out = True
                self._interrupt(process, cell)
        except (Cancelled, KeyboardInterrupt):
            current_scope.set(None)  # the clean-up has to wait, though the call is cancelled
            if process and cell:
                self._interrupt(process, cell)
            if cell is None or cell.status is None:
                self.close()
                self._lost = cell is not None
            raise
        if cell.status is None:
            job.notice = _LOST
            return self._end(process)
        return cell.status

    def _start(self, sandbox: RestrictedSandbox, job: Job) -> RunningCommand:
        server = displays.program(
            ["showing", "cells"], "serve", displays.folder_in(sandbox), self._mark
        )
        command = f"exec {quote(self._language)} -u -c {quote(server)}"
        process = self._process = sandbox.spawn(command, cwd=job.cwd, env=job.env, max_output=0)
        self._held = {"stdout": b"", "stderr": b""}
        # The collector may come while this thread holds a lock that the kill needs.
        self._when_dropped = weakref.finalize(self, start_new_thread, process.kill, ())
        self._when_dropped.atexit = False
        return process

    def _interrupt(self, process: RunningCommand, cell: _Cell) -> None:
        process.signal(_SIGINT)
        cell.follow(process, _TIME_TO_STOP)

    def _end(self, process: RunningCommand) -> int:
        self.close()
        return process.wait().exit_code

    def close(self) -> None:
        process, self._process, self._lost = self._process, None, False
        if process is not None:
            self._when_dropped.detach()
            process.kill()

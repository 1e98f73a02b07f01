"""A Python interpreter that lasts from call to call, as an ordinary process of any runtime."""

from __future__ import annotations

import os
from _thread import allocate_lock
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING

from anyshell.sandbox.cancellation import Cancelled, acquire, current_scope
from anyshell.sandbox.job import Job, OnOutput
from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.results import Result, Stream
from anyshell.sandbox.session import quote

if TYPE_CHECKING:
    from anyshell.sandbox.running import RunningCommand

_SIGINT = 2
_TIME_TO_STOP = 0.7
_TIME_TO_START = 120.0
_LOST = "The interpreter ended, so its variables are lost; the next call starts a new one."

# A cell comes as one line of hex. Both streams end it with the mark and one byte of status.
_DRIVER = r"""
def serve():
    import ast, linecache, os, signal, sys, traceback
    mark = bytes.fromhex(sys.argv.pop())
    cells = os.fdopen(os.dup(0), "rb")
    ends = os.dup(1), os.dup(2)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    names = sys.modules["__main__"].__dict__
    del names["serve"]
    status = count = 0
    while True:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except Exception:
                pass
        for end in ends:
            os.write(end, mark + bytes([status & 255]))
        line = cells.readline()
        if not line:
            return
        code = bytes.fromhex(line.decode()).decode()
        status, count = 0, count + 1
        name = "<cell %d>" % count
        linecache.cache[name] = len(code), None, code.splitlines(True), name
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            tree = compile(code, name, "exec", ast.PyCF_ONLY_AST)
            last = [tree.body.pop()] if tree.body and isinstance(tree.body[-1], ast.Expr) else []
            exec(compile(tree, name, "exec"), names)
            exec(compile(ast.Interactive(last), name, "single"), names)
        except SystemExit as request:
            status = request.code or 0
            if not isinstance(status, int):
                print(status, file=sys.stderr)
                status = 1
        except BaseException as error:
            status = 1
            traceback.print_exception(type(error), error, error.__traceback__.tb_next)
serve()
"""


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
        cwd: str | None,
        *,
        timeout: float,
        max_output: int,
        on_output: OnOutput | None,
    ) -> Result:
        job = Job(code, max_output=max_output, on_output=on_output)
        acquire(self._lock)
        try:
            if self._lost or (self._process and self._process.exit_code is not None):
                job.notice = "This is a new interpreter: the last one ended, with its variables."
                self.close()
            return job.result(self._run(sandbox, job, cwd, timeout))
        finally:
            self._lock.release()

    def _run(self, sandbox: RestrictedSandbox, job: Job, cwd: str | None, timeout: float) -> int:
        process, cell = self._process, None
        try:
            if process is None:
                command = f"exec {quote(self._language)} -u -c {quote(_DRIVER)} {self._mark.hex()}"
                process = self._process = sandbox.spawn(command, cwd=cwd, max_output=0)
                self._held = {"stdout": b"", "stderr": b""}
                greeting = _Cell(job, self._mark, self._held)
                greeting.follow(process, _TIME_TO_START)
                if greeting.status is None:
                    return self._end(process)
            cell = _Cell(job, self._mark, self._held)
            with suppress(BrokenPipeError):
                process.write(job.command.encode().hex() + "\n")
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

    def _interrupt(self, process: RunningCommand, cell: _Cell) -> None:
        process.signal(_SIGINT)
        cell.follow(process, _TIME_TO_STOP)

    def _end(self, process: RunningCommand) -> int:
        self.close()
        return process.wait().exit_code

    def close(self) -> None:
        process, self._process, self._lost = self._process, None, False
        if process is not None:
            process.kill()

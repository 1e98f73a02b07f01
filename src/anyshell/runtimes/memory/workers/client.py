"""The runtime interface, for a `MemoryRuntime` that lives in a worker."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import Context, copy_context
from functools import partial
from time import monotonic
from typing import Any, TypeVar, cast

from anyshell.errors import SandboxUnavailable
from anyshell.sandbox.job import SIGKILL, Job
from anyshell.sandbox.results import Result, Stream
from anyshell.sandbox.runtime import Executor, Runtime, Shell
from anyshell.sandbox.settings import LazyFile
from anyshell.sandbox.trees import TreeEntry

from ..identity import sandbox_numbers
from .peer import CALL, Disconnected, outcome
from .pool import CannotStart, Overdue, WatchfulChannel, Worker, choose_worker
from .values import Loans, Proxy
from .wire import SIGNAL

_FITS_IN_A_SOCKET = 1 << 14
_OVERDUE = "It was in a step that cannot be interrupted, and its output so far is lost."

Method = TypeVar("Method", bound=Callable[..., Any])


def forwarded(method: Method) -> Method:
    """The method of that name on the worker's object. `values` says what it can take and give."""
    name = method.__name__

    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return self.worker.call(self.remote, name, args, kwargs)
        finally:
            self.activity.may_have_written = True

    return cast(Method, forward)


class _Activity:
    """What is known here of a sandbox's writes, so that asking for none takes no round trip."""

    def __init__(self) -> None:
        self.may_have_written = True


class _Flight:
    """One job, from when it is sent to a worker until its result is back."""

    __slots__ = ("_activity", "_job", "_number", "_remote", "_worker", "channel")

    def __init__(self, executor: _Executor, job: Job) -> None:
        self._worker, self._remote, self._job = executor.worker, executor.remote, job
        self._activity = executor.activity
        self._number = next(executor.worker.job_numbers)
        self.channel: WatchfulChannel | None = None

    def send(self, context: Context | None) -> WatchfulChannel:
        worker, job, number = self._worker, self._job, self._number
        worker.running.add(number)
        self.channel = channel = worker.take_channel()
        request = (
            *(self._remote._number, number, job.command, job.on_output is not None, context),
            *(job.language, job.cwd, job.env, job.stdin, job.timeout, job.max_output),
        )
        worker.send(channel, CALL, ("execute", request, None), self._remote._loans)
        channel.deadline = job.timeout and monotonic() + job.timeout
        job.on_signal(partial(worker.control.send_when_possible, SIGNAL, number))
        return channel

    def receive(self) -> int:
        worker, job, channel = self._worker, self._job, self.channel
        assert channel is not None
        answer = worker.answer(channel, self._remote._loans, self._deliver)
        self._land()
        channel.deadline = None
        worker.keep_channel(channel)
        *fields, may_have_written = outcome(*answer)
        self._activity.may_have_written |= may_have_written
        result = Result._make(fields)
        job.adopt(result._replace(stdout_omitted=0, stderr_omitted=0) if job.on_output else result)
        return result.exit_code

    def _deliver(self, batch: tuple[list[tuple[Stream, bytes]], bool]) -> None:
        job, (runs, may_have_written) = self._job, batch
        self._activity.may_have_written |= may_have_written
        for stream, data in runs:
            (job.stdout if stream == "stdout" else job.stderr)(data)
        if job.gate is not None and job.gate.is_full():
            job.gate.wait_for_room()

    def _land(self) -> None:
        self.channel = None
        self._job.on_signal(None)
        self._worker.running.discard(self._number)

    def fail(self, error: BaseException, *, may_wait: bool) -> int:
        """Kills the job. Raises, unless `error` amounts to a timeout."""
        worker, channel = self._worker, self.channel
        self._activity.may_have_written = True
        self._land()
        if channel is not None:
            channel.close()
            worker.control.send_when_possible(SIGNAL, self._number, SIGKILL)
        if isinstance(error, Disconnected):
            raise worker.loss() from None
        if isinstance(error, Overdue):
            self._job.timed_out = True
            self._job.notice = _OVERDUE
            return 128 + SIGKILL
        if channel is not None and may_wait:
            with suppress(SandboxUnavailable):
                worker.service.end(self._number)
        raise error


class _Executor(Executor):
    """A runtime or a shell in a worker."""

    worker: Worker
    remote: Proxy
    activity: _Activity
    calls_back: bool
    """Whether a command may run the application's code, which then needs the caller's context."""

    def execute(self, job: Job) -> int:
        flight = _Flight(self, job)
        try:
            flight.send(copy_context() if self.calls_back else None)
            return flight.receive()
        except BaseException as error:
            return flight.fail(error, may_wait=not isinstance(error, KeyboardInterrupt))

    def can_await(self, job: Job) -> bool:
        """A request that the socket takes at once, with none of the caller's code to run."""
        if job.on_output is not None or not isinstance(job.stdin, bytes | None):
            return False
        size = len(job.command) + len(job.stdin or b"")
        return size + sum(map(len, job.env.values())) < _FITS_IN_A_SOCKET

    async def execute_awaited(self, job: Job) -> int:
        from . import awaiting

        flight = _Flight(self, job)
        try:
            channel = flight.send(awaiting.awaiting_context() if self.calls_back else None)
            return await awaiting.result_of(job, channel, flight.receive, self.worker)
        except BaseException as error:
            return flight.fail(error, may_wait=False)


class WorkerShell(_Executor, Shell):
    def __init__(self, runtime: WorkerRuntime, remote: Proxy) -> None:
        self.worker, self.remote, self.calls_back = runtime.worker, remote, runtime.calls_back
        self.activity = runtime.activity

    def close(self) -> None:
        with suppress(SandboxUnavailable):
            self.remote.close()

    def transplant(self, fork: Runtime) -> Callable[[], Shell]:
        assert isinstance(fork, WorkerRuntime)
        open_shell = self.remote.transplant(fork.remote)
        return lambda: WorkerShell(fork, open_shell())


class WorkerRuntime(_Executor, Runtime):
    name = "memory"

    def __init__(self, worker: Worker, number: int, remote: Proxy, workdir: str) -> None:
        super().__init__()
        self.worker, self._number, self.remote, self.workdir = worker, number, remote, workdir
        self.id = f"memory:{number}"
        self.calls_back = False
        self.activity = _Activity()

    @classmethod
    def build(cls, **options: Any) -> WorkerRuntime:
        """Takes the options of `machine.build`."""
        number, has_retried = next(sandbox_numbers), False
        while True:
            worker = choose_worker(number)
            try:
                # What the worker borrows goes with the sandbox, though it may refer to the sandbox.
                remote = Proxy(worker, 0, Loans()).build(**options)
            except BaseException:
                worker.sandboxes.discard(number)
                if worker.fate and not worker.has_answered and "exited" in worker.fate:
                    raise CannotStart("a worker process failed as it started") from None
                if has_retried or not worker.fate:
                    raise
                has_retried = True  # it may have died long ago
            else:
                worker.has_answered = True
                runtime = cls(worker, number, remote, options["workdir"])
                runtime.calls_back = bool(options["commands"])
                return runtime

    read = forwarded(Runtime.read)
    write = forwarded(Runtime.write)
    write_each = forwarded(Runtime.write_each)
    stat = forwarded(Runtime.stat)
    list_dir = forwarded(Runtime.list_dir)
    make_dir = forwarded(Runtime.make_dir)
    remove = forwarded(Runtime.remove)
    read_tree = forwarded(Runtime.read_tree)
    scan = forwarded(Runtime.scan)
    read_paths = forwarded(Runtime.read_paths)
    own_home = forwarded(Runtime.own_home)
    freeze = forwarded(Runtime.freeze)
    compare = forwarded(Runtime.compare)
    describe = forwarded(Runtime.describe)

    def write_chunks(self, path: str, chunks: Iterable[bytes]) -> None:
        self.activity.may_have_written = True
        self.remote.write_chunks(path, iter(chunks))

    def write_tree(self, path: str, entries: Iterable[TreeEntry]) -> None:
        self.activity.may_have_written = True
        self.remote.write_tree(path, iter(entries))

    def written(self) -> list[str]:
        if not self.activity.may_have_written:
            return []
        self.activity.may_have_written = False
        written: list[str] = self.remote.written()
        return written

    def add_lazy_file(self, path: str, file: LazyFile) -> None:
        self.remote.add_lazy_file(path, file)

    def open_shell(self) -> Shell:
        return WorkerShell(self, self.remote.open_shell())

    def fork(self) -> WorkerRuntime:
        twin = WorkerRuntime(self.worker, next(sandbox_numbers), self.remote.fork(), self.workdir)
        twin.mounts, twin.calls_back = self.mounts, self.calls_back
        self.worker.sandboxes.add(twin._number)
        return twin

    @property
    def connected(self) -> bool:
        return self.worker.is_alive()

    def close(self) -> None:
        self.worker.sandboxes.discard(self._number)
        with suppress(SandboxUnavailable):
            self.remote.close()

    def __del__(self) -> None:
        self.worker.sandboxes.discard(self._number)

"""The runtime interface, for a `MemoryRuntime` that lives in a worker."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar, cast

from anyshell.errors import SandboxUnavailable, Unsupported
from anyshell.sandbox.job import Job
from anyshell.sandbox.results import Result, Stream
from anyshell.sandbox.runtime import Runtime, Shell
from anyshell.sandbox.settings import LazyFile
from anyshell.sandbox.trees import TreeEntry
from anyshell.sandbox.versions import Change, Checkpoint

from ..identity import sandbox_numbers
from .peer import CALL, Disconnected, outcome
from .pool import Worker, choose_worker
from .values import Loans, Proxy
from .wire import SIGNAL

Method = TypeVar("Method", bound=Callable[..., Any])


def forwarded(method: Method) -> Method:
    """The method of that name on the worker's object. `values` says what it can take and give."""
    name = method.__name__

    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        return self.worker.call(self.remote, name, args, kwargs)

    return cast(Method, forward)


def _deliver(job: Job, runs: list[tuple[Stream, bytes]]) -> None:
    for stream, data in runs:
        (job.stdout if stream == "stdout" else job.stderr)(data)
    if job.gate is not None and job.gate.is_full():
        job.gate.wait_for_room()


class _Executor:
    """A runtime or a shell in a worker."""

    worker: Worker
    remote: Proxy
    calls_back: bool
    """Whether a command may run the application's code, which then needs the caller's context."""

    def execute(self, job: Job) -> int:
        worker, loans = self.worker, self.remote._loans
        number = next(worker.job_numbers)
        is_live = job.on_output is not None
        context = copy_context() if self.calls_back else None
        request = (
            *(self.remote._number, number, job.command, is_live, context),
            *(job.language, job.cwd, job.env, job.stdin, job.timeout, job.max_output),
        )
        channel = None
        try:
            worker.running.add(number)
            channel = worker.take_channel()
            worker.send(channel, CALL, ("execute", request, None), loans)
            job.on_signal(partial(worker.control.send_when_possible, SIGNAL, number))
            answer = worker.answer(channel, loans, partial(_deliver, job) if is_live else None)
        except BaseException as error:
            if channel is not None:
                channel.close()
            if isinstance(error, Disconnected):
                raise worker.loss() from None
            with suppress(SandboxUnavailable):
                worker.service.end(number)
            raise
        finally:
            job.on_signal(None)
            worker.running.discard(number)
        worker.keep_channel(channel)
        result = Result._make(outcome(*answer))
        job.adopt(result._replace(stdout_omitted=0, stderr_omitted=0) if is_live else result)
        return result.exit_code


class WorkerShell(_Executor, Shell):
    def __init__(self, runtime: WorkerRuntime, remote: Proxy) -> None:
        self.worker, self.remote, self.calls_back = runtime.worker, remote, runtime.calls_back

    def close(self) -> None:
        with suppress(SandboxUnavailable):
            self.remote.close()

    def transplant(self, fork: Runtime) -> Callable[[], Shell]:
        assert isinstance(fork, WorkerRuntime)
        open_shell = self.remote.transplant(fork.remote)
        return lambda: WorkerShell(fork, open_shell())


class WorkerCheckpoint(Checkpoint):
    def __init__(self, root: str, remote: Proxy) -> None:
        self.root = root
        self.remote = remote

    def differences(self, runtime: object, *args: Any, **kwargs: Any) -> Iterator[Change]:
        if not isinstance(runtime, WorkerRuntime) or runtime.worker is not self.remote._link:
            raise Unsupported("this checkpoint is from another sandbox; use a snapshot")
        found: Iterator[Change] = self.remote.differences(runtime.remote, *args, **kwargs)
        return found


class WorkerRuntime(_Executor, Runtime):
    name = "memory"

    def __init__(self, worker: Worker, number: int, remote: Proxy, workdir: str) -> None:
        super().__init__()
        self.worker, self._number, self.remote, self.workdir = worker, number, remote, workdir
        self.id = f"memory:{number}"
        self.calls_back = False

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
                if has_retried or not worker.fate:
                    raise
                has_retried = True  # it may have died long ago
            else:
                runtime = cls(worker, number, remote, options["workdir"])
                runtime.calls_back = bool(options["commands"])
                return runtime

    read = forwarded(Runtime.read)
    write = forwarded(Runtime.write)
    stat = forwarded(Runtime.stat)
    list_dir = forwarded(Runtime.list_dir)
    make_dir = forwarded(Runtime.make_dir)
    remove = forwarded(Runtime.remove)
    read_tree = forwarded(Runtime.read_tree)
    describe = forwarded(Runtime.describe)

    def write_tree(self, path: str, entries: Iterable[TreeEntry]) -> None:
        self.remote.write_tree(path, iter(entries))

    def add_lazy_file(self, path: str, file: LazyFile) -> None:
        self.remote.add_lazy_file(path, file)

    def open_shell(self) -> Shell:
        return WorkerShell(self, self.remote.open_shell())

    def checkpoint(self, root: str, **options: Any) -> Checkpoint | None:
        remote = self.remote.checkpoint(root, **options)
        return None if remote is None else WorkerCheckpoint(root, remote)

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

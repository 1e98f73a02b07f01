"""Runs a job as a process of the in-memory kernel."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import copy_context

from anyshell.sandbox.job import Feed, Gate, Job
from anyshell.virtual.kernel import Call, Kernel, Main, OpenFile, Process
from anyshell.virtual.kernel.descriptors import Outlet

_BETWEEN_CALLS = 1 << 20


def _discard(data: bytes) -> None:
    """Where a background job's output goes once its call has returned."""


class Terminal:
    """The standard output and error of a shell, which outlive each job that is attached to them."""

    __slots__ = ("_backlog", "_backlog_size", "_kernel", "outlets")

    def __init__(self, process: Process) -> None:
        self._kernel = kernel = process.kernel
        self.outlets = Outlet(kernel.turn, _discard), Outlet(kernel.turn, _discard)
        self._backlog: list[tuple[int, bytes]] = []
        self._backlog_size = 0
        process.fds[1], process.fds[2] = self.outlets

    def attach(self, job: Job) -> None:
        receivers = job.stdout, job.stderr
        for stream, data in self._backlog:
            receivers[stream](data)
        if self._backlog_size > _BETWEEN_CALLS:
            job.notice = "Background jobs printed over 1 MiB between calls; the rest was dropped."
        self._backlog, self._backlog_size = [], 0
        for outlet, receive in zip(self.outlets, receivers, strict=True):
            outlet.receive = _gated(self._kernel, receive, job.gate) if job.gate else receive

    def detach(self, *, keep_output: bool) -> None:
        stdout, stderr = self.outlets
        stdout.receive = self._keep_stdout if keep_output else _discard
        stderr.receive = self._keep_stderr if keep_output else _discard

    def _keep_stdout(self, data: bytes, stream: int = 0) -> None:
        if self._backlog_size <= _BETWEEN_CALLS:
            self._backlog.append((stream, data[:_BETWEEN_CALLS]))
            self._backlog_size += len(data)

    def _keep_stderr(self, data: bytes) -> None:
        self._keep_stdout(data, 1)


def _gated(kernel: Kernel, receive: Callable[[bytes], None], gate: Gate) -> Callable[[bytes], None]:
    def write(data: bytes) -> None:
        receive(data)
        if gate.is_full() and (process := kernel.turn.current.process) is not None:
            process.offload(gate.wait_for_room)

    return write


def _pumped(process: Process, feed: Feed) -> OpenFile:
    """A pipe that a child of `process` fills from `feed`."""

    def pump(child: Process) -> int:
        while data := child.offload(feed.read):
            child.write(data)
        return 0

    reading, writing = process.pipe()
    child = process.fork()
    child.argv = ["[stdin]"]
    child.handlers = dict.fromkeys(range(1, 65))  # Ctrl-C is for the command, not for its input
    child.set_fd(1, writing)
    child.set_fd(2, None)
    child.start(pump)
    return reading


def run_job(job: Job, process: Process, terminal: Terminal, main: Main, *, stays: bool) -> int:
    kernel = process.kernel
    call = Call(kernel, job.timeout)
    call.context = job.context or copy_context()

    def enter(process: Process) -> int:
        terminal.attach(job)
        call.outlets = terminal.outlets
        if job.stdin is None:
            process.set_fd(0, kernel.null())
        elif isinstance(job.stdin, bytes):
            process.set_fd(0, process.input_from(job.stdin))
        else:
            process.set_fd(0, _pumped(process, job.stdin))
        return main(process)

    job.on_signal(lambda number: call.post(lambda: call.signal(number)))
    try:
        return call.execute(
            process, enter, stays=stays, last=lambda: terminal.detach(keep_output=stays)
        )
    finally:
        job.on_signal(None)
        job.timed_out = call.timed_out
        if kernel.notices:
            notices, kernel.notices = kernel.notices, []
            job.notice = " ".join(filter(None, [job.notice, *notices]))

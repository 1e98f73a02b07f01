"""A worker process: one loop that serves the application's calls for all of its sandboxes."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # without `signal`'s slow enums
import _socket
import gc
import os
import resource
import sys
from _thread import allocate_lock, stack_size
from contextlib import suppress
from errno import EAGAIN
from functools import partial
from typing import Any

from greenlet import getcurrent

from anyshell.errors import SandboxUnavailable
from anyshell.sandbox.job import SIGKILL, Job
from anyshell.sandbox.results import Stream
from anyshell.sandbox.runtime import Runtime
from anyshell.virtual.kernel import Kernel, current_process
from anyshell.virtual.kernel.fibres import Bell, Loop, this_thread

from .. import machine
from ..runtime import MemoryRuntime, MemoryShell
from .board import Row
from .peer import CALL, OUTPUT, Disconnected, Peer, outcome
from .preemption import Preemption
from .steward import Steward
from .values import Proxy
from .wire import CHANNEL, FORGET, SIGNAL, Channel, Control, Endpoint

CONTROL, LIFELINE, BOARD = 3, 4, 5
"""The descriptors that a worker is started with."""
_UNSENT = 1 << 20
_MOST_EARLY = 4096
_STACK_OF_A_HELPER = 1 << 20
"""Such threads only wait, and a thousand of the usual size would pass a limit on data."""


class _OnLoop(Endpoint):
    """Parks the fibre that waits, where a plain endpoint blocks its thread."""

    def wait(self, event: int) -> None:
        assert Loop.current is not None
        Loop.current.wait_for(self.descriptor, event)

    def close(self) -> None:
        assert Loop.current is not None
        Loop.current.forget(self.descriptor)
        super().close()


class _FibreChannel(_OnLoop, Channel):
    pass


class _FibreControl(_OnLoop, Control):
    pass


class _LiveOutput:
    """Sends a job's output in batches, between its slices, and is the job's `Gate`."""

    def __init__(
        self, server: Server, channel: Channel, job: Job, executor: MemoryRuntime | MemoryShell
    ) -> None:
        self._server = server
        self._executor = executor
        self._channel = channel
        self._job = job
        self._runs: list[tuple[Stream, list[bytes]]] = []
        self._size = 0
        self._is_sending = False
        self._waiters: list[Any] = []

    def put(self, stream: Stream, data: bytes) -> None:
        """From whichever thread has the sandbox's turn."""
        with self._server.output_lock:
            if not self._runs or self._runs[-1][0] != stream:
                self._runs.append((stream, []))
            self._runs[-1][1].append(data)
            self._size += len(data) + 64
            if not self._is_sending:
                self._is_sending = True
                self._server.loop.start(self._send)

    def _send(self) -> None:
        server = self._server
        while True:
            with server.output_lock:
                runs, self._runs, self._size = self._runs, [], 0
                waiters, self._waiters = self._waiters, []
                self._is_sending = bool(runs)
            for waiter in waiters:
                waiter.release()
            if not runs:
                return
            try:
                joined = [(stream, b"".join(parts)) for stream, parts in runs]
                batch = joined, self._executor.may_have_written
                server.send(self._channel, OUTPUT, batch, server.loans)
            except Disconnected:
                self._job.signal(SIGKILL)

    def is_full(self) -> bool:
        return self._size > _UNSENT

    def wait_for_room(self) -> None:
        """On a thread of its own."""
        lock = allocate_lock()
        lock.acquire()
        with self._server.output_lock:
            if not self.is_full():
                return
            self._waiters.append(lock)
        lock.acquire()

    def finish(self) -> None:
        while self._is_sending:
            self._waiters.append(bell := self._server.loop.bell())
            bell.acquire()


class Service:
    """What the application can ask of the worker itself."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._jobs: dict[int, tuple[Job, list[Bell]]] = {}
        self._early: dict[int, list[int]] = {}
        """Signals that overtook their job, or came too late for it."""

    def build(self, **options: Any) -> Runtime:
        if self._server.steward.is_overfull:
            raise SandboxUnavailable(
                f"there is no room for another sandbox: {Kernel.shortage}; "
                "close some, or raise ANYSHELL_TOTAL_MEMORY"
            )
        return machine.build(**options)

    def signal(self, job_number: int, number: int) -> None:
        if job_number in self._jobs:
            self._jobs[job_number][0].signal(number)
            return
        self._early.setdefault(job_number, []).append(number)
        if len(self._early) > _MOST_EARLY:
            del self._early[next(iter(self._early))]

    def end(self, job_number: int) -> None:
        """Kills a job whose caller has stopped waiting, and returns once it is dead."""
        self.signal(job_number, SIGKILL)
        if job_number in self._jobs:
            self._jobs[job_number][1].append(bell := self._server.loop.bell())
            bell.acquire()

    def execute(
        self, target: int, number: int, command: str, is_live: bool, context: object, *fields: Any
    ) -> tuple[Any, ...]:
        """Runs a job on a runtime or a shell. Gives its result's fields and `may_have_written`."""
        language, cwd, env, stdin, timeout, max_output = fields
        job = Job(
            command,
            language=language,
            cwd=cwd,
            env=env,
            stdin=stdin,
            timeout=timeout,
            max_output=0 if is_live else max_output,
        )
        job.context = context
        executor: MemoryRuntime | MemoryShell = self._server.lent(target)
        live = None
        if is_live:
            job.gate = live = _LiveOutput(
                self._server, vars(getcurrent())["channel"], job, executor
            )
            job.on_output = live.put
        for early in self._early.pop(number, ()):
            job.signal(early)
        self._jobs[number] = job, []
        try:
            return *job.result(executor.execute(job)), executor.may_have_written
        finally:
            for bell in self._jobs.pop(number)[1]:
                bell.release()
            if live is not None:
                live.finish()
                job.gate = job.on_output = None


class Server(Peer):
    def __init__(self, loop: Loop, control: Control, row: Row, total_memory: int) -> None:
        self.loop = loop
        self.output_lock = allocate_lock()
        self._lines: dict[int, list[Bell]] = {}
        self.service = Service(self)
        self.steward = Steward(loop, row, total_memory, self.service._jobs.__len__)
        super().__init__(control, self.service)

    def call(self, target: Proxy, name: str, args: Any, kwargs: Any = None) -> Any:
        work = partial(self._call_from_a_thread, target, name, args, kwargs)
        if (process := current_process()) is not None:
            return process.offload(work)  # so that a signal can end the wait
        channel = vars(getcurrent()).get("channel") if this_thread.loop else None
        if channel is None:
            return work()
        # As for a process, the sandbox runs on meanwhile, and the application's code may use it.
        turn = self.loop.last_taken
        if is_held := turn is not None and turn.is_ours():
            turn.release()
        try:
            self.send(channel, CALL, (name, args, kwargs), self.loans, target._number)
            return outcome(*self.answer(channel, self.loans))
        finally:
            if is_held:
                turn.acquire()

    def _call_from_a_thread(self, target: Proxy, name: str, args: Any, kwargs: Any) -> Any:
        try:
            return self.call_on_new_channel(target, name, args, kwargs)
        except Disconnected:
            raise OSError(EAGAIN, "the application has no thread to spare") from None

    def _perform(self, target: int, name: str, args: Any, kwargs: Any) -> Any:
        if self.steward.is_resting:
            self.steward.rouse()
        shell = args[0] if name == "execute" else target
        if type(self.lent(shell)) is not MemoryShell:
            return super()._perform(target, name, args, kwargs)
        # A shell does one thing at a time, and a caller can give up on a job that has yet to end.
        line = self._lines.setdefault(shell, [])
        line.append(bell := self.loop.bell())
        try:
            if len(line) > 1:
                bell.acquire()
            return super()._perform(target, name, args, kwargs)
        finally:
            del line[0]
            if line:
                line[0].release()
            else:
                del self._lines[shell]

    def _serve_as_fibre(self, socket: _socket.socket) -> None:
        vars(getcurrent())["channel"] = channel = _FibreChannel(socket)
        with suppress(EOFError, OSError):
            channel.fetch()  # the first call usually comes with the channel
        with suppress(MemoryError):  # too large a message costs only its own call
            self.serve(channel)

    def listen(self) -> None:
        """Until the application has gone."""
        with suppress(EOFError, ConnectionError):
            while True:
                kind, number, detail, socket = self.control.receive()
                if kind == CHANNEL and socket is not None:
                    self.loop.start_now(partial(self._serve_as_fibre, socket))
                elif kind == FORGET:
                    self.forget(number)
                elif kind == SIGNAL:
                    self.service.signal(number, detail)
        os._exit(0)


def _end_with_the_application() -> None:
    """Has the system end this process when the lifeline closes, whatever Python is busy with."""
    import fcntl

    if sys.platform == "linux":
        _signal.signal(_signal.SIGIO, _signal.SIG_DFL)
    else:  # where the default is to ignore it
        import ctypes

        system = ctypes.CDLL(None)
        system.signal(_signal.SIGIO, system._exit)
    fcntl.fcntl(LIFELINE, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(LIFELINE, fcntl.F_SETFL, os.O_ASYNC)


def main(row_number: int, total_memory: int) -> None:
    _end_with_the_application()
    # A service manager signals every process, and the application may need us as it winds down.
    for number in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
        _signal.signal(number, lambda *_: None)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most if most > 0 else 10240, most))
    with suppress(OSError), open("/proc/self/oom_score_adj", "r+") as file:
        # If the system runs out of memory, it is to kill a worker and not the application.
        score = min(1000, int(file.read()) + 500)
        file.seek(0)
        file.write(str(score))
    for descriptor in (CONTROL, LIFELINE):
        os.set_inheritable(descriptor, False)
    # A guest's thread needs the interpreter lock for each system call, and the default is 5 ms.
    sys.setswitchinterval(0.0002)
    stack_size(_STACK_OF_A_HELPER)
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)  # commands make many objects and few cycles
    gc.enable()
    loop = Loop()
    row = Row(BOARD, row_number)
    os.close(BOARD)
    Preemption(loop, row)
    server = Server(loop, _FibreControl(_socket.socket(fileno=CONTROL)), row, total_memory)
    loop.start(server.listen)
    loop.start(server.steward.run)
    loop.run()

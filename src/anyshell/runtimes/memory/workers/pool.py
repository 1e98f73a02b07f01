"""The application's workers: starting them, choosing among them, and noticing that one has gone."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # without `signal`'s slow enums
import _socket
import fcntl
import os
import resource
import select
import sys
from _thread import RLock
from contextlib import suppress
from itertools import count
from time import monotonic
from typing import Any
from weakref import WeakSet

from anyshell.errors import SandboxUnavailable

from .board import PULSE, Row, new_board_file
from .peer import Disconnected, Peer
from .settings import most_workers, total_memory
from .values import Loans, Proxy
from .wire import CHANNEL, FORGET, Channel, Control, Endpoint, socket_pair

_START = """\
import gc, os, sys  # an anyshell worker
gc.disable()
sys.path[:] = sys.argv[3:]
for name in os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else range(1024):
    if int(name) > 5:
        os.closerange(int(name), int(name) + 1)
from anyshell.runtimes.memory.workers.server import main
main(int(sys.argv[1]), int(sys.argv[2]))
"""
_NOT_FOR_WORKERS = ("PYTHONPATH", "PYTHONINSPECT", "PYTHONWARNINGS", "PYTHONPROFILEIMPORTTIME")
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(48 << 20)}
"""glibc then reuses large buffers, where it would map and clear new pages for each."""
_HOME = __file__.rsplit(os.sep, 5)[0]
PATIENCE = 0.5
_HOPELESS = 60.0
_TIME_TO_EXIT = 1.0
_USUAL_STACK = 8 << 20
_LOST = "the sandbox's files, sessions and running commands are lost"


class CannotStart(SandboxUnavailable):
    """This program has no way to start a worker."""


def _interpreter() -> str:
    """Under a server that embeds Python, such as uWSGI, `sys.executable` is the server."""
    if getattr(sys, "frozen", False):
        raise CannotStart("this program is frozen, and has no Python interpreter to start")
    versioned = "python{}.{}".format(*sys.version_info)
    usual = (f"{prefix}/bin/{versioned}" for prefix in (sys.exec_prefix, sys.base_exec_prefix))
    for path in (sys.executable or "", *usual):
        if os.path.basename(path).lower().startswith("python") and os.access(path, os.X_OK):
            return path
    raise CannotStart("this program's Python interpreter was not found")


def _circumstances() -> tuple[object, ...]:
    """What a worker takes from this process as it starts. If that changes, new ones are needed."""
    return os.geteuid(), os.getegid(), os.environ.get("ANYSHELL_CACHE")


def _spawn(row: int, *descriptors: int) -> int:
    """The worker imports what this process would, and nothing of the application's own."""
    python = _interpreter()
    folders = [os.path.abspath(it) for it in sys.path if isinstance(it, str)]
    folders += [_HOME] * (_HOME not in folders)
    flags = ["-P", f"-Xutf8={sys.flags.utf8_mode}", *["-B"] * sys.dont_write_bytecode]
    environment = _ALLOCATOR | {
        name: it for name, it in os.environ.items() if name not in _NOT_FOR_WORKERS
    }
    above = [fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 10) for descriptor in descriptors]
    try:
        return os.posix_spawn(
            python,
            [python, *flags, "-c", _START, str(row), str(_total_memory), *folders],
            environment,
            file_actions=[
                *((os.POSIX_SPAWN_DUP2, it, number) for number, it in enumerate(above, 3)),
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
            ],
            setpgroup=0,  # Ctrl-C is for the application
            setsigmask=(),
        )
    finally:
        for descriptor in above:
            os.close(descriptor)


class Overdue(Exception):
    """A job is past its timeout, in a native step that cannot be interrupted."""


class WatchfulChannel(Channel):
    """Takes the worker's pulse while it waits."""

    def __init__(self, socket: _socket.socket, worker: Worker) -> None:
        super().__init__(socket)
        self._worker = worker
        self._pulse = self._missed = 0
        self._poller = select.poll()
        self.deadline: float | None = None

    def wait(self, event: int) -> None:
        self._missed = 0
        self._poller.register(self.descriptor, event)
        while not self._poller.poll(PATIENCE * 1000):
            self.check()

    def check(self) -> None:
        """For each time that `PATIENCE` has passed in silence."""
        worker = self._worker
        if not worker.is_alive():
            raise EOFError
        worker.control.flush()
        last, self._pulse = self._pulse, worker.row[PULSE]
        self._missed = self._missed + 1 if last == self._pulse != 0 else 0
        if self._missed * PATIENCE >= _HOPELESS:
            worker.end(f"was killed, having been stuck in one step for {_HOPELESS:.0f} seconds")
        elif self._missed > 1 and self.deadline is not None and monotonic() > self.deadline:
            raise Overdue


class Worker(Peer):
    """The application's end of one worker process."""

    most_idle = 64

    def __init__(self, row: Row) -> None:
        self.row = row
        self.circumstances = _circumstances()
        ours, theirs = socket_pair()
        lifeline, their_lifeline = socket_pair()
        self._lifeline = Endpoint(lifeline)
        """Nothing is sent on it. Each process learns from its closing that the other has gone."""
        try:
            self.pid = _spawn(row.number, theirs.fileno(), their_lifeline.fileno(), _board)
        finally:
            theirs.close()
            their_lifeline.close()
        super().__init__(Control(ours))
        self.service = Proxy(self, 0, self.loans)
        self.job_numbers = count(1)
        self.running: set[int] = set()
        """The jobs that callers are waiting for."""
        self.sandboxes: set[int] = set()
        self.fate = ""
        """Why it can no longer be used, once that is known."""
        self._channels: WeakSet[Channel] = WeakSet()
        self._is_listening = self.has_answered = False

    def call(self, target: Proxy, name: str, args: Any, kwargs: Any = None) -> Any:
        try:
            return self.call_on_new_channel(target, name, args, kwargs)
        except Disconnected:
            raise self.loss() from None

    def wrap(self, socket: _socket.socket) -> WatchfulChannel:
        self._channels.add(channel := WatchfulChannel(socket, self))
        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if allowed != most and 0 < allowed < 4 * len(self._channels) * len(_workers):
            # Each call in progress holds a descriptor, and the application needs its own.
            with suppress(ValueError, OSError):
                raised = 2 * allowed if most < 0 else min(2 * allowed, most)
                resource.setrlimit(resource.RLIMIT_NOFILE, (raised, most))
        return channel

    def take_channel(self) -> WatchfulChannel:
        if self.fate:
            raise Disconnected
        return super().take_channel()  # type: ignore[return-value]

    def lend(self, value: object, loans: Loans) -> int:
        if not self._is_listening:
            self._is_listening = True
            _start_thread(self._listen)
        return super().lend(value, loans)

    def _listen(self) -> None:
        """Gives a thread to each channel on which the worker calls the application."""
        with suppress(EOFError, OSError):
            while True:
                kind, number, _, socket = self.control.receive()
                if kind == CHANNEL and socket is not None:
                    self._serve_on_a_thread(self.wrap(socket))
                elif kind == FORGET:
                    self.forget(number)

    def _serve_on_a_thread(self, channel: Channel) -> None:
        """Under a limit such as `ulimit -d`, their stacks get a quarter of it. Then calls fail."""
        from threading import active_count

        limits = (resource.getrlimit(it)[0] for it in (resource.RLIMIT_DATA, resource.RLIMIT_AS))
        with suppress(RuntimeError):
            if not any(0 < limit < 4 * _USUAL_STACK * active_count() for limit in limits):
                return _start_thread(self.serve, channel)
        channel.close()

    def is_alive(self) -> bool:
        if not self.fate and self._lifeline.poll(select.POLLIN, 0):
            self.end()
        return not self.fate

    def loss(self) -> SandboxUnavailable:
        """What to tell a caller whose channel has closed."""
        if self.fate or self._lifeline.poll(select.POLLIN, _TIME_TO_EXIT):
            return self.end()
        return SandboxUnavailable("the worker process had too little memory or too many files open")

    def end(self, why: str = "") -> SandboxUnavailable:
        with _lock:
            if not self.fate:
                ending = self._ending()
                self.fate = f"the worker process that ran this sandbox {why or ending}; {_LOST}"
                self.row.clear()
                self._lifeline.close()
                while self.idle:
                    self.idle.pop().close()
                if self in _workers:
                    _workers.remove(self)
        return SandboxUnavailable(self.fate)

    def _ending(self) -> str:
        try:
            if not (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
                os.kill(self.pid, _signal.SIGKILL)
                ended = os.waitpid(self.pid, 0)
        except OSError:  # the application collects its own children
            return "has ended"
        status = os.waitstatus_to_exitcode(ended[1])
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"

    def disown(self) -> None:
        """In a forked child, which must neither use its parent's worker nor keep it alive."""
        self.fate = (
            "this sandbox belongs to the process that this one was forked from; "
            "open it after the fork, or with in_process=True to inherit a copy"
        )
        for socket in (self._lifeline, self.control, *self._channels):
            socket.close()


def _start_thread(target: Any, *args: object) -> None:
    from threading import Thread

    Thread(target=target, args=args, name="anyshell-callbacks", daemon=True).start()


_workers: list[Worker] = []
_lock = RLock()
_board = -1
_most = _total_memory = 0


def _start_worker() -> Worker:
    global _board
    if _board < 0:
        _board = new_board_file()
    taken = {worker.row.number for worker in _workers}
    return Worker(Row(_board, next(it for it in count() if it not in taken)))


def choose_worker(sandbox: int) -> Worker:
    """The least busy worker, or a new one if none is free and there is a core for it."""
    global _most, _total_memory
    with _lock:
        if not _workers:
            _most, _total_memory = most_workers(), total_memory()
        now = _circumstances()
        usable = [worker for worker in _workers if worker.circumstances == now]
        worker = min(usable, key=lambda it: (len(it.running), len(it.sandboxes)), default=None)
        if worker is None or (worker.sandboxes and len(usable) < _most):
            try:
                _workers.append(worker := _start_worker())
            except OSError as error:
                if worker is None:
                    raise CannotStart(f"a worker process could not be started: {error}") from error
        worker.sandboxes.add(sandbox)
        usable = [it for it in _workers if it.circumstances == now]
        if 1 < len(usable) < _most and all(it.sandboxes for it in usable):
            with suppress(OSError):  # there will be more, and `open` need not wait for this one
                _workers.append(_start_worker())
        return worker


def _after_fork() -> None:
    global _board, _lock
    _lock = RLock()
    while _workers:
        _workers.pop().disown()
    if _board >= 0:
        os.close(_board)
        _board = -1


os.register_at_fork(after_in_child=_after_fork)

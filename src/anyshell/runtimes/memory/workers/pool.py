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
from typing import Any
from weakref import WeakSet

from anyshell.errors import SandboxUnavailable

from .peer import Disconnected, Peer
from .values import Loans, Proxy
from .wire import CHANNEL, FORGET, Channel, Control, socket_pair

_START = """\
import gc, os, sys
gc.disable()
sys.path[:] = sys.argv[1:]
for name in os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else range(1024):
    if int(name) > 4:
        os.closerange(int(name), int(name) + 1)
from anyshell.runtimes.memory.workers.server import main
main()
"""
_NOT_FOR_WORKERS = ("PYTHONPATH", "PYTHONINSPECT", "PYTHONWARNINGS", "PYTHONPROFILEIMPORTTIME")
_HOME = __file__.rsplit(os.sep, 5)[0]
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


def _spawn(*descriptors: int) -> int:
    """The worker imports what this process would, and nothing of the application's own."""
    python = _interpreter()
    folders = [os.path.abspath(it) for it in sys.path if isinstance(it, str)]
    flags = ["-P", f"-Xutf8={sys.flags.utf8_mode}", *["-B"] * sys.dont_write_bytecode]
    environment = {name: it for name, it in os.environ.items() if name not in _NOT_FOR_WORKERS}
    above = [fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 10) for descriptor in descriptors]
    try:
        return os.posix_spawn(
            python,
            [python, *flags, "-c", _START, *folders, *[_HOME] * (_HOME not in folders)],
            environment,
            file_actions=[
                *((os.POSIX_SPAWN_DUP2, it, number) for number, it in enumerate(above, 3)),
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
            ],
            setpgroup=0,  # Ctrl-C is for the application
            setsigmask=(),
        )
    except OSError as error:
        raise CannotStart(f"a worker process could not be started: {error}") from error
    finally:
        for descriptor in above:
            os.close(descriptor)


class Worker(Peer):
    """The application's end of one worker process."""

    most_idle = 64

    def __init__(self) -> None:
        ours, theirs = socket_pair()
        self._lifeline, their_lifeline = socket_pair()
        try:
            self.pid = _spawn(theirs.fileno(), their_lifeline.fileno())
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
        self._is_listening = False

    def call(self, target: Proxy, name: str, args: Any, kwargs: Any = None) -> Any:
        try:
            return self.call_on_new_channel(target, name, args, kwargs)
        except Disconnected:
            raise self.loss() from None

    def wrap(self, socket: _socket.socket) -> Channel:
        self._channels.add(channel := Channel(socket))
        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if allowed != most and 0 < allowed < 4 * len(self._channels) * len(_workers):
            # Each call in progress holds a descriptor, and the application needs its own.
            with suppress(ValueError, OSError):
                raised = 2 * allowed if most < 0 else min(2 * allowed, most)
                resource.setrlimit(resource.RLIMIT_NOFILE, (raised, most))
        return channel

    def take_channel(self) -> Channel:
        if self.fate:
            raise Disconnected
        return super().take_channel()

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
                    _start_thread(self.serve, self.wrap(socket))
                elif kind == FORGET:
                    self.forget(number)

    def is_alive(self) -> bool:
        if not self.fate and self.control.poll(select.POLLHUP, 0):
            self.loss()
        return not self.fate

    def loss(self) -> SandboxUnavailable:
        """What to tell a caller, now that the worker does not answer."""
        with _lock:
            if not self.fate:
                self.fate = f"the worker process that ran this sandbox {self._ending()}; {_LOST}"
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
        self.fate = "this sandbox belongs to the process that this one was forked from"
        for socket in (self._lifeline, self.control, *self._channels):
            socket.close()


def _start_thread(target: Any, *args: object) -> None:
    from threading import Thread

    Thread(target=target, args=args, name="anyshell-callbacks", daemon=True).start()


def _most_workers() -> int:
    if chosen := os.environ.get("ANYSHELL_WORKERS"):
        if not chosen.isdecimal() or not int(chosen):
            raise ValueError(f"ANYSHELL_WORKERS must be a positive number, not {chosen!r}")
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max") as file:
        quota, period = map(int, file.read().split())
        cores = min(cores, -(-quota // period))
    return cores


_workers: list[Worker] = []
_lock = RLock()
_most = 0


def choose_worker(sandbox: int) -> Worker:
    """The least busy worker, or a new one if none is free and there is a core for it."""
    global _most
    with _lock:
        _most = _most or _most_workers()
        worker = min(_workers, key=lambda it: (len(it.running), len(it.sandboxes)), default=None)
        if worker is None or (worker.sandboxes and len(_workers) < _most):
            try:
                _workers.append(worker := Worker())
            except CannotStart:
                if worker is None:
                    raise
        worker.sandboxes.add(sandbox)
        return worker


def _after_fork() -> None:
    global _lock
    _lock = RLock()
    while _workers:
        _workers.pop().disown()


os.register_at_fork(after_in_child=_after_fork)

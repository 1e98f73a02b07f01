"""One machine: its filesystem, its processes, and the calls that enter it."""

from __future__ import annotations

import os
from _thread import allocate_lock
from collections.abc import Callable, Mapping
from importlib import import_module
from time import monotonic
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakSet

from greenlet import getcurrent

from .budget import MIB, Budget, in_mib
from .caches import forget_long_texts
from .descriptors import DeviceFile, OpenFile
from .faults import Killed, LimitExceeded
from .fibres import Loop, this_thread
from .filesystem import FileSystem
from .gauge import MemoryGauge, can_map, return_free_memory
from .nodes import Device, Directory
from .pipes import Pipe
from .process import Main, Process
from .scheduler import LATER_SLICE, NEVER, Hub, Task, Turn
from .signals import SIGKILL

if TYPE_CHECKING:
    from .sockets import Loopback

PROGRAM_MAGIC = b"\x7fELF\0anyshell:"
"""An executable that holds this and a name runs the program of that name, so copies work too."""

_NULL = Device("null")
_MAX_NOTICES = 8
_FRESH = 0.001
"""Seconds for which a reading of the gauge will do."""
_CAREFUL_SLICE = 0.02
_ALWAYS_ALLOWED = 32 * MIB
"""What a sandbox may use even when all of them together have too much."""
_loaded: dict[str, Main] = {}


class _MeteredHub(Hub):
    __slots__ = ("_company_until", "_gauge", "_held", "_read_at", "kernel", "memory")
    _last_to_leave: ClassVar[int] = 0
    """The identity of a machine."""

    def __init__(self, kernel: Kernel, loop: Loop | None) -> None:
        Hub.__init__(self, kernel.turn, loop)
        self.kernel = kernel
        self.memory = 0
        """What the process has grown by while this hub ran, less what went into files."""
        self._gauge: MemoryGauge | None = None
        self._company_until = 0.0

    def measure(self) -> None:
        """The first time starts the gauge, which a short call is spared."""
        kernel = self.kernel
        held = kernel.files.held
        if self._gauge is None:
            self._gauge = MemoryGauge(is_alone=self.loop is not None)
        else:
            grown = max(self._gauge.take() - (held - self._held), -self.memory)
            self.memory += grown
            kernel.memory_used += grown
        self._held: int = held
        self._read_at = monotonic()

    def measure_if_stale(self) -> None:
        if self._gauge is None or monotonic() > self._read_at + _FRESH:
            self.measure()

    def require(self, size: int) -> None:
        """As `Kernel.require_memory`, but what has been freed is first given back."""
        try:
            self.kernel.require_memory(size)
        except LimitExceeded:
            if self.loop is None:
                raise
            return_free_memory()
            self.measure()
            self.kernel.require_memory(size)

    def on_slice(self, task: Task) -> None:
        before = self.memory
        self.on_leave()
        if self.memory > before and task.process is not None:
            try:
                self.require(0)
            except LimitExceeded as reason:
                self.kernel.abort(task.process, reason)

    def on_nap(self) -> None:
        if self.turn.current.hub is self:
            self.on_slice(self.turn.current)

    def on_leave(self) -> None:
        if self.loop is not None:
            # A neighbour would reuse what this hub has freed, and leave it the bill. That is not
            # worth the time to prevent until the bill is large.
            is_careful = self.memory > self.kernel.budget.memory // 8
            is_careful = is_careful and monotonic() < self._company_until
            if is_careful:
                return_free_memory()
            self.slice = _CAREFUL_SLICE if is_careful else LATER_SLICE
            _MeteredHub._last_to_leave = id(self.kernel)
        self.measure()

    def on_resume(self) -> None:
        if self._gauge is not None:
            self._gauge.restart()
            if _MeteredHub._last_to_leave != id(self.kernel):
                self._company_until = monotonic() + 1
            self._held = self.kernel.files.held

    def finish(self) -> None:
        kernel = self.kernel
        if self.memory > _ALWAYS_ALLOWED:
            Kernel.freed += self.memory
            self.measure()
            Kernel.litter += self.memory
        kernel.memory_used -= self.memory
        kernel.hubs.discard(self)
        if kernel.halted:
            kernel.let_go()
        self.leave_turn()
        forget_long_texts()


class Call(_MeteredHub):
    """One entry into the machine from outside, run on the caller's thread or fibre."""

    __slots__ = ("_notices", "context", "outlets", "timed_out")

    def __init__(self, kernel: Kernel, timeout: float | None = None) -> None:
        _MeteredHub.__init__(self, kernel, this_thread.loop)
        self.deadline = NEVER if timeout is None else monotonic() + timeout
        self.timed_out = False
        self.context: Any = None
        """The caller's context variables, for its own code that the call runs."""
        self.outlets: tuple[OpenFile, ...] = ()
        """The caller's standard output and error."""
        self._notices: tuple[str, ...] = ()

    def notify(self, line: str) -> None:
        """Puts a line on the caller's standard error, once."""
        if self.outlets and line not in self._notices and len(self._notices) < _MAX_NOTICES:
            self._notices += (line,)
            self.outlets[-1].write(line.encode("utf-8", "surrogateescape"))

    def signal(self, number: int) -> None:
        """Signals every process of this call. Needs the turn: from outside, `post` it."""
        for process in list(self.kernel.processes.values()):
            if process.origin is self:
                process.signal(number)

    def on_deadline(self) -> None:
        self.timed_out = True
        self.signal(SIGKILL)

    def execute(
        self, process: Process, main: Main, *, stays: bool, last: Callable[[], object]
    ) -> int:
        """Runs `main` as `process` and returns its status.

        A process that `stays` can run again. `last` runs before anything else can.
        """
        status = 128 + SIGKILL

        def body() -> None:
            nonlocal status
            try:
                status = process.attempt(main)
            finally:
                if stays:
                    process.reap()
                else:
                    process.exit(status)
                self.live -= 1

        kernel = self.kernel
        self.take_turn()
        try:
            kernel.hubs.add(self)
            kernel.called_at = monotonic()
            kernel.processes[process.pid] = process
            process.origin = self
            process.task = Task(self, body)
            if kernel.halted:
                process.signal(SIGKILL)
            try:
                self.run()
            except (
                BaseException
            ):  # from the caller's code or a second Ctrl-C: leave nothing running
                self.take_turn()
                self.signal(SIGKILL)
                self.ready.extend(self._stranded())
                self.run()
                raise
        finally:
            self.deadline = NEVER
            last()
            self.finish()
        return status

    def _stranded(self) -> list[Task]:
        """Tasks that an exception in the hub took off the queue before they could run."""
        tasks = {process.task for process in self.kernel.processes.values()}
        ours = [task for task in tasks if task.hub is self and not task.greenlet.dead]
        self.live = len(ours)
        return [task for task in ours if task not in self.ready]


class Kernel:
    in_worker: ClassVar[WeakSet[Kernel]] = WeakSet()
    """Every machine of this process, if it is a worker."""
    with_jobs: ClassVar[set[Kernel]] = set()
    """Those of them that have had a background job since the worker last looked."""
    shortage: ClassVar[str] = ""
    """Set by the worker, while all sandboxes together have too much memory."""
    freed: ClassVar[int] = 0
    """About how much memory large calls and closed machines had, since the worker last tidied."""
    litter: ClassVar[int] = 0
    """How much of that may be waiting for the garbage collector."""

    def __init__(
        self,
        files: FileSystem,
        programs: Mapping[str, str | Main],
        budget: Budget,
        options: Mapping[str, Any],
    ) -> None:
        self.files = files
        self.programs = programs
        """By name: the function, or "module:function" to import when it is first run."""
        self.budget = budget
        self.largest_value = budget.largest_value
        self.modest_value = budget.memory // 64
        """A value this small is left to the gauge, which notices it within a slice."""
        self.options = options
        """Settings of the sandbox that programs read, such as its `network`."""
        self.turn = Turn()
        self.processes: dict[int, Process] = {}
        self.hubs: set[Hub] = set()
        self.fifos: dict[int, Pipe] = {}
        self.loopback: Loopback | None = None
        self.last_pid = 99
        self.memory_used = 0
        self.halted = False
        self.called_at = 0.0
        self.notices: list[str] = []
        """For the next call to bring back."""
        if this_thread.loop is not None:
            Kernel.in_worker.add(self)

    def program(self, content: bytes) -> Main | None:
        """The program that an executable file with this content stands for."""
        if not content.startswith(PROGRAM_MAGIC):
            return None
        found = self.programs.get(content[len(PROGRAM_MAGIC) :].decode(errors="replace"))
        if not isinstance(found, str):
            return found
        if found not in _loaded:
            module, _, function = found.partition(":")
            _loaded[found] = getattr(import_module(module), function)
        return _loaded[found]

    def fork(self) -> Kernel:
        """A machine with a copy of these files and no processes."""
        twin = Kernel(self.files.fork(), self.programs, self.budget, self.options)
        twin.last_pid = self.last_pid
        return twin

    def null(self) -> OpenFile:
        """`/dev/null`, open both ways."""
        return DeviceFile(self.turn, os.O_RDWR, _NULL)

    def require_memory(self, size: int) -> None:
        if self.memory_used + size > self.budget.memory:
            raise LimitExceeded("memory", in_mib(self.budget.memory))
        if Kernel.shortage and self.memory_used + size > _ALWAYS_ALLOWED:
            raise LimitExceeded("memory", Kernel.shortage)

    def admit(self, process: Process, size: int) -> None:
        """Refuses a large value before it is made, since the gauge would see it too late."""
        if size > self.largest_value:
            raise LimitExceeded("memory", f"one value may hold {in_mib(self.largest_value)}")
        if isinstance(hub := process.task.hub, _MeteredHub):
            hub.measure_if_stale()
            hub.require(size)
        else:
            self.require_memory(size)

    def abort(self, process: Process, reason: LimitExceeded) -> None:
        """Ends the whole call that `process` belongs to: its loop or its siblings would go on."""
        assert process.origin is not None
        process.origin.notify(f"{process.name}: {reason}\n")
        process.origin.signal(SIGKILL)

    def make_room(self, parent: Process) -> None:
        """At the process limit: lets jobs that are ready finish, else ends the flood."""
        parent.sleep(0.02)
        if len(self.processes) >= self.budget.processes:
            self.abort(parent, LimitExceeded("processes", str(self.budget.processes)))
            parent.task.raise_pending()

    def start_job(self, process: Process, main: Main) -> None:
        """Runs a process that may outlive its call: as a fibre in a worker, else on a thread."""
        try:
            # Killing it later is not enough: the next job would reuse its memory, unseen.
            self.require_memory(self.modest_value)
        except LimitExceeded:
            process.exit(128 + SIGKILL)
            raise
        hub = _MeteredHub(self, Loop.current)

        def body() -> None:
            try:
                process.call(main)
            finally:
                hub.live -= 1

        def run() -> None:
            hub.take_turn()
            hub.greenlet = getcurrent()
            task.greenlet = type(hub.greenlet)(body)
            try:
                if (call := process.origin) and call in self.hubs:  # it may be behind a flood
                    call.attend(monotonic())
                hub.measure()
                hub.run()
            finally:
                hub.finish()

        doomed = process.task.pending
        task = process.task = Task(hub, body)
        if self.halted or (isinstance(doomed, Killed) and doomed.signal == SIGKILL):
            process.signal(SIGKILL)
        if hub.loop is not None:
            hub.share = self.turn.busy_jobs
            hub.loop.start(run, self.turn)
            Kernel.with_jobs.add(self)
        elif not self._start_thread(hub, run):
            process.exit(128 + SIGKILL)
            raise LimitExceeded("processes", "the host has no more threads")
        self.hubs.add(hub)

    def _start_thread(self, hub: Hub, run: Callable[[], None]) -> bool:
        from threading import Thread

        def run_in_turn() -> None:
            self.turn.redeem(ticket)
            hub.holds_turn = True
            run()

        if not can_map(8 * MIB):
            return False
        self.turn.enqueue(ticket := allocate_lock())
        try:
            Thread(target=run_in_turn, name="anyshell-job", daemon=True).start()
        except RuntimeError:
            self.turn.withdraw(ticket)
            return False
        return True

    def halt(self) -> None:
        """From any thread, without waiting: kills every process, now and from now on."""
        self.halted = True
        for hub in list(self.hubs):
            hub.post(self._kill_all)
        self.let_go()

    def let_go(self) -> None:
        """Frees a halted machine's files now. Cycles would keep them until a full collection."""
        if not self.hubs:
            Kernel.freed += self.files.held
            self.files = FileSystem(Directory(0o755), 0)
            idle, self.processes = self.processes, {}
            for process in list(idle.values()):
                process.fds, process.handlers = {}, {}

    def _kill_all(self) -> None:
        for process in list(self.processes.values()):
            process.signal(SIGKILL)

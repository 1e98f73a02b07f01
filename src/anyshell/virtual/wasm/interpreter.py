"""One running interpreter: its memory, its threads, and the process that waits for them.

Each of the guest's threads is a host thread with an instance of its own over the one memory. It
holds the sandbox's turn only during a system call, so the sandbox runs on while it computes. As
the guests were compiled without atomics, only the thread at the head of `Interpreter.queue` may
execute, and it gives way where it blocks. CPython blocks only with its global lock released.
"""

from __future__ import annotations

import _thread
import re
import struct
from collections import deque
from collections.abc import Callable, Sequence
from errno import EAGAIN, EINTR
from time import monotonic, thread_time_ns
from typing import Any, NamedTuple, TypeVar

from anyshell.virtual.kernel import Exit, Killed, LimitExceeded, OpenFile, Process, os_error
from anyshell.virtual.kernel.budget import MIB
from anyshell.virtual.kernel.gauge import can_map, expect_growth
from anyshell.virtual.kernel.scheduler import NEVER, Hub, Task
from anyshell.virtual.kernel.signals import SIGALRM, SIGKILL, SIGPIPE, SIGSEGV

from .engine import PAGE, THREAD_STACK, Image, Instance, Memory, Stopped
from .writer import STOP_FLAG, TICK_FLAG

T = TypeVar("T")
Handlers = dict[int, Callable[[int], object] | None]

_STARTING_COST = 4 * MIB
_WORTH_WAITING_FOR = 64 * MIB
_TICK = 0.005
_RESCUE_TIME = 0.1
_stack_size_lock = _thread.allocate_lock()


class HostCall(NamedTuple):
    handler: Callable[..., int | None]
    end: int
    """One past the last argument that the handler takes."""
    uses_kernel: bool
    fail: Callable[[Thread, Exception], int]
    """Gives the result when the handler has raised `OSError` or met a bad argument."""


class _ThreadTask(Task):
    __slots__ = ("thread",)
    thread: Thread

    def suspend(self, until: float = NEVER) -> None:
        queue = self.thread.interpreter.queue
        self.thread.give_way()
        Task.suspend(self, until)
        queue.append(self.thread)
        self.thread.wait_to_run()


class Thread:
    """One thread of the guest. Handlers of host calls get it as their first argument."""

    instance: Instance

    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self.memory = interpreter.memory
        self.process = process = interpreter.process
        """For files and attributes. It runs on another task, so it must never wait."""
        self.waiter = Process(process.kernel, process.argv, process.env, process.cwd)
        """Stands in for the process wherever this thread waits."""
        self.waiter.origin = process.origin
        self.waiter.fds = process.fds
        self.waiter.handlers[SIGPIPE] = interpreter.raise_signal
        self.scratch = 0
        """The address of a little room for results that C returns by pointer."""
        self.is_main = not interpreter.threads
        self.task: Task | None = None
        self.asked_to_yield = False
        self.replies: deque[bytes] = deque(maxlen=8)
        """A stack, as a signal's handler may ask before the last answer has been read."""
        self._rescue_until = 0.0
        self._time_counted = 0

    def run(self, entry: Callable[[Thread], object]) -> None:
        """The whole life of the host thread."""

        def body() -> None:
            try:
                self._execute(entry)
            finally:
                self.give_way()
                self.interpreter.threads.remove(self)
                self.process.task.wake()
                hub.live -= 1

        hub = Hub(self.process.kernel.turn)
        hub.take_turn()
        task = self.task = self.waiter.task = _ThreadTask(hub, body)
        task.thread, task.process = self, self.waiter
        try:
            hub.run()
        finally:
            hub.leave_turn()
            self._close_instance()
            del task.thread, self.waiter.task  # frees the memory now, without the collector
            task.process = self.task = None

    def _execute(self, entry: Callable[[Thread], object]) -> None:
        interpreter = self.interpreter
        self.wait_to_run()
        self.waiter.leave_turn()
        try:
            self.instance = Instance(interpreter.image, self.memory, self)
            entry(self)
        except BaseException as error:
            self.waiter.take_turn()
            interpreter.stop(error)
            flush, interpreter.flush = interpreter.flush, 0
            if flush and not isinstance(interpreter.outcome, Exit):
                self._rescue_output(flush)
        finally:
            self._close_instance(len(self.memory.view) > _WORTH_WAITING_FOR)
            self.waiter.take_turn()

    def _close_instance(self, now: bool = True) -> None:
        """The last instance frees the memory. A call waits for that only if there is much."""
        if now and hasattr(self, "instance"):
            self.instance.close()
            del self.instance

    def _rescue_output(self, flush: int) -> None:
        """Has a guest that was stopped in mid-step flush what it printed, if it still can."""
        self._rescue_until = monotonic() + _RESCUE_TIME
        self.memory.view[STOP_FLAG] = 0
        self.waiter.leave_turn()
        try:
            self.instance.call("call_from_anywhere", flush)
        except (Exception, Killed, Exit):
            pass

    def processor_time(self) -> int:
        """Of all the interpreter's threads, in nanoseconds."""
        counted, self._time_counted = self._time_counted, thread_time_ns()
        self.interpreter.processor_time += self._time_counted - counted
        return self.interpreter.processor_time

    def give_way(self) -> None:
        self.processor_time()
        queue = self.interpreter.queue
        queue.popleft()
        if queue and queue[0].task is not None:
            queue[0].task.wake()

    def wait_to_run(self) -> None:
        interpreter = self.interpreter
        while interpreter.queue[0] is not self:
            interpreter.request_tick()
            Task.suspend(self.waiter.task)

    def wait(
        self, until: float = NEVER, files: Sequence[OpenFile] = (), children: Sequence[Process] = ()
    ) -> None:
        """Blocks as `Process.poll` does, but a signal for the guest interrupts the call."""
        if self.is_interrupted():
            raise os_error(EINTR)
        self.waiter.poll(files, children, until)

    def is_interrupted(self) -> bool:
        return self.is_main and bool(self.interpreter.signals)

    def on_call(self, arguments: tuple[int, ...]) -> int:
        interpreter = self.interpreter
        handler, end, uses_kernel, fail = interpreter.calls[arguments[0]]
        if uses_kernel:
            self.waiter.take_turn()
        try:
            if interpreter.outcome is not None:
                self._check_stopped()
            result = handler(self, *arguments[1:end]) or 0
        except (OSError, ValueError, OverflowError, struct.error) as error:
            result = fail(self, error)
        finally:
            if uses_kernel:
                self.waiter.leave_turn()
        if interpreter.outcome is not None:
            self._check_stopped()
        elif interpreter.signals:
            self._deliver_signals()
        return result

    def grow_memory(self, pages: int) -> int:
        """Stands for the instruction, so that the sandbox's limit covers all its guests."""
        before = len(self.memory.view) // PAGE
        if pages < 0:
            return -1
        try:
            self.interpreter.charge(pages * PAGE)
            self.memory.grow(pages * PAGE)
        except (LimitExceeded, MemoryError) as error:
            self.notify(str(error) or "memory limit exceeded (2 GiB for one interpreter)")
            return -1
        return before

    def notify(self, message: str) -> None:
        """Tells the caller, even if the program catches the error that follows."""
        if self.process.origin is not None:
            self.process.origin.notify(f"{self.process.name}: {message}\n")

    def on_tick(self) -> None:
        """As after any call, signals are then delivered."""
        interpreter = self.interpreter
        self.memory.view[TICK_FLAG] = 0
        is_wanted = len(interpreter.queue) > 1 and interpreter.outcome is None
        if is_wanted and interpreter.ask_to_yield is not None:
            interpreter.ask_to_yield(self)

    def is_rescuing(self) -> bool:
        return monotonic() <= self._rescue_until

    def _check_stopped(self) -> None:
        if not self.is_rescuing():
            raise Stopped

    def _deliver_signals(self) -> None:
        signals = self.interpreter.signals
        while signals:
            self.instance.call("deliver_signal", signals.popleft())


_ON_TICK = HostCall(Thread.on_tick, 1, False, lambda *_: 0)


class Interpreter:
    def __init__(self, process: Process, image: Image, calls: Sequence[HostCall]) -> None:
        self.process = process
        self.image = image
        self.calls = [*calls, _ON_TICK]  # its number is -1
        self.memory = Memory(image)
        self.threads: list[Thread] = []
        self.queue: deque[Thread] = deque()
        """The threads that could run. The first one does."""
        self.outcome: BaseException | None = None
        """Why the guest is stopping, once it is."""
        self.flush = 0
        """What `call_from_anywhere` is to call if the guest is stopped before its end."""
        self.ask_to_yield: Callable[[Thread], None] | None = None
        """Makes the running thread wait soon, as others could run."""
        self.signals: deque[int] = deque()
        self.processor_time = 0
        self.alarm = NEVER
        self.alarm_interval = 0.0
        self.parts: dict[object, Any] = {}
        self.cleanups: list[Callable[[], object]] = []
        self._charged = 0
        self._ticking = False

    def part(self, kind: Callable[[Interpreter], T]) -> T:
        """The state that one group of host calls keeps, made when it is first needed."""
        if kind not in self.parts:
            self.parts[kind] = kind(self)
        part: T = self.parts[kind]
        return part

    def charge(self, size: int) -> None:
        """Counts memory against the sandbox's limit until the interpreter ends."""
        kernel = self.process.kernel
        kernel.require_memory(size)
        kernel.memory_used += size
        self._charged += size
        expect_growth(size)

    def start_thread(self, entry: Callable[[Thread], object]) -> None:
        if len(self.threads) >= self.process.kernel.budget.processes:
            raise os_error(EAGAIN)
        if not can_map(THREAD_STACK):
            if self.threads:
                raise os_error(EAGAIN)
            raise LimitExceeded("processes", "the host has no room for another interpreter")
        thread = Thread(self)
        with _stack_size_lock:
            usual = _thread.stack_size(THREAD_STACK)
            try:
                _thread.start_new_thread(thread.run, (entry,))
            except RuntimeError:
                raise os_error(EAGAIN) from None
            finally:
                _thread.stack_size(usual)
        self.threads.append(thread)
        self.queue.append(thread)

    def raise_signal(self, number: int) -> None:
        """A signal from the guest to itself. If it is fatal, the guest takes no further step."""
        self.process.signal(number)
        if self.process.task.pending is not None:
            self.stop(self.process.task.pending)

    def note_signal(self, number: int) -> None:
        if number not in self.signals:
            self.signals.append(number)
        if self.threads and self.threads[0].task is not None:
            self.threads[0].task.wake()
        self.request_tick()

    def request_tick(self) -> None:
        if not self._ticking:
            self.process.task.wake()

    def stop(self, reason: BaseException) -> None:
        """Needs the turn. The first reason stands."""
        if self.outcome is None:
            self.outcome = reason
        for thread in self.threads:
            if thread.task is not None:
                thread.waiter.signal(SIGKILL)
        self.request_tick()

    def run(self, entry: Callable[[Thread], object], handlers: Handlers) -> int:
        """Runs `entry` on the guest's main thread, and returns the status that it exits with."""
        process = self.process
        inherited, process.handlers = process.handlers, handlers | process.handlers
        try:
            self.charge(_STARTING_COST + self.image.growth)
            self.start_thread(entry)
            self._supervise()
        finally:
            process.handlers = inherited
            process.kernel.memory_used -= self._charged
            expect_growth(-self._charged)
            for cleanup in self.cleanups:
                cleanup()
            if not self.threads:
                self.memory.close()
        outcome, self.outcome = self.outcome, None
        if isinstance(outcome, Stopped):
            import logging

            logging.getLogger("anyshell").debug("the interpreter crashed: %s", outcome)
            exhausted = re.search("call stack exhausted|wasm address 0xfff", str(outcome))
            process.report("stack overflow" if exhausted else "the interpreter crashed")
            return 128 + SIGSEGV
        if isinstance(outcome, Exit):
            return outcome.status
        if outcome is not None:
            raise outcome
        return 0

    def _supervise(self) -> None:
        """Waits for the threads. While one of them must be interrupted, it raises the flags."""
        task = self.process.task
        interruption: BaseException | None = None
        while self.threads:
            urgent = self.outcome is not None or bool(self.signals)
            if urgent or (self._ticking and len(self.queue) > 1):
                self.memory.view[TICK_FLAG] = 1
            if self.outcome is not None and not any(map(Thread.is_rescuing, self.threads)):
                self.memory.view[STOP_FLAG] = 1
            self._ticking = urgent or len(self.queue) > 1
            until = monotonic() + _TICK if self._ticking else self.alarm
            try:
                (task.suspend if interruption else task.block)(until)
                if monotonic() >= self.alarm:
                    self.alarm += self.alarm_interval or NEVER
                    self.process.signal(SIGALRM)
                if task.pending is not None and interruption is None:
                    task.raise_pending()
            except BaseException as error:
                interruption = error
                self.stop(error)
        if interruption is not None:
            self.outcome = interruption

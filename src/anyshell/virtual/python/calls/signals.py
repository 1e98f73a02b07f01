"""Handlers, masks and timers of signals."""

from __future__ import annotations

from errno import EINVAL
from time import monotonic

from anyshell.virtual.kernel import Process, os_error
from anyshell.virtual.kernel.scheduler import NEVER
from anyshell.virtual.kernel.signals import SIGABRT, SIGKILL
from anyshell.virtual.wasm.interpreter import Handlers, Interpreter, Thread

from .services import service
from .table import replaces

_SIGSTOP = 19
_CATCHABLE = frozenset(range(1, 65)) - {SIGKILL, _SIGSTOP}


class _Mask:
    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self.blocked: set[int] = set()
        self.handlers: Handlers = {}
        """Of the blocked signals, as they will be again."""
        self.pending: set[int] = set()

    def hold(self, number: int) -> None:
        self.pending.add(number)
        for thread in self.interpreter.threads:
            if thread.task is not None:
                thread.task.wake()

    def change(self, process: Process, blocked: set[int]) -> None:
        released, added, self.blocked = self.blocked - blocked, blocked - self.blocked, blocked
        for number in added:
            if number in process.handlers:
                self.handlers[number] = process.handlers[number]
            process.handlers[number] = self.hold
        for number in sorted(released):
            del process.handlers[number]
            if number in self.handlers:
                process.handlers[number] = self.handlers.pop(number)
            if number in self.pending:
                self.pending.remove(number)
                self.interpreter.raise_signal(number)


@replaces("abort")
def abort(thread: Thread) -> None:
    if thread.process.handlers.get(SIGABRT):
        thread.instance.call("deliver_signal", SIGABRT)  # for faulthandler
        thread.waiter.take_turn()
    thread.process.handlers.pop(SIGABRT, None)
    raise_signal(thread, SIGABRT)


@replaces("raise")
def raise_signal(thread: Thread, number: int) -> None:
    thread.interpreter.raise_signal(number)


@replaces("catch_signal")
def catch_signal(thread: Thread, number: int, handler: int) -> None:
    """CPython keeps the handlers, and itself drops a signal that its program ignores."""
    if number not in _CATCHABLE:
        raise ValueError
    mask = thread.interpreter.part(_Mask)
    handlers = mask.handlers if number in mask.blocked else thread.process.handlers
    if handler:
        handlers[number] = thread.interpreter.note_signal
    else:
        handlers.pop(number, None)


@service
def block_signals(thread: Thread, numbers: list[int]) -> None:
    thread.interpreter.part(_Mask).change(thread.process, {*numbers} & _CATCHABLE)


@service
def pending_signals(thread: Thread) -> set[int]:
    return thread.interpreter.part(_Mask).pending


@service
def take_signal(thread: Thread, numbers: list[int], patience: float) -> int:
    """Waits for one of them, and gives 0 if none comes."""
    mask, until = thread.interpreter.part(_Mask), monotonic() + patience
    added = ({*numbers} & _CATCHABLE) - mask.blocked
    mask.change(thread.process, mask.blocked | added)
    try:
        while not (arrived := mask.pending.intersection(numbers)):
            if monotonic() >= until:
                return 0
            thread.wait(until)
        mask.pending.remove(min(arrived))
        return min(arrived)
    finally:
        mask.change(thread.process, mask.blocked - added)


@service
def set_alarm(thread: Thread, delay: float | None, interval: float) -> tuple[float, float]:
    """Returns the time that was left, and the old interval. A delay of `None` only asks."""
    interpreter, now = thread.interpreter, monotonic()
    old = 0.0 if interpreter.alarm == NEVER else max(interpreter.alarm - now, 1e-6)
    answer = old, interpreter.alarm_interval
    if delay is not None:
        if not (delay >= 0 and interval >= 0):
            raise os_error(EINVAL)
        interpreter.alarm = now + delay if delay else NEVER
        interpreter.alarm_interval = max(float(interval), 0.001) if interval else 0.0
        thread.process.task.wake()
    return answer


@service
def pause(thread: Thread) -> None:
    while not thread.is_interrupted():
        thread.wait()

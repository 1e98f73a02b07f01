"""Interrupts a step that runs on without polling, so that it holds up no one and can be stopped.

A timer ticks while the loop is busy. Python runs its handler between any two instructions, and
within long native steps such as a regular expression's search.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # without `signal`'s slow enums
import gc
import os
from itertools import count
from types import FrameType

from greenlet import getcurrent

from anyshell.virtual import kernel
from anyshell.virtual.kernel.fibres import Loop, this_thread

from .board import PULSE, Row

_TICK = 0.02
_OVERRUNS_TO_POLL = 3

_KERNEL = os.path.dirname(kernel.__file__)
_VIRTUAL = os.path.dirname(_KERNEL)
_RUNTIME = os.path.dirname(os.path.dirname(__file__))
_OURS = os.path.dirname(_VIRTUAL)
_SHARED_BY_SANDBOXES = (
    os.path.dirname(__file__),
    f"{_RUNTIME}/hosted.py",
    f"{_VIRTUAL}/wasm",
    *(f"{_KERNEL}/{name}.py" for name in ("fibres", "scheduler", "scratch", "gauge", "machine")),
)
_SHARED_BY_PROCESSES = (_KERNEL, _RUNTIME, f"{_OURS}/sandbox")


def _innermost_of_ours(frame: FrameType | None) -> str | None:
    """Its file. `None` within an import or a lock, which tell threads apart but not fibres."""
    found = None
    while frame is not None:
        name = frame.f_code.co_filename
        if name.startswith("<frozen importlib") or (not found and name.endswith("/threading.py")):
            return None
        if not found and name.startswith(_OURS):
            found = name
        frame = frame.f_back
    return found


class Preemption:
    def __init__(self, loop: Loop, row: Row) -> None:
        self._loop = loop
        self._row = row
        self._pulses = count(1)
        self._last_began = 0.0
        self._is_collecting = False
        loop.on_busy = self._start
        gc.callbacks.append(self._on_collection)
        _signal.signal(_signal.SIGALRM, self._on_tick)

    def _on_collection(self, phase: str, _: object) -> None:
        """The collector keeps its lists on the C stack, which a switch of greenlets moves."""
        self._is_collecting = phase == "start"

    def _start(self) -> None:
        self._row[PULSE] = next(self._pulses)
        _signal.setitimer(_signal.ITIMER_REAL, _TICK, _TICK)

    def _on_tick(self, _: int, frame: FrameType | None) -> None:
        loop = self._loop
        self._row[PULSE] = next(self._pulses)
        began, self._last_began = self._last_began, loop.began
        if began != loop.began:
            return
        if loop.running is None:
            _signal.setitimer(_signal.ITIMER_REAL, 0)
            self._row[PULSE] = 0
            loop.on_busy = self._start
        elif not self._is_collecting and getcurrent() is not loop.greenlet:
            place = _innermost_of_ours(frame)
            if place is not None and not place.startswith(_SHARED_BY_SANDBOXES):
                self._interrupt(may_poll=not place.startswith(_SHARED_BY_PROCESSES))

    def _interrupt(self, *, may_poll: bool) -> None:
        """First other sandboxes run. If the step goes on, it is made to poll where it stands."""
        loop, turn = self._loop, this_thread.turn
        if turn is None or turn.current.greenlet is not getcurrent():
            loop.give_way(turn or loop.share)
            return
        task = turn.current
        task.overruns += 1
        if may_poll and task.overruns >= _OVERRUNS_TO_POLL:
            task.pause()
        else:
            task.hub.on_leave()
            loop.give_way(task.hub.share)
            task.hub.on_resume()

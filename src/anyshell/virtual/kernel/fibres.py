"""Lets one thread run the calls and background jobs of many sandboxes, each on a greenlet.

A worker process runs everything this way. As only one sandbox runs at a time, the process's growth
is that sandbox's own, and the loop can let whoever has had the least time go next.
"""

from __future__ import annotations

import os
import select
from _thread import _local
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from heapq import heapify, heappop, heappush
from itertools import count
from operator import attrgetter
from time import monotonic
from typing import Any

from greenlet import getcurrent, greenlet

SLICE = 0.01
NEVER = float("inf")
_LONGEST_WAIT = 3600.0


class _ThisThread(_local):
    turn: Any = None
    """That of the sandbox which the thread is running."""
    loop: Loop | None = None
    """Set on the thread that runs the loop."""


this_thread = _ThisThread()


class Share:
    """One sandbox's claim on the loop, however many jobs it has."""

    __slots__ = ("time_used",)

    def __init__(self) -> None:
        self.time_used = 0.0


class Bell:
    """What a fibre waits on. It has the methods of the held lock that a thread would use."""

    __slots__ = ("_loop", "is_rung", "share", "waiter")

    def __init__(self, loop: Loop, share: Share) -> None:
        self._loop = loop
        self.share = share
        self.is_rung = False
        self.waiter: greenlet | None = None

    def acquire(self, timeout: float = NEVER) -> None:
        """Waits for `release`, which may have come already."""
        if not self.is_rung:
            self._loop.park(self, timeout)
        self.is_rung = False

    def release(self) -> None:
        """From any thread."""
        if not self.is_rung:
            self.is_rung = True
            self._loop.wake(self)


class Loop:
    """Fibres that wait for input run as soon as it comes, so a new call goes ahead of long ones."""

    current: Loop | None = None
    """The loop of this process, if it is a worker."""

    def __init__(self) -> None:
        self.greenlet = getcurrent()
        self.running: greenlet | None = None
        self.share: Share | None = None
        """Whose time is being spent."""
        self.began = 0.0
        """When the running fibre was last resumed."""
        self.last_taken: Any = None
        """The turn that the running fibre took last."""
        self.crowd = 0
        """About how many fibres are ready to run."""
        self.on_busy: Callable[[], object] | None = None
        """Called, and forgotten, before the next fibre runs."""
        self._ready: dict[Share, deque[greenlet]] = {}
        self._least_used = 0.0
        self._urgent: deque[Callable[[], object]] = deque()
        self._rung: deque[Bell] = deque()
        self._timers: list[list[Any]] = []
        self._dead_timers = 0
        self._order = count()
        self._anyone = Share()
        self._is_asleep = False
        self._poller: Any = select.epoll() if hasattr(select, "epoll") else select.poll()
        self._unit = 1 if hasattr(select, "epoll") else 1000
        self._watched: dict[int, int] = {}
        self._waiting: dict[int, greenlet] = {}
        self._alarm, self._alarm_button = os.pipe()
        os.set_blocking(self._alarm_button, False)
        self._poller.register(self._alarm, select.POLLIN)

    def bell(self, share: Share | None = None) -> Bell:
        return Bell(self, share or self._anyone)

    def start(self, body: Callable[[], object], share: Share | None = None) -> None:
        """From any thread. One share's fibres begin in the order that they were started."""
        bell = self.bell(share)
        bell.waiter = body  # type: ignore[assignment]  # a greenlet is made on its own thread
        bell.release()

    def start_now(self, body: Callable[[], object]) -> None:
        """From a fibre, for one that is to wait for input: it goes ahead of all that are ready."""
        self._urgent.append(body)

    def wake(self, bell: Bell) -> None:
        self._rung.append(bell)
        if self._is_asleep:
            self._is_asleep = False
            with suppress(BlockingIOError):
                os.write(self._alarm_button, b"!")

    def park(self, bell: Bell, timeout: float) -> None:
        bell.waiter = getcurrent()
        if timeout == NEVER:
            self._leave()
            return
        timer = [monotonic() + timeout, next(self._order), bell]
        heappush(self._timers, timer)
        self._leave()
        if timer[2] is not None:
            timer[2] = None
            self._dead_timers += 1
            if self._dead_timers > 64 + len(self._timers) // 2:
                self._timers = [timer for timer in self._timers if timer[2] is not None]
                heapify(self._timers)
                self._dead_timers = 0

    def give_way(self, share: Share | None = None) -> None:
        """Lets others run, those of the same share first."""
        self._collect()
        self._enqueue(getcurrent(), share or self._anyone)
        self._leave()

    def wait_for(self, descriptor: int, event: int) -> None:
        """Until `select.POLLIN` or `select.POLLOUT`. One fibre at a time for a descriptor."""
        watched = self._watched.get(descriptor)
        if watched != event:
            (self._poller.register if watched is None else self._poller.modify)(descriptor, event)
            self._watched[descriptor] = event
        self._waiting[descriptor] = getcurrent()
        self._leave()

    def forget(self, descriptor: int) -> None:
        """Before it is closed."""
        if self._watched.pop(descriptor, None) is not None:
            self._poller.unregister(descriptor)

    def _leave(self) -> None:
        turn, taken = this_thread.turn, self.last_taken
        if taken is not None and not taken.is_ours():
            taken = None
        this_thread.turn = self.last_taken = None
        self.greenlet.switch()
        this_thread.turn, self.last_taken = turn, taken

    def _enqueue(self, fibre: greenlet, share: Share) -> None:
        if share not in self._ready:
            # Time spent idle buys a place at the front, not the right to keep it.
            share.time_used = max(share.time_used, self._least_used - SLICE)
            self._ready[share] = deque()
        self._ready[share].append(fibre)

    def _collect(self) -> None:
        while self._rung:
            bell = self._rung.popleft()
            if bell.is_rung and (waiter := bell.waiter) is not None:
                bell.waiter = None
                if not isinstance(waiter, greenlet):
                    waiter = greenlet(waiter, self.greenlet)
                self._enqueue(waiter, bell.share)

    def _resume(self, fibre: greenlet, share: Share | None) -> None:
        if self.on_busy is not None:
            on_busy, self.on_busy = self.on_busy, None
            on_busy()
        self.share, self.began, self.running = share, monotonic(), fibre
        fibre.switch()
        self.running = self.last_taken = None

    def run(self) -> None:
        """For the life of the process. An exception that leaves a fibre ends it."""
        Loop.current = this_thread.loop = self
        while True:
            events = self._poll()
            self.crowd = len(events) + len(self._ready)
            for descriptor, _ in events:
                if descriptor in self._waiting:
                    self._resume(self._waiting.pop(descriptor), None)
                elif descriptor == self._alarm:
                    os.read(descriptor, 4096)
                else:
                    self.forget(descriptor)
            while self._urgent:
                self.crowd = len(self._urgent) + len(self._ready)
                self._resume(greenlet(self._urgent.popleft()), None)
            if self._timers:
                self._ring_timers()
            if self._rung or self._ready:
                self._run_ready()

    def _poll(self) -> list[tuple[int, int]]:
        self._is_asleep = True
        if self._ready or self._rung or self._urgent:
            timeout = 0.0
        elif self._timers:
            timeout = min(max(0.0, self._timers[0][0] - monotonic()), _LONGEST_WAIT)
        else:
            timeout = -1.0
        events: list[tuple[int, int]] = self._poller.poll(timeout * self._unit)
        self._is_asleep = False
        return events

    def _ring_timers(self) -> None:
        now = monotonic()
        while self._timers and self._timers[0][0] <= now:
            timer = heappop(self._timers)
            bell, timer[2] = timer[2], None
            if bell is None:
                self._dead_timers -= 1
            else:
                bell.release()

    def _run_ready(self) -> None:
        """Until none is ready, or it is time to look for input again."""
        ready, until = self._ready, monotonic() + SLICE / 8
        self._collect()
        while ready:
            share = min(ready, key=attrgetter("time_used"))
            self._least_used = max(self._least_used, share.time_used)
            self.crowd = len(ready) + len(ready[share])
            fibre = ready[share].popleft()
            if not ready[share]:
                del ready[share]
            self._resume(fibre, share)
            now = monotonic()
            share.time_used += now - self.began
            if now > until:
                return
            self._collect()

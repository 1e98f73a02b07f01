"""Runs a sandbox's tasks one at a time.

A task is a greenlet, and a hub runs the tasks of one call, or of one thing that may outlive a call,
such as a background job. In a worker process each hub is a fibre of the one loop; elsewhere it has
a thread, for a call the caller's. Hubs take turns, so kernel code needs no other lock: it is
interrupted only where it blocks or polls.
"""

from __future__ import annotations

import sys
from _thread import LockType, RLock, allocate_lock
from collections import deque
from collections.abc import Callable
from operator import attrgetter
from time import monotonic
from typing import Any, TypeVar

from greenlet import _greenlet, getcurrent, greenlet

from .faults import Killed
from .fibres import NEVER as NEVER
from .fibres import SLICE as SLICE
from .fibres import Bell, Loop, Share
from .fibres import this_thread as this_thread

# When a thread ends, this clean-up scans the whole heap for holders of its main greenlet, and
# frees it if a hub that holds it is being collected just then, which crashes the interpreter.
_greenlet.enable_optional_cleanup(False)

T = TypeVar("T")

_LONGEST_NAP = 3600.0
_FRAMES_A_STACK = 250
_MOST_SPARES = 8
_CROWD = 4
LATER_SLICE = 0.004
"""In a worker, this is how long a new call may wait for one that has run a while."""


def new_bell(share: Share | None = None) -> Bell | LockType:
    """For the fibre or thread that calls this to `acquire`, once another has called `release`."""
    if this_thread.loop is not None:
        return this_thread.loop.bell(share)
    bell = allocate_lock()
    bell.acquire()
    return bell


class Turn(Share):
    """A first-come, first-served lock, so that jobs start in the order that they were made.

    Ctrl-C cannot leave it held: taking it undoes itself, and giving it back is one call into C.
    """

    __slots__ = ("_guard", "_lock", "busy_jobs", "current", "hubs", "waiting")
    current: Task

    def __init__(self) -> None:
        self.time_used = 0.0
        self.busy_jobs = Share()
        """For background jobs that use whole slices, so that no number of them delays a call."""
        self._guard = allocate_lock()
        self._lock: Any = RLock()  # not for re-entry: it knows its owner
        self.hubs: dict[Hub, Task] = {}
        """Those that are running or waiting, each with its first task."""
        self.waiting: list[LockType] = []
        """The tickets of the threads in line. Only the first is unlocked."""

    def enqueue(self, ticket: LockType) -> None:
        with self._guard:
            if self.waiting:
                ticket.acquire()
            self.waiting.append(ticket)

    def withdraw(self, ticket: LockType) -> None:
        with self._guard:
            if ticket in self.waiting:
                self.waiting.remove(ticket)
            if self.waiting and self.waiting[0].locked():
                self.waiting[0].release()  # harmless if its thread has passed it already

    def redeem(self, ticket: LockType) -> None:
        ticket.acquire()
        self._lock.acquire()
        self.withdraw(ticket)

    def acquire(self) -> None:
        if (loop := this_thread.loop) is not None:
            while self._lock._is_owned():  # by another fibre, which was interrupted
                loop.bell(self).acquire(SLICE / 2)
            loop.last_taken = self
        ticket = None
        try:
            if self.waiting or not self._lock.acquire(False):
                ticket = allocate_lock()
                self.enqueue(ticket)
                self.redeem(ticket)
        except BaseException:
            if ticket is not None:
                self.withdraw(ticket)
            if self._lock._is_owned():
                self._lock.release()
            raise

    def try_acquire(self) -> bool:
        return not self.is_ours() and bool(self._lock.acquire(False))

    def is_ours(self) -> bool:
        """Whether this thread has it."""
        return bool(self._lock._is_owned())

    def release(self) -> None:
        self._lock.release()

    __enter__ = acquire
    __exit__: Any = property(attrgetter("_lock.__exit__"))


class Task:
    """One line of execution. Processes that run in the foreground share their parent's."""

    __slots__ = (
        "_has_just_begun",
        "blocked",
        "body",
        "due",
        "greenlet",
        "hub",
        "overruns",
        "pending",
        "postponed",
        "process",
        "wake_at",
    )

    def __init__(self, hub: Hub, body: Callable[[], object], *, brief: bool = False) -> None:
        """A `brief` task, such as a pipeline's stage, hands its greenlet on to the next one."""
        self.hub = hub
        self.body: Callable[[], object] | None = body if brief else None
        self.greenlet = hub.worker() if brief else greenlet(body, hub.greenlet)
        self.blocked = False
        self.due = 0.0
        """Once `time.monotonic()` passes this, call `pause`. Hot loops may test it inline."""
        self.overruns = 0
        """How often a worker has had to interrupt it since it last polled."""
        self.wake_at = NEVER
        self.pending: BaseException | None = None
        self.process: Any = None
        """The innermost process that is running on this task."""
        self.postponed: list[Callable[[], object]] = []
        """What starts the tasks that are not needed until this one pauses or blocks."""
        self._has_just_begun = False
        hub.live += 1
        hub.ready.append(self)

    def postpone(self, start: Callable[[], object]) -> None:
        """Adds to `postponed`. The caller pops it again, if the list is not empty by then."""
        self.postponed.append(start)
        self._has_just_begun = True

    def _start_postponed(self) -> None:
        starters = self.postponed.copy()
        self.postponed.clear()
        for start in reversed(starters):
            start()

    def pause(self) -> None:
        """Lets other tasks run, and raises what a signal or the deadline has left pending."""
        self.overruns = 0
        if self.postponed and self.pending is None:
            if self._has_just_begun and monotonic() > self.due:
                self._has_just_begun = False  # where a slice ends must not decide who runs first
            else:
                self._start_postponed()
        if self.pending is None:
            self.hub.ready.append(self)
            self.hub.greenlet.switch()
        if self.pending is not None:
            self.raise_pending()

    def raise_pending(self) -> None:
        pending, self.pending = self.pending, None
        if isinstance(pending, Killed) and pending.signal == 9:
            # SIGKILL stays pending, so that no clean-up code can block or carry on.
            self.pending = Killed(pending.pid, 9)
            self.due = 0.0
        if pending is not None:
            try:
                raise pending
            finally:
                # Else a cycle keeps the unwound frames, and the files that they hold open.
                del pending

    def block(self, until: float = NEVER) -> None:
        """Sleeps until `wake`, or the monotonic time `until`. May return early: test in a loop."""
        if self.postponed:
            self._has_just_begun = False
            self.pause()
        elif self.pending is None:
            self.suspend(until)
        if self.pending is not None:
            self.raise_pending()

    def suspend(self, until: float = NEVER) -> None:
        """As `block`, but deaf to signals."""
        hub = self.hub
        self.blocked, self.overruns = True, 0
        if until != NEVER:
            self.wake_at = until
            hub.sleepers.add(self)
        hub.greenlet.switch()

    def wake(self) -> None:
        """Needs the turn. Any other thread goes through `hub.post(task.wake)`."""
        if self.blocked:
            self.blocked = False
            hub = self.hub
            hub.sleepers.discard(self)
            hub.ready.append(self)
            if hub.idle:
                hub.ring()

    def deepen(self, function: Callable[..., T], *arguments: Any) -> T:
        """Calls `function`, on a fresh stack if this one is getting deep.

        A greenlet counts its frames from where it was started, so one started by the hub has
        nearly all of Python's recursion limit before it.
        """
        try:
            sys._getframe(_FRAMES_A_STACK)
        except ValueError:
            pass
        else:
            return self._on_fresh_stack(function, arguments)
        return function(*arguments)

    def _on_fresh_stack(self, function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        hub, outer = self.hub, self.greenlet
        results: list[T] = []
        errors: list[BaseException] = []

        def body() -> None:
            try:
                results.append(function(*arguments))
            except BaseException as error:
                errors.append(error.with_traceback(None))
            self.greenlet = outer
            hub.ready.appendleft(self)

        self.greenlet = greenlet(body, hub.greenlet)
        hub.ready.appendleft(self)
        hub.greenlet.switch()
        if errors:
            raise errors.pop()
        return results.pop()


def wake_all(waiters: list[Task]) -> None:
    for task in waiters:
        task.wake()
    waiters.clear()


class Hub:
    """The tasks of one call, job or guest thread."""

    __slots__ = (
        "_bell",
        "_inbox",
        "_spares",
        "deadline",
        "greenlet",
        "holds_turn",
        "idle",
        "live",
        "loop",
        "ready",
        "share",
        "sleepers",
        "slice",
        "turn",
    )

    def __init__(self, turn: Turn, loop: Loop | None = None) -> None:
        """With a `loop` it is to run as a fibre of that, and else on a thread of its own."""
        self.turn = turn
        self.loop = loop
        self.share: Share = turn
        self.slice = SLICE if loop is None else LATER_SLICE
        self.greenlet = getcurrent()
        self.ready: deque[Task] = deque()
        self.sleepers: set[Task] = set()
        self.live = 0
        self.idle = False
        self.holds_turn = False
        self.deadline = NEVER
        self._inbox: list[Callable[[], object]] = []
        self._spares: list[greenlet] = []
        self._bell: Bell | LockType
        if loop is None:
            self._bell = allocate_lock()
            self._bell.acquire()
        else:
            self._bell = Bell(loop, turn)

    def worker(self) -> greenlet:
        """A greenlet that runs the current task's body. Starting a new one has to map a stack."""
        return self._spares.pop() if self._spares else greenlet(self._work, self.greenlet)

    def _work(self) -> None:
        retired = False
        while not retired:
            task = self.turn.current
            body, task.body = task.body, None
            assert body is not None
            body()
            del task, body
            if len(self._spares) >= _MOST_SPARES:
                return
            self._spares.append(getcurrent())
            retired = self.greenlet.switch()

    def post(self, action: Callable[[], object]) -> None:
        """From any thread: has the hub run `action`, which must not block, within one slice."""
        self._inbox.append(action)
        self.ring()

    def ring(self) -> None:
        try:
            self._bell.release()
        except RuntimeError:
            pass  # already rung

    def on_deadline(self) -> None:
        """Runs once when `deadline` passes."""

    def on_slice(self, task: Task) -> None:
        """Runs each time that the hub has been busy for a slice, with the task that ran last."""

    def on_nap(self) -> None:
        """Runs before the hub waits, with every task blocked."""

    def on_leave(self) -> None:
        """Runs when others are to run though this hub's task is in mid-step."""

    def on_resume(self) -> None:
        """Runs when the hub goes on after others have run."""

    def take_turn(self) -> None:
        if not self.holds_turn:
            self.turn.acquire()
            self.holds_turn = True

    def leave_turn(self) -> None:
        if self.holds_turn:
            self.holds_turn = False
            self.turn.release()

    def run(self) -> None:
        """Runs until every task has ended. The caller holds the turn."""
        outer, this_thread.turn = this_thread.turn, self.turn
        try:
            if self.ready:
                self.turn.hubs[self] = self.ready[0]
            self._run()
        finally:
            self.turn.hubs.pop(self, None)
            this_thread.turn = outer
            while self._spares:
                self._spares.pop().switch(True)

    def attend(self, now: float) -> None:
        """Does what has been posted, and notices the deadline. Needs the turn."""
        while self._inbox:
            self._inbox.pop(0)()
        if now >= self.deadline:
            self.deadline = NEVER
            self.on_deadline()

    def _run(self) -> None:
        ready, turn, inbox = self.ready, self.turn, self._inbox
        now = monotonic()
        # In a crowd of newcomers, the short ones are found sooner.
        slice_end = now + (SLICE / 5 if self.loop and self.loop.crowd > _CROWD else SLICE)
        while self.live:
            if inbox or now >= self.deadline:
                self.attend(now)
            if self.sleepers:
                rested = [task for task in self.sleepers if task.wake_at <= now]
                wake_all(sorted(rested, key=lambda task: task.wake_at))
            if not ready:
                self.on_nap()
            if not ready:
                self._nap(now)
                now = monotonic()
                if self.loop is not None:  # it has just waited in line
                    slice_end = now + SLICE
                continue
            task = turn.current = ready.popleft()
            task.due = slice_end if task.pending is None else 0.0
            task.greenlet.switch()
            now = monotonic()
            if now >= slice_end and self.live:
                self.on_slice(task)
                if turn.waiting or self.loop is not None:
                    self.leave_turn()
                    if self.loop is not None:
                        self.loop.give_way(self.share)
                    self.take_turn()
                    self.on_resume()
                    now = monotonic()
                slice_end = now + self.slice

    def _nap(self, now: float) -> None:
        until = min([self.deadline, *(task.wake_at for task in self.sleepers)])
        self.idle = True
        self.leave_turn()
        self._bell.acquire(timeout=max(0.0, min(until - now, _LONGEST_NAP)))
        self.take_turn()
        self.idle = False
        self.on_resume()

"""Follows a job to its end: its output, its signals and its timeout."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from time import monotonic

from anyshell.errors import SandboxUnavailable
from anyshell.sandbox.cancellation import current_scope
from anyshell.sandbox.job import SIGKILL, Feed, Job

from .driver import Driver, Event, Launch, Program, Target

SMALL_INPUT = 1 << 15
"""So much can be written to a program without waiting for it to read."""
_TIME_TO_DIE = 30.0


@contextmanager
def uncancellable() -> Iterator[None]:
    """For the work that a cancellation itself calls for."""
    outer = current_scope.set(None)
    try:
        yield
    finally:
        current_scope.reset(outer)


class Monitor(ABC):
    def __init__(self, driver: Driver, program: Program, job: Job) -> None:
        self.driver, self.program, self.job = driver, program, job
        self.pid: int | None = None
        self.killed = False
        self.deadline = None if job.timeout is None else monotonic() + job.timeout
        self._signals: deque[int] = deque()
        self._muted = False

    @abstractmethod
    def take(self, event: Event) -> int | None:
        """The job's status, if this event ends it."""

    @abstractmethod
    def signal(self, number: int) -> None:
        """Called only once there is a `pid`."""

    def overdue(self) -> None:
        raise SandboxUnavailable("the sandbox did not stop a command that was killed")

    def output(self, kind: str, data: bytes) -> None:
        if data and not self._muted:
            (self.job.stdout if kind == "stdout" else self.job.stderr)(data)

    def _post(self, number: int) -> None:
        self._signals.append(number)
        self.program.wake()

    def follow(self) -> int:
        self.job.on_signal(self._post)
        try:
            with uncancellable():  # a cancellation comes as a signal
                return self._until_the_end()
        except BaseException as error:
            # Ctrl-C, or the caller's `on_output`: the command must not outlive its call.
            if self.driver.alive and (self.pid is not None or not isinstance(error, Exception)):
                self._muted, self.job.gate = True, None
                with suppress(Exception), uncancellable():
                    self._abandon(isinstance(error, SandboxUnavailable))
            raise
        finally:
            self.job.on_signal(None)

    def _abandon(self, unreachable: bool) -> None:
        if unreachable:
            self.signal(SIGKILL)
        else:
            self._signals.append(SIGKILL)
            self._until_the_end()

    def _until_the_end(self) -> int:
        job, signals = self.job, self._signals
        while True:
            if self.deadline is not None and monotonic() >= self.deadline:
                if self.killed or job.timed_out:
                    self.overdue()
                else:
                    job.timed_out, self.deadline = True, monotonic() + _TIME_TO_DIE
                    signals.append(SIGKILL)
            while signals and self.pid is not None:
                number = signals.popleft()
                if number == SIGKILL:
                    self.killed, self.deadline = True, monotonic() + _TIME_TO_DIE
                self.signal(number)
            if job.gate is not None and not self.killed and job.gate.is_full():
                job.gate.wait_for_room()
            left = None if self.deadline is None else self.deadline - monotonic()
            event = self.program.next(left)
            if event is not None and (status := self.take(event)) is not None:
                return status


class _CommandMonitor(Monitor):
    def __init__(self, driver: Driver, program: Program, job: Job, mark: str) -> None:
        super().__init__(driver, program, job)
        self._mark = mark

    def take(self, event: Event) -> int | None:
        if event.kind == "started":
            self.pid = event.number
        elif event.kind == "ended":
            self.job.notice = event.notice
            return event.number
        else:
            self.output(event.kind, event.data)
        return None

    def signal(self, number: int) -> None:
        assert self.pid is not None
        self.driver.signal(Target(self.pid, self._mark), number)


def feed(program: Program, source: bytes | Feed, failed: Callable[[Exception], object]) -> None:
    """Gives a program all its input, without making the caller wait."""

    def pump() -> None:
        try:
            if isinstance(source, bytes):
                program.write(source)
            else:
                while (data := source.read()) and program.write(data):
                    pass
            program.close_input()
        except SandboxUnavailable:
            pass  # whoever follows the program hears of it
        except Exception as error:
            failed(error)

    if isinstance(source, bytes) and len(source) <= SMALL_INPUT:
        pump()
    else:
        Thread(target=pump, name="anyshell-stdin", daemon=True).start()


@contextmanager
def _feeding(program: Program, job: Job) -> Iterator[None]:
    """Input that cannot be read kills the job, which must not take it for the end."""
    failures: list[Exception] = []

    def failed(error: Exception) -> None:
        failures.append(error)
        job.signal(SIGKILL)

    if job.stdin is not None:
        feed(program, job.stdin, failed)
    yield
    if failures:
        raise failures[0]


def run(driver: Driver, launch: Launch, job: Job) -> int:
    program = driver.start(launch)
    try:
        with _feeding(program, job):
            return _CommandMonitor(driver, program, job, launch.mark).follow()
    finally:
        program.release()


@contextmanager
def piped(driver: Driver, job: Job) -> Iterator[str]:
    """A FIFO in the place, from which the job's input can be read as it arrives."""
    mark = driver.new_mark()
    path = f"{driver.facts.state_dir}/.anyshell-input-{mark}"
    script = 'command -p mkfifo "$0" && echo && command -p cat >"$0"'
    program = driver.start(Launch(["/bin/sh", "-c", script, path], mark, "/", input=True))
    pid = None
    try:
        while (event := program.next(None)) is None or event.kind == "started":
            pid = event.number if event else pid
        if event.kind != "stdout":
            raise OSError(f"cannot make a pipe for input: {event.data.decode(errors='replace')}")
        program.next(0.001)  # a relay passes input on only while it is being listened to
        with _feeding(program, job):
            yield path
    finally:
        with suppress(OSError, SandboxUnavailable), uncancellable():
            if pid is not None:
                driver.signal(Target(pid, mark), SIGKILL)
            driver.remove(path)
        program.release()


@contextmanager
def staged(driver: Driver, data: bytes) -> Iterator[str]:
    """A file in the place, for what is too large for an argument or cannot go on the input."""
    path = f"{driver.facts.state_dir if len(data) < 1 << 20 else driver.facts.scratch_dir}"
    path += f"/.anyshell-input-{driver.new_mark()}"
    driver.write(path, data)
    try:
        yield path
    finally:
        with suppress(OSError, SandboxUnavailable), uncancellable():
            driver.remove(path)

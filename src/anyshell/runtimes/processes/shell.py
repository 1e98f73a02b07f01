"""A persistent shell: one real bash, or sh, that reads each call from its standard input.

A call is an `eval` with its own input and output, followed by a record on each stream. The shell
itself talks to /dev/null, so `set -x` and the like show nothing of ours. It saves its state after
each call and on its way out; when it has ended, a new one takes up that state.
"""

from __future__ import annotations

from contextlib import ExitStack, suppress
from time import monotonic
from typing import TYPE_CHECKING

from anyshell.errors import SandboxUnavailable
from anyshell.sandbox import runtime
from anyshell.sandbox.execution import to_bytes
from anyshell.sandbox.job import SIGKILL, Job
from anyshell.sandbox.session import quote

from . import saving
from .driver import Driver, Event, Launch, Target
from .monitoring import SMALL_INPUT, Monitor, piped, staged
from .scripts import Splitter, Token, set_mark

if TYPE_CHECKING:
    from collections.abc import Callable

_TIME_TO_SAVE = 2.0
_TIME_TO_START = 60.0
_DROPPED = "Background jobs printed over 1 MiB between calls; the rest was dropped."


class _Process:
    """One life of the session's shell."""

    def __init__(self, driver: Driver, mark: str) -> None:
        self.driver, self.mark, self.token = driver, mark, Token()
        self.splitters = {"stdout": Splitter(self.token), "stderr": Splitter(self.token)}
        facts = driver.facts
        self.files = f"{facts.state_dir}/{mark}"
        # Out of the way of scripts' own descriptors, as far as the shell allows.
        self.out, self.err = (198, 199) if facts.has_bash else (8, 9)
        self.pid: int | None = None
        self.ended = False
        self.busy = False
        """A script has been sent whose records have not come back."""
        argv = [facts.shell, "--norc", "-s"] if facts.has_bash else [facts.shell, "-s"]
        self.program = driver.start(Launch(argv, mark + "00000", input=True))

    def send(self, script: str, record: str = "$?", then: str = "") -> None:
        self.busy = True
        # The record has a line of its own, since some errors make bash drop the rest of one.
        ending = f"{self.token.print(record)} >&{self.out}; {self.token.print('-')} >&{self.err}"
        self.program.write(to_bytes(f"{script}\n{ending}; {then}{saving.after_call(self.files)}\n"))


class _Call(Monitor):
    def __init__(self, process: _Process, job: Job, mark: str) -> None:
        super().__init__(process.driver, process.program, job)
        self._process, self._mark = process, mark
        self._records: dict[str, str] = {}
        self.pid = process.pid

    @property
    def record(self) -> str:
        return self._records.get("stdout", "")

    def take(self, event: Event) -> int | None:
        process = self._process
        if event.kind == "started":
            self.pid = process.pid = event.number
        elif event.kind == "ended":
            process.ended = True
            for kind, splitter in process.splitters.items():
                self.output(kind, splitter.flush())
            return self._status() if self.record else event.number
        else:
            for part in process.splitters[event.kind].feed(event.data):
                if isinstance(part, str):
                    self._records[event.kind] = part
                else:
                    self.output(event.kind, part)
            if len(self._records) == 2 and not self.killed:
                process.busy = False
                return self._status()
        return None

    def _status(self) -> int:
        return int(self.record) if self.record.isdecimal() else 0

    def _target(self) -> Target:
        assert self.pid is not None
        spare: tuple[int, ...] = ()
        if not self.driver.facts.marks:
            with suppress(OSError, ValueError):
                jobs = b"".join(self.driver.read(f"{self._process.files}/jobs"))
                spare = tuple(map(int, jobs.split()))
        return Target(self.pid, self._mark, is_call=True, spare=spare)

    def signal(self, number: int) -> None:
        self.driver.signal(self._target(), number)
        if number == SIGKILL:
            self.deadline = monotonic() + _TIME_TO_SAVE

    def overdue(self) -> None:
        """The shell is deaf to its signal, or is not a shell any more."""
        if self.pid is None or not self._mark:
            super().overdue()
        self.driver.signal(self._target()._replace(is_call=False), SIGKILL)
        self._mark, self.deadline = "", monotonic() + _TIME_TO_START


class ProcessShell(runtime.Shell):
    def __init__(
        self, driver: Callable[[], Driver], with_notice: Callable[[Callable[[Job], int], Job], int]
    ) -> None:
        self._driver, self._with_notice = driver, with_notice
        self._process: _Process | None = None
        self._calls = self._status = 0

    def execute(self, job: Job) -> int:
        return self._with_notice(self._execute, job)

    def _execute(self, job: Job) -> int:
        with ExitStack() as files:
            process = self._ready(job)
            self._calls += 1
            mark = self._mark(process)
            process.send(self._script(process, job, mark, files))
            try:
                self._status = _Call(process, job, mark).follow()
            finally:
                process.program.set_idle(True)
        if process.ended:
            if job.timed_out or self._status == 128 + saving.STOP_SIGNAL:
                self._status = 128 + SIGKILL
            self._restart(process.driver, job)
        return self._status

    def _mark(self, process: _Process) -> str:
        """That of the latest call."""
        return f"{process.mark}{self._calls % 99_999 + 1:05}"

    def _script(self, process: _Process, job: Job, mark: str, files: ExitStack) -> str:
        driver = process.driver
        command = job.command.replace("\0", "")
        word = quote(command)
        if len(data := to_bytes(command)) > SMALL_INPUT // 4:
            word = f'"$(\\command -p cat {quote(files.enter_context(staged(driver, data)))})"'
        stdin = "/dev/null"
        if isinstance(job.stdin, bytes):
            stdin = quote(files.enter_context(staged(driver, job.stdin)))
        elif job.stdin is not None:
            stdin = quote(files.enter_context(piped(driver, job)))
        out, err = process.out, process.err
        lines = [set_mark(mark)] * driver.facts.marks
        if driver.facts.has_bash:
            # Errors count lines from the call's first. Only in a redirection does this last.
            lines.append("{ :; } <&$((LINENO=0))")
        last_status = f"(\\exit {self._status}) && :; " if self._status else ""
        evaluate = "\\builtin eval --" if driver.facts.has_bash else "\\command eval"
        lines.append(f"{last_status}{evaluate} {word} <{stdin} >&{out} 2>&{err} {out}>&- {err}>&-")
        return "\n".join(lines)

    def _ready(self, job: Job) -> _Process:
        """A shell that waits for a call. What jobs have printed since the last goes to `job`."""
        driver, process = self._driver(), self._process
        if process is not None and process.driver is driver:
            if process.program.set_idle(False):
                job.notice = _DROPPED
            between = _Call(process, job, "")
            try:
                while not process.ended and (event := process.program.next(0)):
                    between.take(event)
                if process.busy and not process.ended:
                    # The last call was broken off. Its records must not pass for this one's.
                    broken = _Call(process, Job(""), self._mark(process))
                    broken.job.signal(SIGKILL)
                    broken.follow()
            except SandboxUnavailable:
                process.ended = True
            if not process.ended:
                return process
        return self._restart(driver, job)

    def _restart(self, driver: Driver, job: Job) -> _Process:
        old = self._process
        if old is not None:
            old.program.release()
        resumes = old is not None and old.driver is driver
        process = _Process(driver, old.mark if old and resumes else driver.new_session_mark())
        redirect = f"exec {process.out}>&1 {process.err}>&2 >/dev/null 2>&1\n"
        script = redirect + saving.start(process.files, driver.facts)
        process.send(script, saving.OUTCOME, "unset __anyshell_saved; ")
        starting = _Call(process, Job("", timeout=_TIME_TO_START), process.mark + "00000")
        try:
            starting.follow()
            if process.ended:
                raise SandboxUnavailable("the session's shell ended as soon as it started")
        except BaseException:
            process.program.release()
            raise
        self._process = process
        if old is not None:
            loss = saving.loss(starting.record, driver.facts)
            job.notice = f"{job.notice} {loss}".strip()
        return process

    def close(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        with suppress(SandboxUnavailable, OSError):
            if process.driver.alive and process.pid is not None:
                process.driver.signal(Target(process.pid, process.mark), SIGKILL)
                process.driver.remove(process.files)
        process.program.release()

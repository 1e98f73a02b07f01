"""The `job` tool: commands that run in the background while the model goes on."""

from __future__ import annotations

from contextlib import suppress
from itertools import count
from time import monotonic
from typing import TYPE_CHECKING, Unpack

from anyshell.errors import SandboxError, SandboxUnavailable
from anyshell.sandbox.job import DEFAULT_MAX_OUTPUT, Capture

from . import ttys
from .base import Settings, Target, TextTool
from .hooks import ToolCall
from .schema import Schema, ToolError, field, record
from .truncation import Truncator

if TYPE_CHECKING:
    from anyshell.sandbox.running import RunningCommand

_SIGINT, _SIGTERM = 2, 15
_MOST_RUNNING = 32
_MOST_KEPT = 64
_GLANCE = 0.5
_QUIET = 0.05
_TIME_TO_STOP = 1.0
_ACTIONS = ["start", "read", "write", "close_input", "interrupt", "stop", "list"]
_KEYS = {"interrupt": ttys.INTERRUPT, "close_input": ttys.END_OF_INPUT}


class _Job:
    def __init__(self, number: int, command: str, process: RunningCommand, has_tty: bool) -> None:
        self.number = number
        self.command = command
        self.process = process
        self.has_tty = has_tty

    def status(self) -> str:
        code = self.process.exit_code
        return f"job {self.number} " + ("is running" if code is None else f"exited with {code}")

    def gather(self, output: Capture, seconds: float, *, to_end: bool = False) -> None:
        """Takes new output until it pauses, or with `to_end` until the job does."""
        deadline = monotonic() + seconds
        patience = seconds
        while chunks := self.process.read(max(0.0, min(patience, deadline - monotonic()))):
            for chunk in chunks:
                output.add(chunk.text.encode())
            if monotonic() >= deadline and self.process.exit_code is None:
                break
            patience = seconds if to_end else _QUIET


class Jobs(TextTool):
    """Runs commands in the background, and lets the model talk to them."""

    default_name = "job"
    runs_code = True

    def __init__(self, sandbox: Target = None, **settings: Unpack[Settings]) -> None:
        super().__init__(sandbox, **settings)
        self._jobs: dict[int, _Job] = self._binding.keep(f"jobs {self.name}", dict)
        self._numbers = self._binding.keep(f"job numbers {self.name}", lambda: count(1))
        self._truncator = Truncator(self.max_output)

    def _describe(self) -> str:
        return (
            "Run a long command, such as a server or a watcher, in the background. start gives "
            "its id; read shows the output that is new; write sends input; close_input ends its "
            "input; interrupt is Ctrl-C; stop ends it; list shows every job. A job starts with "
            "the bash tool's directory and variables, and has no time limit."
        )

    def _input_schema(self) -> Schema:
        return record(
            {"action": field("string", "What to do.", enum=_ACTIONS)},
            {
                "command": field("string", "For start: the command to run."),
                "tty": field(
                    "boolean", "For start: give it a terminal, as a REPL or prompt needs."
                ),
                "id": field("integer", "The job, for every action but start and list."),
                "input": field("string", "For write: the text to send, with any newline."),
                "wait": field(
                    "number", f"Seconds to wait for output: {_GLANCE} by default.", minimum=0
                ),
            },
        )

    def _run(
        self,
        call: ToolCall,
        action: str,
        command: str | None = None,
        id: int | None = None,
        input: str | None = None,
        wait: float = _GLANCE,
        tty: bool = False,
    ) -> str:
        if action == "list":
            lines = [f"{job.status()}: {job.command[:200]}" for job in list(self._jobs.values())]
            return "\n".join(lines) or "There are no jobs."
        job = self._start(command, tty) if action == "start" else self._find(id)
        output = Capture(DEFAULT_MAX_OUTPUT)
        if action == "write":
            self._write(job, input)
        elif job.has_tty and action in _KEYS:
            with suppress(BrokenPipeError):
                job.process.write(_KEYS[action])
        elif action == "close_input":
            job.process.close_stdin()
        elif action == "interrupt":
            job.process.signal(_SIGINT)
        elif action == "stop":
            job.process.signal(_SIGTERM)
            job.gather(output, _TIME_TO_STOP, to_end=True)
            job.process.kill()
            wait = self.timeout
        job.gather(output, min(wait, self.max_timeout), to_end=action in ("stop", "interrupt"))
        status = job.status()
        job.gather(output, 0)  # what came just before it ended
        data, omitted = output.value()
        data = data.replace(b"\r\n", b"\n") if job.has_tty else data
        text = self._truncator.fit(self.sandbox, data, omitted)
        if wait > self.max_timeout:
            status += f"; the wait was cut to the maximum, {self.max_timeout:g} seconds"
        return f"[{status}]\n{text}" if text else f"[{status}; no new output]"

    def _start(self, command: str | None, tty: bool) -> _Job:
        if not command:
            raise ToolError("start needs a 'command'")
        if tty and not ttys.has_terminals(self.sandbox):
            raise ToolError(
                "this sandbox has no terminals (they need real processes and python3); start it "
                "without tty"
            )
        ended = [job for job in list(self._jobs.values()) if job.process.exit_code is not None]
        if len(self._jobs) - len(ended) >= _MOST_RUNNING:
            raise ToolError(f"{_MOST_RUNNING} jobs are running; stop one first")
        if len(self._jobs) >= _MOST_KEPT:
            self._jobs.pop(ended[0].number, None)
        session = self._binding.shell.session
        try:
            state = session.state() if session else ""
        except SandboxUnavailable:
            raise
        except SandboxError as error:
            raise ToolError(f"{error}; restart the bash tool's shell") from error
        script = f"{state}\n{command}".lstrip("\n")
        script = ttys.on_a_terminal(script) if tty else script
        process = self.sandbox.spawn(script, cwd=self.cwd, max_output=0)
        job = _Job(next(self._numbers), command, process, tty)
        self._jobs[job.number] = job
        return job

    def _find(self, number: int | None) -> _Job:
        if number not in self._jobs:
            known = ", ".join(map(str, self._jobs)) or "none"
            raise ToolError(f"'id' must be that of a job; there are: {known}")
        return self._jobs[number]

    def _write(self, job: _Job, text: str | None) -> None:
        if text is None:
            raise ToolError("write needs an 'input'")
        try:
            job.process.write(text)
        except BrokenPipeError:
            raise ToolError(f"{job.status()} and takes no more input") from None

    def close(self) -> None:
        while self._jobs:
            self._jobs.popitem()[1].process.kill()

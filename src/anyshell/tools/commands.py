"""The tools that run something and wait for it: `bash`, `shell`, and the base of `python_repl`."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, TypedDict, TypeVar, Unpack

from anyshell.sandbox.job import DEFAULT_MAX_OUTPUT
from anyshell.sandbox.results import Result
from anyshell.sandbox.session import quote

from .base import Settings, Target, Tool
from .hooks import ToolCall
from .schema import Schema, ToolError, field, record
from .shared_shell import SharedShell
from .truncation import Truncator

R = TypeVar("R")
_FILES_NAMED = 12
_NOT_RUN = 2


class BashResult(TypedDict):
    """What the `bash` tool returns."""

    stdout: str
    stderr: str
    exitCode: int


class ShellResult(TypedDict):
    """What the `shell` and `python_repl` tools return."""

    output: str
    error: str
    exit_code: int


def _result_schema(stdout: str, stderr: str, status: str) -> Schema:
    return record(
        {
            stdout: field("string", "Standard output."),
            stderr: field("string", "Standard error, and any notice from the sandbox."),
            status: field("integer", "The exit status. 124 means that it timed out."),
        }
    )


class _RunningTool(Tool[R]):
    runs_code = True
    _news = ""

    def _run_code(self, call: ToolCall) -> R:
        # The sandbox's notice would go to the first command, which may be one of the tool's own.
        runtime = self.sandbox._runtime
        if runtime.notice:
            self._news, runtime.notice = runtime.notice, ""
        return super()._run_code(call)

    @cached_property
    def _truncator(self) -> Truncator:
        return Truncator(self.max_output)

    def _timeout_field(self) -> dict[str, Schema]:
        text = f"Seconds to allow: {self.timeout:g} by default, {self.max_timeout:g} at most."
        return {"timeout": field("number", text)}

    def _seconds(self, timeout: float | None) -> float:
        return min(timeout or self.timeout, self.max_timeout)

    def _limits(self, timeout: float | None, call: ToolCall) -> dict[str, Any]:
        return {
            "timeout": self._seconds(timeout),
            "max_output": max(DEFAULT_MAX_OUTPUT, 4 * self.max_output),
            "on_output": call.on_output,
        }

    def _streams(self, result: Result, timeout: float | None) -> tuple[str, str]:
        stdout = self._truncator.fit(self.sandbox, result.stdout_bytes, result.stdout_omitted)
        stderr = self._truncator.fit(self.sandbox, result.stderr_bytes, result.stderr_omitted)
        notices, self._news = list(filter(None, [self._news, result.notice])), ""
        if timeout and timeout > self.max_timeout:
            notices.insert(0, f"The timeout was cut to the maximum, {self.max_timeout:g} seconds.")
        if result.timed_out:
            notices.insert(
                0, f"Timed out after {self._seconds(timeout):g} seconds and was stopped."
            )
        if notice := " ".join(notices):
            stderr += ("" if stderr[-1:] in ("", "\n") else "\n") + f"[{notice}]\n"
        return stdout, stderr

    def _details(self) -> str:
        about = self._binding.about
        lines = [f"Working directory: {self.cwd}"]
        with suppress(OSError):
            entries = sorted(self.sandbox.list_dir(self.cwd), key=lambda it: it.name[0] == ".")
            # A file's name is not ours, so it gets no line of its own in the prompt.
            names = [
                (entry.name if entry.name.isprintable() else ascii(entry.name)) + "/" * entry.is_dir
                for entry in entries[:_FILES_NAMED]
            ]
            if len(entries) > len(names):
                names.append(f"and {len(entries) - len(names)} more")
            lines.append(f"Files: {', '.join(names) or 'none yet'}")
        if is_shell := "command" in self.input_schema["properties"]:
            plain = "POSIX sh (there is no bash here, so avoid its extensions)"
            lines.append(f"Shell: {'bash' if about.shell == 'bash' else plain}")
            lines.append(f"Programs include: {', '.join(about.programs)}")
        lines += [f"Network: {'no network access' if about.network == 'none' else about.network}"]
        lines += about.notes
        if about.functions and not (is_shell and self._binding.has_python_tool):
            lines.append(
                "Python code can call the application's functions with `from host import NAME`. "
                "They are not async, take and return JSON values, and raise what you can catch:"
            )
            lines += about.functions
        lines.append(
            f"Standard input is empty. Output past {self.max_output} characters is truncated in "
            "the middle and saved to a file that the notice names."
        )
        return "\n".join(lines)


class Bash(_RunningTool[BashResult]):
    """A persistent shell: variables, functions and the directory last from call to call."""

    default_name = "bash"
    output_schema = _result_schema("stdout", "stderr", "exitCode")

    def __init__(self, sandbox: Target = None, **settings: Unpack[Settings]) -> None:
        super().__init__(sandbox, **settings)
        first = self._binding.shell
        make = SharedShell if first.has_tool else lambda: first
        self._shell = self._binding.keep(f"shell {self.name}", make)
        self._shell.has_tool = True

    def _describe(self) -> str:
        return (
            "Run a shell command in a sandbox. The shell is persistent: its directory, variables "
            "and functions carry over between calls."
        )

    def _input_schema(self) -> Schema:
        restart = field("boolean", "Start a fresh shell first. Files are kept.")
        command = field("string", "The command or script to run.")
        return record({"command": command}, {**self._timeout_field(), "restart": restart})

    def _check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        restarts = arguments.get("restart") in (True, "true")
        if restarts and arguments.get("command") is None:
            arguments = {**arguments, "command": ""}
        return super()._check(arguments)

    def _prepare(self, restart: bool) -> None:
        with self._binding.lock:
            session = self._shell.open(self.sandbox)
            if restart:
                session.restart()
                self._shell.forget()
            if "cwd" in self._settings:
                self.sandbox.make_dir(self.cwd)
                entered = session.run(f"cd -- {quote(self.cwd)}")
                if entered.exit_code:
                    raise ToolError(entered.stderr.strip())
            self._shell.is_ready = True

    def _run(
        self,
        call: ToolCall,
        command: str,
        timeout: float | None = None,
        restart: bool = False,
    ) -> BashResult:
        if restart or not self._shell.is_ready:
            self._prepare(restart)
        if restart and not command:
            return {"stdout": "The shell was restarted.\n", "stderr": "", "exitCode": 0}
        result = self._shell.run(self.sandbox, command, **self._limits(timeout, call))
        stdout, stderr = self._streams(result, timeout)
        return {"stdout": stdout, "stderr": stderr, "exitCode": result.exit_code}

    def _failure(self, message: str) -> BashResult:
        return {"stdout": "", "stderr": message, "exitCode": _NOT_RUN}

    def close(self) -> None:
        session, self._shell.session, self._shell.is_ready = self._shell.session, None, False
        self._shell.forget()
        if session is not None:
            session.close()


class StatelessTool(_RunningTool[ShellResult]):
    output_schema = _result_schema("output", "error", "exit_code")

    def _start(self) -> str | None:
        return self.cwd if "cwd" in self._settings else None

    def _answer(self, result: Result, timeout: float | None) -> ShellResult:
        output, error = self._streams(result, timeout)
        return {"output": output, "error": error, "exit_code": result.exit_code}

    def _failure(self, message: str) -> ShellResult:
        return {"output": "", "error": message, "exit_code": _NOT_RUN}


class Shell(StatelessTool):
    """A new shell for each call. Only files last."""

    default_name = "shell"

    def _describe(self) -> str:
        return (
            "Run a shell command in a sandbox. Each call gets a new shell, so only files carry "
            "over, not variables or the directory."
        )

    def _input_schema(self) -> Schema:
        command = field("string", "The command or script to run.")
        return record({"command": command}, self._timeout_field())

    def _run(self, call: ToolCall, command: str, timeout: float | None = None) -> ShellResult:
        limits = self._limits(timeout, call)
        result = self.sandbox.run(command, cwd=self._start(), **limits)
        return self._answer(result, timeout)

"""The tools that run something and wait for it: `bash`, `shell` and `python_repl`."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, TypedDict, TypeVar, Unpack

from anyshell.sandbox.job import DEFAULT_MAX_OUTPUT, OnOutput
from anyshell.sandbox.results import Result
from anyshell.sandbox.session import Session, quote

from .base import Settings, Target, Tool
from .notebook import Notebook
from .schema import Schema, ToolError, field, record
from .truncation import Truncator

R = TypeVar("R")
_FILES_NAMED = 12
_NOT_RUN = 2


class BashResult(TypedDict):
    stdout: str
    stderr: str
    exitCode: int


class ShellResult(TypedDict):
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
    @cached_property
    def _truncator(self) -> Truncator:
        return Truncator(self.max_output)

    def _timeout_field(self) -> dict[str, Schema]:
        text = f"Seconds to allow: {self.timeout:g} by default, {self.max_timeout:g} at most."
        return {"timeout": field("number", text)}

    def _limits(self, timeout: float | None, on_output: OnOutput | None) -> dict[str, Any]:
        return {
            "timeout": min(timeout or self.timeout, self.max_timeout),
            "max_output": max(DEFAULT_MAX_OUTPUT, 4 * self.max_output),
            "on_output": on_output,
        }

    def _streams(self, result: Result, timeout: float) -> tuple[str, str]:
        stdout = self._truncator.fit(self.sandbox, result.stdout_bytes, result.stdout_omitted)
        stderr = self._truncator.fit(self.sandbox, result.stderr_bytes, result.stderr_omitted)
        late = f"Timed out after {timeout:g} seconds and was stopped." if result.timed_out else ""
        if notice := " ".join(filter(None, [late, result.notice])):
            stderr += ("" if stderr[-1:] in ("", "\n") else "\n") + f"[{notice}]\n"
        return stdout, stderr

    def _details(self) -> str:
        about = self.sandbox.describe()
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
        if "command" in self.input_schema["properties"]:
            plain = "POSIX sh (there is no bash here, so avoid its extensions)"
            lines.append(f"Shell: {'bash' if about.shell == 'bash' else plain}")
            lines.append(f"Programs include: {', '.join(about.programs)}")
        lines += [f"Network: {'no network access' if about.network == 'none' else about.network}"]
        lines += about.notes
        lines.append(
            f"Standard input is empty. Output past {self.max_output} characters is truncated in "
            "the middle and saved to a file that the notice names."
        )
        return "\n".join(lines)


class Bash(_RunningTool[BashResult]):
    """A persistent shell: variables, functions and the directory last from call to call."""

    default_name = "bash"
    output_schema = _result_schema("stdout", "stderr", "exitCode")
    _session: Session | None = None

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

    def _open_session(self, restart: bool) -> Session:
        with self._binding.lock:
            session = self._session or self.sandbox.session()
            if restart:
                session.restart()
            if (restart or self._session is None) and "cwd" in self._settings:
                self.sandbox.make_dir(self.cwd)
                entered = session.run(f"cd -- {quote(self.cwd)}")
                if entered.exit_code:
                    raise ToolError(entered.stderr.strip())
            self._session = self._binding.session = session
            return session

    def _run(
        self,
        on_output: OnOutput | None,
        command: str,
        timeout: float | None = None,
        restart: bool = False,
    ) -> BashResult:
        session = self._open_session(restart)
        if restart and not command:
            return {"stdout": "The shell was restarted.\n", "stderr": "", "exitCode": 0}
        limits = self._limits(timeout, on_output)
        result = session.run(command, **limits)
        stdout, stderr = self._streams(result, limits["timeout"])
        return {"stdout": stdout, "stderr": stderr, "exitCode": result.exit_code}

    def _failure(self, message: str) -> BashResult:
        return {"stdout": "", "stderr": message, "exitCode": _NOT_RUN}

    def close(self) -> None:
        session, self._session, self._binding.session = self._session, None, None
        if session is not None:
            session.close()


class _StatelessTool(_RunningTool[ShellResult]):
    output_schema = _result_schema("output", "error", "exit_code")

    def _start(self) -> str | None:
        return self.cwd if "cwd" in self._settings else None

    def _answer(self, result: Result, timeout: float) -> ShellResult:
        output, error = self._streams(result, timeout)
        return {"output": output, "error": error, "exit_code": result.exit_code}

    def _failure(self, message: str) -> ShellResult:
        return {"output": "", "error": message, "exit_code": _NOT_RUN}


class Shell(_StatelessTool):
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

    def _run(
        self, on_output: OnOutput | None, command: str, timeout: float | None = None
    ) -> ShellResult:
        limits = self._limits(timeout, on_output)
        result = self.sandbox.run(command, cwd=self._start(), **limits)
        return self._answer(result, limits["timeout"])


class PythonRepl(_StatelessTool):
    """A new interpreter for each call or, if `persistent`, one that lasts like a notebook's."""

    default_name = "python_repl"

    def __init__(
        self,
        sandbox: Target = None,
        *,
        language: str = "python3",
        persistent: bool = False,
        **settings: Unpack[Settings],
    ) -> None:
        super().__init__(sandbox, **settings)
        if persistent and not language.startswith(("python", "pypy")):
            raise ValueError(f"only Python can be persistent, not {language!r}")
        self._settings.update(language=language, persistent=persistent)
        self._language = language
        self._notebook = Notebook(language) if persistent else None

    def _describe(self) -> str:
        state = (
            "Variables and imports carry over between calls, as in a notebook, and the value of "
            "a last expression is printed."
            if self._notebook
            else "Each call gets a new interpreter, so only files carry over. Print what you "
            "want to see."
        )
        return f"Run code with {self._language}, in a sandbox. {state}"

    def _input_schema(self) -> Schema:
        return record({"code": field("string", "The code to run.")}, self._timeout_field())

    def _run(
        self, on_output: OnOutput | None, code: str, timeout: float | None = None
    ) -> ShellResult:
        limits = self._limits(timeout, on_output)
        if self._notebook:
            result = self._notebook.run(self.sandbox, code, self._start(), **limits)
        else:
            result = self.sandbox.run_code(code, self._language, cwd=self._start(), **limits)
        return self._answer(result, limits["timeout"])

    def close(self) -> None:
        if self._notebook:
            self._notebook.close()

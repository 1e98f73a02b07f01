"""The application's own functions as commands of the in-memory Unix."""

from __future__ import annotations

import inspect
import io
import logging
import os
from collections.abc import Awaitable, Callable
from contextvars import Context
from functools import cached_property
from typing import TYPE_CHECKING, overload

from anyshell.sandbox.cancellation import CancelScope, current_scope
from anyshell.sandbox.execution import to_bytes
from anyshell.sandbox.results import Result

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

    from .hosted import Services

Returned = int | str | bytes | None
Function = Callable[["CommandContext"], Returned | Awaitable[Returned]]


class _Input(io.RawIOBase):
    def __init__(self, services: Services) -> None:
        self._services = services

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        data = self._services.read(len(view))
        view[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._services.read(None)


class _Output:
    """Takes text or bytes, so `print(..., file=context.stdout)` works. It holds nothing back."""

    def __init__(self, services: Services, number: int) -> None:
        self._services = services
        self._number = number

    def write(self, data: str | ReadableBuffer) -> None:
        content = to_bytes(data if isinstance(data, str) else bytes(data))
        self._services.write(self._number, content)

    def flush(self) -> None:
        """For `print(flush=True)`."""


class CommandContext:
    """A command's arguments, streams and files. Paths are the sandbox's, from `cwd`.

    The calls block. In an async function, use `await asyncio.to_thread(context.stdin.read)` for
    any that may wait long.
    """

    def __init__(self, services: Services, args: list[str], env: dict[str, str], cwd: str) -> None:
        self._services = services
        self.args = args
        self.env = env
        self.cwd = cwd
        self.stdout = _Output(services, 1)
        self.stderr = _Output(services, 2)

    @cached_property
    def stdin(self) -> io.BufferedReader:
        return io.BufferedReader(_Input(self._services), 1 << 18)

    def read_bytes(self, path: str) -> bytes:
        return self._services.read_file(os.fspath(path))

    def read_text(self, path: str) -> str:
        return self.read_bytes(path).decode()

    def write_bytes(self, path: str, data: bytes) -> None:
        self._services.write_file(os.fspath(path), bytes(data))

    def write_text(self, path: str, text: str) -> None:
        self.write_bytes(path, text.encode())

    def list_dir(self, path: str = ".") -> list[str]:
        return self._services.list_dir(os.fspath(path))

    def run(self, command: str, stdin: bytes | str = b"") -> Result:
        """Runs a shell command in the same sandbox and call."""
        return self._services.run(command, to_bytes(stdin))


class HostCommand:
    """What `anyshell.command` makes. The function runs on the host, with the host's rights."""

    def __init__(self, function: Function, name: str | None, description: str | None) -> None:
        self.function = function
        self.name = name or function.__name__
        if not self.name or "/" in self.name or self.name in (".", ".."):
            raise ValueError(f"{self.name!r} cannot be the name of a command")
        self.description = description or inspect.getdoc(function) or ""

    def prepare(
        self, services: Services, args: list[str], env: dict[str, str], cwd: str, variables: Context
    ) -> _Invocation:
        """For the sandbox, each time that it runs the command."""
        return _Invocation(self, CommandContext(services, args, env, cwd), variables.copy())


class _Invocation:
    def __init__(self, command: HostCommand, context: CommandContext, variables: Context) -> None:
        self._command = command
        self._context = context
        self._variables = variables
        self._scope = CancelScope()

    def cancel(self) -> None:
        self._scope.cancel()

    def run(self) -> tuple[int, bytes, str | None]:
        """The exit status, what to print, and what to complain of."""
        try:
            returned = self._variables.run(self._call)
        except SystemExit as request:  # as argparse raises
            if isinstance(request.code, int | None):
                return (request.code or 0) & 255, b"", None
            return 1, b"", str(request.code)
        except BaseException as error:
            logging.getLogger("anyshell").debug("%s failed", self._command.name, exc_info=error)
            return 1, b"", f"{type(error).__name__}: {error}"
        finally:
            self.cancel()
        if isinstance(returned, str | bytes):
            return 0, to_bytes(returned), None
        if isinstance(returned, bool):
            return int(not returned), b"", None
        if isinstance(returned, int | None):
            return (returned or 0) & 255, b"", None
        return 1, b"", f"returned a {type(returned).__name__}, not text, bytes or a status"

    def _call(self) -> Returned:
        current_scope.set(self._scope)
        returned = self._command.function(self._context)
        if isinstance(returned, Awaitable):
            from anyshell.sandbox.aio import resolve

            return resolve(returned)
        return returned


@overload
def command(function: Function, /) -> HostCommand: ...
@overload
def command(
    *, name: str | None = None, description: str | None = None
) -> Callable[[Function], HostCommand]: ...
def command(
    function: Function | None = None, /, *, name: str | None = None, description: str | None = None
) -> HostCommand | Callable[[Function], HostCommand]:
    """Makes a function, sync or async, a command for `MemorySandbox(commands=[...])`.

    It takes a `CommandContext` and returns its output, an exit status or nothing. An exception
    is a failed command. Its docstring goes into the tool's description.
    """
    if function is None:
        return lambda function: HostCommand(function, name, description)
    return HostCommand(function, name, description)

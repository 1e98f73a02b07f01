"""The application's own functions as commands of the in-memory Unix."""

from __future__ import annotations

import inspect
import io
import logging
import os
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cached_property
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any, TypeVar, overload

from anyshell.sandbox.cancellation import Cancelled, CancelScope, current_scope
from anyshell.sandbox.execution import to_bytes
from anyshell.sandbox.results import Result
from anyshell.virtual.kernel import Process

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

T = TypeVar("T")
Returned = int | str | bytes | None
Function = Callable[["CommandContext"], Returned | Awaitable[Returned]]


class _Bridge:
    """Lets any thread have the command's process do something, in the sandbox's own turn."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._requests: deque[tuple[Callable[[Process], Any], Future[Any]]] = deque()
        self._lock = Lock()
        self._over = False

    def ask(self, work: Callable[[Process], T]) -> T:
        answer: Future[T] = Future()
        with self._lock:
            if self._over:
                raise Cancelled
            self._requests.append((work, answer))
        self.wake()
        return answer.result()

    def wake(self) -> None:
        task = self._process.task
        task.hub.post(task.wake)

    def serve(self, until: Future[Any]) -> None:
        try:
            while not until.done():
                if not self._requests:
                    self._process.task.block()
                    continue
                work, answer = self._requests[0]
                try:
                    answer.set_result(work(self._process))
                except Exception as error:
                    answer.set_exception(error)
                self._requests.popleft()
        finally:
            with self._lock:
                self._over = True
            for _, answer in self._requests:
                answer.set_exception(Cancelled())


class _Input(io.RawIOBase):
    def __init__(self, bridge: _Bridge) -> None:
        self._bridge = bridge

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        data = self._bridge.ask(lambda process: process.stdin.read(len(view)))
        view[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._bridge.ask(lambda process: process.stdin.read_all())


class _Output:
    """Takes text or bytes, so `print(..., file=context.stdout)` works. It holds nothing back."""

    def __init__(self, bridge: _Bridge, number: int) -> None:
        self._bridge = bridge
        self._number = number

    def write(self, data: str | ReadableBuffer) -> None:
        content = to_bytes(data if isinstance(data, str) else bytes(data))
        self._bridge.ask(lambda process: process.fd(self._number).write(content))

    def flush(self) -> None:
        """For `print(flush=True)`."""


class CommandContext:
    """A command's arguments, streams and files. Paths are the sandbox's, from `cwd`.

    The calls block. In an async function, use `await asyncio.to_thread(context.stdin.read)` for
    any that may wait long.
    """

    def __init__(self, process: Process, bridge: _Bridge) -> None:
        self._bridge = bridge
        self.args = process.argv[1:]
        self.env = dict(process.env)
        self.cwd = process.cwd
        self.stdout = _Output(bridge, 1)
        self.stderr = _Output(bridge, 2)

    @cached_property
    def stdin(self) -> io.BufferedReader:
        return io.BufferedReader(_Input(self._bridge), 1 << 18)

    def read_bytes(self, path: str) -> bytes:
        return self._bridge.ask(lambda process: process.read_file(path))

    def read_text(self, path: str) -> str:
        return self.read_bytes(path).decode()

    def write_bytes(self, path: str, data: bytes) -> None:
        def write(process: Process) -> None:
            process.makedirs(os.path.dirname(path) or ".")
            process.write_file(path, bytes(data))

        self._bridge.ask(write)

    def write_text(self, path: str, text: str) -> None:
        self.write_bytes(path, text.encode())

    def list_dir(self, path: str = ".") -> list[str]:
        return self._bridge.ask(lambda process: sorted(process.listdir(path)))

    def run(self, command: str, stdin: bytes | str = b"") -> Result:
        """Runs a shell command in the same sandbox and call."""

        def run(process: Process) -> Result:
            streams = bytearray(), bytearray()

            def gather(stream: bytearray) -> Callable[[bytes], None]:
                def receive(data: bytes) -> None:
                    process.reserve(len(stream) + len(data))
                    stream.extend(data)

                return receive

            fds = {number: process.output_to(gather(it)) for number, it in enumerate(streams, 1)}
            fds[0] = process.input_from(to_bytes(stdin))
            status = process.execute(["/usr/bin/bash", "-c", command], fds=fds)
            return Result(status, bytes(streams[0]), bytes(streams[1]))

        return self._bridge.ask(run)


class HostCommand:
    """What `anyshell.command` makes. The function runs on the host, with the host's rights."""

    def __init__(self, function: Function, name: str | None, description: str | None) -> None:
        self.function = function
        self.name = name or function.__name__
        if not self.name or "/" in self.name or self.name in (".", ".."):
            raise ValueError(f"{self.name!r} cannot be the name of a command")
        self.description = description or inspect.getdoc(function) or ""

    def __call__(self, process: Process) -> int:
        bridge, scope = _Bridge(process), CancelScope()
        context = CommandContext(process, bridge)
        outcome: Future[Returned] = Future()

        def run() -> None:
            current_scope.set(scope)
            try:
                outcome.set_result(self._invoke(context))
            except BaseException as error:
                outcome.set_exception(error)
            bridge.wake()

        assert process.origin is not None
        variables = process.origin.context.copy()
        Thread(target=variables.run, args=(run,), name="anyshell-command", daemon=True).start()
        try:
            bridge.serve(outcome)
        finally:
            scope.cancel()
        return self._status(process, outcome)

    def _invoke(self, context: CommandContext) -> Returned:
        returned = self.function(context)
        if isinstance(returned, Awaitable):
            from anyshell.sandbox.aio import resolve

            return resolve(returned)
        return returned

    def _status(self, process: Process, outcome: Future[Returned]) -> int:
        error = outcome.exception()
        returned = outcome.result() if error is None else None
        if isinstance(error, SystemExit):  # as argparse raises
            if isinstance(error.code, int | None):
                return (error.code or 0) & 255
            process.error(str(error.code))
            return 1
        if error is not None:
            logging.getLogger("anyshell").debug("%s failed", self.name, exc_info=error)
            process.error(f"{type(error).__name__}: {error}")
            return 1
        if isinstance(returned, str | bytes):
            process.write(to_bytes(returned))
        elif isinstance(returned, bool):
            return int(not returned)
        elif isinstance(returned, int):
            return returned & 255
        elif returned is not None:
            process.error(f"returned a {type(returned).__name__}, not text, bytes or a status")
            return 1
        return 0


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

"""One command on its way through a runtime: what to run, where its output goes, how to stop it."""

from __future__ import annotations

from _thread import RLock
from collections import deque
from collections.abc import Callable
from typing import Protocol

from .results import TIMED_OUT, Result, Stream

SIGKILL = 9
DEFAULT_TIMEOUT = 120.0
DEFAULT_MAX_OUTPUT = 10 << 20

OnOutput = Callable[[Stream, bytes], object]


class Feed(Protocol):
    """Standard input that arrives while the command runs."""

    def read(self) -> bytes:
        """Waits for more. Empty once it is closed, or the command has ended."""


class Gate(Protocol):
    """Back-pressure from a reader of live output."""

    def is_full(self) -> bool: ...

    def wait_for_room(self) -> None:
        """Returns early when the command is killed or its time is up."""


def _append(chunks: list[bytes] | deque[bytes], data: bytes) -> None:
    """Many tiny objects would cost far more than their bytes, so small ones are joined."""
    if chunks and len(chunks[-1]) + len(data) < 512:
        chunks[-1] += data
    else:
        chunks.append(data)


class Capture:
    """Keeps both ends of a stream, in bounded memory."""

    __slots__ = ("_head", "_limit", "_room", "_size", "_tail", "_tail_size")

    def __init__(self, limit: int | None) -> None:
        self._limit = self._room = limit
        self._head: list[bytes] = []
        self._tail: deque[bytes] | None = None
        self._size = self._tail_size = 0

    def add(self, data: bytes) -> None:
        self._size += len(data)
        if self._limit is None or self._size <= self._limit:
            _append(self._head, data)
            return
        if self._tail is None:
            whole, half = b"".join([*self._head, data]), self._limit // 2
            self._head, self._tail, data = [whole[:half]], deque(), whole[half:]
            self._room = self._limit - half
        assert self._room is not None
        tail = self._tail
        self._tail_size += len(data)
        _append(tail, data)
        while tail and self._tail_size - len(tail[0]) >= self._room:
            self._tail_size -= len(tail.popleft())

    def omit(self, size: int) -> None:
        """Notes that so many bytes were already missing from the middle of what was added."""
        self._size += size

    def value(self) -> tuple[bytes, int]:
        """The bytes kept, and how many were left out of their middle."""
        kept = b"".join(self._head)
        if self._tail and self._room:
            kept += b"".join(self._tail)[-self._room :]
        return kept, self._size - len(kept)


class Job:
    """What `Runtime.execute` is given. It may be signalled from any thread."""

    __slots__ = (
        "_handler",
        "_lock",
        "_signals",
        "_stderr",
        "_stdout",
        "command",
        "context",
        "cwd",
        "env",
        "gate",
        "language",
        "max_output",
        "notice",
        "on_output",
        "stdin",
        "timed_out",
        "timeout",
    )

    def __init__(
        self,
        command: str,
        *,
        language: str | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        stdin: bytes | Feed | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        max_output: int | None = DEFAULT_MAX_OUTPUT,
        on_output: OnOutput | None = None,
    ) -> None:
        if not isinstance(command, str):
            raise TypeError(f"the command must be a string, not {type(command).__name__}")
        if timeout is not None and not timeout > 0:
            raise ValueError(f"timeout must be a positive number of seconds or None, not {timeout}")
        if max_output is not None and max_output < 0:
            raise ValueError(f"max_output must be a number of bytes or None, not {max_output}")
        self.command = command
        """A shell script, or code if there is a `language`. It may be of any size."""
        self.language = language
        self.cwd = cwd
        """Absolute, or `None` for the working directory or the session's own."""
        self.env = env or {}
        """Added to the sandbox's environment."""
        self.stdin = stdin
        """`None` is /dev/null."""
        self.timeout = None if timeout == float("inf") else timeout
        self.max_output = max_output
        self.on_output = on_output
        self.context: object = None
        """The caller's context variables, if the runtime has had to carry them elsewhere."""
        self.gate: Gate | None = None
        self.timed_out = False
        """The runtime sets this when it has killed the command for its `timeout`."""
        self.notice = ""
        self._stdout = Capture(max_output)
        self._stderr = Capture(max_output)
        self._lock = RLock()  # the handler of Ctrl-C signals it too
        self._handler: Callable[[int], object] | None = None
        self._signals: tuple[int, ...] = ()

    def stdout(self, data: bytes) -> None:
        """Never waits. If there is a `gate` and it is full, take no more from the command."""
        self._stdout.add(data)
        if self.on_output is not None:
            self.on_output("stdout", data)

    def stderr(self, data: bytes) -> None:
        self._stderr.add(data)
        if self.on_output is not None:
            self.on_output("stderr", data)

    def adopt(self, result: Result) -> None:
        """Takes the outcome of the same job from where it ran, with the same `max_output`."""
        self._stdout.add(result.stdout_bytes)
        self._stdout.omit(result.stdout_omitted)
        self._stderr.add(result.stderr_bytes)
        self._stderr.omit(result.stderr_omitted)
        self.timed_out = result.timed_out
        self.notice = result.notice or self.notice

    def on_signal(self, handler: Callable[[int], object] | None) -> None:
        """Says how to signal all of the command's processes, without blocking.

        Signals that came earlier are delivered at once. Pass `None` when the command has ended.
        """
        with self._lock:
            self._handler = handler
            early, self._signals = self._signals, ()
        if handler is not None:
            for number in early:
                handler(number)

    def signal(self, number: int = SIGKILL) -> None:
        with self._lock:
            handler = self._handler
            if handler is None:
                self._signals += (number,)
        if handler is not None:
            handler(number)

    def last_errors(self) -> bytes:
        """The end of what it wrote to standard error."""
        return self._stderr.value()[0][-4000:]

    def result(self, exit_code: int) -> Result:
        stdout, stdout_omitted = self._stdout.value()
        stderr, stderr_omitted = self._stderr.value()
        return Result(
            TIMED_OUT if self.timed_out else exit_code,
            stdout,
            stderr,
            self.timed_out,
            stdout_omitted,
            stderr_omitted,
            self.notice,
        )

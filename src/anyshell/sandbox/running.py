"""A command that runs while its caller does other things."""

from __future__ import annotations

import atexit
from codecs import getincrementaldecoder
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import nullcontext
from contextvars import copy_context
from threading import Condition, Thread, current_thread
from time import monotonic
from typing import Self
from weakref import WeakKeyDictionary

from .cancellation import current_scope, raise_if_cancelled
from .execution import to_bytes
from .facade import Facade, awaitable
from .job import SIGKILL, Job
from .results import Chunk, Result, Stream
from .runtime import Runtime

_BUFFER = 8 << 20
_COST_OF_A_CHUNK = 128
_is_ending: WeakKeyDictionary[Thread, Callable[[], bool]] = WeakKeyDictionary()


@atexit.register
def _let_commands_end() -> None:
    """An in-process command that is torn down while Python shuts down can crash it."""
    deadline = monotonic() + 2
    for thread, is_ending in _is_ending.copy().items():
        if is_ending():
            thread.join(max(deadline - monotonic(), 0))


class _Exchange:
    """The input and output in flight between a running job and its caller."""

    def __init__(self, timeout: float | None) -> None:
        self.changed = Condition()
        self.deadline = None if timeout is None else monotonic() + timeout
        self.unread: deque[tuple[Stream, bytes]] = deque()
        self.unread_size = 0
        self.unsent: deque[bytes] = deque()
        self.unsent_size = 0
        self.input_closed = self.killed = self.ended = False
        self.readers = self.waiters = 0

    def put(self, stream: Stream, data: bytes) -> None:
        with self.changed:
            self.unread.append((stream, data))
            self.unread_size += len(data) + _COST_OF_A_CHUNK
            self.make_room()
            self.changed.notify_all()

    def make_room(self) -> None:
        """A caller who only waits gets the output from the result, so it need not be held here."""
        if self.killed or (self.waiters and not self.readers):
            while self.unread_size > _BUFFER:
                self.take()

    def take(self) -> tuple[Stream, bytes]:
        stream, data = self.unread.popleft()
        self.unread_size -= len(data) + _COST_OF_A_CHUNK
        return stream, data

    def is_full(self) -> bool:
        return self.unread_size > _BUFFER

    def wait_for_room(self) -> None:
        left = None if self.deadline is None else self.deadline - monotonic()
        with self.changed:
            self.changed.wait_for(lambda: not self.is_full() or self.killed or self.ended, left)

    def read(self) -> bytes:
        with self.changed:
            self.changed.wait_for(lambda: self.unsent or self.input_closed or self.ended)
            data = b"".join(self.unsent)
            self.unsent.clear()
            self.unsent_size = 0
            self.changed.notify_all()
            return data

    def wake(self) -> None:
        with self.changed:
            self.changed.notify_all()

    def wait_until(self, condition: Callable[[], object], timeout: float | None) -> bool:
        """The caller's side of a wait, with `changed` held. An awaiting task can cancel it."""
        scope = current_scope.get()
        with scope.on_cancel(self.wake) if scope else nullcontext():
            self.changed.wait_for(lambda: condition() or (scope and scope.cancelled), timeout)
        return bool(condition())


class RunningCommand:
    """What `spawn` returns. Iterate over it for live output.

    As with a pipe, the command is held up while 8 MiB of its output are unread, unless you `wait`.
    Leaving a `with` block kills it.
    """

    def __init__(
        self, job: Job, perform: Callable[[Job], Result], stdin: bytes | None, runtime: Runtime
    ) -> None:
        self._job = job
        self._exchange = exchange = _Exchange(job.timeout)
        self._outcome: Result | BaseException | None = None
        self._decoders = {
            stream: getincrementaldecoder("utf-8")("replace") for stream in ("stdout", "stderr")
        }
        exchange.input_closed = stdin is not None
        job.stdin = exchange if stdin is None else stdin
        job.gate = exchange
        job.on_output = exchange.put

        def run() -> None:
            current_scope.set(None)  # it outlives the call that started it
            _is_ending[current_thread()] = lambda: exchange.killed or runtime.closed
            try:
                self._outcome = perform(job)
            except BaseException as error:
                self._outcome = error
            with exchange.changed:
                exchange.ended = True
                exchange.changed.notify_all()
            _is_ending[current_thread()] = lambda: True

        raise_if_cancelled()
        Thread(target=copy_context().run, args=(run,), name="anyshell-spawn", daemon=True).start()

    @property
    def exit_code(self) -> int | None:
        """`None` while it runs."""
        return self._result().exit_code if self._exchange.ended else None

    def _result(self) -> Result:
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        assert self._outcome is not None
        return self._outcome

    def read(self, timeout: float | None = None) -> list[Chunk]:
        """The output that is new, waiting for some. Empty after `timeout`, or at the end."""
        exchange = self._exchange
        runs: list[tuple[Stream, list[bytes]]] = []
        with exchange.changed:
            exchange.wait_until(lambda: exchange.unread or exchange.ended, timeout)
            while exchange.unread:
                stream, data = exchange.take()
                if not runs or runs[-1][0] != stream:
                    runs.append((stream, []))
                runs[-1][1].append(data)
            exchange.changed.notify_all()
            chunks = [self._chunk(stream, b"".join(parts)) for stream, parts in runs]
            if exchange.ended and not chunks:
                self._result()
                ends = (self._chunk("stdout", b""), self._chunk("stderr", b""))
                return [chunk for chunk in ends if chunk.text]
        return chunks

    def _chunk(self, stream: Stream, data: bytes) -> Chunk:
        return Chunk(stream, data, self._decoders[stream].decode(data, final=not data))

    def __iter__(self) -> Iterator[Chunk]:
        exchange = self._exchange
        exchange.readers += 1
        try:
            while chunks := self.read():
                yield from chunks
        finally:
            exchange.readers -= 1

    def write(self, data: bytes | str) -> None:
        """Sends it input. Raises `BrokenPipeError` once it has ended or its input is closed."""
        exchange = self._exchange
        with exchange.changed:
            exchange.wait_until(lambda: exchange.unsent_size < _BUFFER or exchange.ended, None)
            if exchange.ended or exchange.input_closed:
                raise BrokenPipeError("the command takes no more input")
            if data := to_bytes(data):
                exchange.unsent.append(data)
                exchange.unsent_size += len(data)
                exchange.changed.notify_all()

    def close_stdin(self) -> None:
        """Ends the command's input."""
        self._exchange.input_closed = True
        self._exchange.wake()

    def signal(self, number: int) -> None:
        """Signals the command and its children, as a terminal does. `signal.SIGINT` is Ctrl-C."""
        if not self._exchange.ended:
            self._job.signal(int(number))
            if number == SIGKILL:
                self._exchange.killed = True
                self._exchange.wake()

    def kill(self) -> None:
        """Ends the command at once, with SIGKILL."""
        self.signal(SIGKILL)

    def wait(self, timeout: float | None = None) -> Result:
        """The result, with all the output. After `timeout`: `TimeoutError`, and it runs on."""
        exchange = self._exchange
        with exchange.changed:
            exchange.waiters += 1
            try:
                exchange.make_room()
                exchange.changed.notify_all()
                if not exchange.wait_until(lambda: exchange.ended, timeout):
                    raise TimeoutError(f"the command is still running after {timeout} seconds")
            finally:
                exchange.waiters -= 1
        return self._result()

    @property
    def aio(self) -> AsyncRunningCommand:
        """The same methods, to await."""
        return AsyncRunningCommand(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        with self._exchange.changed:
            self._exchange.wait_until(lambda: self._exchange.ended, None)


class AsyncRunningCommand(Facade[RunningCommand]):
    read = awaitable(RunningCommand.read)
    write = awaitable(RunningCommand.write)
    close_stdin = awaitable(RunningCommand.close_stdin)
    signal = awaitable(RunningCommand.signal)
    kill = awaitable(RunningCommand.kill)

    @property
    def exit_code(self) -> int | None:
        return self.sync.exit_code

    async def wait(self, timeout: float | None = None) -> Result:
        """Cancelling this kills the command."""
        from asyncio import CancelledError

        from .aio import in_thread

        try:
            return await in_thread(self.sync.wait, timeout)
        except CancelledError:
            self.sync.kill()
            raise

    async def __aiter__(self) -> AsyncIterator[Chunk]:
        from .aio import in_thread

        chunks = iter(self.sync)
        while chunk := await in_thread(next, chunks, None):
            yield chunk

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        from .aio import in_thread

        self.sync.kill()
        await in_thread(self.sync.__exit__)

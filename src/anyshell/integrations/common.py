"""What the integrations share."""

from __future__ import annotations

import asyncio
from codecs import getincrementaldecoder
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable
from itertools import groupby
from threading import Event, Thread
from typing import Any, Generic, TypeVar

from anyshell.runtimes.custom import CustomSandbox, Outcome
from anyshell.sandbox.job import DEFAULT_MAX_OUTPUT, OnOutput
from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.results import Chunk, Result, Stream
from anyshell.tools import Reply, Tool, Toolset, toolset
from anyshell.tools.base import Binding

T = TypeVar("T")
Source = RestrictedSandbox | Tool[Any] | Iterable[Tool[Any]] | None
"""A sandbox, for the usual set of tools over it; or tools that are already made."""

_SIGNAL_POLL = 0.05


def toolset_of(source: Source, settings: dict[str, Any]) -> Toolset:
    if source is None or isinstance(source, RestrictedSandbox):
        return toolset(source, **settings)
    if settings:
        raise TypeError(f"give {min(settings)} to the tools themselves, which are already made")
    return Toolset([source] if isinstance(source, Tool) else source)


def rebound(tools: Toolset, sandbox: RestrictedSandbox | Binding) -> Toolset:
    """The tools, with those that were given no sandbox put on this one."""
    moved = iter(Toolset(tool for tool in tools if not tool.has_sandbox).on(sandbox))
    return Toolset(tool if tool.has_sandbox else next(moved) for tool in tools)


def anthropic_content(text: str, reply: Reply) -> str | list[Any]:
    """The content of a `tool_result` block."""
    if not reply.images:
        return text
    sources = (
        {"type": "base64", "media_type": it.media_type, "data": it.base64} for it in reply.images
    )
    return [{"type": "text", "text": text}, *({"type": "image", "source": it} for it in sources)]


def marked(data: bytes, omitted: int) -> str:
    """A stream as text, saying where the sandbox left part of it out."""
    if omitted:
        half = len(data) // 2
        data = b"%b\n[Output truncated: %d bytes omitted.]\n%b" % (
            data[:half],
            omitted,
            data[half:],
        )
    return data.decode(errors="replace")


def texts(result: Result) -> tuple[str, str]:
    stdout = marked(result.stdout_bytes, result.stdout_omitted)
    return stdout, marked(result.stderr_bytes, result.stderr_omitted)


class Aborted(Exception):
    """The framework's own cancellation signal was set, and the command has been killed."""


class Live(Generic[T]):
    """Runs awaitable work that reports output from another thread, and streams that output.

    Only the first `limit` bytes are streamed, so a slow reader costs bounded memory.
    """

    result: T

    def __init__(
        self,
        start: Callable[[OnOutput], Coroutine[Any, Any, T]],
        abort: Event | None = None,
        limit: int = DEFAULT_MAX_OUTPUT,
    ) -> None:
        self._start = start
        self._abort = abort
        self._room = limit

    async def chunks(self) -> AsyncGenerator[Chunk, None]:
        """Close it if you leave early: that kills the command."""
        loop, changed = asyncio.get_running_loop(), asyncio.Event()
        waiting: list[tuple[Stream, bytes]] = []
        decoders = {it: getincrementaldecoder("utf-8")("replace") for it in ("stdout", "stderr")}

        def receive(stream: Stream, data: bytes) -> None:
            if self._room > 0:
                self._room -= len(data)
                waiting.append((stream, data))
                if len(waiting) == 1:
                    loop.call_soon_threadsafe(changed.set)

        if self._abort is not None and self._abort.is_set():
            raise Aborted
        work = asyncio.ensure_future(self._start(receive))
        work.add_done_callback(lambda _: changed.set())
        try:
            while waiting or not work.done():
                if self._abort is not None and self._abort.is_set():
                    raise Aborted
                if not waiting:
                    poll = loop.call_later(_SIGNAL_POLL, changed.set)
                    await changed.wait()
                    changed.clear()
                    poll.cancel()
                taken = waiting[:]
                del waiting[: len(taken)]
                for stream, run in groupby(taken, key=lambda it: it[0]):
                    data = b"".join(piece for _, piece in run)
                    yield Chunk(stream, data, decoders[stream].decode(data))
            self.result = work.result()
        finally:
            if not work.done():
                work.cancel()
                await asyncio.wait([work])


class AsyncPlace(CustomSandbox):
    """Another library's sandbox, which runs a command by a coroutine, as a runtime of ours.

    Its coroutines all run on one private loop, since calls come from any thread.
    """

    def __init__(self, run: Callable[[str], Coroutine[Any, Any, Any]], **options: Any) -> None:
        self._run = run
        self._loop = loop = asyncio.new_event_loop()

        def serve() -> None:
            # Leaving the runner cancels the calls in flight, whose callers would wait for ever.
            with asyncio.Runner(loop_factory=lambda: loop):
                loop.run_forever()

        Thread(target=serve, name="anyshell-bridge", daemon=True).start()
        try:
            options.setdefault("workdir", self._run_script("pwd").rstrip("\n"))
        except BaseException:
            self.release()
            raise
        super().__init__(**options)

    def execute(self, script: str) -> Outcome:
        done = asyncio.run_coroutine_threadsafe(self._run(script), self._loop).result()
        return done.exit_code, done.stdout, done.stderr

    def release(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)

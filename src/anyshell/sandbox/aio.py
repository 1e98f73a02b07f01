"""The awaitable facade: each method runs its blocking twin on a worker thread."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import ContextVar, copy_context
from functools import partial, wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from .base import Sandbox
from .cancellation import CancelScope, current_scope, raise_if_cancelled
from .restricted import RestrictedSandbox
from .results import Chunk, Result
from .running import RunningCommand
from .session import Session

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")
Made = TypeVar("Made", bound=AbstractContextManager[Any])

# Commands mostly wait, so the loop's own small pool would let a few sleepers starve the rest.
_workers = ThreadPoolExecutor(4096, "anyshell")
_TIME_TO_DIE = 2.0
_callers_loop: ContextVar[asyncio.AbstractEventLoop] = ContextVar("anyshell_callers_loop")


async def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Awaits blocking anyshell code. Cancelling the task kills the command that it is running."""
    return await _in_thread(partial(work, *args, **kwargs), None)


async def made_in_thread(make: Callable[[], Made]) -> Made:
    """As `in_thread`. What is made too late for a cancelled task is ended, as by its `with`."""
    return await _in_thread(make, lambda made: made.__exit__(None, None, None))


async def _in_thread(work: Callable[[], T], discard: Callable[[T], object] | None) -> T:
    scope, loop = CancelScope(), asyncio.get_running_loop()

    def run() -> T:
        current_scope.set(scope)
        _callers_loop.set(loop)
        raise_if_cancelled()
        return work()

    running = _workers.submit(copy_context().run, run)
    try:
        return await asyncio.wrap_future(running)
    except asyncio.CancelledError:
        scope.cancel()
        ending: asyncio.Future[Any]
        if discard is not None:
            ending = asyncio.wrap_future(_workers.submit(lambda: discard(running.result())))
        else:
            ending = asyncio.wrap_future(running)
        ending.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        await asyncio.wait([ending], timeout=_TIME_TO_DIE)
        raise


def resolve(awaitable: Awaitable[T]) -> T:
    """The reverse of `in_thread`: blocking code waits for the application's coroutine.

    It runs on the loop that is awaiting this code, where its connections and locks belong, or on
    a loop of its own if the call was a blocking one.
    """

    async def run() -> T:
        scope, task = current_scope.get(), asyncio.current_task()
        if scope is None or task is None:
            return await awaitable
        with scope.on_cancel(lambda: task.get_loop().call_soon_threadsafe(task.cancel)):
            return await awaitable

    loop = _callers_loop.get(None)
    running: Future[T]
    if loop is None or not loop.is_running():
        running = _workers.submit(copy_context().run, asyncio.run, run())
    else:
        running = asyncio.run_coroutine_threadsafe(run(), loop)
    try:
        return running.result()
    finally:
        raise_if_cancelled()


class _Facade(Generic[T]):
    def __init__(self, sync: T) -> None:
        self.sync = sync
        """The blocking object behind this one."""


def _awaitable(
    method: Callable[Concatenate[Any, P], T],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def twin(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        result: T = await in_thread(getattr(self.sync, method.__name__), *args, **kwargs)
        return result

    return twin


def _awaitable_maker(
    method: Callable[Concatenate[Any, P], Made], wrap: Callable[[Made], U]
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, U]]:
    @wraps(method)
    async def twin(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> U:
        make = partial(getattr(self.sync, method.__name__), *args, **kwargs)
        return wrap(await made_in_thread(make))

    return twin


class AsyncRunningCommand(_Facade[RunningCommand]):
    read = _awaitable(RunningCommand.read)
    write = _awaitable(RunningCommand.write)
    close_stdin = _awaitable(RunningCommand.close_stdin)
    signal = _awaitable(RunningCommand.signal)
    kill = _awaitable(RunningCommand.kill)

    @property
    def exit_code(self) -> int | None:
        return self.sync.exit_code

    async def wait(self, timeout: float | None = None) -> Result:
        """Cancelling this kills the command."""
        try:
            return await in_thread(self.sync.wait, timeout)
        except asyncio.CancelledError:
            self.sync.kill()
            raise

    async def __aiter__(self) -> AsyncIterator[Chunk]:
        chunks = iter(self.sync)
        while chunk := await in_thread(next, chunks, None):
            yield chunk

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.sync.kill()
        await in_thread(self.sync.__exit__)


class AsyncSession(_Facade[Session]):
    run = _awaitable(Session.run)
    state = _awaitable(Session.state)
    restart = _awaitable(Session.restart)
    close = _awaitable(Session.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncRestrictedSandbox(_Facade[RestrictedSandbox]):
    describe = _awaitable(RestrictedSandbox.describe)
    run = _awaitable(RestrictedSandbox.run)
    run_code = _awaitable(RestrictedSandbox.run_code)
    spawn = _awaitable_maker(RestrictedSandbox.spawn, AsyncRunningCommand)
    session = _awaitable_maker(RestrictedSandbox.session, AsyncSession)
    read_bytes = _awaitable(RestrictedSandbox.read_bytes)
    read_text = _awaitable(RestrictedSandbox.read_text)
    write_bytes = _awaitable(RestrictedSandbox.write_bytes)
    write_text = _awaitable(RestrictedSandbox.write_text)
    stat = _awaitable(RestrictedSandbox.stat)
    exists = _awaitable(RestrictedSandbox.exists)
    list_dir = _awaitable(RestrictedSandbox.list_dir)
    make_dir = _awaitable(RestrictedSandbox.make_dir)
    remove = _awaitable(RestrictedSandbox.remove)


class AsyncSandbox(AsyncRestrictedSandbox):
    upload = _awaitable(Sandbox.upload)
    download = _awaitable(Sandbox.download)
    fork = _awaitable_maker(Sandbox.fork, lambda twin: twin)
    checkpoint = _awaitable(Sandbox.checkpoint)
    changes = _awaitable(Sandbox.changes)
    undo = _awaitable(Sandbox.undo)
    snapshot = _awaitable(Sandbox.snapshot)
    restore = _awaitable(Sandbox.restore)
    close = _awaitable(Sandbox.close)
    detach = _awaitable(Sandbox.detach)
    destroy = _awaitable(Sandbox.destroy)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

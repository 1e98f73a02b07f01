"""Between asyncio and blocking code, in both directions."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import Context, ContextVar, copy_context
from functools import partial
from typing import Any, ParamSpec, TypeVar

from .cancellation import CancelScope, current_scope, raise_if_cancelled

P = ParamSpec("P")
T = TypeVar("T")
Made = TypeVar("Made", bound=AbstractContextManager[Any])

TIME_TO_DIE = 2.0
"""Seconds for which a cancelled task waits for its command to end."""
_callers_loop: ContextVar[asyncio.AbstractEventLoop] = ContextVar("anyshell_callers_loop")
_threads: ThreadPoolExecutor


def _make_threads() -> None:
    """Commands mostly wait, so in the loop's own small pool a few would starve the rest."""
    global _threads
    _threads = ThreadPoolExecutor(4096, "anyshell")


_make_threads()
os.register_at_fork(after_in_child=_make_threads)  # the child has none of the idle threads


def awaiting_context() -> Context:
    """The running task's context variables, in which `resolve` comes back to its loop."""
    context = copy_context()
    context.run(_callers_loop.set, asyncio.get_running_loop())
    return context


async def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Awaits blocking anyshell code. Cancelling the task kills the command that it is running."""
    return await _in_thread(partial(work, *args, **kwargs), None)


async def made_in_thread(make: Callable[[], Made]) -> Made:
    """As `in_thread`. What is made too late for a cancelled task is ended, as by its `with`."""
    return await _in_thread(make, lambda made: made.__exit__(None, None, None))


async def _in_thread(work: Callable[[], T], discard: Callable[[T], object] | None) -> T:
    scope = CancelScope()

    def run() -> T:
        current_scope.set(scope)
        raise_if_cancelled()
        return work()

    running = _threads.submit(awaiting_context().run, run)
    try:
        return await asyncio.wrap_future(running)
    except asyncio.CancelledError:
        scope.cancel()
        ending: asyncio.Future[Any]
        if discard is not None:
            ending = asyncio.wrap_future(_threads.submit(lambda: discard(running.result())))
        else:
            ending = asyncio.wrap_future(running)
        ending.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        await asyncio.wait([ending], timeout=TIME_TO_DIE)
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
        running = _threads.submit(copy_context().run, asyncio.run, run())
    else:
        running = asyncio.run_coroutine_threadsafe(run(), loop)
    try:
        return running.result()
    finally:
        raise_if_cancelled()

"""Waits for a worker's answer on the event loop itself, without a thread."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from os import sched_yield
from time import monotonic

from anyshell.sandbox.aio import TIME_TO_DIE, in_thread
from anyshell.sandbox.aio import awaiting_context as awaiting_context
from anyshell.sandbox.cancellation import current_scope
from anyshell.sandbox.job import Job

from .peer import ERROR, RESULT, Disconnected
from .pool import PATIENCE, WatchfulChannel, Worker

_SPIN = 0.0002
"""Seconds for which looking again and again costs less than asking the loop to watch."""


async def result_of(
    job: Job, channel: WatchfulChannel, receive: Callable[[], int], worker: Worker
) -> int:
    try:
        await asyncio.sleep(0)
        if not _has_come(channel, _SPIN if len(worker.running) == 1 else 0.0):
            await _arrival(channel)
    except asyncio.CancelledError:
        job.signal()
        with suppress(Exception):
            async with asyncio.timeout(TIME_TO_DIE):
                await _arrival(channel)
        raise
    if channel.waiting_kind() in (RESULT, ERROR):
        return receive()

    def receive_slowly() -> int:
        """A large answer, or a call to the application's code before it."""
        scope = current_scope.get()
        assert scope is not None
        with scope.on_cancel(job.signal):
            return receive()

    return await in_thread(receive_slowly)


def _has_come(channel: WatchfulChannel, within: float = 0.0) -> bool:
    until = monotonic() + within
    try:
        while not channel.fetch():
            if monotonic() >= until:
                return False
            sched_yield()
    except (EOFError, ConnectionError) as error:
        raise Disconnected from error
    return True


async def _arrival(channel: WatchfulChannel) -> None:
    loop = asyncio.get_running_loop()

    def wake() -> None:
        if not woken.done():
            woken.set_result(None)

    loop.add_reader(channel.descriptor, wake)
    try:
        while True:
            woken = loop.create_future()
            timer = loop.call_later(PATIENCE, wake)
            try:
                await woken
            finally:
                timer.cancel()
            if _has_come(channel):
                return
            channel.check()
    except EOFError as error:
        raise Disconnected from error
    finally:
        loop.remove_reader(channel.descriptor)

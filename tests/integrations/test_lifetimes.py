"""Sandboxes that fail to open or close, or are closed during a call."""

import asyncio
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

import pytest

import anyshell
from anyshell.integrations.common import AsyncPlace
from anyshell.integrations.mcp.tenants import Tenants
from anyshell.tools import toolset


async def test_a_client_whose_sandbox_did_not_open_can_try_again():
    runtimes = iter(["no-such-runtime", "memory"])
    tenants = Tenants(lambda: anyshell.open(next(runtimes)), toolset, 60, 4)
    with pytest.raises(ValueError, match="no-such-runtime"):
        async with tenants.lend("client", to_call=True):
            pass
    async with tenants.lend("client", to_call=True) as tools:
        assert tools["bash"](command="echo hi")["stdout"] == "hi\n"


async def test_a_sandbox_that_cannot_close_costs_no_other_client_its_own():
    tried = threading.Event()

    class Stuck(anyshell.MemorySandbox):
        def close(self):
            tried.set()
            raise anyshell.SandboxUnavailable("the engine is gone")

    kinds = iter([Stuck, anyshell.MemorySandbox])
    tenants = Tenants(lambda: next(kinds)(), toolset, 0.05, 4)
    async with tenants.lend("idle", to_call=True):
        pass
    reclaiming = asyncio.create_task(tenants.reclaim_forever())
    async with tenants.lend("busy", to_call=True) as tools:
        await asyncio.to_thread(tried.wait)
        await asyncio.sleep(0.1)
        assert not reclaiming.done()
        assert tools["bash"](command="echo hi")["stdout"] == "hi\n"
    reclaiming.cancel()
    await asyncio.wait([reclaiming])


def test_releasing_another_library_s_sandbox_ends_the_calls_in_flight(box):
    began = threading.Event()

    async def run(script):
        if script != "hang":
            return await box.aio.run(script)
        began.set()
        await asyncio.Event().wait()

    class Place(AsyncPlace):
        def _make_transport(self):
            with ThreadPoolExecutor() as pool:
                call = pool.submit(self.execute, "hang")
                began.wait()
                self.release()
                call.result(10)

    with pytest.raises(CancelledError):
        Place(run)

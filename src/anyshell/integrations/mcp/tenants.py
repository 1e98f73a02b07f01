"""A sandbox for each client of a server, reclaimed when it leaves or goes quiet."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from time import monotonic

from ...errors import SandboxUnavailable
from ...sandbox.aio import in_thread
from ...sandbox.base import Sandbox
from ...tools import Toolset

_RECLAIMED_REMEMBERED = 10_000


class _Tenant:
    def __init__(self, opening: asyncio.Future[tuple[Sandbox, Toolset]]) -> None:
        self.opening = opening
        self.requests = 0
        self.last_used = monotonic()


class Tenants:
    def __init__(
        self,
        open_sandbox: Callable[[], Sandbox],
        make_tools: Callable[[Sandbox], Toolset],
        idle_timeout: float,
        max_clients: int,
    ) -> None:
        self._open_sandbox = open_sandbox
        self._make_tools = make_tools
        self._idle_timeout = idle_timeout
        self._max_clients = max_clients
        self._tenants: dict[str, _Tenant] = {}
        self._reclaimed: dict[str, None] = {}

    def _open(self) -> tuple[Sandbox, Toolset]:
        sandbox = self._open_sandbox()
        try:
            return sandbox, self._make_tools(sandbox)
        except BaseException:
            sandbox.close()
            raise

    @asynccontextmanager
    async def lend(self, client: str, *, to_call: bool) -> AsyncIterator[Toolset]:
        if to_call and client in self._reclaimed:
            del self._reclaimed[client]
            raise SandboxUnavailable(
                "it was idle too long and its files are gone; the next call gets a new one"
            )
        if client not in self._tenants:
            if len(self._tenants) >= self._max_clients:
                raise SandboxUnavailable(f"the server already has {self._max_clients} sandboxes")
            self._tenants[client] = _Tenant(asyncio.ensure_future(in_thread(self._open)))
        tenant = self._tenants[client]
        tenant.requests += 1
        try:
            yield (await asyncio.shield(tenant.opening))[1]
        except SandboxUnavailable:
            await self.release(client)
            raise
        finally:
            tenant.requests -= 1
            tenant.last_used = monotonic()

    async def release(self, client: str) -> None:
        if tenant := self._tenants.pop(client, None):
            await asyncio.wait([tenant.opening])
            if tenant.opening.exception() is None:
                await tenant.opening.result()[0].aio.close()

    async def reclaim_forever(self) -> None:
        try:
            while True:
                await asyncio.sleep(min(self._idle_timeout / 4, 30))
                for client, tenant in list(self._tenants.items()):
                    if not tenant.requests and monotonic() - tenant.last_used > self._idle_timeout:
                        self._reclaimed[client] = None
                        await self.release(client)
                while len(self._reclaimed) > _RECLAIMED_REMEMBERED:
                    del self._reclaimed[next(iter(self._reclaimed))]
        finally:
            await asyncio.gather(*map(self.release, list(self._tenants)), return_exceptions=True)

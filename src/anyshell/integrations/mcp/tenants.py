"""A sandbox for each client of a server, reclaimed when it leaves or goes quiet."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager
from time import monotonic

from anyshell.errors import SandboxUnavailable
from anyshell.sandbox.aio import in_thread
from anyshell.sandbox.base import Sandbox
from anyshell.tools import Toolset

_RECLAIMED_REMEMBERED = 10_000


class _Tenant:
    def __init__(self, opening: asyncio.Future[tuple[ExitStack, Toolset]]) -> None:
        self.opening = opening
        self.requests = 0
        self.last_used = monotonic()


class Tenants:
    def __init__(
        self,
        open_sandbox: Callable[[], AbstractContextManager[Sandbox]],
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

    def _open(self) -> tuple[ExitStack, Toolset]:
        with ExitStack() as ending:
            tools = self._make_tools(ending.enter_context(self._open_sandbox()))
            return ending.pop_all(), tools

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
        except Exception as error:
            never_opened = tenant.opening.done() and tenant.opening.exception() is not None
            # An earlier request may have failed too, and a later one have opened a new sandbox.
            is_current = self._tenants.get(client) is tenant
            if is_current and (never_opened or isinstance(error, SandboxUnavailable)):
                await self.release(client)
            raise
        finally:
            tenant.requests -= 1
            tenant.last_used = monotonic()

    async def release(self, client: str) -> None:
        if tenant := self._tenants.pop(client, None):
            await asyncio.wait([tenant.opening])
            if tenant.opening.exception() is None:
                try:
                    await in_thread(tenant.opening.result()[0].close)
                except Exception:  # one client's sandbox must not end the reclaiming of the others
                    logging.getLogger("anyshell").warning(
                        "could not close a sandbox", exc_info=True
                    )

    def _is_idle(self, client: str) -> bool:
        tenant = self._tenants.get(client)
        if tenant is None or tenant.requests:
            return False
        return monotonic() - tenant.last_used > self._idle_timeout

    async def reclaim_forever(self) -> None:
        try:
            while True:
                await asyncio.sleep(min(self._idle_timeout / 4, 30))
                for client in list(self._tenants):
                    if self._is_idle(client):
                        self._reclaimed[client] = None
                        await self.release(client)
                while len(self._reclaimed) > _RECLAIMED_REMEMBERED:
                    del self._reclaimed[next(iter(self._reclaimed))]
        finally:
            await asyncio.gather(*map(self.release, list(self._tenants)), return_exceptions=True)

"""The server over streamable HTTP: a token, a check of Origin, and a sandbox for each client."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    asynccontextmanager,
    suppress,
)

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from mcp_types.jsonrpc import UNSUPPORTED_PROTOCOL_VERSION
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from anyshell.sandbox.base import Sandbox
from anyshell.tools import Toolset, toolset

from .server import Context, server_for
from .tenants import Tenants

__all__ = ["SANDBOX_HEADER", "http_app"]

SANDBOX_HEADER = "anyshell-sandbox"
"""A client that sends this picks its sandbox by name, and shares it with any that send the same."""
_SESSION_HEADER = "mcp-session-id"
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_LARGEST_REQUEST = 64 << 20


class _Endpoint:
    def __init__(
        self, tenants: Tenants, token: str, shared: bool, hosts: Iterable[str], idle_timeout: float
    ) -> None:
        self._tenants = tenants
        self._authorization = f"Bearer {token}".encode()
        self._shared = shared
        names = [form for host in (*_LOOPBACK, *hosts) for form in (host, f"{host}:*")]
        origins = [f"{scheme}://{name}" for name in names for scheme in ("http", "https")]
        self.manager = StreamableHTTPSessionManager(
            server_for(self._lend),
            security_settings=TransportSecuritySettings(
                allowed_hosts=names, allowed_origins=origins
            ),
            max_request_body_size=_LARGEST_REQUEST,
            session_idle_timeout=min(max(idle_timeout * 2, 3600), 1e9),
        )

    def _named(self, headers: Headers) -> str | None:
        if self._shared:
            return "shared"
        return f"named:{headers[SANDBOX_HEADER]}" if headers.get(SANDBOX_HEADER) else None

    def _lend(self, context: Context) -> AbstractAsyncContextManager[Toolset]:
        assert context.request is not None
        headers = context.request.headers
        client = self._named(headers) or f"session:{headers[_SESSION_HEADER]}"
        return self._tenants.lend(client, to_call=context.method == "tools/call")

    def _refusal(self, headers: Headers) -> Response | None:
        given = headers.get("authorization", "").encode()
        if not secrets.compare_digest(given, self._authorization):
            return Response("A bearer token is needed", 401, {"WWW-Authenticate": "Bearer"})
        version = headers.get("mcp-protocol-version")
        if version is None or version in HANDSHAKE_PROTOCOL_VERSIONS or self._named(headers):
            return None
        # Later revisions have no sessions to tell clients apart by. Clients fall back on this.
        error = {
            "code": UNSUPPORTED_PROTOCOL_VERSION,
            "message": f"Use a revision with sessions, or name a sandbox in {SANDBOX_HEADER}",
            "data": {"supported": list(HANDSHAKE_PROTOCOL_VERSIONS), "requested": version},
        }
        return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if refusal := self._refusal(headers):
            await refusal(scope, receive, send)
            return
        await self.manager.handle_request(scope, receive, send)
        if scope["method"] == "DELETE":
            await self._tenants.release(f"session:{headers.get(_SESSION_HEADER)}")


def http_app(
    open_sandbox: Callable[[], AbstractContextManager[Sandbox]],
    *,
    token: str,
    make_tools: Callable[[Sandbox], Toolset] = toolset,
    shared: bool = False,
    idle_timeout: float = 1800,
    max_clients: int = 64,
    hosts: Iterable[str] = (),
) -> Starlette:
    """An ASGI application that serves `/mcp`.

    `open_sandbox` gives a sandbox for a new client, or any context manager that gives one. `hosts`
    are names to answer to besides loopback's.
    """
    if not token:
        raise ValueError("the token must not be empty")
    if not idle_timeout > 0:
        raise ValueError("the idle timeout must be a positive number of seconds")
    tenants = Tenants(open_sandbox, make_tools, idle_timeout, max_clients)
    endpoint = _Endpoint(tenants, token, shared, hosts, idle_timeout)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        reclaiming = asyncio.create_task(tenants.reclaim_forever())
        try:
            async with endpoint.manager.run():
                yield
        finally:
            reclaiming.cancel()
            with suppress(asyncio.CancelledError):
                await reclaiming

    return Starlette(routes=[Route("/mcp", endpoint)], lifespan=lifespan)

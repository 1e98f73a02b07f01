"""`anyshell mcp`."""

from __future__ import annotations

import asyncio
import os
import secrets
import socket
import sys
from argparse import ArgumentParser, Namespace
from functools import partial

from .toolsets import add_tool_arguments, needing, tools_from
from .workspace import add_sandbox_arguments, open_from

TOKEN_VARIABLE = "ANYSHELL_MCP_TOKEN"


def add_arguments(parser: ArgumentParser) -> None:
    add_sandbox_arguments(parser)
    add_tool_arguments(parser)
    add = parser.add_argument_group("over HTTP", f"Set the token in {TOKEN_VARIABLE}.").add_argument
    add("--http", action="store_true", help="serve streamable HTTP, not standard input and output")
    add("--host", default="127.0.0.1", help="the address to listen on (%(default)s)")
    add("--port", type=int, default=8000, help="0 picks a free one (%(default)s)")
    add("--name", action="append", default=[], help="a host name to answer to besides loopback's")
    add("--shared", action="store_true", help="give all clients one sandbox")
    add("--idle-timeout", type=float, default=1800, metavar="SECONDS", help="(%(default)s)")
    add("--max-clients", type=int, default=64, metavar="N", help="(%(default)s)")


def main(arguments: Namespace) -> int:
    with needing("mcp"):
        from anyshell.integrations.mcp import serve_stdio
    with open_from(arguments) as box:  # over HTTP, this shows bad options before a client comes
        tools = tools_from(arguments, box)
        if not arguments.http:
            asyncio.run(serve_stdio(tools))
            return 0
    _serve_http(arguments)
    return 0


def _serve_http(arguments: Namespace) -> None:
    import uvicorn

    from anyshell.integrations.mcp.http import http_app

    token = os.environ.get(TOKEN_VARIABLE)
    if not token:
        token = secrets.token_urlsafe(24)
        print(f"anyshell: {TOKEN_VARIABLE} is not set, so the token is {token}", file=sys.stderr)
    is_v6 = ":" in arguments.host
    host = f"[{arguments.host}]" if is_v6 else arguments.host
    app = http_app(
        partial(open_from, arguments),
        token=token,
        make_tools=partial(tools_from, arguments),
        shared=arguments.shared,
        idle_timeout=arguments.idle_timeout,
        max_clients=arguments.max_clients,
        hosts=[host, *arguments.name],
    )
    family = socket.AF_INET6 if is_v6 else socket.AF_INET
    with socket.create_server((arguments.host, arguments.port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://{host}:{listener.getsockname()[1]}/mcp"
        print(f"anyshell: serving {url}", file=sys.stderr, flush=True)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])

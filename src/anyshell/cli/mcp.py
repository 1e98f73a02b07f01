"""`anyshell mcp`."""

from __future__ import annotations

import asyncio
import os
import secrets
import signal
import socket
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import inf
from queue import SimpleQueue
from threading import Event, Thread

from anyshell.errors import SandboxError
from anyshell.sandbox.base import Sandbox
from anyshell.tools import Toolset

from .outcome import Outcome
from .toolsets import add_tool_arguments, needing, tools_from
from .workspace import add_outcome_arguments, add_sandbox_arguments, open_from, workspace

TOKEN_VARIABLE = "ANYSHELL_MCP_TOKEN"
_PAUSE = 1.0


def add_arguments(parser: ArgumentParser) -> None:
    add_sandbox_arguments(parser)
    add_tool_arguments(parser)
    add_outcome_arguments(parser, diff=False)  # standard output is the protocol's
    add = parser.add_argument_group("over HTTP", f"Set the token in {TOKEN_VARIABLE}.").add_argument
    add("--http", action="store_true", help="serve streamable HTTP, not standard input and output")
    add("--host", default="127.0.0.1", help="the address to listen on (%(default)s)")
    add("--port", type=int, default=8000, help="0 picks a free one (%(default)s)")
    add("--name", action="append", default=[], help="a host name to answer to besides loopback's")
    add("--shared", action="store_true", help="give all clients one sandbox")
    add("--idle-timeout", type=float, default=1800, metavar="SECONDS", help="(%(default)s)")
    add("--max-clients", type=int, default=64, metavar="N", help="(%(default)s)")


class _Work:
    """The sandbox of `--state` and `--apply`. State is also saved whenever the calls pause."""

    def __init__(self, arguments: Namespace) -> None:
        self._arguments = arguments
        self._called = Event()
        self._is_over = False

    def tools(self, box: Sandbox) -> Toolset:
        if not self._arguments.state:
            return tools_from(self._arguments, box)
        return tools_from(self._arguments, box, after=lambda call, result: self._called.set())

    @contextmanager
    def opened(self) -> Iterator[Sandbox]:
        with workspace(self._arguments) as box:
            self._is_over = False
            saver = Thread(target=self._keep_saving, args=(Outcome(box, self._arguments),))
            saver.start()
            try:
                yield box
            finally:
                self._is_over = True
                self._called.set()
                saver.join()

    def _keep_saving(self, outcome: Outcome) -> None:
        """A client may end its server with SIGKILL."""
        while self._called.wait() and not self._is_over:
            self._called.clear()
            if not self._called.wait(_PAUSE):
                try:
                    outcome.save()
                except (SandboxError, OSError) as error:
                    print(f"anyshell: the state could not be saved: {error}", file=sys.stderr)


def main(arguments: Namespace) -> int:
    with needing("mcp"):
        import anyshell.integrations.mcp  # noqa: F401
    if not arguments.http:
        _serve_stdio(_Work(arguments))
        return 0
    if (arguments.state or arguments.apply) and not arguments.shared:
        raise ValueError("over HTTP, --state and --apply need --shared: they are of one sandbox")
    if arguments.apply and arguments.dir is None:
        raise ValueError("--apply needs --dir, the folder to write to")
    with open_from(arguments) as box:  # this shows bad options before a client comes
        tools_from(arguments, box)
    _serve_http(arguments)
    return 0


def _serve_stdio(work: _Work) -> None:
    """Clients end a session by closing our input or with a signal, and often with both."""
    from anyshell.integrations.mcp import serve_stdio

    ended: SimpleQueue[BaseException | None] = SimpleQueue()

    def serve() -> None:
        try:
            asyncio.run(serve_stdio(tools))
        except BaseException as error:
            ended.put(error)
        else:
            ended.put(None)

    with work.opened() as box:
        tools = work.tools(box)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: ended.put(None))
        # On a thread that can be left behind, since nothing interrupts its read of our input.
        Thread(target=serve, name="anyshell-mcp", daemon=True).start()
        failure = ended.get()
        if running := box._sessions.latest:
            running.signal(signal.SIGKILL)  # saving would wait for its command
    if failure is not None:
        raise failure


def _serve_http(arguments: Namespace) -> None:
    import uvicorn

    from anyshell.integrations.mcp.http import http_app

    token = os.environ.get(TOKEN_VARIABLE)
    if not token:
        token = secrets.token_urlsafe(24)
        print(f"anyshell: {TOKEN_VARIABLE} is not set, so the token is {token}", file=sys.stderr)
    is_v6 = ":" in arguments.host
    host = f"[{arguments.host}]" if is_v6 else arguments.host
    work, is_kept = _Work(arguments), arguments.state or arguments.apply
    app = http_app(
        work.opened if is_kept else partial(open_from, arguments),
        token=token,
        make_tools=work.tools,
        shared=arguments.shared,
        idle_timeout=inf if is_kept else arguments.idle_timeout,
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

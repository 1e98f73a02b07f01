"""The tools as an MCP server."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from functools import partial
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from anyshell.errors import SandboxUnavailable
from anyshell.integrations.common import Live, Source, toolset_of
from anyshell.sandbox.aio import in_thread
from anyshell.tools import Reply, Tool, Toolset

Context = ServerRequestContext[Any, Any]
Lender = Callable[[Context], AbstractAsyncContextManager[Toolset]]
"""Gives the tools of the client that is asking, for the length of one request."""

_MOST_PROGRESS = 1 << 20
_LONGEST_MESSAGE = 4000


def _listed(tool: Tool[Any]) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.input_schema,
        output_schema=tool.output_schema,
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
    )


async def _answer(context: Context, tool: Tool[Any], arguments: dict[str, Any]) -> Reply:
    if "progress_token" not in (context.meta or {}):
        return await tool.reply_aio(arguments)
    live, sent = Live(partial(tool.reply_aio, arguments), limit=_MOST_PROGRESS), 0
    async with aclosing(live.chunks()) as chunks:
        async for chunk in chunks:
            sent += len(chunk.data)
            await context.session.report_progress(sent, message=chunk.text[-_LONGEST_MESSAGE:])
    return live.result


def server_for(lend: Lender) -> Server[Any]:
    async def list_tools(context: Context, params: Any) -> types.ListToolsResult:
        async with lend(context) as tools:
            return types.ListToolsResult(tools=await in_thread(lambda: [*map(_listed, tools)]))

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            async with lend(context) as tools:
                if tool := tools.get(params.name):
                    reply = await _answer(context, tool, params.arguments or {})
                else:
                    reply = Reply.error(f"Error: there is no tool named {params.name!r}")
        except SandboxUnavailable as error:
            reply = Reply.error(f"Error: the sandbox is unavailable: {error}")
        return types.CallToolResult(
            content=[types.TextContent(text=reply.text)],
            is_error=reply.is_error,
            structured_content=reply.value if isinstance(reply.value, dict) else None,
        )

    return Server("anyshell", on_list_tools=list_tools, on_call_tool=call_tool)


def as_server(source: Source = None, **settings: Any) -> Server[Any]:
    """A server whose clients all share these tools."""
    tools = toolset_of(source, settings)
    return server_for(lambda context: nullcontext(tools))


async def serve_stdio(source: Source = None, **settings: Any) -> None:
    server = as_server(source, **settings)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())

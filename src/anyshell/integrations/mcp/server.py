"""The tools as an MCP server."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from functools import partial
from typing import Any, TypeVar

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp_types.jsonrpc import INTERNAL_ERROR, INVALID_PARAMS

from anyshell import __version__
from anyshell.errors import SandboxUnavailable
from anyshell.integrations.common import Live, Source, toolset_of
from anyshell.sandbox.aio import in_thread
from anyshell.tools import Reply, Tool, Toolset, terminal

from . import resources

T = TypeVar("T")
Context = ServerRequestContext[Any, Any]
Lender = Callable[[Context], AbstractAsyncContextManager[Toolset]]
"""Gives the tools of the client that is asking, for the length of one request."""

_MOST_PROGRESS = 1 << 20
_MOST_LINKS = 20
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
            shown = terminal.as_shown(chunk.text)
            await context.session.report_progress(sent, message=shown[-_LONGEST_MESSAGE:])
    return live.result


def _result(tool: Tool[Any] | None, reply: Reply) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=reply.text)]
    content += [types.ImageContent(data=it.base64, mime_type=it.media_type) for it in reply.images]
    if tool is not None:
        content += [resources.link(tool.sandbox, path) for path in reply.files[:_MOST_LINKS]]
    return types.CallToolResult(
        content=content,
        is_error=reply.is_error,
        structured_content=reply.value if isinstance(reply.value, dict) else None,
    )


def server_for(lend: Lender) -> Server[Any]:
    async def on_sandbox(context: Context, work: Callable[..., T], *arguments: Any) -> T:
        try:
            async with lend(context) as tools:
                return await in_thread(lambda: work(tools[0].sandbox, *arguments))
        except SandboxUnavailable as error:
            raise MCPError(INTERNAL_ERROR, f"the sandbox is unavailable: {error}") from error

    async def list_tools(context: Context, params: Any) -> types.ListToolsResult:
        async with lend(context) as tools:
            return types.ListToolsResult(tools=await in_thread(lambda: [*map(_listed, tools)]))

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            async with lend(context) as tools:
                if (tool := tools.get(params.name)) is None:
                    names = ", ".join(it.name for it in tools)
                    raise MCPError(
                        INVALID_PARAMS, f"Unknown tool: {params.name}; there are {names}"
                    )
                reply = await _answer(context, tool, params.arguments or {})
        except SandboxUnavailable as error:
            return _result(None, Reply.error(f"Error: the sandbox is unavailable: {error}"))
        return _result(tool if _takes_links(context) else None, reply)

    async def list_resources(context: Context, params: Any) -> types.ListResourcesResult:
        return await on_sandbox(context, resources.listing, params and params.cursor)

    async def list_templates(context: Context, params: Any) -> types.ListResourceTemplatesResult:
        template = await on_sandbox(context, resources.template)
        return types.ListResourceTemplatesResult(resource_templates=[template])

    async def read_resource(context: Context, params: Any) -> types.ReadResourceResult:
        return await on_sandbox(context, resources.read, params.uri)

    return Server(
        "anyshell",
        version=__version__,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )


def _takes_links(context: Context) -> bool:
    """A client of an earlier revision would refuse the whole result for one."""
    return context.protocol_version >= "2025-06-18"


def as_server(source: Source = None, **settings: Any) -> Server[Any]:
    """A server whose clients all share these tools."""
    tools = toolset_of(source, settings)
    return server_for(lambda context: nullcontext(tools))


async def serve_stdio(source: Source = None, **settings: Any) -> None:
    """Serves the tools on standard input and output, until the client closes them."""
    server = as_server(source, **settings)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())

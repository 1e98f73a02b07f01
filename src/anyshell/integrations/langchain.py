"""LangChain tools, and a sandbox backend for deepagents."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.tools import Reply, Tool

from .common import Source, toolset_of

if TYPE_CHECKING:
    from .deepagents import AnyshellBackend


def _content(reply: Reply) -> str:
    if reply.is_error:
        raise ToolException(reply.text)
    return reply.text


def _translate(tool: Tool[Any]) -> BaseTool:
    def call(**arguments: Any) -> str:
        return _content(tool.reply(arguments))

    async def call_async(**arguments: Any) -> str:
        return _content(await tool.reply_aio(arguments))

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.input_schema,
        func=call,
        coroutine=call_async,
        handle_tool_error=True,
    )


def as_tools(source: Source = None, **settings: Any) -> list[BaseTool]:
    return [_translate(tool) for tool in toolset_of(source, settings)]


def as_sandbox(sandbox: RestrictedSandbox, **options: Any) -> AnyshellBackend:
    """For `create_deep_agent(backend=...)`."""
    from .deepagents import AnyshellBackend

    return AnyshellBackend(sandbox, **options)

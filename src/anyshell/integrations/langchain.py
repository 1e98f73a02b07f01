"""LangChain tools, and a sandbox backend for deepagents."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.tools import Reply, Tool

from .common import Source, toolset_of

if TYPE_CHECKING:
    from .deepagents import AnyshellBackend

__all__ = ["as_sandbox", "as_tools"]


def _content(reply: Reply) -> str | list[dict[str, str]]:
    if reply.is_error:
        raise ToolException(reply.text)
    if not reply.images:
        return reply.text
    images = [
        {"type": "image", "base64": it.base64, "mime_type": it.media_type} for it in reply.images
    ]
    return [{"type": "text", "text": reply.text}, *images]


def _translate(tool: Tool[Any]) -> BaseTool:
    def call(**arguments: Any) -> Any:
        return _content(tool.reply(arguments, files=False))

    async def call_async(**arguments: Any) -> Any:
        return _content(await tool.reply_aio(arguments, files=False))

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.input_schema,
        func=call,
        coroutine=call_async,
        handle_tool_error=True,
    )


def as_tools(source: Source = None, **settings: Any) -> list[BaseTool]:
    """Tools for `create_agent(tools=...)`."""
    return [_translate(tool) for tool in toolset_of(source, settings)]


def as_sandbox(sandbox: RestrictedSandbox, **options: Any) -> AnyshellBackend:
    """For `create_deep_agent(backend=...)`."""
    from .deepagents import AnyshellBackend

    return AnyshellBackend(sandbox, **options)

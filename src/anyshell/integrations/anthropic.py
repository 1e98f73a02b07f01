"""The Anthropic SDK's tool runner: Claude's own bash and text-editor tools, and any of ours."""

from __future__ import annotations

from typing import Any, Literal, cast, overload

from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, BetaBuiltinFunctionTool, ToolError
from anthropic.types.beta import BetaToolUnionParam

from anyshell import tools
from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.tools.base import Binding

from .common import Source, anthropic_content, toolset_of

__all__ = ["as_tools"]

_TRAINED_ON = {
    (tools.bash, "bash"): "bash_20250124",
    (tools.text_editor, "str_replace_based_edit_tool"): "text_editor_20250728",
}


class _Translated:
    def __init__(self, tool: tools.Tool[Any]) -> None:
        self._tool = tool

    def to_dict(self) -> BetaToolUnionParam:
        tool = self._tool
        kind = _TRAINED_ON.get((type(tool), tool.name))
        own = (
            {"type": kind}
            if kind
            else {"description": tool.description, "input_schema": tool.input_schema}
        )
        return cast(BetaToolUnionParam, {"name": tool.name, **own})

    def _content(self, reply: tools.Reply) -> str | list[Any]:
        """Claude's bash tool is trained on plain text."""
        text, done = reply.text, reply.value
        if isinstance(self._tool, tools.bash) and isinstance(done, dict):
            failed = done["exitCode"] and not reply.is_error
            parts = done["stdout"], done["stderr"], f"[exit {done['exitCode']}]" if failed else ""
            text = "\n".join(part.removesuffix("\n") for part in parts if part) or "[no output]"
        if reply.is_error:
            raise ToolError(text)
        return anthropic_content(text, reply)


class _Blocking(_Translated, BetaBuiltinFunctionTool):
    def call(self, input: Any) -> str | list[Any]:
        return self._content(self._tool.reply(input, files=False))


class _Awaitable(_Translated, BetaAsyncBuiltinFunctionTool):
    async def call(self, input: Any) -> str | list[Any]:
        return self._content(await self._tool.reply_aio(input, files=False))


@overload
def as_tools(
    source: Source = None, *, aio: Literal[False] = False, **settings: Any
) -> list[BetaBuiltinFunctionTool]: ...
@overload
def as_tools(
    source: Source = None, *, aio: Literal[True], **settings: Any
) -> list[BetaAsyncBuiltinFunctionTool]: ...
def as_tools(source: Source = None, *, aio: bool = False, **settings: Any) -> list[Any]:
    """For `tool_runner(tools=...)`; pass `aio=True` with `AsyncAnthropic`.

    A sandbox gives Claude's bash and text editor. Those carry no description, so put
    `tools.bash(box).description` in the system prompt to tell it about the sandbox.
    """
    if source is None or isinstance(source, RestrictedSandbox):
        binding = Binding(source)
        source = [tools.bash(binding, **settings), tools.text_editor(binding, **settings)]
        settings = {}
    return [(_Awaitable if aio else _Blocking)(tool) for tool in toolset_of(source, settings)]

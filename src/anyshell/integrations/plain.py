"""No framework: tool schemas for the OpenAI and Anthropic APIs, and answers to their calls."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from anyshell.sandbox.aio import in_thread
from anyshell.tools import Reply
from anyshell.tools.schema import strict

from .common import Source, toolset_of

Api = Literal["openai", "openai-responses", "anthropic"]


class Tools:
    def __init__(self, source: Source = None, **settings: Any) -> None:
        self.tools = toolset_of(source, settings)

    def schemas(self, api: Api) -> list[dict[str, Any]]:
        """The request's `tools`. "openai" is Chat Completions."""
        if api not in ("openai", "openai-responses", "anthropic"):
            raise ValueError(f"api is openai, openai-responses or anthropic, not {api!r}")
        found: list[dict[str, Any]] = []
        for tool in self.tools:
            about = {"name": tool.name, "description": tool.description}
            function = {**about, "parameters": strict(tool.input_schema), "strict": True}
            if api == "anthropic":
                found.append({**about, "input_schema": tool.input_schema})
            else:
                found.append(
                    {
                        "type": "function",
                        **({"function": function} if api == "openai" else function),
                    }
                )
        return found

    def answer(self, tool_call: Any) -> dict[str, Any]:
        """Runs a tool call from any of the three APIs, and gives what to send back."""
        call = tool_call if isinstance(tool_call, Mapping) else tool_call.model_dump()
        if call.get("type") == "tool_use":
            reply = self._reply(call["name"], call["input"])
            answer = {"type": "tool_result", "tool_use_id": call["id"], "content": reply.text}
            return {**answer, "is_error": reply.is_error}
        if call.get("type") == "function_call":
            reply = self._reply(call["name"], call["arguments"])
            return {
                "type": "function_call_output",
                "call_id": call["call_id"],
                "output": reply.text,
            }
        if "function" not in call:
            raise ValueError(f"an item of type {call.get('type')!r} is not a tool call")
        reply = self._reply(call["function"]["name"], call["function"]["arguments"])
        return {"role": "tool", "tool_call_id": call["id"], "content": reply.text}

    async def answer_aio(self, tool_call: Any) -> dict[str, Any]:
        return await in_thread(self.answer, tool_call)

    def _reply(self, name: str, arguments: Any) -> Reply:
        if (found := self.tools.get(name)) is None:
            names = ", ".join(tool.name for tool in self.tools)
            return Reply.error(f"Error: there is no tool named {name!r}; there are {names}")
        return found.reply(arguments)


as_tools = Tools

"""No framework: tool schemas for the OpenAI and Anthropic APIs, and answers to their calls."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from anyshell.sandbox.aio import in_thread
from anyshell.tools import Image, Reply
from anyshell.tools.schema import strict

from .common import Source, anthropic_content, toolset_of

__all__ = ["Tools", "as_tools"]

Api = Literal["openai", "openai-responses", "anthropic"]


class Tools:
    """The tools' schemas, and answers to calls of them, as the providers' APIs have both."""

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
        """Runs a tool call from any of the three APIs, and gives what to send back.

        Chat Completions has no place for an image in a tool's message; for it, use `answers`.
        """
        answer, images = self._answer(tool_call)
        if images:
            answer["content"] += "\n[The images cannot be shown in this conversation.]"
        return answer

    def answers(self, tool_calls: Iterable[Any]) -> list[dict[str, Any]]:
        """Runs the tool calls of one response, in order, and gives all that goes back.

        For Chat Completions, images follow the tools' messages in a message of the user's.
        """
        answers: list[dict[str, Any]] = []
        parts: list[dict[str, Any]] = []
        for answer, images in map(self._answer, tool_calls):
            answers.append(answer)
            if images:
                parts.append({"type": "text", "text": f"Images of call {answer['tool_call_id']}:"})
                parts += [{"type": "image_url", "image_url": {"url": it.url}} for it in images]
        return [*answers, {"role": "user", "content": parts}] if parts else answers

    async def answer_aio(self, tool_call: Any) -> dict[str, Any]:
        """As `answer`. Cancelling the task kills the command."""
        return await in_thread(self.answer, tool_call)

    async def answers_aio(self, tool_calls: Iterable[Any]) -> list[dict[str, Any]]:
        """As `answers`. Cancelling the task kills the command."""
        return await in_thread(self.answers, tool_calls)

    def _answer(self, tool_call: Any) -> tuple[dict[str, Any], list[Image]]:
        """What to send back, and the images that it has no place for."""
        call = tool_call if isinstance(tool_call, Mapping) else tool_call.model_dump()
        if call.get("type") == "tool_use":
            reply = self._reply(call["name"], call["input"])
            content = anthropic_content(reply.text, reply)
            answer = {"type": "tool_result", "tool_use_id": call["id"], "content": content}
            return {**answer, "is_error": reply.is_error}, []
        if call.get("type") == "function_call":
            reply = self._reply(call["name"], call["arguments"])
            images = [{"type": "input_image", "image_url": it.url} for it in reply.images]
            output = [{"type": "input_text", "text": reply.text}, *images] if images else reply.text
            return {
                "type": "function_call_output",
                "call_id": call["call_id"],
                "output": output,
            }, []
        if "function" not in call:
            raise ValueError(f"an item of type {call.get('type')!r} is not a tool call")
        reply = self._reply(call["function"]["name"], call["function"]["arguments"])
        return {"role": "tool", "tool_call_id": call["id"], "content": reply.text}, reply.images

    def _reply(self, name: str, arguments: Any) -> Reply:
        if (found := self.tools.get(name)) is None:
            names = ", ".join(tool.name for tool in self.tools)
            return Reply.error(f"Error: there is no tool named {name!r}; there are {names}")
        return found.reply(arguments, files=False)


as_tools = Tools

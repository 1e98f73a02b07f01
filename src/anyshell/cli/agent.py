"""`anyshell agent`."""

from __future__ import annotations

import asyncio
import os
import sys
from argparse import ArgumentParser, Namespace
from codecs import getincrementaldecoder
from collections.abc import AsyncIterable
from typing import Any

from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.results import Stream

from .outcome import printable
from .toolsets import add_tool_arguments, needing, tools_from
from .workspace import add_outcome_arguments, add_sandbox_arguments, workspace

with needing("agent"):
    import pydantic_ai as ai
    from pydantic_ai.models import Model, infer_model

    from anyshell.integrations.pydantic_ai import as_tools

STEP_LIMIT = 3
"""The exit status when the step limit stopped the model."""
_INSTRUCTIONS = "You work in a sandbox through your tools. Do the task, check it, and be brief."
_SHOWN_A_CALL = 4000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("prompt", help="the task")
    add("--model", required=True, help="such as anthropic:claude-sonnet-4-5 or vercel:openai/gpt-5")
    add("--base-url", metavar="URL", help="an OpenAI-compatible server; --model is its own name")
    add(
        "--max-steps", type=int, default=20, metavar="N", help="requests to the model (%(default)s)"
    )
    add("--instructions", default=_INSTRUCTIONS, metavar="TEXT", help="the system prompt")
    add_sandbox_arguments(parser)
    add_tool_arguments(parser)
    add_outcome_arguments(parser)


class _Transcript:
    """Prints the model's text, and each call with the start of its output."""

    def __init__(self) -> None:
        self._at_line_start = True
        self._room = _SHOWN_A_CALL
        self._decoder = getincrementaldecoder("utf-8")("replace")

    def write(self, text: str) -> None:
        if text:
            print(printable(text), end="", flush=True)
            self._at_line_start = text.endswith("\n")

    def line(self, text: str = "") -> None:
        self.write(("" if self._at_line_start else "\n") + (text and text + "\n"))

    def output(self, stream: Stream, data: bytes) -> None:
        if self._room > 0:
            self.write(self._decoder.decode(data[: self._room]))
            if len(data) >= self._room:
                self.line("[the rest is not shown]")
            self._room -= len(data)

    async def follow(self, context: Any, events: AsyncIterable[ai.AgentStreamEvent]) -> None:
        async for event in events:
            match event:
                case ai.PartStartEvent(part=ai.TextPart(content=text)):
                    self.line()
                    self.write(text)
                case ai.PartDeltaEvent(delta=ai.TextPartDelta(content_delta=text)):
                    self.write(text)
                case ai.FunctionToolResultEvent(part=part):
                    self._result(part.content)

    def call(self, call: Any) -> None:
        given = call.arguments
        self._room = _SHOWN_A_CALL
        about = given.get("code") or given.get("path") or " ".join(map(str, given.values()))
        self.line(
            f"$ {call.command}" if call.tool in ("bash", "shell") else f"{call.tool}: {about}"
        )

    def _result(self, content: Any) -> None:
        if isinstance(content, list):  # a result, and then its images
            self._result(content[0])
            self.line(f"[{len(content) - 1} image{'s' * (len(content) > 2)}]")
        elif not isinstance(content, dict):
            self.line(str(content)[:_SHOWN_A_CALL])
        elif status := content.get("exitCode") or content.get("exit_code"):
            self.line(f"[exit {status}]")


def _model(arguments: Namespace) -> Model:
    if arguments.base_url is None:
        return infer_model(arguments.model)
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    # Not OPENAI_API_KEY, which is for OpenAI alone and must not go to some other server.
    key = os.environ.get("ANYSHELL_API_KEY", "none")
    provider = OpenAIProvider(base_url=arguments.base_url, api_key=key)
    return OpenAIChatModel(arguments.model, provider=provider)


async def _work(arguments: Namespace, model: Model, box: Sandbox) -> int:
    transcript = _Transcript()
    tools = tools_from(arguments, box, before=transcript.call)
    agent = ai.Agent(
        model,
        instructions=arguments.instructions,
        toolsets=[as_tools(tools, on_output=transcript.output)],
    )
    try:
        with agent.parallel_tool_call_execution_mode("sequential"):
            await agent.run(
                arguments.prompt,
                usage_limits=ai.UsageLimits(request_limit=arguments.max_steps),
                event_stream_handler=transcript.follow,
            )
    except ai.UsageLimitExceeded:
        problem, status = f"stopped at the limit of {arguments.max_steps} steps", STEP_LIMIT
    except ai.AgentRunError as error:
        problem, status = f"the model failed: {error}", 1
    else:
        problem, status = "", 0
    transcript.line()
    if problem:
        print(f"anyshell: {problem}", file=sys.stderr)
        arguments.apply = False  # unfinished work is never applied unseen
    return status


def main(arguments: Namespace) -> int:
    if arguments.max_steps < 1:
        raise ValueError("--max-steps must be at least 1")
    try:
        model = _model(arguments)
    except ai.UserError as error:
        raise ValueError(f"cannot use the model {arguments.model}: {error}") from error
    with workspace(arguments) as box:
        return asyncio.run(_work(arguments, model, box))

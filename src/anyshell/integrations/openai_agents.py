"""The OpenAI Agents SDK: function tools, and an executor for its `ShellTool`."""

from __future__ import annotations

from typing import Any, Unpack

from agents import (
    FunctionTool,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellCommandRequest,
    ShellResult,
    ShellTool,
)

from anyshell import tools
from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.results import TIMED_OUT
from anyshell.tools.base import SharedSettings
from anyshell.tools.schema import strict

from .common import Source, toolset_of


def _translate(tool: tools.Tool[Any]) -> FunctionTool:
    async def call(context: Any, arguments: str) -> str:
        return (await tool.reply_aio(arguments)).text

    return FunctionTool(tool.name, tool.description, strict(tool.input_schema), call)


def as_tools(source: Source = None, **settings: Any) -> list[FunctionTool]:
    return [_translate(tool) for tool in toolset_of(source, settings)]


class ShellExecutor:
    """For `ShellTool(executor=...)`. Each command gets a new shell, as the model expects."""

    def __init__(
        self, sandbox: RestrictedSandbox | None = None, **settings: Unpack[SharedSettings]
    ) -> None:
        self._shell = tools.shell(sandbox, **settings)

    async def __call__(self, request: ShellCommandRequest) -> ShellResult:
        action, outputs = request.data.action, []
        timeout = action.timeout_ms / 1000 if action.timeout_ms else None
        for command in action.commands:
            done = await self._shell.aio(command=command, timeout=timeout)
            late = done["exit_code"] == TIMED_OUT and "[Timed out after" in done["error"]
            outcome = (
                ShellCallOutcome("timeout") if late else ShellCallOutcome("exit", done["exit_code"])
            )
            outputs.append(ShellCommandOutput(done["output"], done["error"], outcome, command))
            if late:
                break
        return ShellResult(outputs, action.max_output_length)


def as_shell_tool(
    sandbox: RestrictedSandbox | None = None, **settings: Unpack[SharedSettings]
) -> ShellTool:
    return ShellTool(executor=ShellExecutor(sandbox, **settings))

"""Function tools, and what the SDK's own `ShellTool` and `ApplyPatchTool` need."""

from __future__ import annotations

import re
from typing import Any, Unpack

from agents import (
    ApplyPatchOperation,
    ApplyPatchResult,
    ApplyPatchTool,
    FunctionTool,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellCommandRequest,
    ShellResult,
    ShellTool,
    ToolOutputImage,
    ToolOutputText,
)

from anyshell import tools
from anyshell.integrations.common import Source, toolset_of
from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.results import TIMED_OUT
from anyshell.tools.base import SharedSettings
from anyshell.tools.schema import strict


def _translate(tool: tools.Tool[Any]) -> FunctionTool:
    async def call(context: Any, arguments: str) -> Any:
        reply = await tool.reply_aio(arguments, files=False)
        images = [ToolOutputImage(image_url=image.url) for image in reply.images]
        return [ToolOutputText(text=reply.text), *images] if images else reply.text

    return FunctionTool(tool.name, tool.description, strict(tool.input_schema), call)


def as_tools(source: Source = None, **settings: Any) -> list[FunctionTool]:
    """Function tools with strict schemas, for `Agent(tools=...)`."""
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
    """The SDK's own shell tool, on this sandbox."""
    return ShellTool(executor=ShellExecutor(sandbox, **settings))


class _Editor:
    """Turns each operation back into a patch, for our own tool."""

    def __init__(self, tool: tools.Tool[str]) -> None:
        self._tool = tool

    async def create_file(self, operation: ApplyPatchOperation) -> ApplyPatchResult:
        return await self._apply("Add", operation)

    async def update_file(self, operation: ApplyPatchOperation) -> ApplyPatchResult:
        return await self._apply("Update", operation)

    async def delete_file(self, operation: ApplyPatchOperation) -> ApplyPatchResult:
        return await self._apply("Delete", operation)

    async def _apply(self, kind: str, operation: ApplyPatchOperation) -> ApplyPatchResult:
        lines = [f"*** {kind} File: {operation.path}"]
        lines += [f"*** Move to: {operation.move_to}"] if operation.move_to else []
        diff = operation.diff or "" if kind != "Delete" else ""
        # The SDK asks for approval of one path, so the operation must not reach any other.
        if "\n" in "".join(lines) or re.search(r"(?m)^\*\*\* (\w+ File|Move to):", diff):
            return ApplyPatchResult("failed", "Error: an operation is about one file")
        patch = "\n".join(["*** Begin Patch", *lines, diff, "*** End Patch"])
        reply = await self._tool.reply_aio({"input": patch}, files=False)
        return ApplyPatchResult("failed" if reply.is_error else "completed", reply.text)


def as_apply_patch_tool(
    sandbox: RestrictedSandbox | None = None, **settings: Unpack[SharedSettings]
) -> ApplyPatchTool:
    """The SDK's own patch tool, on this sandbox."""
    return ApplyPatchTool(editor=_Editor(tools.apply_patch(sandbox, **settings)))

"""Strands Agents: our tools for its agents, our runtimes for its tools, and the reverse."""

from __future__ import annotations

import weakref
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import aclosing
from functools import partial
from threading import Event, Lock
from typing import Any

from strands import sandbox as theirs
from strands.sandbox.errors import SandboxAbortError, SandboxPathNotFoundError, SandboxTimeoutError
from strands.sandbox.not_a_sandbox_local_environment import NotASandboxLocalEnvironment
from strands.tools.tools import PythonAgentTool
from strands.types.tools import AgentTool, ToolResult, ToolSpec, ToolUse

from anyshell.errors import UnknownLanguage
from anyshell.runtimes import open_sandbox
from anyshell.sandbox.aio import in_thread
from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.results import Result
from anyshell.tools import Image, Reply, Tool, Toolset

from .common import Aborted, AsyncPlace, Live, Source, rebound, texts, toolset_of

__all__ = ["AnyshellSandbox", "StrandsSandbox", "as_sandbox", "as_tools", "from_sandbox"]

Streamed = AsyncGenerator[theirs.StreamChunk | theirs.ExecutionResult, None]


class AnyshellSandbox(theirs.Sandbox):
    """For `Agent(sandbox=...)`. It never closes the sandbox.

    The agent also gets `tools.toolset(sandbox, **settings)`, so `include=[]` gives it none.
    """

    def __init__(self, sandbox: RestrictedSandbox, **settings: Any) -> None:
        self.sandbox = sandbox.restricted()
        self._aio = self.sandbox.aio
        self._settings = settings

    def get_tools(self) -> list[AgentTool]:
        """The tools that an agent registers, except where it has one of the same name."""
        return as_tools(self.sandbox, **self._settings)

    async def execute_streaming(self, command: str, **options: Any) -> Streamed:
        async with aclosing(self._stream(partial(self._aio.run, command), **options)) as items:
            async for item in items:
                yield item

    async def execute_code_streaming(self, code: str, language: str, **options: Any) -> Streamed:
        run = partial(self._aio.run_code, code, language)
        async with aclosing(self._stream(run, **options)) as items:
            async for item in items:
                yield item

    async def _stream(
        self,
        run: Callable[..., Coroutine[Any, Any, Result]],
        *,
        timeout: float | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        cancel_signal: Event | None = None,
        **_for_other_sandboxes: Any,
    ) -> Streamed:
        live = Live(
            lambda sink: run(timeout=timeout, cwd=cwd, env=env, on_output=sink), cancel_signal
        )
        seen: dict[str, list[str]] = {"stdout": [], "stderr": []}
        try:
            async with aclosing(live.chunks()) as chunks:
                async for chunk in chunks:
                    seen[chunk.stream].append(chunk.text)
                    yield theirs.StreamChunk(chunk.text, chunk.stream)
        except Aborted:
            raise SandboxAbortError("".join(seen["stdout"]), "".join(seen["stderr"])) from None
        except FileNotFoundError as error:
            raise SandboxPathNotFoundError(cwd or "") from error
        except UnknownLanguage as error:
            yield theirs.ExecutionResult(127, "", f"{error}\n")
            return
        if live.result.timed_out:
            raise SandboxTimeoutError(timeout, *texts(live.result))
        yield theirs.ExecutionResult(live.result.exit_code, *texts(live.result))

    async def _on_file(self, work: Callable[[str], Any], path: str) -> Any:
        try:
            return await in_thread(work, path)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise SandboxPathNotFoundError(path) from error

    async def read_file(self, path: str, **kwargs: Any) -> bytes:
        content: bytes = await self._on_file(self.sandbox.read_bytes, path)
        return content

    async def write_file(self, path: str, content: bytes, **kwargs: Any) -> None:
        await self._aio.write_bytes(path, content)

    async def remove_file(self, path: str, **kwargs: Any) -> None:
        await self._on_file(self._remove_file, path)

    def _remove_file(self, path: str) -> None:
        if self.sandbox.stat(path, follow_symlinks=False).is_dir:
            raise IsADirectoryError(f"Is a directory: {path}")
        self.sandbox.remove(path)

    async def list_files(self, path: str, **kwargs: Any) -> list[theirs.FileInfo]:
        entries = await self._on_file(self.sandbox.list_dir, path)
        return [theirs.FileInfo(it.name, it.is_dir, it.size) for it in entries]


as_sandbox = AnyshellSandbox


class StrandsSandbox(AsyncPlace):
    """A Strands sandbox as a runtime of ours: `anyshell.open("strands", theirs)`."""

    name = "strands"

    def __init__(self, sandbox: theirs.Sandbox, **options: Any) -> None:
        super().__init__(sandbox.execute, **options)


from_sandbox = StrandsSandbox

_lock = Lock()
_by_agent: weakref.WeakKeyDictionary[Any, RestrictedSandbox] = weakref.WeakKeyDictionary()


def _sandbox_of(agent: Any) -> RestrictedSandbox:
    """The agent's own, or one in memory where Strands would fall back to the host."""
    if agent not in _by_agent:
        carried = agent.sandbox
        if isinstance(carried, AnyshellSandbox):
            return carried.sandbox
        is_host = isinstance(carried, NotASandboxLocalEnvironment)
        _by_agent[agent] = made = open_sandbox("memory") if is_host else StrandsSandbox(carried)
        weakref.finalize(agent, made.close)
    return _by_agent[agent]


def _image(image: Image) -> Any:
    kind = image.media_type.removeprefix("image/")
    return {"image": {"format": kind, "source": {"bytes": image.data}}}


def as_tools(source: Source = None, **settings: Any) -> list[AgentTool]:
    """Tools for `Agent(tools=...)`. Given no sandbox, they work in the agent's."""
    tools = toolset_of(source, settings)
    by_agent: weakref.WeakKeyDictionary[Any, Toolset] = weakref.WeakKeyDictionary()

    def bound_to(agent: Any) -> Toolset:
        with _lock:
            if agent not in by_agent:
                by_agent[agent] = rebound(tools, _sandbox_of(agent))
            return by_agent[agent]

    def translate(tool: Tool[Any]) -> AgentTool:
        async def call(use: ToolUse, /, **state: Any) -> ToolResult:
            agent = state.get("agent")

            def run() -> Reply:
                return (tool if tool.has_sandbox else bound_to(agent)[tool.name]).reply(
                    use["input"], files=False
                )

            live = Live(lambda _: in_thread(run), getattr(agent, "cancel_signal", None))
            try:
                _ = [chunk async for chunk in live.chunks()]
                reply = live.result
            except Aborted:
                reply = Reply.error("Error: the call was cancelled")
            return {
                "toolUseId": use["toolUseId"],
                "status": "error" if reply.is_error else "success",
                "content": [{"text": reply.text}, *map(_image, reply.images)],
            }

        spec: ToolSpec = {
            "name": tool.name,
            "description": tool.description if tool.has_sandbox else tool.summary,
            "inputSchema": {"json": tool.input_schema},
        }
        return PythonAgentTool(tool.name, spec, call)

    return [translate(tool) for tool in tools]

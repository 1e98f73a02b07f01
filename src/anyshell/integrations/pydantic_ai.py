"""Pydantic AI: a toolset, and a workspace backend."""

from __future__ import annotations

import posixpath
import shlex
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from threading import Lock
from typing import Any, TypeVar

from pydantic_ai import BinaryImage, FunctionToolset, RunContext, Tool, ToolFailed
from pydantic_ai.toolsets import AbstractToolset
from pydantic_ai.workspaces import (
    CommandResult,
    FileEntry,
    Workspace,
    WorkspaceCommand,
    WorkspaceOutputLimitError,
    WorkspaceRef,
    WorkspaceTimeoutError,
    WorkspaceUnavailableError,
)

from anyshell import tools as ours
from anyshell.errors import SandboxUnavailable
from anyshell.runtimes import open_sandbox
from anyshell.sandbox.aio import in_thread
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.job import OnOutput
from anyshell.sandbox.restricted import RestrictedSandbox
from anyshell.sandbox.results import FileInfo
from anyshell.tools.base import Binding

from .common import AsyncPlace, Source, rebound, texts, toolset_of

__all__ = ["AnyshellBackend", "AnyshellToolset", "as_sandbox", "as_tools"]

T = TypeVar("T")
PROVIDER = "anyshell"
_bindings: weakref.WeakKeyDictionary[Any, Binding] = weakref.WeakKeyDictionary()


class AnyshellBackend:
    """For `agent.run(workspace=...)`. It never closes the sandbox.

    Given a function, or nothing for the memory runtime, it opens the sandbox on first use. A
    command's output comes back whole, or past `max_output` bytes as an error.
    """

    def __init__(
        self,
        sandbox: RestrictedSandbox | Callable[[], RestrictedSandbox] = open_sandbox,
        *,
        max_output: int = 64 << 20,
    ) -> None:
        self._source = sandbox
        self._max_output = max_output
        self._lock = Lock()

    @property
    def sandbox(self) -> RestrictedSandbox:
        with self._lock:
            if not isinstance(self._source, RestrictedSandbox):
                self._source = self._source()
            return self._source

    @property
    def ref(self) -> WorkspaceRef | None:
        """Its `id` is the sandbox's, for `anyshell.attach`."""
        box = self._source
        if not isinstance(box, RestrictedSandbox):
            return None
        name = box.id if isinstance(box, Sandbox) else f"{box.runtime}:restricted-{id(box):x}"
        return WorkspaceRef(provider=PROVIDER, id=name)

    async def _use(self, work: Callable[[RestrictedSandbox], T]) -> T:
        try:
            return await in_thread(lambda: work(self.sandbox))
        except SandboxUnavailable as error:
            raise WorkspaceUnavailableError(str(error)) from error

    async def working_dir(self) -> str:
        return await self._use(lambda box: box.stat(box.workdir).path)

    async def run(
        self,
        command: WorkspaceCommand,
        *,
        shell: bool = False,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> CommandResult:
        return await self.run_in_directory(command, cwd=".", shell=shell, env=env, timeout=timeout)

    async def run_in_directory(
        self,
        command: WorkspaceCommand,
        *,
        cwd: str,
        shell: bool = False,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> CommandResult:
        if isinstance(command, str) != shell:
            raise TypeError("a string needs shell=True, and a list of arguments shell=False")
        if not shell and not command:
            raise ValueError("the list of arguments is empty")
        script = command if isinstance(command, str) else f"exec {shlex.join(command)}"
        start, limit = None if cwd == "." else cwd, self._max_output
        result = await self._use(
            lambda box: box.run(script, cwd=start, env=env, timeout=timeout, max_output=limit)
        )
        stdout, stderr = texts(result)
        if result.timed_out:
            message = f"the command timed out after {timeout} seconds"
            raise WorkspaceTimeoutError(message, stdout=stdout, stderr=stderr)
        if result.truncated:
            message = f"the command printed more than {limit} bytes"
            raise WorkspaceOutputLimitError(message, limit=limit, stdout=stdout, stderr=stderr)
        return CommandResult(exit_code=result.exit_code, stdout=stdout, stderr=stderr)

    async def read_bytes(self, path: str) -> bytes:
        return await self._use(lambda box: box.read_bytes(path))

    async def write_bytes(self, path: str, data: bytes) -> None:
        await self._use(lambda box: box.write_bytes(path, data))

    async def stat(self, path: str) -> FileEntry:
        return await self._use(lambda box: _entry(box, box.stat(path)))

    async def list_dir(self, path: str) -> Sequence[FileEntry]:
        return await self._use(lambda box: [_entry(box, it) for it in box.list_dir(path)])

    async def make_dir(self, path: str) -> None:
        await self._use(lambda box: box.make_dir(path))

    async def remove(self, path: str) -> None:
        await self._use(lambda box: box.remove(path))

    async def exists(self, path: str) -> bool:
        return await self._use(lambda box: box.exists(path))


as_sandbox = AnyshellBackend


def _entry(sandbox: RestrictedSandbox, found: FileInfo) -> FileEntry:
    if found.is_symlink:
        with suppress(OSError):
            found = sandbox.stat(found.path)
    size = found.size if found.is_file else None
    name = posixpath.basename(found.path)
    return FileEntry(name=name, path=found.path, is_dir=found.is_dir, size=size)


def _translate(
    tool: ours.Tool[Any], on_output: OnOutput | None, is_placed: bool = True
) -> Tool[Any]:
    async def call(**arguments: Any) -> Any:
        reply = await tool.reply_aio(arguments, on_output, files=False)
        if reply.is_error:
            raise ToolFailed(reply.text)
        images = [BinaryImage(image.data, media_type=image.media_type) for image in reply.images]
        return [reply.value, *images] if images else reply.value

    description = tool.description if is_placed else tool.summary
    return Tool.from_schema(call, tool.name, description, tool.input_schema)


class AnyshellToolset(FunctionToolset[Any]):
    """For `Agent(toolsets=[...])`. With no sandbox it uses the run's workspace, or memory."""

    def __init__(
        self, source: Source = None, *, on_output: OnOutput | None = None, **settings: Any
    ) -> None:
        self._ours = toolset_of(source, settings)
        self._on_output = on_output
        super().__init__([_translate(tool, on_output, tool.has_sandbox) for tool in self._ours])

    async def for_run(self, ctx: RunContext[Any]) -> AbstractToolset[Any]:
        """The tools for one run, whose descriptions name the files that are there now."""
        return await in_thread(self._for_run, ctx.workspace)

    def _for_run(self, workspace: Workspace) -> AbstractToolset[Any]:
        tools = self._ours
        if workspace.attached and not all(tool.has_sandbox for tool in tools):
            tools = rebound(tools, _binding_of(workspace))
        return FunctionToolset([_translate(tool, self._on_output) for tool in tools])


def _binding_of(workspace: Workspace) -> Binding:
    """One for each place, so that the shell and the notebook last from one run to the next."""
    backend = workspace.backend
    # A wrapped workspace has a policy, so commands have to go through it.
    is_plain = type(workspace) is Workspace and getattr(workspace, "_backend", None) is backend
    if is_plain and isinstance(backend, AnyshellBackend):
        binding: Binding = backend.sandbox._sessions.kept.setdefault(
            __name__, Binding(backend.sandbox)
        )
        return binding
    key = backend if is_plain else workspace
    if key not in _bindings:
        sandbox = AsyncPlace(partial(_run_in, weakref.ref(key)))
        weakref.finalize(key, sandbox.close)
        _bindings.setdefault(key, Binding(sandbox))
    return _bindings[key]


async def _run_in(workspace: weakref.ref[Any], script: str) -> Any:
    if (alive := workspace()) is None:
        raise SandboxUnavailable("the workspace is gone")
    return await alive.run(script, shell=True)


as_tools = AnyshellToolset

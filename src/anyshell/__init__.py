"""bash, Python and file tools for AI agents, over one sandbox contract and many runtimes."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import runtimes
from .errors import (
    Conflict,
    SandboxError,
    SandboxUnavailable,
    SnapshotError,
    UnknownLanguage,
    Unsupported,
)
from .sandbox.base import Sandbox
from .sandbox.restricted import RestrictedSandbox
from .sandbox.results import Chunk, FileInfo, Result
from .sandbox.session import Session
from .sandbox.settings import SECRET_FILES, LazyFile, Limits, Mount

if TYPE_CHECKING:
    from . import tools as tools
    from .pool import Pool
    from .runtimes.custom import CustomSandbox, PipedSandbox
    from .runtimes.docker import DockerSandbox
    from .runtimes.jail import JailSandbox
    from .runtimes.kubernetes import KubernetesSandbox
    from .runtimes.local import LocalSandbox
    from .runtimes.memory import MemorySandbox
    from .runtimes.memory.host_commands import CommandContext, command
    from .runtimes.ssh import SshSandbox
    from .runtimes.vercel import VercelSandbox
    from .sandbox.network import NetworkPolicy
    from .sandbox.running import RunningCommand
    from .sandbox.versions import Change, Checkpoint, Version
    from .sandbox.workspace.changes import Applied, Changes
    from .store import SandboxStore

__version__ = "0.1.0"

_LAZY = {
    **{name: f"runtimes.{runtime}" for runtime, name in runtimes.BUILT_IN.items()},
    "Applied": "sandbox.workspace.changes",
    "Change": "sandbox.versions",
    "Changes": "sandbox.workspace.changes",
    "Checkpoint": "sandbox.versions",
    "CommandContext": "runtimes.memory.host_commands",
    "command": "runtimes.memory.host_commands",
    "CustomSandbox": "runtimes.custom",
    "NetworkPolicy": "sandbox.network",
    "PipedSandbox": "runtimes.custom",
    "Pool": "pool",
    "RunningCommand": "sandbox.running",
    "SandboxStore": "store",
    "Version": "sandbox.versions",
}

__all__ = [
    "SECRET_FILES",
    "Applied",
    "Change",
    "Changes",
    "Checkpoint",
    "Chunk",
    "CommandContext",
    "Conflict",
    "CustomSandbox",
    "DockerSandbox",
    "FileInfo",
    "JailSandbox",
    "KubernetesSandbox",
    "LazyFile",
    "Limits",
    "LocalSandbox",
    "MemorySandbox",
    "Mount",
    "NetworkPolicy",
    "PipedSandbox",
    "Pool",
    "RestrictedSandbox",
    "Result",
    "RunningCommand",
    "Sandbox",
    "SandboxError",
    "SandboxStore",
    "SandboxUnavailable",
    "Session",
    "SnapshotError",
    "SshSandbox",
    "UnknownLanguage",
    "Unsupported",
    "VercelSandbox",
    "Version",
    "attach",
    "command",
    "open",
]


open = runtimes.open_sandbox


def attach(sandbox_id: str, **options: Any) -> Sandbox:
    """Reconnects, from any process, to a sandbox that outlives its client."""
    return runtimes.sandbox_class(sandbox_id.partition(":")[0]).attach(sandbox_id, **options)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "tools":
            return import_module(".tools", __name__)
        if name in _LAZY:
            runtimes.require_unix()
            return getattr(import_module(f".{_LAZY[name]}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

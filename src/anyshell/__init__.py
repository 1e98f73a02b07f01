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
    from .pool import Pool as Pool
    from .runtimes.custom import CustomSandbox as CustomSandbox
    from .runtimes.custom import PipedSandbox as PipedSandbox
    from .runtimes.docker import DockerSandbox as DockerSandbox
    from .runtimes.jail import JailSandbox as JailSandbox
    from .runtimes.kubernetes import KubernetesSandbox as KubernetesSandbox
    from .runtimes.local import LocalSandbox as LocalSandbox
    from .runtimes.memory import MemorySandbox as MemorySandbox
    from .runtimes.memory.host_commands import CommandContext as CommandContext
    from .runtimes.memory.host_commands import command as command
    from .runtimes.ssh import SshSandbox as SshSandbox
    from .runtimes.vercel import VercelSandbox as VercelSandbox
    from .sandbox.network import NetworkPolicy as NetworkPolicy
    from .sandbox.running import RunningCommand as RunningCommand
    from .sandbox.versions import Change as Change
    from .sandbox.versions import Checkpoint as Checkpoint
    from .sandbox.workspace.changes import Changes as Changes

__version__ = "0.1.0"

_LAZY = {
    **{name: f"runtimes.{runtime}" for runtime, name in runtimes.BUILT_IN.items()},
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
}

__all__ = [
    "SECRET_FILES",
    "Chunk",
    "Conflict",
    "FileInfo",
    "LazyFile",
    "Limits",
    "Mount",
    "RestrictedSandbox",
    "Result",
    "Sandbox",
    "SandboxError",
    "SandboxUnavailable",
    "Session",
    "SnapshotError",
    "UnknownLanguage",
    "Unsupported",
    "attach",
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

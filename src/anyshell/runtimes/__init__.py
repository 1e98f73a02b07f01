"""The runtimes by name. None is imported until it is used."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any

from anyshell.errors import SandboxUnavailable
from anyshell.sandbox.base import Sandbox

ENTRY_POINT_GROUP = "anyshell.runtimes"
BUILT_IN = {
    "memory": "MemorySandbox",
    "local": "LocalSandbox",
    "jail": "JailSandbox",
    "docker": "DockerSandbox",
    "ssh": "SshSandbox",
    "kubernetes": "KubernetesSandbox",
    "vercel": "VercelSandbox",
}
_loaded: dict[str, type[Sandbox]] = {}


def sandbox_class(runtime: str) -> type[Sandbox]:
    if runtime not in _loaded:
        _loaded[runtime] = _load(runtime)
    return _loaded[runtime]


def open_sandbox(runtime: str = "memory", *arguments: Any, **options: Any) -> Sandbox:
    """A new sandbox. The options are those of the runtime's class, such as `MemorySandbox`.

    "auto" is the lightest of memory, jail and docker that works here and can honour the options.
    An option that only other runtimes take raises `Unsupported`, which names them.
    """
    if runtime == "auto":
        from .choosing import open_lightest

        return open_lightest(open_sandbox, *arguments, **options)
    try:
        return sandbox_class(runtime)(*arguments, **options)
    except TypeError:
        from .choosing import check_options

        check_options(runtime, options, sandbox_class, BUILT_IN)
        raise


def require_unix() -> None:
    if sys.platform == "win32":
        raise SandboxUnavailable("anyshell needs Linux or macOS; on Windows, run it inside WSL")


def _load(runtime: str) -> type[Sandbox]:
    require_unix()
    if runtime in BUILT_IN:
        built_in: type[Sandbox] = getattr(import_module(f"{__name__}.{runtime}"), BUILT_IN[runtime])
        return built_in
    from importlib.metadata import entry_points

    registered = entry_points(group=ENTRY_POINT_GROUP)
    if runtime not in registered.names:
        known = ", ".join(["auto", *BUILT_IN, *sorted(registered.names)])
        raise ValueError(f"there is no runtime named {runtime!r}; choose from {known}")
    found: type[Sandbox] = registered[runtime].load()
    return found

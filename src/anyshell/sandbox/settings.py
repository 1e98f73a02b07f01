"""The options that mean the same on every runtime."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any, Literal, NamedTuple, get_args

from anyshell.errors import Unsupported

HostPath = str | os.PathLike[str]
MountMode = Literal["copy-on-write", "read-only", "read-write"]


class Mount(NamedTuple):
    """A host folder or file at `target`. In memory, also an fsspec URL or filesystem."""

    source: Any
    target: str = "/workspace"
    mode: MountMode = "copy-on-write"


Mounts = Iterable[Mount] | Mapping[str, Any]
"""Mounts, or `{target: source}` for copy-on-write ones."""


class Limits(NamedTuple):
    """`None` leaves a limit at the runtime's default. One that it cannot enforce is an error."""

    memory: int | None = None
    """Bytes."""
    disk: int | None = None
    """Bytes."""
    processes: int | None = None
    cpus: float | None = None

    def require(self, runtime: str, *enforced: str) -> None:
        for name, value in self._asdict().items():
            if value is not None and name not in enforced:
                able = ("docker", "kubernetes") if name == "cpus" else ("jail", "memory")
                other = next(it for it in able if it != runtime)
                raise Unsupported(
                    f"the {runtime} runtime cannot enforce a limit on {name}; {other} can"
                )
            if value is not None and not value > 0:
                raise ValueError(f"the limit on {name} must be positive, not {value!r}")


class LazyFile(NamedTuple):
    """A file whose content is fetched when it is first read."""

    load: Callable[[], bytes | str]
    size: int
    """In bytes. Listings show it before the file is loaded."""


Files = Mapping[str, bytes | str | LazyFile]
HostFunctions = Iterable[Callable[..., Any]]
"""The application's functions, which Python in the sandbox imports from `host`."""


def check_mounts(mounts: Mounts | None) -> tuple[Mount, ...]:
    """The mounts with real host paths and plain targets, each after any that it lies within."""
    if not mounts:
        return ()
    if isinstance(mounts, Mapping):
        mounts = [Mount(source, target) for target, source in mounts.items()]
    checked = []
    for source, target, mode in (Mount(*mount) for mount in mounts):
        if mode not in get_args(MountMode):
            raise ValueError(f"a mount's mode is one of {get_args(MountMode)}, not {mode!r}")
        target = posixpath.normpath(target)
        if not target.startswith("/") or not target.strip("/"):
            raise ValueError(f"a mount's target must be an absolute path below /, not {target!r}")
        if isinstance(source, str) and "://" in source:
            source = import_module("fsspec").get_mapper(source)
        elif isinstance(source, str | os.PathLike):
            source = os.path.realpath(os.path.expanduser(source), strict=True)
        checked.append(Mount(source, target, mode))
    return tuple(sorted(checked, key=lambda mount: mount.target))


def check_environment(env: Mapping[str, str] | None) -> dict[str, str]:
    """A copy of `env`. Errors name the variable and never show its value."""
    if not env:
        return {}
    for name, value in env.items():
        if not isinstance(name, str) or not name or "=" in name or "\0" in name:
            shown = f"{str(name).partition('=')[0]}=..." if "=" in str(name) else name
            raise ValueError(f"{shown!r} cannot be the name of an environment variable")
        if not isinstance(value, str) or "\0" in value:
            raise ValueError(f"the value of {name} must be a string without NUL characters")
    return dict(env)

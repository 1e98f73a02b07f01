"""The options that runtimes with real processes share, checked before anything is created."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from anyshell.errors import Unsupported
from anyshell.runtimes.interrupted import settled
from anyshell.sandbox.network import Network, NetworkPolicy
from anyshell.sandbox.settings import (
    Limits,
    Mount,
    Mounts,
    check_environment,
    check_mounts,
    check_preload,
)
from anyshell.sandbox.trees import is_within

from .venvs import Provision

WORKSPACE = "/workspace"
_UNATTENDED = {
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",  # or a timeout would lose what had been printed
}


class Setup(NamedTuple):
    """What is the same whatever the place."""

    workdir: str | None
    """`None` is a new temporary folder, which stands in for /workspace in the mounts' targets."""
    env: dict[str, str]
    mounts: tuple[Mount, ...]
    preload: tuple[str, ...]
    in_place: tuple[Mount, ...] = ()
    """The mounts that the place provides. The rest are copied in."""
    temporary: bool = False
    """The `workdir` is a temporary folder of an earlier client's."""
    or_temporary: bool = False
    """Nobody chose the `workdir`, so a temporary folder will do if it cannot be made."""
    policy: NetworkPolicy | None = None
    """The place has no network, and the helper brings its requests to be judged by this."""
    provision: Provision | None = None
    """What Python is to have."""

    def __repr__(self) -> str:
        return f"Setup({self.workdir!r})"


def check_setup(
    runtime: str,
    workdir: str | os.PathLike[str] | None,
    env: Mapping[str, str] | None,
    mounts: Mounts | None,
    preload: Iterable[str],
    *,
    shares_host: bool = False,
    network: Network | None = None,
    python_packages: Iterable[str] = (),
) -> Setup:
    """`shares_host` is whether the runtime can show a host folder itself, and not just a copy."""
    modules = check_preload(preload)
    checked = settled(check_mounts(mounts))
    for mount in checked:
        if not isinstance(mount.source, str):
            raise Unsupported(
                f"the {runtime} runtime can mount only the host's own folders; "
                "memory can mount others"
            )
        if mount.mode != "copy-on-write" and not shares_host:
            raise Unsupported(
                f"this {runtime} sandbox can take a copy-on-write mount only; "
                "memory, jail and docker take the others"
            )
    shared = tuple(mount for mount in checked if mount.mode != "copy-on-write")
    for mount in checked:
        if mount not in shared and any(is_within(mount.target, it.target) for it in shared):
            raise Unsupported(f"the copy-on-write mount at {mount.target} lies in a shared one")
    folder = None if workdir is None else os.fspath(workdir)
    variables = {**_UNATTENDED, **check_environment(env)}
    setup = Setup(folder, variables, checked, modules, shared, policy=policy_of(network))
    if python_packages:
        from anyshell.runtimes.packages.copying import CopiedPackages

        setup = setup._replace(provision=CopiedPackages(python_packages))
    return setup


def check_absolute(workdir: str) -> str:
    if not workdir.startswith("/"):
        raise ValueError(f"workdir must be an absolute path, not {workdir!r}")
    return posixpath.normpath(workdir)


def passed_on(names: Iterable[str]) -> dict[str, str]:
    """Those of the host's variables that are named, and set."""
    names = [names] if isinstance(names, str) else names
    return {name: os.environ[name] for name in names if name in os.environ}


def policy_of(network: Network | None) -> NetworkPolicy | None:
    if not isinstance(network, bool | NetworkPolicy | None):
        raise ValueError(f"network is True, False or a NetworkPolicy, not {network!r}")
    return network if isinstance(network, NetworkPolicy) else None


def require_unconfined(runtime: str, limits: Limits | None, network: Network) -> None:
    """For a place that is not ours to restrict."""
    (limits or Limits()).require(runtime)
    if network is not True:
        raise Unsupported(
            f"this {runtime} sandbox cannot restrict the network; memory, jail and docker can"
        )


def one_workdir(workdir: str | None, working_dir: str | None) -> str | None:
    """`working_dir` is the name that Strands' sandboxes have for it."""
    if workdir is not None and working_dir is not None:
        raise TypeError("give workdir or working_dir, not both")
    return working_dir if workdir is None else workdir

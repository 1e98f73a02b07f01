"""`JailSandbox`: its options, and the jail that they describe."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, get_args

from anyshell.errors import SandboxUnavailable, Unsupported
from anyshell.runtimes.processes.runtime import ProcessRuntime
from anyshell.runtimes.processes.setup import (
    WORKSPACE,
    Setup,
    check_absolute,
    check_setup,
    passed_on,
)
from anyshell.runtimes.processes.venvs import SystemPython
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.network import Network
from anyshell.sandbox.settings import Files, HostFunctions, HostPath, Limits, Mounts
from anyshell.sandbox.trees import is_within

from . import bubblewrap, layout, system
from .namespaces import NamespaceJail
from .plan import DEFAULT_LIMITS, Plan

if TYPE_CHECKING:
    from anyshell.runtimes.packages.linking import LinkedPackages

Confinement = Literal["bubblewrap", "landlock"]


class JailSandbox(Sandbox):
    """The host's programs, confined by the Linux kernel.

    System folders are read-only, and everything else is private, up to `limits.disk` in all. There
    is no network unless asked for, and none of the host's environment but the variables named in
    `pass_env`. `python_packages` and `venv` bring the host's Python packages, and `preload` names
    modules to have imported already in `run_code`.

    `confinement` is by default the first of the two that works here. "landlock" needs no install
    and works in an ordinary container, but its working directory is a temporary folder that stands
    for /workspace, and its mounts are copies.
    """

    def __init__(
        self,
        *,
        files: Files | None = None,
        functions: HostFunctions = (),
        mounts: Mounts | None = None,
        env: Mapping[str, str] | None = None,
        pass_env: Iterable[str] = (),
        workdir: str = WORKSPACE,
        limits: Limits | None = None,
        network: Network = False,
        python_packages: Iterable[str] = (),
        venv: HostPath | None = None,
        preload: Iterable[str] = (),
        confinement: Confinement | None = None,
    ) -> None:
        if sys.platform != "linux":
            raise SandboxUnavailable("the jail needs Linux; use the memory or docker runtime")
        limits = limits or Limits()
        limits.require("jail", "memory", "disk", "processes")
        variables = {**passed_on(pass_env), **(env or {})}
        setup = check_setup(
            "jail",
            check_absolute(workdir),
            variables,
            mounts,
            preload,
            shares_host=True,
            network=network,
        )
        python, packages = system.helper_python(), None
        shown = system.installation(python)
        if python_packages or venv is not None:
            from anyshell.runtimes.packages.linking import LinkedPackages

            packages = LinkedPackages(python_packages, venv)
            shown += system.installation(packages.python)
            shown += packages.host_paths({it.target: it.source for it in setup.mounts})
        setup = setup._replace(provision=packages or SystemPython(python))
        memory, disk, processes = (
            getattr(limits, name) or getattr(DEFAULT_LIMITS, name)
            for name in ("memory", "disk", "processes")
        )
        paths = {path: path for path in system.outermost(shown)}
        plan = Plan(memory, disk, processes, network is True, paths)
        self.confinement, why = _choose(confinement)
        """Which of the two confines it."""
        if self.confinement == "bubblewrap":
            runtime = _in_namespaces(plan, setup, packages)
        else:
            runtime = _under_landlock(plan, setup, why)
        super().__init__(runtime, files=files, functions=functions)


def _choose(wanted: Confinement | None) -> tuple[Confinement, str]:
    """Also why it is not bubblewrap, if that was passed over."""
    if wanted not in (None, *get_args(Confinement)):
        raise ValueError(f'confinement is "bubblewrap" or "landlock", not {wanted!r}')
    why = ""
    if wanted != "landlock":
        try:
            bubblewrap.require()
            return "bubblewrap", ""
        except SandboxUnavailable as error:
            if wanted:
                raise
            why = f"\n{error}"
    from .landlock import transport

    if obstacle := transport.obstacle():
        raise SandboxUnavailable(obstacle + why)
    return "landlock", why


def _under_landlock(plan: Plan, setup: Setup, why: str) -> ProcessRuntime:
    from .landlock.transport import LandlockJail

    wishes = [f"work in {setup.workdir}"] * (setup.workdir != WORKSPACE)
    for mount in setup.mounts:
        wishes += [f"share {mount.source} for writing"] * (mount.mode == "read-write")
        wishes += [f"mount outside {WORKSPACE}"] * (not is_within(mount.target, WORKSPACE))
    if wishes:
        raise Unsupported(
            f"a jail on Landlock cannot {wishes[0]}; one on bubblewrap can, as can docker{why}"
        )
    return ProcessRuntime(LandlockJail(plan), setup._replace(workdir=None, in_place=()))


def _in_namespaces(plan: Plan, setup: Setup, packages: LinkedPackages | None) -> ProcessRuntime:
    links = {}
    for mount in setup.mounts if packages and packages.venv else ():
        assert packages is not None
        # The scripts and editable installs of a mounted environment name the host's paths.
        if is_within(packages.venv, mount.source) and _is_free(mount.source, setup):
            links = {mount.source: mount.target}
            packages.moved = {mount.source: f"{layout.PYTHON_ROOT}/mounted"}
            plan = plan._replace(shown={packages.seen_at(it): it for it in plan.shown})
    in_place = tuple(mount for mount in setup.mounts if layout.can_mount(mount))
    return ProcessRuntime(NamespaceJail(plan, in_place, links), setup._replace(in_place=in_place))


def _is_free(path: str, setup: Setup) -> bool:
    """Whether the jail has nothing of its own there."""
    own = [os.fspath(setup.workdir or ""), *(mount.target for mount in setup.mounts), layout.HOME]
    own += [layout.PYTHON_ROOT, *system.FOLDERS]
    return path != "/tmp" and not any(is_within(it, path) or is_within(path, it) for it in own)

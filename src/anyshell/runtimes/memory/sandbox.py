"""`MemorySandbox`: its options, and where the machine that they describe is to run."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from anyshell.errors import SandboxUnavailable
from anyshell.runtimes.interrupted import settled
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.settings import (
    Files,
    HostFunctions,
    LazyFile,
    Limits,
    Mount,
    Mounts,
    check_environment,
    check_mounts,
    check_preload,
)

from .workers.client import WorkerRuntime
from .workers.pool import CannotStart

if TYPE_CHECKING:
    from anyshell.sandbox.network import Network

    from .host_commands import HostCommand
    from .runtime import MemoryRuntime


def _for_the_machine(mount: Mount) -> Mount:
    if isinstance(mount.source, str):
        return mount
    from .folders import FsspecFolder

    return mount._replace(source=FsspecFolder(mount.source))


def _build(in_process: bool, **description: Any) -> MemoryRuntime | WorkerRuntime:
    if not in_process:
        try:
            return WorkerRuntime.build(**description)
        except CannotStart as reason:
            from warnings import warn

            advice = "pass in_process=True to choose that"
            warn(f"{reason}, so the sandbox runs in this process; {advice}", RuntimeWarning, 4)
    from .machine import build

    return build(**description)


class MemorySandbox(Sandbox):
    """bash, GNU-style commands and CPython in memory, with no way to the host but mounts.

    It runs in one of a few worker processes, which start when they are first needed. With
    `in_process=True` it runs in this process, where it shares the interpreter lock and its limit on
    memory is an estimate. `preload` names Python modules to have imported already in `run_code`.
    """

    _runtime: MemoryRuntime | WorkerRuntime

    def __init__(
        self,
        *,
        files: Files | None = None,
        functions: HostFunctions = (),
        mounts: Mounts | None = None,
        env: Mapping[str, str] | None = None,
        workdir: str = "/workspace",
        limits: Limits | None = None,
        network: Network = False,
        commands: Iterable[HostCommand] = (),
        python_packages: Iterable[str] = (),
        venv: str | os.PathLike[str] | None = None,
        preload: Iterable[str] = (),
        javascript: bool = False,
        in_process: bool = False,
    ) -> None:
        if not workdir.startswith("/"):
            raise ValueError(f"workdir must be an absolute path, not {workdir!r}")
        if limits is not None:
            limits.require("memory", "memory", "disk", "processes")
        notes: list[str] = []
        if javascript:
            notes.append("node is QuickJS with Node's everyday modules; it has no npm or network.")
        options: dict[str, object] = {"network": None, "notes": notes}
        options["preload"] = modules = check_preload(preload)
        mounted = settled(check_mounts(mounts))
        if python_packages or venv is not None:
            from .packages import choose_packages

            options["packages"], note = choose_packages(python_packages, venv, mounted)
            notes.append(note)
        if network:
            from anyshell.runtimes.network.client import HttpClient

            options["network"] = HttpClient(network)
        named: dict[str, HostCommand] = {}
        for command in commands:
            if not hasattr(command, "description"):
                raise TypeError(f"decorate {command!r} with @anyshell.command")
            named[command.name] = command
            notes.append(f"The command `{command.name}`: {command.description or 'see its --help'}")
        runtime = _build(
            in_process,
            workdir=posixpath.normpath(workdir),
            env=check_environment(env),
            mounts=tuple(map(_for_the_machine, mounted)),
            limits=limits,
            commands=named,
            javascript=javascript,
            options=options,
        )
        runtime.mounts = mounted
        super().__init__(runtime, files=files, functions=functions)
        if modules and (result := self.run_code("")).exit_code:
            self.close()
            raise ValueError(f"cannot preload: {result.stderr.strip()}")

    @staticmethod
    def prepare(python_packages: Iterable[str] = (), *, javascript: bool = False) -> None:
        """Does the one-time builds for these options now, rather than in the first call."""
        from anyshell.virtual import javascript as quickjs
        from anyshell.virtual import python
        from anyshell.virtual.kernel import Failure

        with MemorySandbox(python_packages=python_packages, in_process=True) as box:
            try:
                python.prepare()
                if javascript:
                    quickjs.prepare()
            except Failure as failure:
                raise SandboxUnavailable(failure.message) from failure
            box.run_code("from _sandbox import bytecode; bytecode.fill_cache()", timeout=None)

    def _add_lazy_file(self, path: str, file: LazyFile) -> None:
        self._runtime.add_lazy_file(self.absolute(path), file)

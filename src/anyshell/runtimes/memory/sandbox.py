"""`MemorySandbox`: its options, and the machine that they describe."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from anyshell.errors import SandboxUnavailable
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.settings import (
    Files,
    LazyFile,
    Limits,
    Mounts,
    check_environment,
    check_mounts,
)
from anyshell.virtual.image import ENVIRONMENT, WORKSPACE, boot, programs_of
from anyshell.virtual.kernel import Budget, Failure, Main

from .runtime import MemoryRuntime

if TYPE_CHECKING:
    from anyshell.sandbox.network import Network

    from .host_commands import HostCommand

_DEFAULT_BUDGET = Budget()


class MemorySandbox(Sandbox):
    """bash, GNU-style commands and CPython in memory, with no way to the host but mounts."""

    _runtime: MemoryRuntime

    def __init__(
        self,
        *,
        files: Files | None = None,
        mounts: Mounts | None = None,
        env: Mapping[str, str] | None = None,
        workdir: str = WORKSPACE,
        limits: Limits | None = None,
        network: Network = False,
        commands: Iterable[HostCommand] = (),
        python_packages: Iterable[str] = (),
        venv: str | os.PathLike[str] | None = None,
        javascript: bool = False,
    ) -> None:
        budget = _DEFAULT_BUDGET
        if limits is not None:
            limits.require("memory", *Budget._fields)
            budget = Budget(**{name: size for name, size in limits._asdict().items() if size})
        notes: list[str] = []
        options: dict[str, object] = {"network": None, "notes": notes}
        mounted = check_mounts(mounts)
        if python_packages or venv is not None:
            from .packages import choose_packages

            options["packages"], note = choose_packages(python_packages, venv, mounted)
            notes.append(note)
        programs: dict[str, str | Main] = {}
        if network:
            from anyshell.runtimes.network.client import HttpClient

            options["network"] = HttpClient(network)
            programs |= programs_of("commands.net")
        if javascript:
            programs |= programs_of("javascript")
        for command in commands:
            if not hasattr(command, "description"):
                raise TypeError(f"decorate {command!r} with @anyshell.command")
            programs[command.name] = command
            notes.append(f"The command `{command.name}`: {command.description or 'see its --help'}")
        kernel = boot(budget, options, programs)
        runtime = MemoryRuntime(kernel, ENVIRONMENT | check_environment(env), workdir)
        runtime.mount(mounted)
        if "packages" in kernel.options:
            from anyshell.virtual.python.packages import show_packages

            show_packages(kernel.files, kernel.options["packages"])
        super().__init__(runtime, files=files)

    @staticmethod
    def prepare(python_packages: Iterable[str] = (), *, javascript: bool = False) -> None:
        """Does the one-time builds for these options now, rather than in the first call."""
        from anyshell.virtual import javascript as quickjs
        from anyshell.virtual import python

        from .packages import choose_packages

        choose_packages(python_packages, None, ())
        try:
            python.prepare()
            if javascript:
                quickjs.prepare()
        except Failure as failure:
            raise SandboxUnavailable(failure.message) from failure

    def _add_lazy_file(self, path: str, file: LazyFile) -> None:
        self._runtime.add_lazy_file(self.absolute(path), file)

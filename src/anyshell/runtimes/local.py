"""The local runtime: this machine, as this user. It isolates nothing."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping

from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.network import Network
from anyshell.sandbox.settings import Files, HostFunctions, HostPath, Limits, Mounts

from .processes.clients import ProcessChannel
from .processes.runtime import ProcessRuntime
from .processes.setup import check_setup, passed_on, require_unconfined
from .processes.transport import Channel, Transport

_HARMLESS = ("HOME", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER")


class _Host(Transport):
    name = "local"
    is_host = True
    python = sys.executable
    notes = ("This is the user's own machine, with no isolation: take care of their files.",)

    def __init__(self) -> None:
        self._env = {"PATH": os.defpath, **passed_on(_HARMLESS)}

    def connect(self, argv: list[str]) -> Channel:
        # The caller's PATH need not lead to the programs that set things up.
        path = f"{self._env['PATH']}:{os.defpath}"
        return ProcessChannel(["/bin/sh", *argv[1:]], env={**self._env, "PATH": path})

    def sibling(self) -> Transport:
        return self


class LocalSandbox(Sandbox):
    """Real programs on this machine, with all of this user's rights. It isolates nothing.

    Commands see only HOME, LOGNAME, PATH, TMPDIR, TZ and USER of the host's environment, and the
    variables named in `pass_env`. Without a `workdir` it works in a new temporary folder.
    `preload` names Python modules to have imported already in `run_code`.
    """

    def __init__(
        self,
        workdir: HostPath | None = None,
        *,
        files: Files | None = None,
        functions: HostFunctions = (),
        mounts: Mounts | None = None,
        env: Mapping[str, str] | None = None,
        pass_env: Iterable[str] = (),
        limits: Limits | None = None,
        network: Network = True,
        python_packages: Iterable[str] = (),
        preload: Iterable[str] = (),
    ) -> None:
        require_unconfined("local", limits, network)
        folder = None if workdir is None else os.path.abspath(os.path.expanduser(workdir))
        variables = {**passed_on(["PATH"]), **passed_on(pass_env), **(env or {})}
        setup = check_setup("local", folder, variables, mounts, preload)
        if python_packages:
            from .packages.linking import LinkedPackages

            setup = setup._replace(provision=LinkedPackages(python_packages, None))
        super().__init__(ProcessRuntime(_Host(), setup), files=files, functions=functions)

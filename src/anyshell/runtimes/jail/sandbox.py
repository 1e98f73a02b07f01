"""`JailSandbox`: its options, and the life of its jail."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from tempfile import mkdtemp

from anyshell.errors import SandboxUnavailable, Unsupported
from anyshell.runtimes.processes.clients import ProcessChannel
from anyshell.runtimes.processes.runtime import ProcessRuntime
from anyshell.runtimes.processes.setup import (
    WORKSPACE,
    check_absolute,
    check_setup,
    passed_on,
)
from anyshell.runtimes.processes.transport import Channel, Transport
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.network import Network
from anyshell.sandbox.settings import Files, Limits, Mount, Mounts

from . import bubblewrap, cgroups, layout

DEFAULT_LIMITS = Limits(memory=4 << 30, disk=4 << 30, processes=1024)
# This shell stays outside, to remove the jail's empty folders even if the client has been killed.
_OUTSIDE = """
group=$1 stage=$2; shift 2
sh -c '[ -z "$0" ] || echo $$ >"$0/cgroup.procs" && exec "$@"' "$group" "$@"
exec >/dev/null 2>&1
[ -z "$stage" ] || rmdir "$stage"
for try in 1 2 3 4 5 6 7 8 9; do [ -d "$group" ] && ! rmdir "$group" || break; sleep 0.$try; done
"""


def _counts_processes_by_namespace() -> bool:
    """Before Linux 5.14 the limit counted all of the user's processes. Root is exempt from it."""
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    return os.getuid() != 0 and version >= (5, 14)


class _Jail(Transport):
    name = "jail"
    private = is_host = True

    def __init__(self, mounts: tuple[Mount, ...], limits: Limits, network: bool) -> None:
        self._mounts, self._limits, self._has_network = mounts, limits, network
        self.network = "open" if network else "none"
        self.notes = ("System folders are read-only, so no system package can be installed.",)
        self.python = layout.helper_python()
        self._used = False

    def sibling(self) -> Transport:
        return _Jail(self._mounts, self._limits, self._has_network)

    def _limit_processes(self) -> str:
        """The control group for the jail, if it needs one and can have one."""
        memory = self._limits.memory or DEFAULT_LIMITS.memory
        processes = self._limits.processes or DEFAULT_LIMITS.processes
        assert memory and processes
        if _counts_processes_by_namespace():
            self.helper_limits = memory, processes
            return ""
        self.helper_limits = memory, None
        try:
            return cgroups.create(processes)
        except OSError as error:
            if self._limits.processes:
                raise Unsupported(
                    "here a jail's limit on processes needs a control group, which cannot be "
                    f"made ({error}); run as an ordinary user on Linux 5.14 or later"
                ) from None
            return ""

    def connect(self, argv: list[str]) -> Channel:
        if self._used:
            raise self.unavailable("its jail has ended, and its files with it")
        self._used = True
        with ExitStack() as undo, ExitStack() as descriptors:
            if group := self._limit_processes():
                undo.callback(os.rmdir, group)
            stage = ""
            if any(mount.mode == "copy-on-write" for mount in self._mounts):
                stage = mkdtemp(prefix="anyshell-jail-")
                undo.callback(os.rmdir, stage)
            files = {path: _as_pipe(text, descriptors) for path, text in layout.OWN_FILES.items()}
            disk = self._limits.disk or DEFAULT_LIMITS.disk
            assert disk
            jail = layout.command_line(self._mounts, disk, self._has_network, stage, files)
            channel = ProcessChannel(
                ["/bin/sh", "-c", _OUTSIDE, "anyshell-jail", group, stage, *jail, *argv],
                env=layout.ENVIRONMENT,
                pass_fds=list(files.values()),
            )
            undo.pop_all()
        return channel

    def unavailable(self, detail: str) -> SandboxUnavailable:
        return super().unavailable(bubblewrap.with_advice(detail))


def _as_pipe(text: str, descriptors: ExitStack) -> int:
    reading, writing = os.pipe()
    descriptors.callback(os.close, reading)
    with open(writing, "w") as file:
        file.write(text)
    return reading


class JailSandbox(Sandbox):
    """The host's programs in namespaces of their own, on Linux with bubblewrap.

    System folders are read-only. Everything else is private and kept in memory, up to
    `limits.disk` in all. There is no network unless asked for, and none of the host's environment
    but the variables named in `pass_env`. `preload` names Python modules to have imported already
    in `run_code`.
    """

    def __init__(
        self,
        *,
        files: Files | None = None,
        mounts: Mounts | None = None,
        env: Mapping[str, str] | None = None,
        pass_env: Iterable[str] = (),
        workdir: str = WORKSPACE,
        limits: Limits | None = None,
        network: Network = False,
        preload: Iterable[str] = (),
    ) -> None:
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
        in_place = tuple(mount for mount in setup.mounts if layout.can_mount(mount))
        jail = _Jail(in_place, limits, network is True)
        super().__init__(ProcessRuntime(jail, setup._replace(in_place=in_place)), files=files)

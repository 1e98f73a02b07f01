"""The life of a jail that bubblewrap confines."""

from __future__ import annotations

import os
import platform
import re
from contextlib import ExitStack, suppress
from tempfile import mkdtemp

from anyshell.runtimes.processes.clients import ProcessChannel
from anyshell.runtimes.processes.transport import Channel, Transport
from anyshell.sandbox.settings import Mount

from . import cgroups, layout, system
from .plan import NO_SYSTEM_PACKAGES, Plan

# This shell stays outside, to remove the jail's empty folders even if the client has been killed.
_OUTSIDE = """
group=$1 stage=$2; shift 2
sh -c '[ -z "$0" ] || echo $$ >"$0/cgroup.procs" && exec "$@"' "$group" "$@"
exec >/dev/null 2>&1
[ -z "$stage" ] || rmdir "$stage"
for try in 1 2 3 4 5 6 7 8 9; do [ -d "$group" ] && ! rmdir "$group" || break; sleep 0.$try; done
"""
_RENAMING = (
    "A folder that came from the host cannot be renamed in one step here. `mv OLD NEW` works; "
    "in place of `git mv`, follow it with `git add -A OLD NEW`."
)


def _counts_processes_by_namespace() -> bool:
    """Before Linux 5.14 the limit counted all of the user's processes. Root is exempt from it."""
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    return os.getuid() != 0 and version >= (5, 14)


class NamespaceJail(Transport):
    name = "jail"
    private = is_host = True
    python_root = layout.PYTHON_ROOT
    notes = (NO_SYSTEM_PACKAGES,)

    def __init__(self, plan: Plan, mounts: tuple[Mount, ...], links: dict[str, str]) -> None:
        """`links` are symbolic links to make, by their path."""
        self._plan, self._mounts, self._links = plan, mounts, links
        self.network = "open" if plan.network else "none"
        self.python = system.helper_python().executable
        self._overlays = any(mount.mode == "copy-on-write" for mount in mounts)
        self.hints = {rb"Invalid cross-device link": _RENAMING} if self._overlays else {}
        self._used = False

    def sibling(self) -> Transport:
        return NamespaceJail(self._plan, self._mounts, self._links)

    def _limit_processes(self) -> str:
        """The control group for the jail, if it needs one and can have one."""
        by_rlimit, group = _counts_processes_by_namespace(), ""
        if not by_rlimit:
            with suppress(OSError):
                group = cgroups.create(self._plan.processes)
        counting = "rlimit" if by_rlimit else "cgroup" if group else "helper"
        self.helper_limits = self._plan.memory, self._plan.processes, counting
        return group

    def connect(self, argv: list[str]) -> Channel:
        if self._used:
            raise self.unavailable("its jail has ended, and its files with it")
        self._used = True
        with ExitStack() as undo, ExitStack() as descriptors:
            if group := self._limit_processes():
                undo.callback(os.rmdir, group)
            stage = ""
            if self._overlays:
                stage = mkdtemp(prefix="anyshell-jail-")
                undo.callback(os.rmdir, stage)
            pipes: list[int] = []

            def as_pipe(content: bytes) -> str:
                reading, writing = os.pipe()
                descriptors.callback(os.close, reading)
                with open(writing, "wb") as file:
                    file.write(content)
                pipes.append(reading)
                return str(reading)

            jail = layout.command_line(self._plan, self._mounts, self._links, stage, as_pipe)
            channel = ProcessChannel(
                ["/bin/sh", "-c", _OUTSIDE, "anyshell-jail", group, stage, *jail, *argv],
                env=system.environment(layout.HOME, layout.PYTHON_ROOT),
                pass_fds=pipes,
            )
            undo.pop_all()
        return channel

"""The jail's processes, which are the supervisor's descendants, and calls that name a process."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Container, Iterator
from contextlib import suppress

from anyshell.runtimes.helper import descendants

from .requests import Answer, Request, Verdict, refusal

_NAMED_FIRST = """
    tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo prlimit64 sched_setaffinity sched_setattr
    sched_setparam sched_setscheduler
"""


def _parent_and_group(pid: int) -> tuple[int, ...]:
    fields = descendants.read_proc(pid, "stat").rpartition(b")")[2].split()
    return (int(fields[1]), int(fields[2])) if fields else ()


class Processes:
    def __init__(self, helper: int) -> None:
        self._helper, self._supervisor = helper, os.getpid()
        self._strangers: set[tuple[int, int]] = set()
        self.judges: dict[str, Callable[[Request], Answer]] = {
            **dict.fromkeys(_NAMED_FIRST.split(), lambda it: self._only_ours(it.integers[0])),
            **dict.fromkeys(
                ["setpriority", "ioprio_set"], lambda it: self._only_ours(it.integers[1])
            ),
            "kill": self._kill,
        }

    def _is_ours(self, pid: int, known: Container[int] = ()) -> bool | None:
        """`None` if it or an ancestor ended while we looked."""
        while pid and (found := _parent_and_group(pid)):
            if (pid := found[0]) == self._supervisor or pid in known:
                return True
        return None if pid else False

    def commands(self) -> Iterator[int]:
        """All but the helper. A stranger is known by its inode, as its number may be used again."""
        with os.scandir("/proc") as entries:
            listed = {(int(it.name), it.inode()) for it in entries if it.name.isdigit()}
        strangers = self._strangers = self._strangers & listed
        ours = {self._helper}
        for pid, inode in sorted(listed - strangers):
            if (verdict := self._is_ours(pid, ours)) is False:
                strangers.add((pid, inode))
            elif pid != self._helper and (verdict or self._is_ours(pid, ours)):
                ours.add(pid)
                yield pid

    def open_files(self) -> Iterator[os.stat_result]:
        for pid in (self._helper, *self.commands()):
            with suppress(OSError):
                for fd in os.listdir(f"/proc/{pid}/fd"):
                    with suppress(OSError):
                        yield os.stat(f"/proc/{pid}/fd/{fd}")

    def kill_commands(self, why: str = "") -> None:
        """Those that are running now, and not the next one that the client starts."""
        told, pids = set(), list(self.commands())
        marks = set(map(descendants.mark_of, pids))
        for pid in pids if why else ():
            with suppress(OSError):
                pinned = os.open(f"/proc/{pid}/fd/2", os.O_PATH)
                try:
                    name = os.readlink(f"/proc/self/fd/{pinned}")
                    if name not in told and name.startswith("pipe:"):
                        told.add(name)
                        pipe = os.open(f"/proc/self/fd/{pinned}", os.O_WRONLY | os.O_NONBLOCK)
                        with open(pipe, "w") as errors:
                            errors.write(f"Killed: {why}\n")
                finally:
                    os.close(pinned)
        descendants.kill(lambda: descendants.with_marks(self.commands, marks))

    def _only_ours(self, pid: int) -> Answer:
        if pid == self._helper or not self._is_ours(pid):
            raise refusal(errno.EPERM if os.path.exists(f"/proc/{pid}") else errno.ESRCH)
        return Verdict.PROCEED

    def _kill(self, request: Request) -> Answer:
        target, number = request.integers[:2]
        if target > 0:
            return self._only_ours(target)
        if target == -1:
            descendants.send(set(self.commands()) - {request.pid}, number)
            return None
        if target and all(_parent_and_group(pid)[1:] != (-target,) for pid in self.commands()):
            raise refusal(errno.ESRCH)
        return Verdict.PROCEED

"""Programs that run for the client, and their input and output."""

from __future__ import annotations

import errno
import os
import signal
import stat
import subprocess
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from . import descendants, wire
from .loop import Loop, Outlet

if TYPE_CHECKING:
    from collections.abc import Callable

_LINGER = 0.05
"""How long to wait for output that is still on its way, as from `> >(tee log)`."""
_GATHER = 0.01
"""For how long a new program's frames are held, so that a short one needs only one message."""
_CROWDED = "The limit on processes was reached, so the command that had most of them was killed."


class UnknownLanguage(Exception):
    """The client raises its own error of this name."""


def exit_code(status: int) -> int:
    return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


class Pipes:
    """Standard input, output and error: `theirs` for the child, `ours` to keep."""

    def __init__(self) -> None:
        stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
        self.theirs = [stdin[0], stdout[1], stderr[1]]
        self.ours = [stdin[1], stdout[0], stderr[0]]


def close_all(fds: list[int]) -> None:
    while fds:
        os.close(fds.pop())


class Program:
    """One stream's process. Its output is read, and dropped, for as long as any child holds it."""

    def __init__(self, programs: Programs, stream: int, request: dict[str, Any]) -> None:
        self.programs, self.stream, self.request = programs, stream, request
        self.loop = programs.loop
        self.notice = ""
        self._receipts = wire.Receipts(self._send)
        self._early: list[tuple[int, bytes]] = []
        self._input: Outlet | None = None
        self._outputs: dict[int, int] = {}
        self._in_flight = 0
        self._status: int | None = None
        self._followed = True
        self._held: list[bytes] | None = None

    def _send(self, kind: int, payload: bytes) -> None:
        if self._held is None:
            self.loop.send(kind, self.stream, payload)
        else:
            self._held.append(wire.frame(kind, self.stream, payload))
            if kind == wire.DONE or self._in_flight > wire.CHUNK:
                self._stop_holding()

    def _stop_holding(self) -> None:
        held, self._held = self._held, None
        if held:
            self.loop.send_frames(b"".join(held))

    def started(self, pid: int, ours: list[int]) -> None:
        self.pid = pid
        self.programs.started(self)
        self._input = Outlet(self.loop, ours[0], self._receipts.consumed)
        self._outputs = {ours[1]: wire.DATA, ours[2]: wire.STDERR}
        if not self.request["input"]:
            self._held = []
            self.loop.later(_GATHER, self._stop_holding)
        self._send(wire.STARTED, wire.encode(pid))
        self._listen()
        for kind, payload in self._early:
            self.receive(kind, payload)

    def receive(self, kind: int, payload: bytes) -> None:
        if self._input is None:
            self._early.append((kind, payload))
        elif kind == wire.DATA:
            self._input.write(payload)
        elif kind == wire.END:
            self._input.close()
        elif kind == wire.ACK:
            self._in_flight -= wire.decode(payload)
            self._listen()
        elif kind == wire.CANCEL:
            self._let_go()

    def _listen(self) -> None:
        for fd in self._outputs:
            self.loop.watch(fd, partial(self._read, fd))

    def _read(self, fd: int, size: int = wire.CHUNK) -> None:
        data = os.read(fd, size)
        if not data:
            self.loop.forget(fd)
            os.close(fd)
            del self._outputs[fd]
            if not self._outputs:
                self.programs.writing.discard(self)
                self._finish()
        elif self._followed:
            self._send(self._outputs[fd], data)
            self._in_flight += wire.cost(data)
            if self._in_flight >= wire.WINDOW:
                for output in self._outputs:
                    self.loop.forget(output)

    def ended(self, status: int) -> None:
        self._status = exit_code(status)
        self.programs.running.discard(self.pid)
        if self._outputs:
            self.loop.later(_LINGER, self._finish)
        else:
            self._finish()

    def _finish(self) -> None:
        if self._status is None or not self._followed:
            return
        for fd in list(self._outputs):
            os.set_blocking(fd, False)
            with suppress(BlockingIOError):
                self._read(fd, wire.LARGEST_FRAME)
            if fd in self._outputs:
                os.set_blocking(fd, True)
        if self._followed:
            self._send(wire.DONE, wire.encode([self._status, self.notice]))
            self._let_go()

    def _let_go(self) -> None:
        assert self._input is not None
        self._followed = False
        self._input.close(now=True)
        self._listen()
        self.programs.forget(self.stream)


class Programs:
    def __init__(
        self, loop: Loop, settings: dict[str, Any], forget: Callable[[int], object]
    ) -> None:
        self.loop, self.forget = loop, forget
        self.tag: str = settings["tag"]
        self.marks: bool = settings["marks"]
        self.workdir: str = settings["workdir"]
        self._counts_processes = "helper" in (settings["limits"] or ())
        self.env = {**os.environ, **settings["env"]}
        for name in ("_", "OLDPWD", "SHLVL"):
            self.env.pop(name, None)
        self.env.setdefault("SHELL", settings["shell"])  # or each bash looks the user up
        self.writing: set[Program] = set()
        """Those whose output something still holds open."""
        self.running: set[int] = set()
        self._groups: dict[int, str] = {}
        """Where processes cannot carry marks: the mark of each process group."""

    def started(self, program: Program) -> None:
        self.writing.add(program)
        self.running.add(program.pid)
        if not self.marks:
            if not self._groups:
                self.loop.later(1, self._prune_groups)
            self._groups[program.pid] = program.request["mark"]

    def _prune_groups(self) -> None:
        """The number of a group that has emptied may be given to a stranger's."""
        living = descendants.send([-group for group in self._groups], 0)
        self._groups = {group: mark for group, mark in self._groups.items() if -group in living}
        if self._groups:
            self.loop.later(1, self._prune_groups)

    def prepare(self, request: dict[str, Any]) -> None:
        """Settles the request's directory and executable, or raises."""
        if request["cwd"] is None:
            request["cwd"] = self.workdir
            # A command may have removed or locked it, and later ones must still run.
            if not os.access(self.workdir, os.X_OK):
                os.makedirs(self.workdir, exist_ok=True)
                os.chmod(self.workdir, os.stat(self.workdir).st_mode | 0o700)
        cwd, name = request["cwd"], request["argv"][0]
        if not stat.S_ISDIR(os.stat(cwd).st_mode):
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), cwd)
        if not os.access(cwd, os.X_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), cwd)
        request["executable"] = name
        if "/" not in name:
            folders = request["env"].get("PATH", self.env.get("PATH", os.defpath)).split(":")
            for path in (os.path.join(cwd, folder, name) for folder in folders):
                if os.access(path, os.X_OK) and os.path.isfile(path):
                    request["executable"] = path
                    return
            raise UnknownLanguage(name)

    def spawn(
        self,
        argv: list[str],
        cwd: str,
        env: dict[str, str],
        mark: str,
        stdio: list[int],
        ended: Callable[[int], None],
        pass_fds: tuple[int, ...] = (),
    ) -> int:
        if self.marks:
            descendants.set_mark(0, mark)
        try:
            child = subprocess.Popen(
                argv,
                stdin=stdio[0],
                stdout=stdio[1],
                stderr=stdio[2],
                cwd=cwd,
                env={**self.env, "PWD": os.path.normpath(cwd), **env},
                start_new_session=True,
                pass_fds=pass_fds,
            )
        finally:
            if self.marks:
                descendants.set_mark(0, None)
        if self._counts_processes:  # a fork bomb must leave us the time to kill it
            with suppress(OSError):
                os.setpriority(os.PRIO_PGRP, child.pid, 10)
        child.returncode = 0  # so that subprocess leaves the reaping to the loop
        self.loop.on_exit(child.pid, ended)
        return child.pid

    def start(self, program: Program) -> None:
        """In a new process, with the request's `code`, if any, as its input."""
        request, pipes = program.request, Pipes()
        has_input = request["input"] or request["code"] is not None
        spawn = partial(
            self.spawn,
            [request["executable"], *request["argv"][1:]],
            request["cwd"],
            request["env"],
            request["mark"],
            pipes.theirs if has_input else [subprocess.DEVNULL, *pipes.theirs[1:]],
            program.ended,
        )
        try:
            try:
                pid = spawn()
            except BlockingIOError:
                self._thin_out()
                program.notice = _CROWDED
                pid = spawn()
        except BaseException:
            close_all(pipes.ours)
            raise
        finally:
            close_all(pipes.theirs)
        program.started(pid, pipes.ours)

    def _thin_out(self) -> None:
        """Without this, a fork bomb in the background would leave no way to run `kill`."""
        for mark, _ in Counter(descendants.marks(self.tag).values()).most_common(1):
            descendants.kill(partial(self._background, mark))
        self.loop.reap()

    def _background(self, mark: str) -> set[int]:
        return set(descendants.marks(mark)) - self.running

    def signal(self, request: dict[str, Any]) -> None:
        """The fields are those of the client's `Target`."""
        root, is_call = request["pid"], request["is_call"]

        def find() -> set[int]:
            if is_call and not self.marks:
                return descendants.descendants({root}, groups=False, spare=request["spare"])
            # A session's shell may not have taken on this call's mark yet.
            shell = (
                {root} if is_call and root in self.running and descendants.is_alive(root) else set()
            )
            return self._marked(request["mark"]) | shell

        name = request["signal"]
        number = int(name) if name.isdigit() else getattr(signal, f"SIG{name}")
        if number == signal.SIGKILL:
            descendants.kill(find, root if is_call else None)
            if is_call:
                descendants.send({root} & self.running, signal.SIGVTALRM)
                descendants.send({root} & self.running, signal.SIGCONT)
        else:
            descendants.send(sorted(find()), number)

    def _marked(self, prefix: str) -> set[int]:
        if self.marks:
            return set(descendants.marks(prefix))
        groups = {group for group, mark in self._groups.items() if mark.startswith(prefix)}
        return descendants.descendants(groups, groups=True)

    def kill_all(self) -> None:
        descendants.kill(lambda: self._marked(self.tag))

"""Runs Python code in a copy of a warm interpreter, wherever a new one would be no different."""

from __future__ import annotations

import marshal
import os
import re
import signal
import socket
import time
from array import array
from collections import deque
from contextlib import suppress
from typing import Any

from . import descendants, wire
from .loop import Outlet
from .programs import Pipes, Program, Programs, close_all

_KEPT_WARM = 3
_READ_AT_START = re.compile(
    r"PYTHON|LD_|DYLD_|LC_|LANG|HOME$|TZ|MALLOC|GLIBC|SETUPTOOLS|COVERAGE|.*_THREADS$"
)
_VERSION_FILES = (".python-version", ".tool-versions", "mise.toml", ".mise.toml")


def _stamp(paths: list[str]) -> list[tuple[int, int] | None]:
    stamps: list[tuple[int, int] | None] = []
    for path in paths:
        try:
            status = os.stat(path)
            stamps.append((status.st_ino, status.st_ctime_ns))
        except OSError:
            stamps.append(None)
    return stamps


def _is_shim(executable: str) -> bool:
    """pyenv, asdf and mise choose the interpreter by the directory and the environment."""
    return os.path.basename(os.path.dirname(executable)) == "shims"


def _version_files(shim: str, cwd: str) -> list[str]:
    folders = [cwd]
    while folders[-1] != os.path.dirname(folders[-1]):
        folders.append(os.path.dirname(folders[-1]))
    nearby = [os.path.join(folder, name) for folder in folders for name in _VERSION_FILES]
    return [*nearby, os.path.join(os.path.dirname(os.path.dirname(shim)), "version")]


class _Copy:
    """A fork that is made ahead of its call, and waits for an order."""

    def __init__(self) -> None:
        self.pipes = Pipes()
        reading, self.orders = os.pipe()
        self.pipes.theirs.append(reading)
        self.pid: int | None = None
        self.program: Program | None = None

    def discard(self) -> None:
        close_all([*self.pipes.ours, self.orders])


class _Zygote:
    def __init__(self, owner: Interpreters, executable: str, cwd: str, path: str) -> None:
        self._programs = programs = owner.programs
        self._files = [executable, *(_version_files(executable, cwd) * _is_shim(executable))]
        self._born = time.time_ns()
        self._stamps: list[tuple[int, int] | None] | None = None
        self._unforked: deque[_Copy] = deque()
        self._running: dict[int, Program] = {}
        self._spare: _Copy | None = None
        self._messages = b""
        self.retired = False
        self.unusable = False
        """It died before it was ready: this is no Python that can be kept warm."""
        self._control, theirs = socket.socketpair()
        pipes = Pipes()
        # The padding leaves room in the process's arguments for its titles.
        argv = [executable, "-", " " * 16]
        try:
            with theirs:
                fd = theirs.fileno()
                mark = programs.tag + "0" * 9
                env = {"PYTHONPATH": path} if path else {}
                programs.spawn(argv, cwd, env, mark, pipes.theirs, lambda _: None, (fd,))
        except OSError:
            self._control.close()
            close_all(pipes.ours)
            raise
        finally:
            close_all(pipes.theirs)
        source = Outlet(programs.loop, pipes.ours[0], None)
        source.write(f"{owner.source}\nserve({fd}, {owner.preload!r})\n".encode())
        source.close()
        self._noise = pipes.ours[1:]
        for fd in self._noise:
            programs.loop.watch(fd, lambda fd=fd: self._drop_noise(fd))  # type: ignore[misc]
        programs.loop.watch(self._control.fileno(), self._read)

    def _drop_noise(self, fd: int) -> None:
        if not os.read(fd, wire.CHUNK):
            self._programs.loop.forget(fd)
            os.close(fd)

    def is_current(self) -> bool:
        if self.retired and not self.unusable:
            return False
        return self._stamps is None or self._stamps == _stamp(self._files)

    def _fork(self) -> _Copy:
        copy = _Copy()
        self._unforked.append(copy)
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array("i", copy.pipes.theirs))
        with suppress(OSError):  # if it has died, the end of its messages follows
            self._control.sendmsg([b"f"], [rights])
        close_all(copy.pipes.theirs)
        return copy

    def run(self, program: Program) -> None:
        copy, self._spare = self._spare or self._fork(), None
        copy.program = program
        if copy.pid is not None:
            self._order(copy)
        self._spare = self._fork()

    def _order(self, copy: _Copy) -> None:
        program, pid = copy.program, copy.pid
        assert program is not None and pid is not None
        request = program.request
        if self._programs.marks:
            with suppress(OSError):
                descendants.set_mark(pid, request["mark"])
        env = {"PWD": os.path.normpath(request["cwd"]), **request["env"]}
        order = request["cwd"], env, request["input"], os.fsencode(request["code"])
        orders = Outlet(program.loop, copy.orders, None)
        orders.write(marshal.dumps(order, 4))
        orders.close()
        self._running[pid] = program
        program.started(pid, copy.pipes.ours)

    def _read(self) -> None:
        try:
            data = self._control.recv(wire.CHUNK)
        except OSError:
            data = b""
        if not data:
            self._lost()
            return
        self._messages += data
        while len(self._messages) >= 4 + int.from_bytes(self._messages[:4], "big"):
            end = 4 + int.from_bytes(self._messages[:4], "big")
            name, *arguments = marshal.loads(self._messages[4:end])
            self._messages = self._messages[end:]
            getattr(self, f"_on_{name}")(*arguments)
        if self.retired:
            self.retire()

    def _on_ready(self, files: list[str]) -> None:
        self._files += files
        self._stamps = _stamp(self._files)
        # Something that changed while it started may or may not have been seen.
        during = range(self._born - 10**7, time.time_ns())
        if any(stamp and stamp[1] in during for stamp in self._stamps):
            self._stamps = []

    def _on_forked(self, pid: int) -> None:
        copy = self._unforked.popleft()
        copy.pid = pid
        if copy.program is not None:
            self._order(copy)

    def _on_ended(self, pid: int, status: int) -> None:
        if pid in self._running:
            self._running.pop(pid).ended(status)
        elif self._spare is not None and self._spare.pid == pid:
            self._drop_spare()

    def _drop_spare(self) -> None:
        if self._spare is not None:
            self._spare.discard()
            self._spare = None

    def retire(self) -> None:
        """It stays until it has told how its copies ended."""
        self.retired = True
        self._drop_spare()
        if not self._running and not self._unforked:
            with suppress(OSError):
                self._control.shutdown(socket.SHUT_WR)

    def _lost(self) -> None:
        self._programs.loop.forget(self._control.fileno())
        self._control.close()
        if self._stamps is None:
            self.unusable, self._stamps = True, _stamp(self._files)
        self.retire()
        for pid, program in self._running.items():
            target = {"pid": pid, "mark": program.request["mark"], "is_call": False, "spare": []}
            self._programs.signal({**target, "signal": "KILL"})
            program.ended(signal.SIGKILL)
        for copy in self._unforked:
            if copy.program is not None:
                copy.discard()
                start_cold(copy.program)


def start_cold(program: Program) -> None:
    request, programs = program.request, program.programs
    try:
        programs.start(program)
    except (OSError, ValueError) as error:
        programs.loop.fail(program.stream, error)
        programs.forget(program.stream)
        return
    if request["code"] is not None and not request["input"]:
        program.receive(wire.DATA, os.fsencode(request["code"]))
        program.receive(wire.END, b"")


class Interpreters:
    def __init__(self, programs: Programs, settings: dict[str, Any]) -> None:
        self.programs = programs
        self.source: str = settings["zygote"]
        self.preload: list[str] = settings["preload"]
        self._zygotes: dict[tuple[str, str, str], _Zygote] = {}

    def start(self, program: Program) -> None:
        try:
            zygote = self._zygote(program.request) if program.request["python"] else None
        except OSError:
            zygote = None
        if zygote is None or zygote.unusable:
            start_cold(program)
        else:
            zygote.run(program)

    def _zygote(self, request: dict[str, Any]) -> _Zygote | None:
        executable, base = request["executable"], self.programs.env
        changed = [name for name, value in request["env"].items() if base.get(name) != value]
        shim = _is_shim(executable)
        path = request["env"].get("PYTHONPATH", "")
        if path and "PYTHONPATH" in changed:
            changed.remove("PYTHONPATH")  # it gets a warm interpreter of its own
        if any(shim or _READ_AT_START.match(name) for name in changed):
            return None
        relative = not all(map(os.path.isabs, (path or base.get("PYTHONPATH", "/")).split(":")))
        key = executable, request["cwd"] if shim or relative else "/", path
        zygote = self._zygotes.pop(key, None)
        if zygote is not None and not zygote.is_current():
            zygote.retire()
            zygote = None
        if zygote is None:
            with open(executable, "rb") as file:
                if file.read(2) == b"#!" and not shim:
                    return None  # a script may do anything, each time
            zygote = _Zygote(self, *key)
        self._zygotes[key] = zygote
        if len(self._zygotes) > _KEPT_WARM:
            self._zygotes.pop(next(iter(self._zygotes))).retire()
        return zygote

    def close(self) -> None:
        for zygote in self._zygotes.values():
            zygote.retire()

"""Pseudo-terminals: a pipe each way, with the editing and echo that `termios` chooses."""

from __future__ import annotations

import os
import re
from errno import EINVAL, EIO, ENOTTY
from stat import S_IFCHR
from typing import Any

from anyshell.virtual.kernel import CHUNK, Process, Stat, os_error
from anyshell.virtual.kernel.pipes import Pipe, PipeEnd
from anyshell.virtual.kernel.scheduler import Task
from anyshell.virtual.kernel.signals import SIGINT, SIGQUIT
from anyshell.virtual.wasm.interpreter import Thread

from .descriptors import descriptors
from .services import service
from .table import replaces

_INLCR, _IGNCR, _ICRNL, _IXON = 0o100, 0o200, 0o400, 0o2000
_OPOST, _ONLCR = 1, 4
_ISIG, _ICANON, _ECHO, _ECHONL, _ECHOCTL = 1, 2, 0o10, 0o100, 0o1000
_INTERRUPT, _QUIT, _ERASE, _KILL, _END = range(5)
_KEYS = b"\x03\x1c\x7f\x15\x04\0\x01\0\x11\x13\x1a\0\x12\x0f\x17\x16".ljust(32, b"\0")
_LONGEST_LINE = 4095
_LINE = re.compile(rb"[^\n\x04]*[\n\x04]?")


class _Terminal:
    def __init__(self, process: Process) -> None:
        self.kernel = process.kernel
        self.modes = [_ICRNL | _IXON, _OPOST | _ONLCR, 0o277, 0o105073, 15, 15]
        """As `termios.tcgetattr` lists them."""
        self.keys = _KEYS
        self.size = [0, 0]
        self.line = bytearray()
        typed, shown = Pipe(), Pipe()
        self.keyboard = PipeEnd(self.kernel.turn, os.O_WRONLY, typed)
        self.screen = PipeEnd(self.kernel.turn, os.O_WRONLY, shown)
        self.master, self.slave = (
            _Master(self, shown, self.keyboard),
            _Slave(self, typed, self.screen),
        )

    def show(self, data: bytes) -> None:
        translates = self.modes[1] & (_OPOST | _ONLCR) == _OPOST | _ONLCR
        self.screen.write(data.replace(b"\n", b"\r\n") if translates else data)

    def type(self, key: int) -> None:
        inputs, local = self.modes[0], self.modes[3]
        if key == 13 and inputs & _IGNCR:
            return
        key = 10 if key == 13 and inputs & _ICRNL else 13 if key == 10 and inputs & _INLCR else key
        role = self.keys.find(key, 0, _END + 1) if key else -1
        echo = bytes([key])
        if key < 32 and key not in b"\t\n" and local & _ECHOCTL:
            echo = bytes([94, key + 64])
        if role in (_INTERRUPT, _QUIT) and local & _ISIG:
            self.line.clear()
            for process in list(self.kernel.processes.values()):
                if process.fds.get(0) is self.slave:
                    process.signal(SIGQUIT if role else SIGINT)
        elif not local & _ICANON:
            self.keyboard.write(bytes([key]))
        elif role in (_ERASE, _KILL):
            count = min(len(self.line), 1) if role == _ERASE else len(self.line)
            del self.line[len(self.line) - count :]
            echo = b"\b \b" * count
        elif role == _END or key == 10:
            line, self.line = self.line, bytearray()
            self.keyboard.write(bytes(line) + (b"\n" if key == 10 else b"\x04"))
            echo = echo if key == 10 else b""
        elif len(self.line) < _LONGEST_LINE:
            self.line.append(key)
        is_echoed = local & _ECHO or (key == 10 and local & _ECHONL)
        if is_echoed and self.screen.write_room() > 2 * len(echo):
            self.show(echo)


class _End(PipeEnd):
    """It reads its own pipe, and writes to the other."""

    kind = S_IFCHR

    def __init__(self, terminal: _Terminal, pipe: Pipe, outlet: PipeEnd) -> None:
        PipeEnd.__init__(self, outlet.turn, os.O_RDONLY, pipe)
        self.flags = os.O_RDWR
        self.terminal = terminal
        self.outlet = outlet

    def write_room(self) -> int:
        return self.outlet.write_room() // 2  # a newline may become two bytes

    def watch(self, task: Task) -> None:
        PipeEnd.watch(self, task)
        self.outlet.watch(task)

    def stat(self) -> Stat:
        return PipeEnd.stat(self)._replace(st_mode=S_IFCHR | 0o620)

    def release(self) -> None:
        PipeEnd.release(self)
        self.outlet.close()


class _Master(_End):
    def read(self, size: int = CHUNK) -> bytes:
        if not (data := PipeEnd.read(self, size)):
            raise os_error(EIO)
        return data

    def write(self, data: bytes) -> None:
        for key in data:
            if self.outlet.pipe.readers:
                self.terminal.type(key)


class _Slave(_End):
    def read(self, size: int = CHUNK) -> bytes:
        data = PipeEnd.read(self, size)
        if not self.terminal.modes[3] & _ICANON:
            return data
        line = _LINE.match(data)
        assert line
        self.unread(data[line.end() :])
        return line[0].removesuffix(b"\x04")

    def write(self, data: bytes) -> None:
        if not self.outlet.pipe.readers:
            raise os_error(EIO)
        self.terminal.show(data)


def _terminal(thread: Thread, number: int) -> _Terminal:
    if not isinstance(file := thread.process.fd(number), _End):
        raise os_error(ENOTTY)
    return file.terminal


@replaces("isatty", uses_kernel=False, failure=0)
def isatty(thread: Thread, number: int) -> int:
    _terminal(thread, number)
    return 1


@service
def open_terminal(thread: Thread) -> list[int]:
    terminal = _Terminal(thread.process)
    return [descriptors(thread).add(end) for end in (terminal.master, terminal.slave)]


@service
def terminal_modes(thread: Thread, number: int, new: list[Any] | None) -> list[Any]:
    terminal = _terminal(thread, number)
    if new is not None:
        if len(new) != 6 + len(_KEYS):
            raise os_error(EINVAL)
        terminal.modes, terminal.keys = [mode & 0xFFFFFFFF for mode in new[:6]], bytes(new[6:])
        if terminal.line and not terminal.modes[3] & _ICANON:
            line, terminal.line = terminal.line, bytearray()
            terminal.keyboard.write(bytes(line))
    return [*terminal.modes, *terminal.keys]


@service
def terminal_size(thread: Thread, number: int, new: list[int] | None) -> list[int]:
    terminal = _terminal(thread, number)
    if new is not None:
        terminal.size = [new[0] & 0xFFFF, new[1] & 0xFFFF]
    return terminal.size


@service
def discard_typed(thread: Thread, number: int) -> None:
    terminal = _terminal(thread, number)
    terminal.line.clear()
    while terminal.slave.pipe.size:
        PipeEnd.read(terminal.slave)

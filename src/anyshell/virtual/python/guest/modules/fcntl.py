"""Whole-file locks, descriptor flags and a terminal's size."""

import os
import struct
from typing import Any

from ..host import ask
from ..linux import ERRORS
from ..system import number_of

LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN = 1, 2, 4, 8
F_DUPFD, F_GETFD, F_SETFD, F_GETFL, F_SETFL = range(5)
F_DUPFD_CLOEXEC = 1030
FD_CLOEXEC = 1
_GET_SIZE, _SET_SIZE, _TAKE_TERMINAL = 0x5413, 0x5414, 0x540E


def flock(fd: Any, operation: int) -> None:
    ask("flock", number_of(fd), operation & (LOCK_SH | LOCK_EX), not operation & LOCK_NB)


def lockf(fd: Any, cmd: int, len: int = 0, start: int = 0, whence: int = 0) -> None:
    if len or start or whence:
        raise NotImplementedError("this in-memory sandbox locks only whole files")
    flock(fd, cmd)


def fcntl(fd: Any, cmd: int, arg: int = 0) -> int:
    number = number_of(fd)
    if cmd in (F_DUPFD, F_DUPFD_CLOEXEC):
        copies = [os.dup(number)]
        while copies[-1] < arg:
            copies.append(os.dup(number))
        for low in copies[:-1]:
            os.close(low)
        os.set_inheritable(copies[-1], cmd == F_DUPFD)
        return copies[-1]
    if cmd == F_GETFD:
        return int(not os.get_inheritable(number))
    if cmd == F_GETFL:
        return int(ask("status_flags", number))
    if cmd == F_SETFD:
        os.set_inheritable(number, not arg & FD_CLOEXEC)
    elif cmd == F_SETFL:
        os.set_blocking(number, not arg & os.O_NONBLOCK)
    else:
        raise OSError(*ERRORS["EINVAL"])
    return 0


def ioctl(fd: Any, request: int, arg: Any = 0, mutate_flag: bool = True) -> int | bytes:
    number = number_of(fd)
    given = arg.encode() if isinstance(arg, str) else arg
    new = struct.unpack_from("HH", given) if request == _SET_SIZE else None
    size = ask("terminal_size", number, new)
    if request == _TAKE_TERMINAL:
        return 0
    if request not in (_GET_SIZE, _SET_SIZE):
        raise OSError(*ERRORS["EINVAL"])
    view = memoryview(given).cast("B")
    answer = struct.pack("HH4x", *size).ljust(len(view), b"\0")[: len(view)]
    if view.readonly or not mutate_flag:
        return answer
    view[:] = answer
    return 0

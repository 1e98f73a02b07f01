"""Whole-file locks and descriptor flags."""

import os
from typing import Any, NoReturn

from ..host import ask
from ..linux import ERRORS

LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN = 1, 2, 4, 8
F_GETFD, F_SETFD, F_GETFL, F_SETFL = 1, 2, 3, 4
FD_CLOEXEC = 1


def _number(file: Any) -> int:
    return file if isinstance(file, int) else int(file.fileno())


def flock(fd: Any, operation: int) -> None:
    ask("flock", _number(fd), operation & (LOCK_SH | LOCK_EX), not operation & LOCK_NB)


def lockf(fd: Any, cmd: int, len: int = 0, start: int = 0, whence: int = 0) -> None:
    if len or start or whence:
        raise NotImplementedError("this in-memory sandbox locks only whole files")
    flock(fd, cmd)


def fcntl(fd: Any, cmd: int, arg: int = 0) -> int:
    number = _number(fd)
    if cmd == F_GETFD:
        return int(not os.get_inheritable(number))
    if cmd == F_GETFL:
        return 0 if os.get_blocking(number) else os.O_NONBLOCK
    if cmd == F_SETFD:
        os.set_inheritable(number, not arg & FD_CLOEXEC)
    elif cmd == F_SETFL:
        os.set_blocking(number, not arg & os.O_NONBLOCK)
    else:
        raise OSError(*ERRORS["EINVAL"])
    return 0


def ioctl(fd: Any, request: int, *arguments: object) -> NoReturn:
    raise OSError(*ERRORS["ENOTTY"])

"""A system call that waits for the supervisor's answer.

Its arguments in memory can change at any moment. So a call that is judged by them is carried out
by the supervisor, on its own copy, and goes back to the kernel only if Landlock will judge it.
"""

from __future__ import annotations

import errno
import os
import struct
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from fcntl import ioctl

from ..seccomp import NUMBERS

_RECEIVE, _SEND, _IS_VALID, _ADD_FD = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103
_NAMES = {number: name for name, number in NUMBERS.items()}
_LONGEST_PATH = 4096


class Verdict(Enum):
    PROCEED = "the kernel carries it out"
    ANSWERED = "it has had its answer, or will"


Answer = int | Verdict | None
"""`None` is success."""


def refusal(code: int) -> OSError:
    return OSError(code, os.strerror(code))


class Request:
    def __init__(self, listener: int) -> None:
        """Waits for the next one."""
        self._listener = listener
        ioctl(listener, _RECEIVE, message := bytearray(80))
        self._id, self.pid, _, number, _, _, *wide = struct.unpack("QIIiIQ6Q", message)
        self.name = _NAMES[number]
        self.wide: list[int] = wide
        self.integers: tuple[int, ...] = struct.unpack_from("i4x" * 6, message, 32)

    def _memory(self, flags: int) -> int:
        memory = os.open(f"/proc/{self.pid}/mem", flags)
        try:
            ioctl(self._listener, _IS_VALID, struct.pack("Q", self._id))  # the pid is still its
        except OSError:
            os.close(memory)
            raise
        return memory

    def read(self, position: int, size: int) -> bytes:
        """What an argument points to. It is short if the memory ends first."""
        memory = self._memory(os.O_RDONLY)
        try:
            return os.pread(memory, size, self.wide[position])
        except (OSError, OverflowError):
            raise refusal(errno.EFAULT) from None
        finally:
            os.close(memory)

    def write(self, position: int, data: bytes) -> None:
        memory = self._memory(os.O_WRONLY)
        try:
            os.pwrite(memory, data, self.wide[position])
        finally:
            os.close(memory)

    def path(self, position: int) -> str:
        text, end, _ = self.read(position, _LONGEST_PATH).partition(b"\0")
        if not end:
            raise refusal(errno.ENAMETOOLONG)
        return os.fsdecode(text)

    def hand_over(self, fd: int, close_on_exec: int) -> Verdict:
        """Answers with a copy of the descriptor."""
        flags = os.O_CLOEXEC if close_on_exec else 0
        ioctl(self._listener, _ADD_FD, bytearray(struct.pack("QIIII", self._id, 2, fd, 0, flags)))
        return Verdict.ANSWERED

    def answer(self, judge: Callable[[Request], Answer]) -> None:
        value = error = 0
        try:
            answer = judge(self)
        except OSError as failure:
            answer, error = None, failure.errno or errno.EPERM
        except (ValueError, OverflowError, struct.error):
            answer, error = None, errno.EINVAL
        if answer is not Verdict.ANSWERED:
            value = answer if isinstance(answer, int) else 0
            message = struct.pack("QqiI", self._id, value, -error, answer is Verdict.PROCEED)
            with suppress(FileNotFoundError):  # it has been killed
                ioctl(self._listener, _SEND, message)

"""The system calls that confine a process."""

from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Iterable

from ..seccomp import NUMBERS

libc = ctypes.CDLL(None, use_errno=True)

OLDEST_VERSION = 2
"""Of Landlock, in Linux 5.19. Before it no file could be moved to another folder."""
JUDGES_TRUNCATION, JUDGES_SIGNALS = 3, 6
READ, READ_AND_WRITE = 0b1101, 0b0110
ALL = (1 << 15) - 1
_OF_A_FILE = 0b111 | 1 << 14
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 36, 38
NEW_LISTENER, _WAIT_KILLABLE = 1 << 3, 1 << 5


def call(function: str, *arguments: object) -> int:
    wide = (ctypes.c_long(it) if isinstance(it, int) else it for it in arguments)
    result: int = getattr(libc, function)(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def landlock_version() -> int:
    """0 if the kernel has none, or it is switched off."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def ruleset(version: int, allowed: Iterable[tuple[str, int]]) -> int:
    """Allows those rights below those paths, and nothing else."""
    handled = ALL if version >= JUDGES_TRUNCATION else ALL >> 1
    scopes = 0b11 if version >= JUDGES_SIGNALS else 0
    rules = call("syscall", _CREATE_RULESET, struct.pack("QQQ", handled, 0, scopes), 24, 0)
    for path, rights in allowed:
        if os.path.exists(path):
            rights &= handled if os.path.isdir(path) else handled & _OF_A_FILE
            place = os.open(path, os.O_PATH)
            call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", rights, place), 0)
            os.close(place)
    return rules


def give_up_privileges() -> None:
    """For good: root loses its capabilities, and no program brings any back."""
    call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("capset", ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0)), bytes(24))


def adopt_orphans() -> None:
    call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def confine(rules: int, program: bytes) -> int:
    """This process and all that it starts. Returns where the filter's questions arrive."""
    call("syscall", _RESTRICT_SELF, rules, 0)
    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    return call("syscall", NUMBERS["seccomp"], 1, NEW_LISTENER | _WAIT_KILLABLE, header)

"""What the process has used, and the limits that it cannot change."""

import time
from collections import namedtuple

from ..host import ask

RUSAGE_SELF = 0
RLIM_INFINITY = -1
RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_CORE = range(5)
RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_AS = 6, 7, 9
error = OSError

struct_rusage = namedtuple("struct_rusage", "ru_utime ru_stime ru_maxrss")


def getrusage(who: int) -> struct_rusage:
    if who != RUSAGE_SELF:
        raise ValueError("invalid who parameter")
    return struct_rusage(time.process_time(), 0.0, ask("memory_size")[0] // 1024)


def getrlimit(resource: int) -> tuple[int, int]:
    limits = {RLIMIT_NOFILE: 1024, RLIMIT_STACK: 4 << 20, RLIMIT_AS: ask("memory_size")[1]}
    return (limits.get(resource, RLIM_INFINITY),) * 2


def setrlimit(resource: int, limits: tuple[int, int]) -> None:
    if tuple(limits) != getrlimit(resource):
        raise ValueError("not allowed to change a limit in this in-memory sandbox")


def getpagesize() -> int:
    return 1 << 16

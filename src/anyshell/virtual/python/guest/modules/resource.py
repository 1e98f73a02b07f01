"""What the process has used, and the limits that it cannot change."""

import time
from collections import namedtuple

from ..host import ask

RUSAGE_SELF, RUSAGE_CHILDREN, RUSAGE_THREAD = 0, -1, 1
RLIM_INFINITY = -1
RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_CORE = range(5)
RLIMIT_RSS, RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS = range(5, 10)
error = OSError

struct_rusage = namedtuple(
    "struct_rusage",
    "ru_utime ru_stime ru_maxrss ru_ixrss ru_idrss ru_isrss ru_minflt ru_majflt ru_nswap "
    "ru_inblock ru_oublock ru_msgsnd ru_msgrcv ru_nsignals ru_nvcsw ru_nivcsw",
    module="resource",
)


def getrusage(who: int) -> struct_rusage:
    if who == RUSAGE_CHILDREN:  # their use is not measured
        return struct_rusage._make((0.0, 0.0, *[0] * 14))
    if who not in (RUSAGE_SELF, RUSAGE_THREAD):
        raise ValueError("invalid who parameter")
    used = time.thread_time() if who == RUSAGE_THREAD else time.process_time()
    return struct_rusage._make((used, 0.0, ask("memory_size")[0] // 1024, *[0] * 13))


def getrlimit(resource: int) -> tuple[int, int]:
    limits = {RLIMIT_NOFILE: 1024, RLIMIT_STACK: 4 << 20, RLIMIT_AS: ask("memory_size")[1]}
    limits[RLIMIT_CORE] = 0
    return (limits.get(resource, RLIM_INFINITY),) * 2


def setrlimit(resource: int, limits: tuple[int, int]) -> None:
    if tuple(limits) != getrlimit(resource):
        raise ValueError("not allowed to change a limit in this in-memory sandbox")


def getpagesize() -> int:
    return 4096

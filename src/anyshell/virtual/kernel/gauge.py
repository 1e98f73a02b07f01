"""Measures memory as the system sees it. Counting every object would slow every command."""

from __future__ import annotations

import gc
import os
import resource
import sys
from collections.abc import Callable
from functools import cache, partial

from .budget import MIB

_PAGE = resource.getpagesize()
_HEADROOM = 512 * MIB
_statm = -1


def _open_counters() -> None:
    global _statm
    try:
        _statm = os.open("/proc/self/statm", os.O_RDONLY)
    except OSError:
        _statm = -1


_open_counters()
os.register_at_fork(after_in_child=_open_counters)


@cache
def _darwin_footprint() -> Callable[[], int]:
    import ctypes

    ask, usage = ctypes.CDLL(None).proc_pid_rusage, (ctypes.c_uint64 * 12)()
    # `struct rusage_info_v0`, whose tenth word is what Activity Monitor shows as memory.
    return lambda: 0 if ask(os.getpid(), 0, usage) else int(usage[9])


def resident_size() -> int:
    """The memory that this process has to itself. Where only its peak is known, that."""
    if _statm >= 0:
        _, resident, of_files, _ = os.pread(_statm, 96, 0).split(None, 3)
        return (int(resident) - int(of_files)) * _PAGE
    if sys.platform == "darwin":
        return _darwin_footprint()()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def can_map(size: int) -> bool:
    """Whether a limit such as `ulimit -d` leaves room for a thread's stack, and some to spare."""
    for limit, field in ((resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5)):
        if (most := resource.getrlimit(limit)[0]) > 0 and _statm >= 0:
            mapped = int(os.pread(_statm, 96, 0).split()[field]) * _PAGE
            if mapped + size > most - min(_HEADROOM, most // 8):
                return False
    return True


@cache
def _trimmer() -> Callable[[], object]:
    import ctypes

    system = ctypes.CDLL(None)
    if hasattr(system, "malloc_trim"):
        return partial(system.malloc_trim, ctypes.c_size_t(0))
    if hasattr(system, "malloc_zone_pressure_relief"):
        return partial(system.malloc_zone_pressure_relief, None, ctypes.c_size_t(0))
    return lambda: None  # musl gives memory back as it is freed


def return_free_memory() -> None:
    """Else the next sandbox would reuse it unseen, and the last would still be charged for it."""
    gc.collect(1)
    _trimmer()()


def _faults_by_thread() -> tuple[int, int]:
    """How many pages this thread has touched for the first time, and how many all threads have."""
    own = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    return own, resource.getrusage(resource.RUSAGE_SELF).ru_minflt


_counts_faults = hasattr(resource, "RUSAGE_THREAD")
_expected = 0


def expect_growth(size: int) -> None:
    """Notes that a guest's thread is about to use memory that has been charged already.

    Linux needs no such note, since it counts each thread's pages.
    """
    global _expected
    _expected = max(0, _expected + size)


class MemoryGauge:
    """How the process grows while one hub runs.

    In a worker, the only other threads at work are guests, whose memory is charged as they ask for
    it, so the rest is the hub's own. Among an application's threads it is an estimate.
    """

    __slots__ = ("_faults", "_is_alone", "_resident")

    def __init__(self, *, is_alone: bool) -> None:
        self._is_alone = is_alone
        self.restart()

    def restart(self) -> None:
        """Leaves out what has happened since the last reading."""
        self._resident = resident_size()
        self._faults = _faults_by_thread() if _counts_faults else (0, 0)

    def take(self) -> int:
        """The growth since the last reading, which may be negative."""
        resident, (own, everyone) = self._resident, self._faults
        self.restart()
        grown = self._resident - resident
        if grown <= 0:
            return grown
        if not _counts_faults:
            of_guests = min(grown, _expected)
            expect_growth(-of_guests)
            return grown - of_guests if self._is_alone else 0
        own, everyone = self._faults[0] - own, self._faults[1] - everyone
        share = grown * own // everyone if everyone > own else grown
        return max(0, min(share, grown - (everyone - own) * _PAGE)) if self._is_alone else share

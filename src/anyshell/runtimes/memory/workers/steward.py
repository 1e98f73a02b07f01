"""Looks after what no one call does: the memory of all sandboxes together, and forgotten jobs."""

from __future__ import annotations

import gc
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from time import monotonic

from anyshell.virtual.kernel import Kernel, Process
from anyshell.virtual.kernel.budget import MIB, in_mib
from anyshell.virtual.kernel.fibres import Loop
from anyshell.virtual.kernel.gauge import resident_size, return_free_memory
from anyshell.virtual.kernel.signals import SIGKILL

from .board import MOVABLE, RESIDENT, Row

WORTH_MENTIONING = 30.0
"""Seconds of work by background jobs after which the next call is told; again at each double."""
MOST_UNATTENDED = 600.0
"""Seconds of work by background jobs, with no call meanwhile, after which they are stopped."""

_WHEN_BUSY, _WHEN_IDLE = 0.05, 1.0
_WORTH_TIDYING = 32 * MIB
_WORTH_MOVING = 1 << 16


class _Jobs:
    """How long one sandbox's background jobs have been at work."""

    def __init__(self) -> None:
        self.worked = self.unattended = self.called_at = 0.0
        self.mention_at = WORTH_MENTIONING


def _busy_jobs(kernel: Kernel) -> list[Process]:
    """Those that are not waiting, and whose call has returned."""
    found = (task.process for hub, task in kernel.turn.hubs.copy().items() if not hub.idle)
    return [it for it in found if it is not None and it.origin not in kernel.hubs]


class Steward:
    def __init__(self, loop: Loop, row: Row, total: int, has_calls: Callable[[], object]) -> None:
        self._loop = loop
        self._row = row
        self._total = total
        self._has_calls = has_calls
        self._jobs: dict[Kernel, _Jobs] = {}
        self._may_collect_at = self._may_move_at = 0.0
        self._bell = loop.bell()
        self.is_resting = False
        self.is_overfull = False
        """Whether there is no room even for a new sandbox."""

    def rouse(self) -> None:
        self.is_resting = False
        self._bell.release()

    def run(self) -> None:
        looked_at = monotonic()
        while True:
            self._bell.acquire(_WHEN_IDLE if self.is_resting else _WHEN_BUSY)
            elapsed, looked_at = monotonic() - looked_at, monotonic()
            with suppress(MemoryError):
                self._tidy()
                self._keep_to_total()
                has_jobs = self._watch_jobs(min(elapsed, _WHEN_IDLE))
                self.is_resting = not (has_jobs or self._has_calls())

    def _tidy(self) -> None:
        """Collecting takes longer the more there is, so it gets a tenth of the time at most."""
        if Kernel.freed > _WORTH_TIDYING and (began := monotonic()) > self._may_collect_at:
            before = resident_size()
            return_free_memory()
            if Kernel.litter - (before - resident_size()) > _WORTH_TIDYING:
                gc.collect()
                return_free_memory()
            Kernel.freed = Kernel.litter = 0
            self._may_collect_at = monotonic() + 9 * (monotonic() - began)

    def _in_use(self) -> int:
        self._row[RESIDENT] = resident_size()
        return self._row.total(RESIDENT)

    def _keep_to_total(self) -> None:
        row, total = self._row, self._total
        used = self._in_use()
        if used < total * 3 // 4:
            row[MOVABLE] = 1
        elif (began := monotonic()) > self._may_move_at:
            self._move_files_to_disk(used - total * 5 // 8)
            self._may_move_at = monotonic() + min(monotonic() - began, _WHEN_IDLE)
            used = self._in_use()
        # A worker at rest may take a second to move its own files, and is given the time.
        self.is_overfull = used > total * 5 // 4
        is_short = self.is_overfull or (used > total and not row.total(MOVABLE))
        Kernel.shortage = f"all sandboxes together may use {in_mib(total)}" * is_short
        if is_short:
            Kernel.freed = Kernel.litter = used

    def _move_files_to_disk(self, wanted: int) -> None:
        """Those of the sandboxes that have been idle longest go first."""
        holders = [kernel for kernel in Kernel.in_worker if kernel.files.held > _WORTH_MOVING]
        for kernel in sorted(holders, key=attrgetter("called_at")):
            if wanted > 0 and kernel.turn.try_acquire():
                try:
                    wanted -= kernel.files.held
                    kernel.files.put_away()
                except OSError:
                    wanted += kernel.files.held
                finally:
                    kernel.turn.release()
                self._loop.give_way()
        return_free_memory()
        self._row[MOVABLE] = wanted <= 0

    def _watch_jobs(self, elapsed: float) -> bool:
        """Whether any is at work."""
        while Kernel.with_jobs:
            self._jobs.setdefault(Kernel.with_jobs.pop(), _Jobs())
        any_is_busy = False
        for kernel, jobs in list(self._jobs.items()):
            if not kernel.hubs:
                del self._jobs[kernel]
            elif busy := _busy_jobs(kernel):
                any_is_busy = True
                self._count(kernel, jobs, busy, elapsed)
        return any_is_busy

    def _count(self, kernel: Kernel, jobs: _Jobs, busy: list[Process], elapsed: float) -> None:
        if jobs.called_at != kernel.called_at:
            jobs.called_at, jobs.unattended = kernel.called_at, 0.0
        jobs.worked += elapsed
        jobs.unattended += elapsed
        what = " ".join(busy[0].argv)[:80]
        if jobs.unattended > MOST_UNATTENDED and kernel.turn.try_acquire():
            try:
                for origin in {process.origin for process in busy if process.origin}:
                    origin.signal(SIGKILL)
            finally:
                kernel.turn.release()
            self._jobs[kernel] = _Jobs()
            kernel.notices[:] = [
                f"A background job ({what}) was killed: it had worked for "
                f"{jobs.unattended:.0f} seconds since the last command."
            ]
        elif jobs.worked > jobs.mention_at:
            jobs.mention_at *= 2
            kernel.notices[-1:] = [
                *(it for it in kernel.notices[-1:] if "was killed" in it),
                f"A background job ({what}) has been busy for over {jobs.worked:.0f} seconds; "
                "see `ps`, and `kill` it if it is not needed.",
            ]

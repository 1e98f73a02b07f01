"""The running call's budget, for code with no process in hand. Outside a call there is none."""

from __future__ import annotations

from anyshell.virtual.kernel import current_process

_LONGEST_SLICE = 3600.0


def check_budget() -> None:
    """Raise if the running call is out of time or was cancelled."""
    if process := current_process():
        process.check()


def seconds_left() -> float:
    process = current_process()
    return min(process.time_left(), _LONGEST_SLICE) if process else _LONGEST_SLICE


def reserve(size: int) -> None:
    """Raise if the running call may not allocate `size` bytes."""
    if process := current_process():
        process.reserve(size)

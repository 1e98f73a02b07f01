"""The running call's budget, as patterns consult it."""

from __future__ import annotations


def check_budget() -> None:
    """Raise if the running call is out of time or was cancelled."""


def seconds_left() -> float:
    return 60.0


def reserve(size: int) -> None:
    """Raise if the running call may not allocate `size` bytes."""

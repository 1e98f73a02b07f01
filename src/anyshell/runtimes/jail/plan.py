"""What a jail is to be, whichever way it is confined."""

from __future__ import annotations

from typing import NamedTuple

from anyshell.sandbox.settings import Limits

DEFAULT_LIMITS = Limits(memory=4 << 30, disk=4 << 30, processes=1024)
NO_SYSTEM_PACKAGES = "System folders are read-only, so no system package can be installed."


class Plan(NamedTuple):
    memory: int
    disk: int
    processes: int
    network: bool
    shown: dict[str, str]
    """The host's Python and packages, read-only, by where the jail sees them."""

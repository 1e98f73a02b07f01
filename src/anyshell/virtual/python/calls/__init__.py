"""The guest's operating system: C library functions, answered from the sandbox's kernel.

The guest is not trusted. Whatever numbers it passes, a handler reaches only the guest's own
memory, through a checked view, and the kernel.
"""

from . import (  # noqa: F401 (importing them fills the table)
    bytecode,
    clocks,
    databases,
    files,
    mappings,
    passwords,
    services,
    signals,
    sockets,
    streams,
    system,
    terminals,
)
from .table import TABLE

__all__ = ["CALLS", "NAMES"]

NAMES = sorted(TABLE)
CALLS = [TABLE[name] for name in NAMES]

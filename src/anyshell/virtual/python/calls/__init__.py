"""The guest's operating system: C library functions, answered from the sandbox's kernel.

The guest is not trusted. Whatever numbers it passes, a handler reaches only the guest's own
memory, through a checked view, and the kernel.
"""

from . import bytecode, clocks, databases, files, services, sockets, streams, system
from .table import TABLE

__all__ = ["CALLS", "NAMES", "bytecode", "clocks", "databases", "files", "services"]
__all__ += ["sockets", "streams", "system"]

NAMES = sorted(TABLE)
CALLS = [TABLE[name] for name in NAMES]

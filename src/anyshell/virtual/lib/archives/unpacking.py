"""Reading a file that may be compressed, through a child process."""

from __future__ import annotations

from anyshell.virtual.kernel import OpenFile, Process


def start_unpacking(process: Process, program: str, name: str) -> tuple[OpenFile, Process]:
    """A pipe with the content of a file that may be compressed, and the child that fills it."""
    reading, writing = process.pipe()
    unpacker = process.fork()
    unpacker.set_fd(1, writing)
    unpacker.start(lambda child: child.exec([program, "-cdfq", "--", name], f"/usr/bin/{program}"))
    return reading, unpacker

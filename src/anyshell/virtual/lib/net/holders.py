"""Which process holds which socket, for the programs that list them."""

from __future__ import annotations

from typing import NamedTuple

from anyshell.virtual.kernel import Process
from anyshell.virtual.kernel.sockets import UNIX, Address, Socket


class Held(NamedTuple):
    process: Process
    number: int
    socket: Socket

    @property
    def protocol(self) -> str:
        return "tcp" if self.socket.is_stream else "udp"


def internet_sockets(process: Process) -> list[Held]:
    """Those that listen, are connected, or wait for datagrams."""
    return [
        Held(holder, number, file)
        for holder in process.kernel.processes.values()
        for number, file in sorted(holder.fds.items())
        if isinstance(file, Socket) and file.family != UNIX and file.local[1] and not file.is_idle
    ]


def chosen_sockets(process: Process, letters: str) -> list[list[Held]]:
    """The holders of each socket that ss and netstat list for options among `altu46`."""
    protocols = [name for name in ("tcp", "udp") if name[0] in letters] or ["tcp", "udp"]
    versions = [digit for digit in "46" if digit in letters] or ["4", "6"]
    found: dict[Socket, list[Held]] = {}
    for held in internet_sockets(process):
        is_wanted = "a" in letters or (held.socket.remote is None) == ("l" in letters)
        version = "6" if ":" in held.socket.local[0] else "4"
        if is_wanted and held.protocol in protocols and version in versions:
            found.setdefault(held.socket, []).append(held)
    return [*found.values()]


def bracketed(address: Address) -> str:
    return f"[{address[0]}]" if ":" in address[0] else address[0]

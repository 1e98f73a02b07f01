"""fuser, for the sandbox's TCP and UDP ports."""

from __future__ import annotations

import re

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.net.holders import internet_sockets
from anyshell.virtual.lib.options import Options, UsageError, command

_NUMBERS = {"HUP": 1, "INT": 2, "QUIT": 3, "KILL": 9, "USR1": 10, "USR2": 12, "TERM": 15}


def _signals_as_options(words: list[str]) -> list[str]:
    return [re.sub(r"^-(?:SIG)?([A-Z]{3,4}\d?|\d{1,2})$", r"--signal=\1", word) for word in words]


@command(
    "fuser [-k [-SIGNAL]] PORT/tcp...",
    "Show or kill the processes that hold a port of the sandbox.",
    {
        "-k --kill": "kill them",
        "--signal=SIGNAL": "with this signal: KILL by default",
        "-n --namespace=SPACE": "tcp or udp, for ports that name neither",
        "-s --silent": "print nothing",
    },
    rewrite=_signals_as_options,
    banner="fuser (PSmisc) 23.6",
    differences="it knows only ports, not files.",
)
def fuser(process: Process, options: Options) -> int:
    name = options.get("signal", "KILL")
    if not options.operands or not (name.isdecimal() or name in _NUMBERS):
        raise UsageError(f"{name}: unknown signal" if options.operands else "no port given")
    status = 1
    for operand in options.operands:
        port, _, protocol = operand.partition("/")
        protocol = protocol or options.get("namespace", "file")
        if protocol not in ("tcp", "udp"):
            process.report(f"{operand}: only PORT/tcp and PORT/udp are supported in this sandbox")
            return 1
        holders = dict.fromkeys(
            held.process
            for held in internet_sockets(process)
            if (held.protocol, str(held.socket.local[1])) == (protocol, port)
        )
        if holders and "silent" not in options:
            process.write_error(f"{port}/{protocol}:".ljust(20))
            process.print("".join(f" {holder.pid:5}" for holder in holders), end="")
            process.write_error("\n")
        for holder in holders:
            status = 0
            if "kill" in options:
                holder.signal(_NUMBERS.get(name) or int(name))
    return status

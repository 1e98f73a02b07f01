"""ss, for the sandbox's TCP and UDP sockets."""

from __future__ import annotations

import re

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.net.holders import Held, bracketed, chosen_sockets
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.processes import short_name

_LETTERS = {"all": "a", "listening": "l", "tcp": "t", "udp": "u", "ipv4": "4", "ipv6": "6"}
_FILTER = re.compile(r"(?:\(? *([sd])port *(?:==?|eq)? *:(\d{1,5}) *\)?)?")


@command(
    "ss [OPTION]... [sport = :PORT | dport = :PORT]",
    "List the sandbox's TCP and UDP sockets.",
    {
        "-l --listening": "only those that listen",
        "-a --all": "those too",
        "-t --tcp": "TCP sockets",
        "-u --udp": "UDP sockets",
        "-4 --ipv4": "only IPv4",
        "-6 --ipv6": "only IPv6",
        "-p --processes": "show who holds each",
        "-n --numeric": "show ports as numbers, as is always so",
        "-H --no-header": "print no header",
        "-h --help": "show this help",
    },
    banner="ss utility, iproute2-6.1.0",
    differences="it lists no Unix sockets, and the queues show as empty.",
)
def ss(process: Process, options: Options) -> int:
    wanted = _FILTER.fullmatch(" ".join(options.operands))
    if wanted is None:
        process.report("only the filters sport = :PORT and dport = :PORT work in this sandbox")
        return 1
    rows = [["Netid", "State", "Recv-Q", "Send-Q", "Local Address:Port", "Peer Address:Port"]]
    rows = [] if "no-header" in options else [[*rows[0], "Process"]]
    for holders in chosen_sockets(process, "".join(_LETTERS.get(key, "") for key in options)):
        socket = holders[0].socket
        end = socket.local if wanted[1] == "s" else socket.remote or ("", 0)
        if not wanted[1] or end[1] == int(wanted[2]):
            rows.append(_row(holders, "processes" in options))
    if ("tcp" in options) != ("udp" in options):
        rows = [row[1:] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        process.print(" ".join(map(str.ljust, row, widths)).rstrip())
    return 0


def _row(holders: list[Held], with_processes: bool) -> list[str]:
    socket = holders[0].socket
    state = "ESTAB" if socket.remote else "LISTEN" if socket.is_stream else "UNCONN"
    anyone = "[::]:*" if ":" in socket.local[0] else "0.0.0.0:*"
    peer = f"{bracketed(socket.remote)}:{socket.remote[1]}" if socket.remote else anyone
    users = ",".join(
        f'("{short_name(it.process)}",pid={it.process.pid},fd={it.number})' for it in holders
    )
    local = f"{bracketed(socket.local)}:{socket.local[1]}"
    return [holders[0].protocol, state, "0", "0", local, peer, f"users:({users})" * with_processes]

"""netstat, for the sandbox's TCP and UDP sockets."""

from __future__ import annotations

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.net.holders import chosen_sockets
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.processes import short_name

_LETTERS = {"all": "a", "listening": "l", "tcp": "t", "udp": "u", "4": "4", "6": "6"}


@command(
    "netstat [OPTION]...",
    "List the sandbox's TCP and UDP sockets.",
    {
        "-l --listening": "only those that listen",
        "-a --all": "those too",
        "-t --tcp": "TCP sockets",
        "-u --udp": "UDP sockets",
        "-4": "only IPv4",
        "-6": "only IPv6",
        "-p --programs": "show who holds each",
        "-n --numeric": "show addresses as numbers, as is always so",
        "-h --help": "show this help",
    },
    banner="net-tools 2.10",
    differences="it lists no Unix sockets, and the queues show as empty.",
)
def netstat(process: Process, options: Options) -> int:
    def show(start: str, local: str, peer: str, state: str, holder: str) -> None:
        ending = f" {holder:20}" * ("programs" in options)
        process.print(f"{start:19} {local:23} {peer:23} {state:11}{ending}")

    which = "only servers" if "listening" in options else "w/o servers"
    which = "servers and established" if "all" in options else which
    process.print(f"Active Internet connections ({which})")
    show("Proto Recv-Q Send-Q", "Local Address", "Foreign Address", "State", "PID/Program name")
    for held, *_ in chosen_sockets(process, "".join(_LETTERS.get(key, "") for key in options)):
        socket, is_ipv6 = held.socket, ":" in held.socket.local[0]
        peer = socket.remote or ("::" if is_ipv6 else "0.0.0.0", "*")
        show(
            f"{held.protocol + '6' * is_ipv6:5} {0:6} {0:6}",
            "{}:{}".format(*socket.local),
            "{}:{}".format(*peer),
            "ESTABLISHED" if socket.remote else "LISTEN" * socket.is_stream,
            f"{held.process.pid}/{short_name(held.process)}",
        )
    return 0

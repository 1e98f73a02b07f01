"""lsof -i: who holds the sandbox's TCP and UDP sockets."""

from __future__ import annotations

import re

from anyshell.virtual.kernel import USER_NAME, Process
from anyshell.virtual.kernel.sockets import Address
from anyshell.virtual.lib.net.holders import Held, bracketed, internet_sockets
from anyshell.virtual.lib.options import Options, command
from anyshell.virtual.lib.processes import short_name

_SELECTOR = re.compile(r"([46]?)(tcp|udp|)(?::(\d{1,5})(?:-(\d{1,5}))?)?")
_HEADER = ["COMMAND", "PID", "USER", "FD", "TYPE", "DEVICE", "SIZE/OFF", "NODE", "NAME"]


@command(
    "lsof -i [46][tcp|udp][:PORT[-PORT]] [OPTION]...",
    "List the processes that hold the sandbox's TCP and UDP sockets.",
    {
        "-i[=WHICH]": "these sockets, or all",
        "-s=TCP:STATE": "only those in the state LISTEN or ESTABLISHED",
        "-t": "print only process ids",
        "-n": "show hosts as numbers",
        "-P": "show ports as numbers, as is always so",
        "-w": "print no warnings, as is always so",
    },
    banner="lsof 4.95.0",
    differences="it lists only sockets, so -i is required.",
)
def lsof(process: Process, options: Options) -> int:
    texts = [*filter(None, options.all("i")), *options.operands] or [""]
    selectors = [found for text in texts if (found := _SELECTOR.fullmatch(text.lower()))]
    if "i" not in options or len(selectors) < len(texts):
        process.report("only -i [46][tcp|udp][:PORT[-PORT]] is supported in this sandbox")
        return 1
    state = options.get("s", "").upper().partition(":")[2]
    chosen = [
        held
        for held in internet_sockets(process)
        if any(_matches(held, it) for it in selectors) and (not state or state == _state(held))
    ]
    if "t" in options:
        process.print("".join(dict.fromkeys(f"{it.process.pid}\n" for it in chosen)), end="")
    elif chosen:
        rows = [_HEADER, *(_row(held, "n" in options) for held in chosen)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for name, *middle, last in rows:
            process.print(
                " ".join([name.ljust(widths[0]), *map(str.rjust, middle, widths[1:]), last])
            )
    return 0 if chosen else 1


def _state(held: Held) -> str:
    return ("ESTABLISHED" if held.socket.remote else "LISTEN") * held.socket.is_stream


def _version(held: Held) -> str:
    return "6" if ":" in held.socket.local[0] else "4"


def _matches(held: Held, selector: re.Match[str]) -> bool:
    version, protocol, first, last = selector.groups()
    ports = range(int(first or 0), int(last or first or 65535) + 1)
    ends = filter(None, (held.socket.local, held.socket.remote))
    is_kind = version in ("", _version(held)) and protocol in ("", held.protocol)
    return is_kind and any(port in ports for _, port in ends)


def _row(held: Held, is_numeric: bool) -> list[str]:
    def shown(address: Address) -> str:
        names = {"0.0.0.0": "*", "::": "*"} | ({} if is_numeric else {"127.0.0.1": "localhost"})
        return f"{names.get(address[0], bracketed(address))}:{address[1]}"

    socket, holder = held.socket, held.process
    name = "->".join(map(shown, filter(None, (socket.local, socket.remote))))
    return [
        *(short_name(holder)[:9], str(holder.pid), USER_NAME, f"{held.number}u"),
        *(f"IPv{_version(held)}", str(socket.stat().st_ino % 10**6), "0t0", held.protocol.upper()),
        name + f" ({_state(held)})" * socket.is_stream,
    ]

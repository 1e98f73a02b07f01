"""OpenBSD's netcat, on the sandbox's own loopback."""

from __future__ import annotations

import re
from time import monotonic

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.kernel.scheduler import NEVER
from anyshell.virtual.kernel.sockets import INET, INET6, Socket, loopback_of
from anyshell.virtual.lib.net.routes import dial, own_addresses
from anyshell.virtual.lib.options import Options, UsageError, command


@command(
    "nc [OPTION]... [HOST] PORT[-PORT]",
    "Join standard input and output to a TCP connection on this sandbox's own localhost.",
    {
        "-l": "wait for a connection",
        "-k": "and then for the next",
        "-p=PORT": "the port to listen on",
        "-z": "only check that something listens",
        "-u": "send UDP datagrams",
        "-w=SECONDS": "give up on a connection that is idle this long",
        "-N": "end the sending half when the input ends",
        "-q=SECONDS": "the same, and quit this long afterwards",
        "-d": "read no input",
        "-v": "say what happens",
        "-n": "look up no names, as is always so",
        "-4": "use IPv4 where there is a choice",
    },
    banner="OpenBSD netcat (Debian patchlevel 1.219-1)",
    differences="it reaches nothing outside the sandbox.",
)
def nc(process: Process, options: Options) -> int:
    operands = options.operands + options.all("p") * ("l" in options)
    host, ports = ["0.0.0.0", *operands][-2:] if operands else ("", "")
    found = re.fullmatch(r"(\d{1,5})(?:-(\d{1,5}))?", ports)
    if found is None or len(operands) not in ((1, 2) if "l" in options else (2,)):
        raise UsageError("give a host and a port, or -l and a port")
    if "l" in options:
        return _listen(process, options, host, int(found[1]))
    status, protocol = 1, "udp" if "u" in options else "tcp"
    for port in range(int(found[1]), int(found[2] or found[1]) + 1):
        process.check()
        where = host + "".join(f" ({it})" for it in own_addresses(host)[:1] if it != host)
        try:
            socket = dial(process, host, port, "u" not in options)
        except OSError as error:
            if "v" in options:
                process.error(
                    f"connect to {where} port {port} ({protocol}) failed: {error.strerror}"
                )
            continue
        with socket:
            status = 0
            if "v" in options:
                process.write_error(
                    f"Connection to {where} {port} port [{protocol}/*] succeeded!\n"
                )
            if "z" not in options:
                _relay(process, options, socket)
    return status


def _listen(process: Process, options: Options, host: str, port: int) -> int:
    if not (own := own_addresses(host)):
        raise Failure("Cannot assign requested address")
    address = host if host in ("0.0.0.0", "::") else own[0]
    family = INET6 if ":" in address else INET
    with Socket(loopback_of(process.kernel), family, "u" not in options) as listener:
        try:
            listener.bind((address, port))
        except OSError as error:
            raise Failure(str(error.strerror)) from None
        if "u" in options:
            listener.wait_readable(NEVER)
            listener.remote = listener.receive(0, peek=True)[1]
            _relay(process, options, listener)
            return 0
        listener.listen()
        if "v" in options:
            process.write_error(f"Listening on {address} {listener.local[1]}\n")
        while listener.wait_readable(NEVER):
            with listener.accept() as socket:
                _relay(process, options, socket)
            if "k" not in options:
                break
    return 0


def _seconds(options: Options, key: str) -> float:
    if not re.fullmatch(r"-?\d{1,9}", text := options.get(key, "-1")):
        raise Failure(f"timeout invalid: {text}")
    return NEVER if int(text) < 0 else int(text)


def _relay(process: Process, options: Options, socket: Socket) -> None:
    source = None if "d" in options else process.stdin
    patience, lingering = _seconds(options, "w") or NEVER, _seconds(options, "q")
    idle_until, quit_at = monotonic() + patience, NEVER
    while monotonic() < min(idle_until, quit_at):
        process.check()
        if source is not None and socket.write_room() and source.wait_readable(0):
            if data := source.read(min(socket.write_room(), 1 << 14)):
                if socket.is_stream and socket.peer is None:
                    source = None
                else:
                    socket.write(data)
            else:
                source, quit_at = None, monotonic() + lingering
                if "N" in options or lingering != NEVER:
                    socket.shutdown(reading=False, writing=True)
        elif socket.is_ready:
            try:
                data = socket.read()
            except OSError:
                return
            if not data:
                return
            process.write(data)
        else:
            process.poll([socket, *filter(None, [source])], until=min(idle_until, quit_at))
            continue
        idle_until = monotonic() + patience

"""Where a host and port lead: to the sandbox's own loopback, to the outside, or nowhere."""

from __future__ import annotations

from errno import ECONNREFUSED, EINVAL, ENETUNREACH
from ipaddress import IPv6Address, ip_address

from anyshell.virtual.kernel import HOSTNAME, Process, os_error
from anyshell.virtual.kernel.sockets import INET, INET6, Socket, loopback_of

from ..http import Client

NO_NETWORK = "this sandbox has no network, only its own localhost"


def client_of(process: Process) -> Client | None:
    client: Client | None = process.kernel.options.get("network")
    return client


def numeric(host: str) -> str | None:
    """The usual spelling of an address, or `None` for a name."""
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return str(address.ipv4_mapped or address if isinstance(address, IPv6Address) else address)


def own_addresses(host: str) -> list[str]:
    """Those of the loopback that `host` stands for. Empty for any other host."""
    host = host.lower().removesuffix(".")
    if host == "localhost" or host.endswith(".localhost"):
        return ["127.0.0.1", "::1"]
    address = numeric(host)
    if host == HOSTNAME or address == "0.0.0.0":
        return ["127.0.0.1"]
    if address in ("::", "::1"):
        return ["::1"]
    return [address] if address and address.startswith("127.") else []


def is_own(process: Process, host: str, port: int) -> bool:
    """An origin that the network policy names is outside, even at a loopback address."""
    client = client_of(process)
    return bool(own_addresses(host)) and not (client and client.names(host, port))


def refusal(process: Process, host: str, port: int) -> str | None:
    """Why no request to this outside origin could be allowed. Port 0 stands for any."""
    if (client := client_of(process)) is None:
        return f"cannot reach {host}: {NO_NETWORK}"
    if client.allows(host, port):
        return None
    return f"{host}{f':{port}' if port else ''} is refused: {client}"


def tell_caller(process: Process, message: str) -> None:
    """For a program that gets only an error number, and may hide even that."""
    loopback_of(process.kernel).last_refusal = message[:1000]
    if process.origin is not None:
        process.origin.notify(f"{process.name}: {message}\n")


def connect(process: Process, socket: Socket, host: str, port: int, names: list[str]) -> bool:
    """Whether the answer is still to come. `names` were looked up to find the numeric `host`."""
    outside = [name for name in (*names, host) if not is_own(process, name, port)]
    allowed = [name for name in outside if refusal(process, name, port) is None]
    if allowed and socket.is_stream:
        from .gateway import Gateway

        Gateway(process, socket.pair((host, port)), allowed).open()
        return True
    if own := own_addresses(host):
        socket.connect((own[0], port))
        return False
    if socket.is_stream:  # programs connect datagrams only to learn their own address
        tell_caller(process, str(refusal(process, outside[0], port)))
    raise os_error(ENETUNREACH)


def unnamed_port(process: Process, socket: Socket) -> int:
    """A free one, where connections would not go to the outside."""
    return socket.loopback.free_port(
        socket.is_stream,
        lambda port: all(is_own(process, host, port) for host in ("127.0.0.1", "localhost", "::1")),
    )


def dial(process: Process, host: str, port: int, is_stream: bool = True) -> Socket:
    """A connection for a program that may say anything, and so stays on the loopback."""
    if not is_own(process, host, port):
        reason = refusal(process, host, port) or f"cannot reach {host}: use curl, wget or Python"
        tell_caller(process, reason)
        raise os_error(ENETUNREACH)
    return open_own(process, host, port, is_stream)


def open_own(process: Process, host: str, port: int, is_stream: bool = True) -> Socket:
    """A connection to a server in the sandbox, at any of the host's addresses."""
    for address in own_addresses(host):
        socket = Socket(loopback_of(process.kernel), INET6 if ":" in address else INET, is_stream)
        try:
            socket.connect((address, port))
        except OSError:
            socket.close()
        else:
            return socket
    raise os_error(ECONNREFUSED)


def open_device(process: Process, path: str) -> Socket:
    """bash's /dev/tcp/HOST/PORT or /dev/udp/HOST/PORT."""
    protocol, host, port = path.split("/")[2:]
    if not (port.isdecimal() and len(port) <= 5):
        raise os_error(EINVAL)
    return dial(process, host, int(port), protocol == "tcp")

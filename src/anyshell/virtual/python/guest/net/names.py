"""Looks up hosts, services and protocols."""

import _socket
import os
from typing import Any

from ..host import ask

AF_UNIX, AF_INET, AF_INET6 = 1, 2, 10
SOCK_STREAM, SOCK_DGRAM, SOCK_RAW = 1, 2, 3
_TCP, _UDP = 6, 17
_PASSIVE, _CANONICAL, _NUMERIC_HOST = 1, 2, 4
_SHOW_HOST_NUMBER, _SHOW_PORT_NUMBER, _NAME_REQUIRED = 1, 2, 8
_SERVICES = {
    "echo": 7,
    "daytime": 13,
    "ftp": 21,
    "ssh": 22,
    "telnet": 23,
    "smtp": 25,
    "domain": 53,
    "http": 80,
    "www": 80,
    "pop3": 110,
    "ntp": 123,
    "imap": 143,
    "ldap": 389,
    "https": 443,
    "submission": 587,
    "imaps": 993,
    "pop3s": 995,
    "mysql": 3306,
    "postgresql": 5432,
}
_PROTOCOLS = {"ip": 0, "icmp": 1, "tcp": _TCP, "udp": _UDP, "ipv6": 41}
_WASI_FAMILIES = {AF_INET: int(_socket.AF_INET), AF_INET6: int(_socket.AF_INET6)}
_pack, _unpack = _socket.inet_pton, _socket.inet_ntop

looked_up: dict[tuple[str, int], list[str]] = {}
"""The names behind an address and port. The network policy judges a connection by them."""


def _unknown() -> OSError:
    return _socket.gaierror(-2, "Name or service not known")


def explained(error: OSError) -> OSError:
    """With the sandbox's reason, which a server's log or a notebook would otherwise lack."""
    if reason := ask("last_refusal"):
        error.strerror = f"{error.strerror} ({reason})"
        error.args = error.errno, error.strerror
    return error


def inet_pton(af: int, ip: str, /) -> bytes:
    if af not in _WASI_FAMILIES:
        raise OSError(97, os.strerror(97))
    return _pack(_WASI_FAMILIES[af], ip)


def inet_ntop(af: int, packed: bytes, /) -> str:
    if af not in _WASI_FAMILIES:
        raise ValueError(f"unknown address family {af}")
    return _unpack(_WASI_FAMILIES[af], packed)


def _numeric(host: str) -> str | None:
    try:
        if ":" in host:
            return inet_ntop(AF_INET6, inet_pton(AF_INET6, host.partition("%")[0]))
        return _socket.inet_ntoa(_socket.inet_aton(host)) if host[:1].isdigit() else None
    except OSError:
        return None


def _text(host: object) -> str:
    if isinstance(host, bytes | bytearray):
        return host.decode("latin-1")
    if not isinstance(host, str):
        raise TypeError(f"str, bytes or bytearray expected, not {type(host).__name__}")
    return host if host.isascii() else host.encode("idna").decode()


def addresses(host: object, port: int, family: int) -> list[str]:
    name = _text(host)
    found = [number] if (number := _numeric(name)) else ask("look_up", name, port) if name else []
    if found is None:
        raise explained(_socket.gaierror(-3, "Temporary failure in name resolution"))
    fitting = [it for it in found if family in (0, AF_INET6 if ":" in it else AF_INET)]
    if found and not fitting:
        raise _socket.gaierror(-9, "Address family for hostname not supported")
    if not fitting:
        raise _unknown()
    for address in () if number else fitting:
        known = looked_up.get((address, port), ())
        looked_up[address, port] = [name, *(other for other in known if other != name)]
    return fitting


def _port(service: object) -> int:
    if service is None or isinstance(service, int):
        return (service or 0) & 0xFFFF
    if not isinstance(service, str | bytes):
        raise OSError("Int or String expected")
    name = _text(service)
    if not name.isdecimal() and name not in _SERVICES:
        raise _socket.gaierror(-8, "Servname not supported for ai_socktype")
    return _SERVICES.get(name) or int(name) & 0xFFFF


def getaddrinfo(
    host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0
) -> list[tuple[Any, ...]]:
    if family not in (0, AF_INET, AF_INET6):
        raise _socket.gaierror(-6, "ai_family not supported")
    number = _port(port)
    if host is None:
        if port is None:
            raise _unknown()
        both = ("0.0.0.0", "::") if flags & _PASSIVE else ("127.0.0.1", "::1")
        found = [both[family == AF_INET6]] if family else list(both)
    elif flags & _NUMERIC_HOST and not _numeric(_text(host)):
        raise _unknown()
    else:
        found = addresses(host, number, family)
    kinds = [
        kind
        for kind in ((SOCK_STREAM, _TCP), (SOCK_DGRAM, _UDP), (SOCK_RAW, 0))
        if type in (0, kind[0]) and proto in (0, kind[1])
    ]
    if not kinds:
        raise _socket.gaierror(-7, "ai_socktype not supported")
    name = _text(host) if flags & _CANONICAL and host else ""
    return [
        (AF_INET6, *kind, name, (it, number, 0, 0))
        if ":" in it
        else (AF_INET, *kind, name, (it, number))
        for it in found
        for kind in kinds
    ]


def gethostbyname(host: Any, /) -> str:
    return addresses(host or "0.0.0.0", 0, AF_INET)[0]


def gethostbyname_ex(host: Any, /) -> tuple[str, list[str], list[str]]:
    return _text(host), [], addresses(host, 0, AF_INET)


def gethostbyaddr(host: Any, /) -> tuple[str, list[str], list[str]]:
    name = _text(host)
    if name == _socket.gethostname():
        return name, [], ["127.0.0.1"]
    address = "127.0.0.1" if name == "localhost" else _numeric(name)
    if address not in ("127.0.0.1", "::1"):
        raise _socket.herror(1, "Unknown host") if address else _unknown()
    return "localhost", [], [address]


def getnameinfo(sockaddr: tuple[Any, ...], flags: int, /) -> tuple[str, str]:
    if (host := _numeric(sockaddr[0])) is None:
        raise _unknown()
    if host in ("127.0.0.1", "::1") and not flags & _SHOW_HOST_NUMBER:
        host = "localhost"
    elif flags & _NAME_REQUIRED:
        raise _unknown()
    is_named = sockaddr[1] in _SERVICES.values() and not flags & _SHOW_PORT_NUMBER
    return host, getservbyport(sockaddr[1]) if is_named else str(sockaddr[1])


def getservbyname(servicename: str, protocolname: str = "tcp", /) -> int:
    if servicename not in _SERVICES:
        raise OSError("service/proto not found")
    return _SERVICES[servicename]


def getservbyport(port: int, protocolname: str = "tcp", /) -> str:
    for name, number in _SERVICES.items():
        if number == port:
            return name
    raise OSError("port/proto not found")


def getprotobyname(name: str, /) -> int:
    if name.lower() not in _PROTOCOLS:
        raise OSError("protocol not found")
    return _PROTOCOLS[name.lower()]

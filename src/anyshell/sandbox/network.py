"""What a sandbox may reach. Every runtime takes `network=False`, `True` or a policy."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

_PORTS = {"http": 80, "https": 443}
_NAT64 = ip_network("64:ff9b::/96")

Resolver = Callable[[str, int], Iterable[str]]
"""Gives the addresses for a host and port."""


class Place(NamedTuple):
    """A URL, or a prefix of URLs, in the parts that a policy judges."""

    scheme: str
    host: str
    port: int
    path: str

    @classmethod
    def prefix(cls, text: str) -> Place:
        url = urlsplit(text)
        if url.scheme not in _PORTS or not url.hostname or url.query or url.username:
            raise ValueError(
                "a URL prefix looks like https://example.com/docs/, with no login or query"
            )
        host = url.hostname if url.hostname.isascii() else url.hostname.encode("idna").decode()
        return cls(url.scheme, host, url.port or _PORTS[url.scheme], unquote(url.path).rstrip("/"))

    def covers(self, url: Place) -> bool:
        wildcard = self.host.startswith("*.") and url.host.endswith(self.host[1:])
        if (self.scheme, self.port) != (url.scheme, url.port) or not (
            wildcard or self.host == url.host
        ):
            return False
        if not self.path:
            return True
        # Servers differ in how often they decode, and in what they take for a separator.
        climbs = re.search(r"(^|[/\\])\.\.($|[/\\;])", unquote(unquote(unquote(url.path))))
        return not climbs and f"{unquote(url.path)}/".startswith(self.path + "/")


def _each(values: Iterable[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def _checked_authorities(ca_file: str | os.PathLike[str]) -> str:
    import ssl

    path = os.path.abspath(os.path.expanduser(ca_file))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except OSError as error:
        raise ValueError(f"ca_file {path} is not a PEM file of certificates: {error}") from None
    return path


class NetworkPolicy:
    """Allows `methods` on URLs under the prefixes in `allow`, judged again at each redirect.

    A private, loopback or link-local address is refused unless it is named: as the very host of
    a prefix, or in `private` by host name, address or CIDR range. `headers` gives secret headers
    by prefix; they are added outside the sandbox. `max_bytes` and `timeout` bound one response.
    `ca_file` is a PEM file of private certificate authorities, trusted besides the public ones.
    A runtime that cannot enforce all of a policy refuses to open.
    """

    def __init__(
        self,
        allow: Iterable[str],
        *,
        methods: Iterable[str] = ("GET", "HEAD"),
        headers: Mapping[str, Mapping[str, str]] | None = None,
        private: Iterable[str] = (),
        max_bytes: int | None = None,
        timeout: float | None = None,
        resolver: Resolver | None = None,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        self.allow = _each(allow)
        self.methods = tuple(method.upper() for method in _each(methods))
        self.headers = {prefix: dict(added) for prefix, added in (headers or {}).items()}
        self.private = _each(private)
        self.max_bytes = max_bytes
        self.timeout = timeout
        self.resolver = resolver
        self.ca_file = None if ca_file is None else _checked_authorities(ca_file)
        self.prefixes = tuple(map(Place.prefix, self.allow))
        self._secrets = [(Place.prefix(text), added) for text, added in self.headers.items()]
        for place, added in self._secrets:
            if place.host.startswith("*"):
                raise ValueError("secret headers need one exact host, not a wildcard")
            for name, value in added.items():
                if not (value.isascii() and value.isprintable()) or value != value.strip():
                    raise ValueError(f"the value of the header {name} is not one line of ASCII")

    def refusal(self, method: str, url: Place) -> str | None:
        if not any(prefix.covers(url) for prefix in self.prefixes):
            return f"the network policy allows only URLs under {', '.join(self.allow) or 'nothing'}"
        if method not in self.methods:
            return f"the network policy allows only {', '.join(self.methods)}, not {method}"
        return None

    def secret_headers(self, url: Place) -> dict[str, str]:
        covering = sorted((it for it in self._secrets if it[0].covers(url)), key=lambda it: it[0])
        return {name: value for _, added in covering for name, value in added.items()}

    def names(self, host: str, address: IPv4Address | IPv6Address) -> bool:
        """Whether the policy lets `host` be at a private address."""
        is_literal = host == str(address) or (host == "localhost" and address.is_loopback)
        if is_literal and any(prefix.host == host for prefix in self.prefixes):
            return True
        ranges = (name for name in self.private if re.fullmatch(r"[\d./]+|.*:.*", name))
        return host in self.private or any(address in ip_network(it, False) for it in ranges)

    def __str__(self) -> str:
        return f"only {', '.join(self.methods)} under {', '.join(self.allow)}"

    def __repr__(self) -> str:
        return f"NetworkPolicy({list(self.allow)}, methods={list(self.methods)})"


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        wraps = address in _NAT64 or int(address) >> 32 == 0
        inner = ip_address(int(address) & 0xFFFFFFFF) if wraps else None
        address = address.ipv4_mapped or address.sixtofour or inner or address
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not address.is_multicast and not is_site_local


Network = bool | NetworkPolicy

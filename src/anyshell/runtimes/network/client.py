"""Judges a request by the network policy and sends it. Redirects are the caller's to follow."""

from __future__ import annotations

import os
import socket
import ssl
import weakref
from contextlib import AbstractContextManager, closing, nullcontext
from functools import lru_cache
from ipaddress import ip_address
from time import monotonic

import httpx

from anyshell.sandbox.network import Network, NetworkPolicy, Place, is_public
from anyshell.virtual.lib.http import Request, Response, TransferError

DEFAULT_MAX_BYTES = 100 << 20
DEFAULT_TIMEOUT = 60.0
# With these a script could reach another site behind the same address, or confuse the framing.
_RESERVED = {"host", "content-length", "transfer-encoding", "upgrade"}
_OVERRIDES = {"x-http-method-override", "x-http-method", "x-method-override"}
_SHORTEST_SECRET = 8
_STILL_THERE = 1.0
"""Seconds for which a server that took a connection is taken to be up."""
_ORIGINS_KEPT_OPEN = 8
_OF_THE_ENCODED_BODY = (b"content-encoding", b"content-length")


@lru_cache(16)
def _tls(ca_file: str | None, changed: float, only_1_3: bool) -> ssl.SSLContext:
    """`changed` is there so that a renewed file is read again."""
    context = httpx.create_ssl_context()
    if only_1_3:
        context.minimum_version = ssl.TLSVersion.TLSv1_3
    if ca_file is not None:
        context.load_verify_locations(ca_file)
    return context


def _close_all(pools: dict[Place, httpx.HTTPTransport]) -> None:
    for pool in pools.values():
        pool.close()


def _resolve(host: str, port: int) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]


class HttpClient:
    def __init__(self, network: Network) -> None:
        self._is_open = network is True
        self._policy = network if isinstance(network, NetworkPolicy) else NetworkPolicy(())
        values = (value for added in self._policy.headers.values() for value in added.values())
        # The token of "Bearer TOKEN" may be echoed by itself.
        pieces = {piece for value in values for piece in (value, value.rpartition(" ")[2])}
        self._secrets = [piece.encode() for piece in pieces if len(piece) >= _SHORTEST_SECRET]
        self._reached = ("", 0), 0.0
        self._pools: dict[Place, httpx.HTTPTransport] = {}
        weakref.finalize(self, _close_all, self._pools)

    def __str__(self) -> str:
        return f"HTTP requests reach {'public addresses' if self._is_open else self._policy}"

    def names(self, host: str, port: int) -> bool:
        return any(
            prefix.covers(prefix._replace(host=host, port=port or prefix.port))
            for prefix in (prefix._replace(path="") for prefix in self._policy.prefixes)
        )

    def allows(self, host: str, port: int) -> bool:
        return self._is_open or self.names(host, port)

    def addresses(self, host: str, port: int) -> list[str]:
        if not self.allows(host, port):
            raise TransferError(7, f"{host} is refused: {self}", by_policy=True)
        return self._addresses(Place("", host, port, ""))

    def reach(self, host: str, port: int) -> None:
        origin, moment = self._reached
        if origin == (host, port) and monotonic() < moment + _STILL_THERE:
            return
        code = 7
        for address in self.addresses(host, port):
            try:
                socket.create_connection(
                    (address, port), self._policy.timeout or DEFAULT_TIMEOUT
                ).close()
            except OSError as error:
                code = 28 if isinstance(error, TimeoutError) else 7
            else:
                self._reached = (host, port), monotonic()
                return
        raise TransferError(code, f"Failed to connect to {host} port {port}")

    def send(self, request: Request) -> Response:
        try:
            url = httpx.URL(request.url)
            if url.scheme not in ("http", "https"):
                raise TransferError(1, f'Protocol "{url.scheme}" not supported')
            port = url.port or (443 if url.scheme == "https" else 80)
            path = url.raw_path.partition(b"?")[0].decode()
            place = Place(url.scheme, url.raw_host.decode(), port, path)
            if not place.host or not 0 < port < 1 << 16:
                raise httpx.InvalidURL(request.url)
        except (httpx.InvalidURL, UnicodeError):
            raise TransferError(3, "URL using bad/illegal format or missing URL") from None
        self._check(request, place)
        deadline = monotonic() + min(request.timeout, self._policy.timeout or DEFAULT_TIMEOUT)
        for address in self._addresses(place):
            try:
                return self._exchange(request, url, place, address, deadline)
            except httpx.ConnectError as error:
                if "SSL" in str(error):
                    raise TransferError(60, f"SSL problem with {place.host}: {error}") from None
            except httpx.TimeoutException:
                raise TransferError(28, "Operation timed out") from None
            except (httpx.HTTPError, ValueError) as error:
                raise TransferError(56, f"The transfer failed ({type(error).__name__})") from None
        raise TransferError(7, f"Failed to connect to {place.host} port {port}")

    def _check(self, request: Request, place: Place) -> None:
        refusal = None if self._is_open else self._policy.refusal(request.method, place)
        for name, value in request.headers:
            if name.lower() in _RESERVED:
                refusal = refusal or f"the {name} header cannot be set in this sandbox"
            elif name.lower() in _OVERRIDES and not self._is_open:
                refusal = refusal or self._policy.refusal(value.upper(), place)
        if refusal:
            raise TransferError(7, f"{request.url} is refused: {refusal}", by_policy=True)

    def _addresses(self, place: Place) -> list[str]:
        """The name is looked up once, and the connection is made to what was judged."""
        try:
            found = [ip_address(place.host)]
        except ValueError:
            try:
                found = [
                    *map(ip_address, (self._policy.resolver or _resolve)(place.host, place.port))
                ]
            except (OSError, UnicodeError):
                found = []
        if not found:
            raise TransferError(6, f"Could not resolve host: {place.host}")
        allowed = [str(it) for it in found if is_public(it) or self._policy.names(place.host, it)]
        if not allowed:
            message = f"{place.host} is refused: it is at a private address"
            raise TransferError(7, f"{message}, which the network policy does not name", True)
        return list(dict.fromkeys(allowed))

    def _exchange(
        self, request: Request, url: httpx.URL, place: Place, address: str, deadline: float
    ) -> Response:
        secret = self._policy.secret_headers(place)
        headers = httpx.Headers(
            [
                (b"Host", url.netloc),
                *(
                    (name.encode(), value.encode(errors="surrogateescape"))
                    for name, value in request.headers
                ),
            ]
        )
        headers.update(secret)
        if secret and "Accept-Encoding" in headers:
            headers["Accept-Encoding"] = "gzip, deflate"  # so that an echo can be found
        outgoing = httpx.Request(
            request.method,
            url.copy_with(host=address, username=None, password=None),
            headers=headers,
            content=request.body,
            extensions={
                "sni_hostname": place.host,
                "timeout": httpx.Timeout(max(0.001, deadline - monotonic())).as_dict(),
            },
        )
        transport = self._pool(place, request.needs_tls_1_3)
        with transport as pool, closing(pool.handle_request(outgoing)) as response:
            body = self._body(response, deadline, decode=request.decompress or bool(secret))
        received = response.headers.raw
        if secret and not request.decompress and "Content-Encoding" in response.headers:
            received = [it for it in received if it[0].lower() not in _OF_THE_ENCODED_BODY]
        return Response(
            response.status_code,
            self._masked(response.extensions.get("reason_phrase", b"")).decode("latin-1"),
            [
                (name.decode("latin-1"), self._masked(value).decode(errors="surrogateescape"))
                for name, value in received
            ],
            self._masked(body),
            response.http_version.removeprefix("HTTP/"),
        )

    def _pool(self, place: Place, only_1_3: bool) -> AbstractContextManager[httpx.HTTPTransport]:
        """One for each origin, since a connection's certificate was checked for one name."""
        origin = place._replace(path="")
        if origin not in self._pools or only_1_3:
            ca_file = self._policy.ca_file
            changed = os.path.getmtime(ca_file) if ca_file and os.path.exists(ca_file) else 0
            pool = httpx.HTTPTransport(
                verify=place.scheme == "https" and _tls(ca_file, changed, only_1_3)
            )
            if len(self._pools) >= _ORIGINS_KEPT_OPEN or only_1_3:
                return pool
            self._pools.setdefault(origin, pool)
        return nullcontext(self._pools[origin])

    def _body(self, response: httpx.Response, deadline: float, *, decode: bool) -> bytes:
        limit = self._policy.max_bytes or DEFAULT_MAX_BYTES
        chunks, size = [], 0
        for chunk in response.iter_bytes() if decode else response.iter_raw():
            chunks.append(chunk)
            size += len(chunk)
            if size > limit:
                raise TransferError(63, f"The response is past the limit of {limit} bytes", True)
            if monotonic() > deadline:
                raise httpx.ReadTimeout("")
        return b"".join(chunks)

    def _masked(self, data: bytes) -> bytes:
        """A server may send a secret back."""
        for secret in sorted(self._secrets, key=len, reverse=True):  # one may hold another
            data = data.replace(secret, b"*" * len(secret))
        return data

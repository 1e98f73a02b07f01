"""A request and its redirects, each sent to the loopback or through the network policy."""

from __future__ import annotations

import re
from collections.abc import Collection, Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from anyshell.virtual.kernel import Process

from ..http import Request, Response, TransferError, basic_login
from .own import OwnExchange, Trust
from .routes import NO_NETWORK, client_of, is_own

if TYPE_CHECKING:
    from .cookies import CookieJar

WEB = ("http", "https")
_BAD_URL = "URL using bad/illegal format or missing URL"


class Manner(NamedTuple):
    redirects: int | None = None
    """How many to follow. With `None`, a redirect is the answer."""
    keeps_method: bool = False
    posts_again: Collection[int] = ()
    """The statuses after which a POST stays a POST."""
    keeps_login: bool = False
    """Whether another host gets the login too."""
    schemes: Collection[str] = WEB
    redirect_schemes: Collection[str] = WEB
    cookies: CookieJar | None = None
    trust: Trust = Trust()
    unix_socket: str | None = None
    addresses: Mapping[tuple[str, int], str] = {}
    """Loopback addresses to use for these hosts and ports."""


class Hop(NamedTuple):
    request: Request
    response: Response
    """Without its body."""
    chunks: Iterator[bytes]
    """The body. It can be read until the next hop is asked for."""
    is_last: bool


def hops(process: Process, request: Request, manner: Manner) -> Generator[Hop]:
    deadline = monotonic() + min(request.timeout, process.time_left() + 1)
    followed, has_left = 0, False
    try:
        url = urlsplit(request.url)
        if url.username and not any(name == "Authorization" for name, _ in request.headers):
            login = unquote(f"{url.username}:{url.password or ''}")
            request = request._replace(headers=[basic_login(login), *request.headers])
        while True:
            scheme = urlsplit(request.url).scheme
            if scheme not in manner.schemes or (followed and scheme not in manner.redirect_schemes):
                raise TransferError(1, f'Protocol "{scheme}" not supported or disabled in libcurl')
            sent = request._replace(timeout=deadline - monotonic())
            if manner.cookies is not None:
                sent = manner.cookies.add_to(sent)
            # An outside server may not turn a request on the sandbox's own servers.
            has_left = has_left or not _is_for_own(process, sent, manner)
            with ExitStack() as stack:
                if has_left:
                    response, chunks = _send_out(process, sent, manner)
                else:
                    response, chunks = _send_to_own(process, sent, manner, stack)
                if manner.cookies is not None:
                    manner.cookies.take_from(sent.url, response)
                location = None if manner.redirects is None else response.location
                yield Hop(sent, response, chunks, location is None)
            if location is None:
                return
            if followed == manner.redirects:
                raise TransferError(47, f"Maximum ({followed}) redirects followed")
            followed += 1
            request = _redirected(request, location, response.status, manner)
    except ValueError:
        raise TransferError(3, _BAD_URL) from None


def fetch(process: Process, request: Request, manner: Manner) -> tuple[str, Response]:
    """The last URL, and its whole response."""
    with closing(hops(process, request, manner)) as all_hops:
        hop = next(hop for hop in all_hops if hop.is_last)
        body = bytearray()
        for chunk in hop.chunks:
            body += chunk
            process.reserve(len(body))
    return hop.request.url, hop.response._replace(body=bytes(body))


def _origin(request: Request) -> tuple[str, int]:
    url = urlsplit(request.url)
    if not url.hostname:
        raise TransferError(3, _BAD_URL)
    return url.hostname, url.port or (443 if url.scheme == "https" else 80)


def _is_for_own(process: Process, request: Request, manner: Manner) -> bool:
    origin = _origin(request)
    return origin in manner.addresses or manner.unix_socket is not None or is_own(process, *origin)


def _send_to_own(
    process: Process, request: Request, manner: Manner, stack: ExitStack
) -> tuple[Response, Iterator[bytes]]:
    host, port = _origin(request)
    exchange = stack.enter_context(closing(OwnExchange(process, request)))
    exchange.connect(manner.addresses.get((host, port), host), port, manner.unix_socket)
    if urlsplit(request.url).scheme == "https":
        exchange.secure(manner.trust)
    response = exchange.send()
    return response, exchange.body(response)


def _send_out(
    process: Process, request: Request, manner: Manner
) -> tuple[Response, Iterator[bytes]]:
    if (client := client_of(process)) is None:
        raise TransferError(
            6, f"Could not resolve host: {_origin(request)[0]} ({NO_NETWORK})", True
        )
    try:
        response = process.offload(partial(client.send, request))
    except TransferError as error:
        if error.code != 60 or manner.trust == Trust():
            raise
        note = "the host checks outside servers, by the network policy's ca_file"
        raise TransferError(60, f"{error}; no option changes that: {note}", True) from None
    return response._replace(body=b""), iter([response.body] if response.body else [])


def _redirected(request: Request, location: str, status: int, manner: Manner) -> Request:
    target = urljoin(request.url, re.sub(" ", "%20", location))
    dropped = set()
    if urlsplit(target)[:2] != urlsplit(request.url)[:2]:
        dropped |= {"host"} if manner.keeps_login else {"host", "authorization", "cookie"}
    becomes_get = request.method != "HEAD" if status == 303 else request.method == "POST"
    if becomes_get and status <= 303 and status not in manner.posts_again:
        method = request.method if manner.keeps_method else "GET"
        request = request._replace(method=method, body=None)
        dropped.add("content-type")
    headers = [header for header in request.headers if header[0].lower() not in dropped]
    return request._replace(url=target, headers=headers)

"""What the programs ask of the host's HTTP client, and the redirects that they follow."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from functools import partial
from time import monotonic
from typing import NamedTuple, Protocol
from urllib.parse import unquote, urljoin, urlsplit

from anyshell.virtual.kernel import Process

from .streams import encode

Headers = list[tuple[str, str]]
_REDIRECTS = (301, 302, 303, 307, 308)
_LONGEST_WAIT = 86400.0


class Request(NamedTuple):
    method: str
    url: str
    headers: Headers
    body: bytes | None = None
    timeout: float = _LONGEST_WAIT
    decompress: bool = False


class Response(NamedTuple):
    status: int
    reason: str
    headers: Headers
    body: bytes

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name), None)

    @property
    def location(self) -> str | None:
        return self.header("location") if self.status in _REDIRECTS else None

    def head(self) -> list[str]:
        return [f"HTTP/1.1 {self.status} {self.reason}", *(f"{k}: {v}" for k, v in self.headers)]


class TransferError(Exception):
    def __init__(self, code: int, message: str, by_policy: bool = False) -> None:
        super().__init__(message)
        self.code = code
        """As curl numbers it."""
        self.by_policy = by_policy


class Client(Protocol):
    def send(self, request: Request) -> Response: ...

    def names(self, host: str, port: int) -> bool:
        """Whether the policy lists this origin. Port 0 stands for any."""

    def allows(self, host: str, port: int) -> bool:
        """Whether some request to this origin could be allowed."""

    def addresses(self, host: str, port: int) -> list[str]:
        """Looks up a host that it allows. Like `send`, this waits for the network."""


def with_scheme(url: str) -> str:
    return url if "://" in url else f"http://{url}"


def basic_login(login: str) -> tuple[str, str]:
    return "Authorization", f"Basic {b64encode(encode(login)).decode()}"


def merged(defaults: Headers, lines: list[str]) -> Headers:
    """`Name: value` lines over the defaults. `Name:` removes one, and `Name;` sends it empty."""
    given = [line.partition(":" if ":" in line else ";") for line in lines]
    names = {name.strip().lower() for name, _, _ in given}
    kept = [header for header in defaults if header[0].lower() not in names]
    return kept + [
        (name.strip(), value.strip()) for name, mark, value in given if value.strip() or mark == ";"
    ]


def exchanges(
    process: Process, request: Request, redirects: int | None, *, keep_method: bool = False
) -> Iterator[tuple[Request, Response]]:
    """The request and each redirect from it, up to `redirects`. `None` follows none."""
    client: Client = process.kernel.options["network"]
    deadline = monotonic() + min(request.timeout, process.time_left() + 1)
    followed = 0
    try:
        url = urlsplit(request.url)
        if url.username and not any(name == "Authorization" for name, _ in request.headers):
            login = unquote(f"{url.username}:{url.password or ''}")
            request = request._replace(headers=[basic_login(login), *request.headers])
        while True:
            request = request._replace(timeout=deadline - monotonic())
            response = process.offload(partial(client.send, request))
            yield request, response
            if redirects is None or response.location is None:
                return
            if followed == redirects:
                raise TransferError(47, f"Maximum ({redirects}) redirects followed")
            followed += 1
            request = _redirected(request, response.location, response.status, keep_method)
    except ValueError:
        raise TransferError(3, "URL using bad/illegal format or missing URL") from None


def _redirected(request: Request, location: str, status: int, keep_method: bool) -> Request:
    target = urljoin(request.url, location)
    dropped = set()
    if urlsplit(target)[:2] != urlsplit(request.url)[:2]:
        dropped |= {"authorization", "cookie"}
    if (status == 303 and request.method != "HEAD") or (status < 303 and request.method == "POST"):
        request = request._replace(method=request.method if keep_method else "GET", body=None)
        dropped.add("content-type")
    headers = [header for header in request.headers if header[0].lower() not in dropped]
    return request._replace(url=target, headers=headers)

"""What the programs ask of the host's HTTP client."""

from __future__ import annotations

from base64 import b64encode
from typing import NamedTuple, Protocol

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
    needs_tls_1_3: bool = False


class Response(NamedTuple):
    status: int
    reason: str
    headers: Headers
    body: bytes
    version: str = "1.1"

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name), None)

    @property
    def location(self) -> str | None:
        return self.header("location") if self.status in _REDIRECTS else None

    def head(self) -> list[str]:
        first = f"HTTP/{self.version} {self.status} {self.reason}"
        return [first, *(f"{name}: {value}" for name, value in self.headers)]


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

    def reach(self, host: str, port: int) -> None:
        """Raises `TransferError` unless a server takes connections there. It sends nothing."""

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

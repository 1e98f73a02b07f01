"""Cookies (RFC 6265), and the Netscape file that curl and wget keep them in."""

from __future__ import annotations

import posixpath
import re
from time import time
from typing import NamedTuple
from urllib.parse import urlsplit

from ..http import Request, Response
from .files import http_date
from .routes import own_addresses

_HTTP_ONLY = "#HttpOnly_"
_MOST = 3000


class _Cookie(NamedTuple):
    covers_subdomains: bool
    is_secure: bool
    expires: int
    """Zero for one that lasts a session."""
    value: str
    is_http_only: bool


class CookieJar:
    def __init__(self) -> None:
        self._cookies: dict[tuple[str, str, str], _Cookie] = {}
        """By domain, path and name."""

    def load(self, text: str, *, with_session: bool = True) -> None:
        for line in text.splitlines():
            fields = line.removeprefix(_HTTP_ONLY).split("\t")
            if len(fields) in (6, 7) and not fields[0].startswith("#") and fields[4].isdecimal():
                domain, below, path, secure, expires, name, value = [*fields, ""][:7]
                if with_session or int(expires):
                    self._cookies[domain.lstrip("."), path, name] = _Cookie(
                        below == "TRUE", secure == "TRUE", int(expires), value, line[0] == "#"
                    )

    def dump(self, *, with_session: bool = True) -> str:
        lines = ["# Netscape HTTP Cookie File", ""]
        for (domain, path, name), it in reversed(self._alive().items()):
            if with_session or it.expires:
                domain = _HTTP_ONLY * it.is_http_only + "." * it.covers_subdomains + domain
                below, secure = str(it.covers_subdomains).upper(), str(it.is_secure).upper()
                lines.append(
                    f"{domain}\t{below}\t{path}\t{secure}\t{it.expires}\t{name}\t{it.value}"
                )
        return "\n".join(lines) + "\n"

    def _alive(self) -> dict[tuple[str, str, str], _Cookie]:
        return {key: it for key, it in self._cookies.items() if not 0 < it.expires <= time()}

    def take_from(self, url: str, response: Response) -> None:
        parts = urlsplit(url)
        host = parts.hostname or ""
        for header, text in response.headers:
            pairs = [[it.strip() for it in piece.partition("=")] for piece in text.split(";")]
            if header.lower() != "set-cookie" or not pairs[0][1] or len(self._cookies) > _MOST:
                continue
            traits = {key.lower(): value for key, _, value in pairs[1:]}
            domain = traits.get("domain", "").lstrip(".").lower()
            if domain and not f".{host}".endswith(f".{domain}"):
                continue
            path = traits.get("path", "")
            path = path if path[:1] == "/" else posixpath.dirname(parts.path).rstrip("/") + "/"
            if re.fullmatch(r"-?\d{1,12}", age := traits.get("max-age", "")):
                expires = int(time()) + int(age) if int(age) > 0 else 1
            else:
                date = http_date(traits.get("expires"))
                expires = 0 if date is None else max(1, date)
            self._cookies[domain or host, path, pairs[0][0]] = _Cookie(
                bool(domain), "secure" in traits, expires, pairs[0][2], "httponly" in traits
            )

    def add_to(self, request: Request) -> Request:
        url = urlsplit(request.url)
        host, is_safe = url.hostname or "", url.scheme == "https"
        found = [
            (len(path), len(name), f"{name}={it.value}")
            for (domain, path, name), it in self._alive().items()
            if (host == domain or (it.covers_subdomains and host.endswith(f".{domain}")))
            and f"{url.path}/".startswith(path.rstrip("/") + "/")
            and (is_safe or not it.is_secure or own_addresses(host))
        ]
        if not found:
            return request
        pairs = [pair for _, _, pair in sorted(found, key=lambda it: it[:2])[::-1]]
        pairs += [value for name, value in request.headers if name == "Cookie"]
        others = [header for header in request.headers if header[0] != "Cookie"]
        return request._replace(headers=[*others, ("Cookie", "; ".join(pairs))])

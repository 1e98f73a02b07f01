"""From curl's options to a request, and to the manner of sending it."""

from __future__ import annotations

import posixpath
import re
from urllib.parse import quote, urlsplit

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.http import Headers, Request, basic_login, merged
from anyshell.virtual.lib.net.own import Trust
from anyshell.virtual.lib.net.routes import own_addresses
from anyshell.virtual.lib.net.transfers import WEB, Manner
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.streams import decode, encode, read_operand

from . import bodies
from .flags import VERSION, number

_SCHEMES = {*WEB, "file"}


def _login(process: Process, options: Options, url: str) -> str | None:
    if "user" in options or not ("netrc" in options or "netrc-file" in options):
        return options.get("user")
    from anyshell.virtual.lib.net.files import netrc_login

    return netrc_login(process, url, options.get("netrc-file"))


def _conditions(process: Process, options: Options) -> Headers:
    headers = []
    if text := options.get("time-cond"):
        from anyshell.virtual.lib.net.files import as_http_date, http_date

        name = "If-Unmodified-Since" if text[0] == "-" else "If-Modified-Since"
        text = text.lstrip("-+")
        file = process.try_stat(text)
        seconds = http_date(text) or http_date(f"{text} 00:00") or (file and file.st_mtime)
        if seconds:
            headers.append((name, as_http_date(seconds)))
        elif "silent" not in options:
            process.write_error("Warning: Illegal date format for -z. Disabling time condition.\n")
    if path := options.get("etag-compare"):
        tag = decode(process.read_file(path)).strip() if process.exists(path) else ""
        headers.append(("If-None-Match", tag or '""'))
    return headers


def _headers(process: Process, options: Options, url: str, for_body: Headers) -> Headers:
    login = _login(process, options, url)
    headers = [] if login is None else [basic_login(login if ":" in login else f"{login}:")]
    for name, key, form in (
        ("Authorization", "oauth2-bearer", "Bearer {}"),
        ("Range", "range", "bytes={}"),
        ("Referer", "referer", "{}"),
    ):
        if key in options:
            headers.append((name, form.format(options[key].removesuffix(";auto"))))
    if agent := options.get("user-agent", f"curl/{VERSION}"):
        headers.append(("User-Agent", agent))
    headers.append(("Accept", "application/json" if "json" in options else "*/*"))
    if "compressed" in options:
        headers.append(("Accept-Encoding", "deflate, gzip"))
    if cookies := [text for text in options.all("cookie") if "=" in text]:
        headers.append(("Cookie", ";".join(cookies)))
    lines = []
    for line in options.all("header"):
        lines += decode(bodies.read(process, line[1:])).splitlines() if line[:1] == "@" else [line]
    return merged(headers + _conditions(process, options) + for_body, lines)


def _with_query(url: str, query: bytes) -> str:
    return f"{url}{'&' if '?' in url else '?'}{decode(query)}"


def _without_dots(url: str) -> str:
    parts = urlsplit(url)
    if not re.search(r"/\.\.?(/|$)", parts.path):
        return url
    path = posixpath.normpath(parts.path).rstrip("/")
    ending = "/" if parts.path.endswith(("/", "/.", "/..")) or not path else ""
    return parts._replace(path=path + ending).geturl()


def request_for(process: Process, options: Options, url: str) -> Request:
    if "://" not in url:
        url = f"{options.get('proto-default', 'http')}://{url}"
    if "path-as-is" not in options:
        url = _without_dots(url)
    for text in options.all("url-query"):
        url = _with_query(url, bodies.piece(process, "data-urlencode", text))
    method, body = "POST", bodies.data(process, options)
    for_body: Headers = []
    if "upload-file" in options:
        method, body = "PUT", bodies.read(process, options["upload-file"])
        url += "/" * (not urlsplit(url).path)
        url += quote(encode(posixpath.basename(options["upload-file"]))) * url.endswith("/")
    elif "form" in options or "form-string" in options:
        body, for_body = bodies.form(process, options)
    elif body is not None and "get" in options:
        url, body = _with_query(url, body), None
    elif body is not None:
        kind = "json" if "json" in options else "x-www-form-urlencoded"
        for_body = [("Content-Type", f"application/{kind}")]
    method = "HEAD" if "head" in options else "GET" if body is None else method
    is_outside = not own_addresses(urlsplit(url).hostname or "")
    patience = 10 * number(options, "connect-timeout") * is_outside
    return Request(
        options.get("request", method),
        url,
        _headers(process, options, url, for_body),
        body,
        number(options, "max-time") or patience or float("inf"),
        "compressed" in options,
        "tlsv1.3" in options,
    )


def _schemes(options: Options, key: str) -> set[str]:
    allowed = set(_SCHEMES)
    for text in options.all(key):
        for sign, name in re.findall(r"([-+=]?)(\w+)", text.lower()):
            named = _SCHEMES if name == "all" else _SCHEMES & {name}
            allowed = allowed - named if sign == "-" else named if sign == "=" else allowed | named
    return allowed


def _certificates(process: Process, path: str | None, status: int) -> str:
    try:
        return decode(process.read_file(path)) if path else ""
    except OSError:
        raise Failure(f"({status}) error setting certificate file: {path}", status) from None


def _addresses(options: Options) -> dict[tuple[str, int], str]:
    found = {}
    for text in options.all("resolve"):
        parts = re.fullmatch(r"\+?([^:]+):(\d{1,5}):\[?([^],]+).*", text)
        if parts is None or not own_addresses(parts[3]):
            raise Failure("--resolve takes only HOST:PORT:ADDRESS of this sandbox's loopback", 49)
        found[parts[1].lower(), int(parts[2])] = parts[3]
    return found


def manner_for(process: Process, options: Options) -> Manner:
    jar = None
    files = [text for text in options.all("cookie") if "=" not in text]
    if files or "cookie-jar" in options:
        from anyshell.virtual.lib.net.cookies import CookieJar

        jar = CookieJar()
        for path in (path for path in files if path == "-" or process.exists(path)):
            text = decode(read_operand(process, path))
            jar.load(text, with_session="junk-session-cookies" not in options)
    variables = (process.env.get(name) for name in ("CURL_CA_BUNDLE", "SSL_CERT_FILE"))
    authorities = options.get("cacert") or next(filter(None, variables), None)
    _certificates(process, options.get("key"), 58)
    follows = "location" in options or "location-trusted" in options
    return Manner(
        redirects=int(number(options, "max-redirs", 50)) if follows else None,
        keeps_method="request" in options,
        posts_again=[status for status in (301, 302, 303) if f"post{status}" in options],
        keeps_login="location-trusted" in options,
        schemes=_schemes(options, "proto"),
        redirect_schemes=_schemes(options, "proto-redir") - {"file"},
        cookies=jar,
        trust=Trust(
            None if "insecure" in options else _certificates(process, authorities, 77),
            _certificates(process, options.get("cert", "").partition(":")[0], 58),
        ),
        unix_socket=options.get("unix-socket"),
        addresses=_addresses(options),
    )

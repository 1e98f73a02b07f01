"""curl, for HTTP and HTTPS."""

from __future__ import annotations

import posixpath
import re
from itertools import count, zip_longest
from time import monotonic
from urllib.parse import quote, urljoin, urlsplit

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.http import (
    Headers,
    Request,
    Response,
    TransferError,
    basic_login,
    exchanges,
    merged,
    with_scheme,
)
from anyshell.virtual.lib.options import OPERAND, Options, UsageError, command
from anyshell.virtual.lib.streams import decode, encode

from . import bodies as bodies

_VERSION = "7.88.1"
_TRANSIENT = (408, 429, 500, 502, 503, 504)
_UNSUPPORTED = (
    "-k --insecure,-x --proxy=URL,-c --cookie-jar=FILE,-K --config=FILE,-E --cert=FILE,"
    "--cacert=FILE,--resolve=HOST,--unix-socket=PATH,-C --continue-at=N,--http2,-n --netrc"
)


@command(
    "curl [OPTION]... URL...",
    "Fetch or send data over HTTP or HTTPS, as far as the sandbox's network policy allows.",
    {
        "--url=URL": "one more URL",
        "-X --request=METHOD": "the method to use",
        "-H --header=LINE": "add or replace a header; @FILE reads them",
        "-A --user-agent=TEXT": "the User-Agent header",
        "-e --referer=URL": "the Referer header",
        "-b --cookie=TEXT": "the Cookie header, as NAME=VALUE",
        "-u --user=LOGIN": "NAME:PASSWORD for basic authentication",
        "--oauth2-bearer=TOKEN": "a bearer token",
        "-r --range=RANGE": "ask for these bytes only",
        "-d --data --data-ascii=DATA": "POST form data; @FILE reads it without line breaks",
        "--data-raw=DATA": "the same, with no meaning for @",
        "--data-binary=DATA": "the same, with a file's exact bytes",
        "--data-urlencode=DATA": "the same, percent-encoded",
        "--json=DATA": "POST JSON",
        "-F --form=NAME=VALUE": "POST a multipart field; @FILE attaches a file",
        "--form-string=NAME=VALUE": "the same, with no meaning for @ and <",
        "-T --upload-file=FILE": "PUT a file",
        "-G --get": "put the data in the query of a GET",
        "-I --head": "fetch only the headers",
        "-L --location": "follow redirects",
        "--max-redirs=N": "follow at most N: 50 by default",
        "--compressed": "ask for a compressed response and expand it",
        "-m --max-time=SECONDS": "give up after this long",
        "--connect-timeout=SECONDS": "give up if the whole exchange takes ten times this long",
        "--retry=N": "try again after a timeout or a 408, 429 or 5xx status",
        "--retry-delay=SECONDS": "wait this long between tries",
        "-o --output=FILE": "write to FILE",
        "-O --remote-name": "write to a file named as in the URL",
        "--output-dir=DIR": "put those files in DIR",
        "--create-dirs": "make the folders for those files",
        "-i --include": "print the response's headers too",
        "-D --dump-header=FILE": "write the response's headers to FILE",
        "-w --write-out=FORMAT": "print facts such as %{http_code} afterwards",
        "-f --fail": "exit 22 with no output on a status of 400 or more",
        "--fail-with-body": "the same, but keep the body",
        "-s --silent": "print no errors",
        "-S --show-error": "print errors even with -s",
        "-v --verbose": "show the headers both ways",
        "-g --globoff": "take {} and [] in URLs as they are",
        "-N --no-buffer": "hold no output back, as is always so",
        "--no-progress-meter": "show no meter, as is always so",
        "--http1.1": "use HTTP/1.1, as is always so",
        "-V --version": "print the version",
        **dict.fromkeys(_UNSUPPORTED.split(",")),
    },
    usage_status=2,
    version=_VERSION,
    differences="there is no progress meter or URL globbing, a response is printed once it is "
    "complete, and --connect-timeout bounds the whole exchange.",
)
def curl(process: Process, options: Options) -> int:
    urls = [value for key, value in options.ordered if key in (OPERAND, "url")]
    outputs = [it for it in options.ordered if it[0] in ("output", "remote-name")]
    if not urls:
        raise UsageError("no URL specified!")
    status = 0
    for url, output in zip_longest(urls, outputs[: len(urls)]):
        if "globoff" not in options and re.search(r"\{.*\}|\[\w+-\w+(:\d+)?\]", url):
            process.report("URL globbing is not supported in this sandbox: loop, or pass -g")
            return 3
        status = _Transfer(process, options, with_scheme(url), output).run()
    return status


def _number(options: Options, key: str, default: float) -> float:
    if key not in options:
        return default
    if not re.fullmatch(r"-1|\d{1,9}\.?\d*|\.\d+", options[key]):
        raise UsageError(f"option --{key}: expected a proper numerical parameter")
    return float(options[key])


def _headers(process: Process, options: Options, for_body: Headers) -> Headers:
    headers = [basic_login(options["user"])] if "user" in options else []
    if "=" not in options.get("cookie", "="):
        raise Failure("cookie files are not supported in this sandbox: give NAME=VALUE", 2)
    for name, key, form in (
        ("Authorization", "oauth2-bearer", "Bearer {}"),
        ("Range", "range", "bytes={}"),
        ("Referer", "referer", "{}"),
        ("Cookie", "cookie", "{}"),
    ):
        if key in options:
            headers.append((name, form.format("; ".join(options.all(key)))))
    headers.append(("User-Agent", options.get("user-agent", f"curl/{_VERSION}")))
    headers.append(("Accept", "application/json" if "json" in options else "*/*"))
    if "compressed" in options:
        headers.append(("Accept-Encoding", "deflate, gzip"))
    lines = []
    for line in options.all("header"):
        lines += decode(bodies.read(process, line[1:])).splitlines() if line[:1] == "@" else [line]
    return merged(headers + for_body, lines)


def _request(process: Process, options: Options, url: str) -> Request:
    method, body = "POST", bodies.data(process, options)
    for_body: Headers = []
    if "upload-file" in options:
        method, body = "PUT", bodies.read(process, options["upload-file"])
        url += quote(encode(posixpath.basename(options["upload-file"]))) * url.endswith("/")
    elif "form" in options or "form-string" in options:
        body, for_body = bodies.form(process, options)
    elif body is not None and "get" in options:
        url, body = f"{url}{'&' if '?' in url else '?'}{decode(body)}", None
    elif body is not None:
        kind = "json" if "json" in options else "x-www-form-urlencoded"
        for_body = [("Content-Type", f"application/{kind}")]
    method = "HEAD" if "head" in options else "GET" if body is None else method
    waits = _number(options, "max-time", 0), 10 * _number(options, "connect-timeout", 0)
    return Request(
        options.get("request", method),
        url,
        _headers(process, options, for_body),
        body,
        waits[0] or waits[1] or float("inf"),
        "compressed" in options,
    )


class _Transfer:
    def __init__(
        self, process: Process, options: Options, url: str, output: tuple[str, str] | None
    ) -> None:
        self._process = process
        self._options = options
        self._request = _request(process, options, url)
        self._output = output
        self._hops: list[tuple[Request, Response]] = []

    def run(self) -> int:
        options, began = self._options, monotonic()
        error = None
        for tried in count():
            self._hops = []
            error = self._fetch()
            transient = error.code == 28 if error else self._hops[-1][1].status in _TRANSIENT
            if not transient or tried >= _number(options, "retry", 0):
                break
            self._process.sleep(_number(options, "retry-delay", 0) or 2.0**tried)
        if error is None:
            error = self._deliver()
        if error is not None and error.by_policy:
            self._process.report(f"({error.code}) {error}")
        elif error is not None and ("silent" not in options or "show-error" in options):
            self._process.error(f"({error.code}) {error}")
        if "write-out" in options:
            self._write_out(options["write-out"], error, monotonic() - began)
        return error.code if error else 0

    def _fetch(self) -> TransferError | None:
        options = self._options
        limit = int(_number(options, "max-redirs", 50)) if "location" in options else None
        try:
            for hop in exchanges(
                self._process, self._request, limit, keep_method="request" in options
            ):
                self._hops.append(hop)
                if "verbose" in options:
                    self._trace(*hop)
        except TransferError as error:
            return error
        return None

    def _trace(self, request: Request, response: Response) -> None:
        url = urlsplit(request.url)
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        sent = [f"{request.method} {target} HTTP/1.1", f"Host: {url.netloc.rpartition('@')[2]}"]
        sent += [f"{name}: {value}" for name, value in request.headers]
        for mark, lines in ((">", sent), ("<", response.head())):
            self._process.write_error("".join(f"{mark} {line}\r\n" for line in [*lines, ""]))

    def _deliver(self) -> TransferError | None:
        options, response = self._options, self._hops[-1][1]
        heads = encode("".join("\r\n".join([*hop[1].head(), "", ""]) for hop in self._hops))
        failed = response.status >= 400 and ("fail" in options or "fail-with-body" in options)
        content = heads if "include" in options or "head" in options else b""
        try:
            if "dump-header" in options:
                self._write(options["dump-header"], heads)
            if not (failed and "fail" in options):
                self._write(self._destination(), content + response.body)
            elif content:
                self._write(self._destination(), content)
        except OSError as error:
            return TransferError(23, f"Failure writing output to destination: {error.strerror}")
        message = f"The requested URL returned error: {response.status}"
        return TransferError(22, message) if failed else None

    def _destination(self) -> str:
        key, name = self._output or ("output", "-")
        if key == "remote-name":
            name = posixpath.basename(urlsplit(self._request.url).path)
            if not name:
                raise Failure("Remote file name has no length!", 23)
        if name != "-":
            name = posixpath.join(self._options.get("output-dir", ""), name)
            if "create-dirs" in self._options:
                self._process.makedirs(posixpath.dirname(name) or ".")
        return name

    def _write(self, name: str, data: bytes) -> None:
        if name == "-":
            self._process.write(data)
        else:
            self._process.write_file(name, data)

    def _write_out(self, template: str, error: TransferError | None, seconds: float) -> None:
        request, response = (
            self._hops[-1] if self._hops else (self._request, Response(0, "", [], b""))
        )
        facts = {
            "content_type": response.header("content-type") or "",
            "errormsg": error or "",
            "exitcode": error.code if error else 0,
            "http_code": f"{response.status:03}",
            "http_version": "1.1" if self._hops else "0",
            "method": request.method,
            "num_redirects": max(0, len(self._hops) - 1),
            "redirect_url": urljoin(request.url, response.location) if response.location else "",
            "response_code": f"{response.status:03}",
            "size_download": len(response.body),
            "size_upload": len(request.body or b""),
            "speed_download": int(len(response.body) / max(seconds, 1e-6)),
            "time_total": f"{seconds:.6f}",
            "url": self._request.url,
            "url_effective": request.url,
        }

        def expand(found: re.Match[str]) -> str:
            if found["header"]:
                return response.header(found["header"].lower()) or ""
            if found["fact"] is None:
                return {"\\n": "\n", "\\t": "\t", "\\r": "\r", "%%": "%"}[found[0]]
            if found["fact"] not in facts:
                self._process.report(f"--write-out's {found[0]} is not supported in this sandbox")
            return str(facts.get(found["fact"], ""))

        if template.startswith("@"):
            template = decode(bodies.read(self._process, template[1:]).translate(None, b"\r\n"))
        pattern = r"%\{(?P<fact>\w*)\}|%header\{(?P<header>[^}]+)\}|\\[ntr]|%%"
        self._process.print(re.sub(pattern, expand, template), end="")

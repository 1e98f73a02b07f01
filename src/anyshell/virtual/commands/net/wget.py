"""wget, for single files over HTTP and HTTPS."""

from __future__ import annotations

import posixpath
import re
from contextlib import closing
from itertools import count
from urllib.parse import unquote

from anyshell.virtual.kernel import APPEND, WRITE, Failure, Process
from anyshell.virtual.lib.http import Request, TransferError, basic_login, merged, with_scheme
from anyshell.virtual.lib.net.cookies import CookieJar
from anyshell.virtual.lib.net.files import (
    as_http_date,
    http_date,
    netrc_login,
    suggested_name,
    take_time,
)
from anyshell.virtual.lib.net.own import Trust
from anyshell.virtual.lib.net.transfers import Hop, Manner, hops
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.streams import decode, encode, read_operand

_VERSION = "1.21.3"
_FILE_FAILURE, _NETWORK_FAILURE, _REFUSED_LOGIN, _SERVER_ERROR = 3, 4, 6, 8
_STATUSES = {1: 1, 3: 1, 23: _FILE_FAILURE, 47: _SERVER_ERROR, 60: 5}
_BROKEN_OFF = (18, 28, 52, 56)
_UNSUPPORTED = (
    "-r --recursive,-m --mirror,-p --page-requisites,-k --convert-links,-b --background,"
    "-x --force-directories,--ciphers=LIST,--limit-rate=RATE,-6 --inet6-only"
)
_TWO_LETTERS = {
    "-nv": "--no-verbose",
    "-nc": "--no-clobber",
    "-nd": "--no-directories",
    "-np": "--no-parent",
}


@command(
    "wget [OPTION]... [URL]...",
    "Download files over HTTP or HTTPS: from this sandbox's own localhost, and from outside as "
    "far as its network policy allows.",
    {
        "-O --output-document=FILE": "write everything to FILE, or - for standard output",
        "-P --directory-prefix=DIR": "save in DIR",
        "-i --input-file=FILE": "read URLs from FILE",
        "--no-clobber": "leave a file that exists (-nc)",
        "-c --continue": "fetch the rest of a file that exists",
        "-N --timestamping": "fetch a file only if the server's is newer",
        "--no-use-server-timestamps": "do not give a file the server's time",
        "--content-disposition": "prefer the name that the server suggests",
        "--trust-server-names": "name the file after the last redirect",
        "--spider": "only check that the URL exists",
        "--content-on-error": "keep the body of an error response",
        "--save-headers": "put the response's headers before its body",
        "--header=LINE": "add or replace a header",
        "-U --user-agent=TEXT": "the User-Agent header",
        "--referer=URL": "the Referer header",
        "--no-cache": "ask caches on the way for a fresh copy",
        "--compression=TYPE": "with auto or gzip, ask for a compressed response and expand it",
        "--user --http-user=NAME": "for basic authentication",
        "--password --http-password=TEXT": "for basic authentication",
        "--auth-no-challenge": "send the login unasked, as is always so",
        "--no-netrc": "take no login from ~/.netrc",
        "--load-cookies=FILE": "send the cookies in FILE",
        "--save-cookies=FILE": "save the cookies in FILE afterwards",
        "--keep-session-cookies": "save those that last only a session too",
        "--no-cookies": "keep no cookies",
        "--method=METHOD": "the method to use",
        "--post-data --body-data=DATA": "send DATA",
        "--post-file --body-file=FILE": "send FILE",
        "--max-redirect=N": "follow at most N redirects: 20 by default",
        "-T --timeout --read-timeout=SECONDS": "give up a try after this long",
        "--connect-timeout --dns-timeout=SECONDS": "give up a try after ten times this long",
        "-t --tries=N": "try N times after a timeout, or with 0 for ever: once by default",
        "--retry-connrefused": "also try again when the connection is refused",
        "--retry-on-host-error": "also when the host is unknown",
        "--retry-on-http-error=CODES": "also after these statuses",
        "--waitretry=SECONDS": "wait at most this long between tries: 10 by default",
        "-w --wait=SECONDS": "wait this long between URLs",
        "--no-check-certificate": "accept any certificate of a server in the sandbox",
        "--ca-certificate=FILE": "trust these authorities for a server in the sandbox",
        "--secure-protocol=NAME": "with TLSv1_3, use no older TLS; 1.2 is always the least",
        "--https-only --no-parent --no-directories": "have a meaning only with --recursive",
        "--no-config --no-hsts --no-proxy --no-dns-cache": "as is always so",
        "--no-http-keep-alive": "ask the server to close each connection",
        "-4 --inet4-only": "use IPv4 where there is a choice",
        "-q --quiet": "print no messages",
        "-v --verbose": "print them, as is the default",
        "--no-verbose": "one line a file, as is always so (-nv)",
        "--progress=TYPE": "the look of the meter, if there were one",
        "--show-progress": "show it even with -q",
        "-o --output-file=FILE": "write the messages to FILE",
        "-a --append-output=FILE": "add them to FILE",
        "-S --server-response": "show the response's headers",
        "-h --help": "show this help",
        "-V --version": "print the version",
        **dict.fromkeys(_UNSUPPORTED.split(",")),
    },
    usage_status=2,
    rewrite=lambda words: [_TWO_LETTERS.get(word, word) for word in words],
    heading=f"GNU Wget {_VERSION}, a non-interactive network retriever.",
    banner=f"GNU Wget {_VERSION} built on linux-gnu.",
    differences="messages are one line a file, with no meter, and it tries once by default. The "
    "host checks an outside server's certificate whatever the options.",
)
def wget(process: Process, options: Options) -> int:
    urls = options.operands
    if "input-file" in options:
        urls = urls + decode(read_operand(process, options["input-file"])).split()
    if not urls:
        raise UsageError("missing URL")
    if key := options.last("output-file", "append-output"):
        flags = WRITE if key == "output-file" else APPEND
        log = process.fd(1).share() if options[key] == "-" else process.open(options[key], flags)
        process.set_fd(2, log)
    document = options.get("output-document", "-")
    if document != "-" and "spider" not in options:
        if "no-clobber" in options and process.exists(document):
            return 1
        process.write_file(document, b"", APPEND if "continue" in options else WRITE)
    manner, failures = _manner(process, options), []
    for at, url in enumerate(urls):
        if at and "wait" in options:
            process.sleep(_number(options, "wait", 0))
        failures.append(_Download(process, options, manner, with_scheme(url)).run())
    if manner.cookies is not None and "save-cookies" in options:
        text = manner.cookies.dump(with_session="keep-session-cookies" in options)
        process.write_file(options["save-cookies"], encode(text))
    return min(filter(None, failures), default=0)


def _number(options: Options, key: str, default: float) -> float:
    if key in options and not re.fullmatch(r"\d{1,9}\.?\d*|\.\d+|inf", options[key]):
        raise Failure(f"--{key}: Invalid number ‘{options[key]}’.", 2)
    return float(options.get(key, default))


def _manner(process: Process, options: Options) -> Manner:
    def text_of(key: str) -> str:
        return decode(process.read_file(options[key])) if key in options else ""

    jar = CookieJar()
    jar.load(text_of("load-cookies"))
    return Manner(
        redirects=int(min(_number(options, "max-redirect", 20), 1e9)),
        cookies=None if "no-cookies" in options else jar,
        trust=Trust(None if "no-check-certificate" in options else text_of("ca-certificate")),
    )


def _request(process: Process, options: Options, url: str) -> Request:
    body = read_operand(process, options["post-file"]) if "post-file" in options else None
    body = encode(options["post-data"]) if "post-data" in options else body
    login = None if "no-netrc" in options else netrc_login(process, url)
    login = f"{options['user']}:{options.get('password', '')}" if "user" in options else login
    compresses = options.get("compression", "none") != "none"
    headers = {
        "User-Agent": options.get("user-agent", f"Wget/{_VERSION}"),
        "Accept": "*/*",
        "Accept-Encoding": "gzip" if compresses else "identity",
        "Authorization": login and basic_login(login)[1],
        "Referer": options.get("referer"),
        "Cache-Control": "no-cache" * ("no-cache" in options),
        "Pragma": "no-cache" * ("no-cache" in options),
        "Connection": "Close" if "no-http-keep-alive" in options else "Keep-Alive",
        "Content-Type": "application/x-www-form-urlencoded" * (body is not None),
    }
    method = "POST" if body is not None else "HEAD" if "spider" in options else "GET"
    timeout = _number(options, "timeout", 0) or 10 * _number(options, "connect-timeout", 0)
    return Request(
        options.get("method", method).upper(),
        url,
        merged([(name, value) for name, value in headers.items() if value], options.all("header")),
        body,
        timeout or float("inf"),
        compresses,
        options.get("secure-protocol", "").lower() == "tlsv1_3",
    )


def _name_in(url: str) -> str:
    path, _, query = url.partition("#")[0].partition("?")
    name = unquote(posixpath.basename("/" + path.partition("://")[2].partition("/")[2]))
    name = (name if name not in ("", ".", "..") else "index.html") + (query and f"?{query}")
    return name.replace("/", "%2F").replace("\0", "%00")


class _Download:
    def __init__(self, process: Process, options: Options, manner: Manner, url: str) -> None:
        self._process = process
        self._options = options
        self._manner = manner
        self._url = url
        self._document = options.get("output-document")
        self._path = self._document or self._in_folder(_name_in(url))
        self._written = 0
        """By tries that broke off."""

    def _in_folder(self, name: str) -> str:
        return posixpath.join(self._options.get("directory-prefix", ""), name)

    def _say(self, message: str) -> None:
        if "quiet" not in self._options:
            self._process.write_error(message + "\n")

    def run(self) -> int:
        options, process = self._options, self._process
        if not self._document and "no-clobber" in options and process.exists(self._path):
            self._say(f"File ‘{self._path}’ already there; not retrieving.")
            return 0
        retries = any(key.startswith("retry-") for key in options)
        tries = _number(options, "tries", 20 if retries else 1)
        passing = [*_BROKEN_OFF, *[7] * ("retry-connrefused" in options)]
        passing += [6] * ("retry-on-host-error" in options)
        for tried in count(1):
            try:
                status = self._try()
                if tried == tries or str(status) not in options.get("retry-on-http-error", ""):
                    return _REFUSED_LOGIN if status == 401 else _SERVER_ERROR * (status >= 400)
            except TransferError as error:
                if error.by_policy:
                    process.report(str(error))
                else:
                    self._say(f"wget: {error}")
                if tried == tries or error.by_policy or error.code not in passing:
                    return _STATUSES.get(error.code, _NETWORK_FAILURE)
            process.sleep(min(tried, _number(options, "waitretry", 10)))
        raise AssertionError

    def _try(self) -> int:
        """The status of the last response."""
        options, process = self._options, self._process
        try:
            request = _request(process, options, self._url)
        except ValueError:
            raise TransferError(3, f"{self._url}: Invalid URL") from None
        old = None if self._path == "-" else process.try_stat(self._path)
        offset = old.st_size if old and "continue" in options else self._written
        since = int(old.st_mtime) if old and "timestamping" in options and not self._document else 0
        if offset:
            request.headers.append(("Range", f"bytes={offset}-"))
        if since:
            request.headers.append(("If-Modified-Since", as_http_date(since)))
        with closing(hops(process, request, self._manner)) as each:
            for hop in each:
                if "server-response" in options:
                    process.write_error("".join(f"  {line}\n" for line in hop.response.head()))
                if hop.is_last:
                    break
            status = hop.response.status
            changed = http_date(hop.response.header("last-modified")) or float("inf")
            size = hop.response.header("content-length")
            is_same = status == 304 or (old and changed <= since and size == str(old.st_size))
            if (offset and status == 416) or (since and is_same):
                self._say(f"File ‘{self._path}’ is up to date; not retrieving.")
                return 200
            if "spider" in options or (status >= 400 and "content-on-error" not in options):
                self._say(
                    f"{self._url}: {'ERROR ' * (status >= 400)}{status} {hop.response.reason}"
                )
                return status
            try:
                self._save(hop, offset)
            except OSError as error:
                raise TransferError(23, f"{self._path}: {error.strerror}") from None
        self._say(f'URL:{self._url} [{self._written}] -> "{self._path}"')
        return status

    def _choose_path(self, hop: Hop) -> None:
        options, process = self._options, self._process
        if "content-disposition" in options or "trust-server-names" in options:
            suggested = "content-disposition" in options and suggested_name(hop.response)
            self._path = self._in_folder(suggested or _name_in(hop.request.url))
        process.makedirs(posixpath.dirname(self._path) or ".")
        if "timestamping" in options:
            process.write_file(self._path, b"")
        elif "continue" not in options:
            names = (f"{self._path}.{number}" if number else self._path for number in count())
            self._path = next(free for free in names if not process.exists(free, False))

    def _save(self, hop: Hop, offset: int) -> None:
        process = self._process
        if not self._document and not self._written:
            self._choose_path(hop)
        is_output = self._document == "-"
        known = 0 if hop.response.status == 206 else offset
        with process.fd(1).share() if is_output else process.open(self._path, APPEND) as file:
            if "save-headers" in self._options and not offset:
                file.write(encode("\r\n".join([*hop.response.head(), "", ""])))
            self._written = offset
            for chunk in hop.chunks:
                file.write(chunk[known:])
                self._written += len(chunk[known:])
                known = max(0, known - len(chunk))
        if not self._document and "no-use-server-timestamps" not in self._options:
            take_time(process, self._path, hop.response)

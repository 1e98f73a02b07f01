"""wget, for single files over HTTP and HTTPS."""

from __future__ import annotations

import posixpath
import re
from itertools import count
from urllib.parse import unquote

from anyshell.virtual.kernel import APPEND, Failure, Process
from anyshell.virtual.lib.http import (
    Request,
    Response,
    TransferError,
    basic_login,
    exchanges,
    merged,
    with_scheme,
)
from anyshell.virtual.lib.options import Options, UsageError, command
from anyshell.virtual.lib.streams import decode, encode, read_operand

_VERSION = "1.21.3"
_NETWORK_FAILURE, _SERVER_ERROR = 4, 8
_STATUSES = {1: 1, 3: 1, 47: _SERVER_ERROR, 60: 5}
_UNSUPPORTED = "-r --recursive,-m --mirror,-c --continue,-N --timestamping,--no-check-certificate"


def _long_forms(words: list[str]) -> list[str]:
    return [{"-nv": "--no-verbose", "-nc": "--no-clobber"}.get(word, word) for word in words]


@command(
    "wget [OPTION]... URL...",
    "Download files over HTTP or HTTPS, as far as the sandbox's network policy allows.",
    {
        "-O --output-document=FILE": "write everything to FILE, or - for standard output",
        "-P --directory-prefix=DIR": "save in DIR",
        "-i --input-file=FILE": "read URLs from FILE",
        "--no-clobber": "leave a file that exists (-nc)",
        "--spider": "only check that the URL exists",
        "--content-on-error": "keep the body of an error response",
        "--header=LINE": "add or replace a header",
        "-U --user-agent=TEXT": "the User-Agent header",
        "--user --http-user=NAME": "for basic authentication",
        "--password --http-password=TEXT": "for basic authentication",
        "--method=METHOD": "the method to use",
        "--post-data --body-data=DATA": "send DATA",
        "--post-file --body-file=FILE": "send FILE",
        "--max-redirect=N": "follow at most N redirects: 20 by default",
        "-T --timeout=SECONDS": "give up a try after this long",
        "-t --tries=N": "try N times after a timeout: once by default",
        "-q --quiet": "print no messages",
        "--no-verbose": "one line a file, as is always so (-nv)",
        "-S --server-response": "show the response's headers",
        "-V --version": "print the version",
        **dict.fromkeys(_UNSUPPORTED.split(",")),
    },
    usage_status=2,
    rewrite=_long_forms,
    version=_VERSION,
    differences="messages are one line a file, and it tries once by default.",
)
def wget(process: Process, options: Options) -> int:
    urls = options.operands
    if "input-file" in options:
        urls = urls + decode(read_operand(process, options["input-file"])).split()
    if not urls:
        raise UsageError("missing URL")
    document = options.get("output-document", "-")
    if document != "-" and "spider" not in options:
        if "no-clobber" in options and process.exists(document):
            return 1
        process.write_file(document, b"")
    failures = [status for url in urls if (status := _get(process, options, with_scheme(url)))]
    return min(failures, default=0)


def _number(options: Options, key: str, default: float) -> float:
    if key in options and not re.fullmatch(r"\d{1,9}\.?\d*", options[key]):
        raise Failure(f"--{key}: Invalid number ‘{options[key]}’.", 2)
    return float(options.get(key, default))


def _request(process: Process, options: Options, url: str) -> Request:
    body = read_operand(process, options["post-file"]) if "post-file" in options else None
    body = encode(options["post-data"]) if "post-data" in options else body
    headers = [("User-Agent", options.get("user-agent", f"Wget/{_VERSION}")), ("Accept", "*/*")]
    if "user" in options:
        headers.append(basic_login(f"{options['user']}:{options.get('password', '')}"))
    if body is not None:
        headers.append(("Content-Type", "application/x-www-form-urlencoded"))
    method = "POST" if body is not None else "HEAD" if "spider" in options else "GET"
    timeout = _number(options, "timeout", 0) or float("inf")
    headers = merged(headers, options.all("header"))
    return Request(options.get("method", method).upper(), url, headers, body, timeout)


def _fetch(process: Process, options: Options, request: Request) -> Response:
    for tried in count(1):
        try:
            for _, response in exchanges(
                process, request, int(_number(options, "max-redirect", 20))
            ):
                if "server-response" in options:
                    process.write_error("".join(f"  {line}\n" for line in response.head()))
            break
        except TransferError as error:
            if error.code != 28 or tried == _number(options, "tries", 1):
                raise
    return response


def _local_name(options: Options, url: str) -> str:
    path, _, query = url.partition("#")[0].partition("?")
    name = unquote(posixpath.basename("/" + path.partition("://")[2].partition("/")[2]))
    name = (name if name not in ("", ".", "..") else "index.html") + (query and f"?{query}")
    return posixpath.join(options.get("directory-prefix", ""), name.replace("/", "%2F"))


def _get(process: Process, options: Options, url: str) -> int:
    def say(message: str) -> None:
        if "quiet" not in options:
            process.write_error(message + "\n")

    name = options.get("output-document") or _local_name(options, url)
    if "output-document" not in options and "no-clobber" in options and process.exists(name):
        say(f"File ‘{name}’ already there; not retrieving.")
        return 0
    try:
        response = _fetch(process, options, _request(process, options, url))
    except TransferError as error:
        if error.by_policy:
            process.report(str(error))
        else:
            say(f"wget: {error}")
        return _STATUSES.get(error.code, _NETWORK_FAILURE)
    failed = response.status >= 400
    if "spider" in options or (failed and "content-on-error" not in options):
        say(f"{url}: {'ERROR ' * failed}{response.status}: {response.reason}.")
    else:
        name = _save(process, options, name, response.body)
        say(f'URL:{url} [{len(response.body)}] -> "{name}"')
    return 6 if response.status == 401 else _SERVER_ERROR * failed


def _save(process: Process, options: Options, name: str, body: bytes) -> str:
    if "output-document" not in options:
        process.makedirs(posixpath.dirname(name) or ".")
        names = (f"{name}.{number}" if number else name for number in count())
        name = next(free for free in names if not process.exists(free, False))
    if options.get("output-document") == "-":
        process.write(body)
    else:
        process.write_file(name, body, APPEND)
    return name

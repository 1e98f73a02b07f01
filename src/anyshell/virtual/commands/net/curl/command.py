"""curl, for HTTP and HTTPS."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from anyshell.virtual.kernel import WRITE, Failure, Process
from anyshell.virtual.lib.net.transfers import Manner
from anyshell.virtual.lib.options import OPERAND, Options, UsageError, command
from anyshell.virtual.lib.streams import encode

from . import globs
from .facts import write_out
from .flags import OPTIONS, VERSION, words_in
from .requests import manner_for
from .transfer import Transfer

_ABOUT = (
    f"{VERSION} (x86_64-pc-linux-gnu) libcurl/{VERSION} OpenSSL/3.0.0 zlib/1.2.13\n"
    "Release-Date: 2023-02-20\nProtocols: file http https\nFeatures: IPv6 libz SSL UnixSockets"
)


@command(
    "curl [options...] <url>",
    "Fetch or send data over HTTP or HTTPS: on this sandbox's own localhost, and outside as far "
    "as its network policy allows.",
    OPTIONS,
    usage_status=2,
    version=_ABOUT,
    differences="there is no progress meter or proxy. An outside server's response comes once it "
    "is complete, and the host checks its certificate whatever the options.",
)
def curl(process: Process, options: Options) -> int:
    options = _with_configuration(process, options)
    if options.get("stderr") == "-":
        process.set_fd(2, process.fd(1).share())
    elif "stderr" in options:
        process.set_fd(2, process.open(options["stderr"], WRITE))
    manner, status = manner_for(process, options), 0
    for url, output in _targets(options):
        status = _transfer(process, options, manner, url, output)
        if status and "fail-early" in options:
            break
    if manner.cookies is not None and options.get("cookie-jar") == "-":
        process.print(manner.cookies.dump(), end="")
    elif manner.cookies is not None and "cookie-jar" in options:
        process.write_file(options["cookie-jar"], encode(manner.cookies.dump()))
    return status


def _with_configuration(process: Process, given: Options) -> Options:
    usual = f"{process.env.get('CURL_HOME') or process.env.get('HOME', '')}/.curlrc"
    reads_usual = "disable" not in given and process.exists(usual)
    if not reads_usual and "config" not in given:
        return given
    words = words_in(process, usual) if reads_usual else []
    words += (word for path in given.all("config") for word in words_in(process, path))
    return curl.parse(process, words + process.argv[1:])


def _targets(options: Options) -> Iterator[tuple[str, str | None]]:
    urls = [value for key, value in options.ordered if key in (OPERAND, "url")]
    outputs = [it for it in options.ordered if it[0] in ("output", "remote-name")]
    if not urls:
        raise UsageError("no URL specified!")
    usual = ("remote-name", "") if "remote-name-all" in options else ("output", "-")
    for pattern, output in zip_longest(urls, outputs[: len(urls)]):
        key, name = output or usual
        for url, chosen in [(pattern, [])] if "globoff" in options else globs.expand(pattern):
            yield url, globs.name_for(name, chosen) if key == "output" else None


def _transfer(
    process: Process, options: Options, manner: Manner, url: str, output: str | None
) -> int:
    try:
        if " " in url:
            raise ValueError
        transfer = Transfer(process, options, manner, url, output)
        error = transfer.run()
        if "write-out" in options:
            write_out(process, options["write-out"], transfer, error)
    except ValueError:
        if "silent" in options and "show-error" not in options:
            return 3
        raise Failure("(3) URL using bad/illegal format or missing URL", 3) from None
    process.check()
    return error.code if error else 0

"""curl's options, and the files that may hold more of them."""

from __future__ import annotations

import re

from anyshell.virtual.kernel import Failure, Process
from anyshell.virtual.lib.options import Options, UsageError
from anyshell.virtual.lib.streams import decode, read_operand

VERSION = "7.88.1"
_UNSUPPORTED = (
    "-x --proxy=URL,--ciphers=LIST,--http2-prior-knowledge,--http3,--digest,--ntlm,--negotiate,"
    "--anyauth,--aws-sigv4=TEXT,--trace=FILE,--trace-ascii=FILE,-: --next,--pinnedpubkey=KEY,"
    "--connect-to=HOSTS,--interface=NAME,--tls-max=VERSION,--socks5=HOST,-0 --http1.0,--raw,"
    "--capath=DIR,-6 --ipv6"
)
OPTIONS: dict[str, str | None] = {
    "--url=URL": "one more URL",
    "--url-query=DATA": "add to the URL's query, percent-encoded",
    "-K --config=FILE": "read more options from FILE",
    "-q --disable": "as the first option: do not read ~/.curlrc",
    "-X --request=METHOD": "the method to use",
    "-H --header=LINE": "add or replace a header; @FILE reads them",
    "-A --user-agent=TEXT": "the User-Agent header",
    "-e --referer=URL": "the Referer header",
    "-b --cookie=TEXT": "send NAME=VALUE, or the cookies in a file",
    "-c --cookie-jar=FILE": "save the cookies in FILE afterwards",
    "-j --junk-session-cookies": "load no cookies that last only a session",
    "-u --user=LOGIN": "NAME:PASSWORD for basic authentication",
    "--basic": "use basic authentication, as is always so",
    "-n --netrc --netrc-optional": "take the login from ~/.netrc",
    "--netrc-file=FILE": "take it from FILE",
    "--oauth2-bearer=TOKEN": "a bearer token",
    "-r --range=RANGE": "ask for these bytes only",
    "-C --continue-at=N": "resume at byte N, or with - where the output file ends",
    "-z --time-cond=TIME": "fetch only what is newer than a date or file; -TIME, older",
    "--etag-compare=FILE": "fetch only what has another ETag than FILE holds",
    "--etag-save=FILE": "save the ETag in FILE",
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
    "--location-trusted": "the same, and send the login to other hosts too",
    "--max-redirs=N": "follow at most N: 50 by default",
    "--post301": "stay with POST after a 301",
    "--post302": "stay with POST after a 302",
    "--post303": "stay with POST after a 303",
    "--proto=LIST": "allow only these protocols, as in =https",
    "--proto-redir=LIST": "the same, for redirects",
    "--proto-default=NAME": "the protocol of a URL that names none",
    "--path-as-is": "leave /../ in the path, for a server in the sandbox",
    "--compressed": "ask for a compressed response and expand it",
    "-m --max-time=SECONDS": "give up after this long",
    "--connect-timeout=SECONDS": "give up on an outside server after ten times this long",
    "-Y --speed-limit=BYTES": "give up if fewer bytes a second than this arrive",
    "-y --speed-time=SECONDS": "over this long: 30 by default",
    "--limit-rate=BYTES": "pass on at most this many bytes a second",
    "--max-filesize=BYTES": "refuse a larger response",
    "--retry=N": "try again after a timeout or a 408, 429 or 5xx status",
    "--retry-delay=SECONDS": "wait this long between tries",
    "--retry-max-time=SECONDS": "start no try after this long",
    "--retry-connrefused": "also try again when the connection is refused",
    "--retry-all-errors": "try again after any error",
    "-o --output=FILE": "write to FILE",
    "-O --remote-name": "write to a file named as in the URL",
    "--remote-name-all": "do so for every URL",
    "-J --remote-header-name": "with -O, prefer the name that the server suggests",
    "-R --remote-time": "give the file the server's time",
    "--output-dir=DIR": "put those files in DIR",
    "--create-dirs": "make the folders for those files",
    "--no-clobber": "add a number to the name of a file that exists",
    "--remove-on-error": "remove the file if the transfer fails",
    "-i --include": "print the response's headers too",
    "-D --dump-header=FILE": "write the response's headers to FILE",
    "-w --write-out=FORMAT": "print facts such as %{http_code} afterwards",
    "-f --fail": "exit 22 with no output on a status of 400 or more",
    "--fail-with-body": "the same, but keep the body",
    "--fail-early": "stop at the first URL that fails",
    "-s --silent": "print no errors",
    "-S --show-error": "print errors even with -s",
    "--stderr=FILE": "write errors to FILE, or - for standard output",
    "-v --verbose": "show the headers both ways",
    "-g --globoff": "take {} and [] in URLs as they are",
    "--unix-socket=PATH": "connect to this socket of the sandbox",
    "--resolve=HOST:PORT:ADDRESS": "find HOST at this address of the sandbox's loopback",
    "-k --insecure": "accept any certificate of a server in the sandbox",
    "--cacert=FILE": "trust these authorities for a server in the sandbox",
    "-E --cert=FILE": "show this certificate to a server in the sandbox",
    "--key=FILE": "the certificate's key",
    "--tlsv1.3": "use TLS 1.3 or later",
    "--tlsv1.2 -1 --tlsv1 --tlsv1.0 --tlsv1.1": "use TLS 1.2 or later, as is always so",
    "--ssl-no-revoke --ssl-revoke-best-effort": "has a meaning only on Windows",
    "--ssl --ssl-reqd": "has a meaning only for mail and FTP",
    "--http1.1": "use HTTP/1.1, as is always so",
    "--http2": "prefer HTTP/2, which no server offers here",
    "-4 --ipv4": "use IPv4 where there is a choice",
    "--noproxy=HOSTS": "use no proxy for these, as is always so",
    "-N --no-buffer": "hold no output back, as is always so",
    "-# --progress-bar": "show the meter as a bar, if there were one",
    "--no-progress-meter": "show no meter, as is always so",
    "--no-keepalive --tcp-nodelay": "tune TCP, which is the host's affair",
    "--keepalive-time=SECONDS": "the same",
    "-Z --parallel": "fetch the URLs in any order: here, one by one",
    "--parallel-max=N": "fetch at most N at once",
    "-h --help": "show this help",
    "-V --version": "print the version",
    **dict.fromkeys(_UNSUPPORTED.split(",")),
}
_SETTING = re.compile(r'\s*([^\s=:#][^\s=:]*)[\s=:]*(?:"((?:[^"\\]|\\.)*)"?|(\S+))?')
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "v": "\v"}


def number(options: Options, key: str, default: float = 0) -> float:
    if key not in options:
        return default
    if not re.fullmatch(r"-1|\d{1,15}\.?\d*|\.\d+", options[key]):
        raise UsageError(f"option --{key}: expected a proper numerical parameter")
    return float(options[key])


def size(options: Options, key: str) -> int:
    found = re.fullmatch(r"(\d{1,15})([bkmg]?)", options.get(key, "0").lower())
    if found is None:
        raise UsageError(f"option --{key}: is badly used here")
    return int(found[1]) << 10 * "bkmg".index(found[2])


def words_in(process: Process, path: str) -> list[str]:
    """The options that a configuration file holds."""
    try:
        text = decode(read_operand(process, path))
    except OSError:
        raise Failure(f"cannot read config from '{path}'", 26) from None
    words = []
    for found in filter(None, map(_SETTING.match, text.splitlines())):
        name, quoted, bare = found.groups()
        words.append(name if name.startswith("-") else f"--{name}")
        if quoted is not None:
            words.append(re.sub(r"\\(.)", lambda it: _ESCAPES.get(it[1], it[1]), quoted))
        elif bare is not None:
            words.append(bare)
    return words

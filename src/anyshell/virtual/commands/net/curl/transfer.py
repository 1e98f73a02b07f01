"""One URL's transfer: its tries, and where its headers and body go."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Generator
from contextlib import closing
from itertools import count
from stat import S_IFREG
from time import monotonic
from urllib.parse import unquote, urlsplit

from anyshell.virtual.kernel import APPEND, WRITE, Failure, OpenFile, Process
from anyshell.virtual.lib.http import Response, TransferError
from anyshell.virtual.lib.net.transfers import Hop, Manner, hops
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.streams import encode

from .flags import number, size
from .requests import request_for

_TRANSIENT = (408, 429, 500, 502, 503, 504)
_LONGEST_DELAY = 600


class Transfer:
    def __init__(
        self, process: Process, options: Options, manner: Manner, url: str, output: str | None
    ) -> None:
        """`output` is a file's name, "-", or `None` for the remote name."""
        self._process = process
        self._options = options
        self._manner = manner
        self._takes_remote_name = output is None
        self._file: OpenFile | None = None
        self.request = request_for(process, options, url)
        self.path = self._path_for(output or self._remote_name())
        self.hops: list[Hop] = []
        self.heads = b""
        self.size = 0
        self.seconds = self.seconds_to_answer = 0.0
        self._offset = self._resume_at()
        if self._offset:
            self.request.headers.append(("Range", f"bytes={self._offset}-"))

    def _remote_name(self) -> str:
        name = posixpath.basename(urlsplit(self.request.url).path)
        if not name and "remote-header-name" not in self._options:
            raise Failure("Remote file name has no length!", 23)
        return name

    def _path_for(self, name: str) -> str | None:
        return None if name == "-" else posixpath.join(self._options.get("output-dir", ""), name)

    def _resume_at(self) -> int:
        if self._options.get("continue-at") != "-":
            return int(number(self._options, "continue-at"))
        found = self._process.try_stat(self.path or "")
        return found.st_size if found else 0

    def run(self) -> TransferError | None:
        options, process, began = self._options, self._process, monotonic()
        for tried in count():
            error = self._try()
            if error is not None and error.by_policy:
                process.report(f"({error.code}) {error}")
            elif error is not None and ("silent" not in options or "show-error" in options):
                process.error(f"({error.code}) {error}")
            is_late = 0 < number(options, "retry-max-time") < monotonic() - began
            if tried >= number(options, "retry") or is_late or not self._may_pass(error):
                break
            process.sleep(
                number(options, "retry-delay") or min(2 ** min(tried, 10), _LONGEST_DELAY)
            )
        if error and "remove-on-error" in options and process.kind(self.path or "") == S_IFREG:
            process.unlink(self.path or "")
        return error

    def _may_pass(self, error: TransferError | None) -> bool:
        if error is None or error.code == 22:
            is_transient = self.hops[-1].response.status in _TRANSIENT
            return is_transient or (error is not None and "retry-all-errors" in self._options)
        refused = error.code == 7 and "retry-connrefused" in self._options
        passing = error.code in (6, 28) or refused or "retry-all-errors" in self._options
        return passing and not error.by_policy

    def _try(self) -> TransferError | None:
        self.hops, self.heads, self.size = [], b"", 0
        began = monotonic()
        try:
            with closing(self._hops()) as each:
                for hop in each:
                    self.seconds_to_answer = monotonic() - began
                    self._note(hop)
                    if hop.is_last:
                        self._deliver(hop, began)
        except TransferError as error:
            return error
        except OSError:
            return TransferError(23, "Failure writing output to destination")
        finally:
            self.seconds = monotonic() - began
            if self._file is not None:
                self._file.close()
                self._file = None
        return None

    def _hops(self) -> Generator[Hop]:
        url = urlsplit(self.request.url)
        if url.scheme != "file" or "file" not in self._manner.schemes:
            yield from hops(self._process, self.request, self._manner)
            return
        try:
            file = self._process.open(unquote(url.path), os.O_RDONLY)
        except OSError:
            raise TransferError(37, f"Couldn't open file {unquote(url.path)}") from None
        with file:
            if self._offset:
                file.seek(self._offset)
            yield Hop(self.request, Response(0, "", [], b""), iter(file), True)

    def _note(self, hop: Hop) -> None:
        self.hops.append(hop)
        if not hop.response.status:
            return
        self.heads += encode("\r\n".join([*hop.response.head(), "", ""]))
        if "verbose" in self._options:
            request, url = hop.request, urlsplit(hop.request.url)
            target = (url.path or "/") + (f"?{url.query}" if url.query else "")
            headers = {"Host": url.netloc.rpartition("@")[2]} | dict(request.headers)
            if request.body is not None:
                headers["Content-Length"] = str(len(request.body))
            sent = [f"{request.method} {target} HTTP/1.1", *map(": ".join, headers.items())]
            for mark, lines in ((">", sent), ("<", hop.response.head())):
                self._process.write_error("".join(f"{mark} {line}\r\n" for line in [*lines, ""]))

    def _deliver(self, hop: Hop, began: float) -> None:
        options, response = self._options, hop.response
        if options.get("dump-header") == "-":
            self._process.write(self.heads)
        elif "dump-header" in options:
            self._process.write_file(options["dump-header"], self.heads)
        if "etag-save" in options:
            tag = response.header("etag")
            self._process.write_file(options["etag-save"], encode(f"{tag}\n" if tag else ""))
        if self._takes_remote_name and "remote-header-name" in options:
            self._take_suggested_name(response)
        if "include" in options or "head" in options:
            self._write(self.heads)
        failure = TransferError(22, f"The requested URL returned error: {response.status}")
        if response.status >= 400 and "fail" in options:
            raise failure
        if (self._offset and response.status == 416) or self._is_unwanted(response):
            return
        if self._offset and response.status and not response.header("content-range"):
            if response.header("content-length") == str(self._offset):
                return
            message = "HTTP server doesn't seem to support byte ranges. Cannot resume."
            raise TransferError(33, message)
        self._copy(hop, began)
        if "remote-time" in options and self.path is not None:
            from anyshell.virtual.lib.net.files import take_time

            take_time(self._process, self.path, response)
        if response.status >= 400 and "fail-with-body" in options:
            raise failure

    def _take_suggested_name(self, response: Response) -> None:
        from anyshell.virtual.lib.net.files import suggested_name

        if name := suggested_name(response):
            self.path = self._path_for(name if name != "-" else "./-")
            if self._process.exists(self.path or "", False):
                raise FileExistsError

    def _is_unwanted(self, response: Response) -> bool:
        """Whether a condition failed. A server may leave that for its client to judge."""
        if "time-cond" not in self._options and "etag-compare" not in self._options:
            return False
        from anyshell.virtual.lib.net.files import http_date

        asked = dict(self.request.headers)
        changed = http_date(response.header("last-modified"))
        after, before = (
            http_date(asked.get(f"If-{it}-Since")) for it in ("Modified", "Unmodified")
        )
        is_ruled_out = changed and (changed <= (after or 0) or changed > (before or changed))
        return response.status in (304, 412) or bool(is_ruled_out)

    def _copy(self, hop: Hop, began: float) -> None:
        options = self._options
        largest, fastest = size(options, "max-filesize"), size(options, "limit-rate")
        slowest = number(options, "speed-limit", "speed-time" in options)
        if 0 < largest < int(hop.response.header("content-length") or 0):
            raise TransferError(63, "Maximum file size exceeded")
        for chunk in hop.chunks:
            self.size += len(chunk)
            if 0 < largest < self.size:
                raise TransferError(63, "Maximum file size exceeded")
            spent = monotonic() - began
            if spent > number(options, "speed-time", 30) and self.size < slowest * spent:
                raise TransferError(28, "Operation too slow")
            if fastest:
                self._process.sleep(self.size / fastest - spent)
            self._write(chunk)
        self._write(b"")

    def _write(self, data: bytes) -> None:
        process, options = self._process, self._options
        if self.path is None:
            return process.write(data)
        if self._file is None:
            if "create-dirs" in options:
                process.makedirs(posixpath.dirname(self.path) or ".")
            if "no-clobber" in options:
                names = (f"{self.path}.{number}" if number else self.path for number in count())
                self.path = next(name for name in names if not process.exists(name, False))
            self._file = process.open(self.path, APPEND if self._offset else WRITE)
        self._file.write(data)

"""One run of pip: its options, its interpreter, and how it talks."""

from __future__ import annotations

import posixpath
from urllib.parse import SplitResult, quote, unquote, urlsplit

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.options import Options

from ..sites import Scheme

_PLACES = ("index-url", "extra-index-url", "no-index", "find-links", "cert", "trusted-host")
_DEEPEST_BUILD = 8


class PipError(Exception):
    def __init__(self, message: str, advice: str = "") -> None:
        """`advice` says what this sandbox cannot do, and reaches the caller in any case."""
        super().__init__(message)
        self.advice = advice


class Session:
    def __init__(self, process: Process, options: Options, scheme: Scheme) -> None:
        self.process = process
        self.options = options
        self.scheme = scheme
        self.quietness = len(options.all("quiet")) - len(options.all("verbose"))
        self.depth = 0

    def for_a_build(self) -> Session:
        """A silent one that looks in the same places, for what a build needs."""
        if self.depth > _DEEPEST_BUILD:
            raise PipError("The requirements of these builds need one another.")
        options = Options()
        options.ordered = [it for it in self.options.ordered if it[0] in _PLACES]
        options.update(options.ordered)
        inner = Session(self.process, options, self.scheme)
        inner.quietness, inner.depth = 2, self.depth + 1
        return inner

    def say(self, message: str) -> None:
        if self.quietness < 1:
            self.process.print(message)

    def warn(self, message: str) -> None:
        if self.quietness < 2:
            self.process.write_error(f"WARNING: {message}\n")

    def absolute(self, path: str) -> str:
        if path == "~" or path.startswith("~/"):
            path = self.process.env.get("HOME", "") + path[1:]
        return posixpath.normpath(posixpath.join(self.process.cwd, path))

    def url_of(self, place: str) -> str:
        """`place` is a path, or already a URL."""
        if place.startswith("file:"):
            place = path_of(place)
        elif "://" in place:
            return place
        return "file://" + quote(self.absolute(place), errors="surrogateescape")


def _parts(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError as error:
        raise PipError(f"{url!r} is not a URL: {error}") from None


def path_of(url: str) -> str:
    return unquote(_parts(url).path, errors="surrogateescape")


def without_login(url: str, stand_in: str = "") -> str:
    parts = _parts(url)
    _, at, host = parts.netloc.rpartition("@")
    return parts._replace(netloc=stand_in + host).geturl() if at else url

"""rg's statistics, and its JSON Lines output."""

from __future__ import annotations

from base64 import b64encode
from time import monotonic_ns
from typing import Any

from anyshell.virtual.kernel import Process
from anyshell.virtual.lib.streams import Output, encode

from .hits import Hit

_SUBMATCH_SIZE = 800  # bytes of memory while one is being encoded


class Tally:
    """The figures of one search, or the sum of several."""

    FIELDS = (
        "searches",
        "searches_with_match",
        "bytes_searched",
        "bytes_printed",
        "matched_lines",
        "matches",
    )
    __slots__ = (*FIELDS, "began", "elapsed", "selected")

    def __init__(self) -> None:
        self.began = monotonic_ns()
        self.searches = self.searches_with_match = self.bytes_searched = self.bytes_printed = 0
        self.matched_lines = self.matches = self.selected = self.elapsed = 0

    def add(self, other: Tally) -> None:
        other.elapsed = monotonic_ns() - other.began
        for name in (*self.FIELDS, "elapsed"):
            setattr(self, name, getattr(self, name) + getattr(other, name))

    def as_text(self) -> str:
        return (
            f"\n{self.matches} matches\n{self.matched_lines} matched lines\n"
            f"{self.searches_with_match} files contained matches\n{self.searches} files searched\n"
            f"{self.bytes_printed} bytes printed\n{self.bytes_searched} bytes searched\n"
            f"{self.elapsed / 1e9:.6f} seconds spent searching\n"
            f"{(monotonic_ns() - self.began) / 1e9:.6f} seconds"
        )

    def as_json(self) -> dict[str, Any]:
        figures = {name: getattr(self, name) for name in self.FIELDS}
        return {"elapsed": _duration(self.elapsed), **figures}


def _duration(nanoseconds: int) -> dict[str, Any]:
    seconds, rest = divmod(nanoseconds, 10**9)
    return {"secs": seconds, "nanos": rest, "human": f"{nanoseconds / 1e9:.6f}s"}


def _data(data: bytes) -> dict[str, str]:
    try:
        return {"text": data.decode()}
    except UnicodeDecodeError:
        return {"bytes": b64encode(data).decode()}


class JsonPrinter:
    def __init__(self, process: Process, output: Output, numbered: bool) -> None:
        import orjson

        self._orjson = orjson
        self._process = process
        self._output = output
        self._numbered = numbered
        self._path: dict[str, str] = {}
        self._begun = False
        self.written = 0

    def _write(self, kind: str, **data: Any) -> None:
        line = self._orjson.dumps({"type": kind, "data": {"path": self._path, **data}}) + b"\n"
        self.written += len(line)
        self._output.write(line)

    def begin(self, name: str) -> None:
        self._path, self._begun = _data(encode(name)), False

    def hit(self, hit: Hit) -> None:
        self._process.reserve(len(hit.matches) * _SUBMATCH_SIZE)
        if not self._begun:
            self._begun = True
            self._write("begin")
        self._write(
            "match" if hit.selected else "context",
            lines=_data(hit.text),
            line_number=hit.number if self._numbered else None,
            absolute_offset=hit.offset,
            submatches=[
                {"match": _data(hit.text[start:end]), "start": start, "end": end}
                for start, end in hit.spans
            ],
        )

    def end(self, tally: Tally, binary_offset: int | None) -> None:
        if self._begun:
            self._write("end", binary_offset=binary_offset, stats=tally.as_json())

    def summary(self, total: Tally) -> None:
        data = {"elapsed_total": _duration(monotonic_ns() - total.began), "stats": total.as_json()}
        message = {"type": "summary", "data": data}
        self._output.write(self._orjson.dumps(message, option=self._orjson.OPT_SORT_KEYS) + b"\n")

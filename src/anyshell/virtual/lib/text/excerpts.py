"""What head and tail share: their options, their headers, and holding back the end of a stream."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from stat import S_IFDIR

from anyshell.virtual.kernel import OpenFile, Process
from anyshell.virtual.lib.operands import count_argument
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.quoting import quote

from .arguments import SIZE_SUFFIXES, ZERO_TERMINATED, terminator
from .buffers import count

USUAL_LINE = 128
"""Bytes to read at first for each line that is wanted."""

SHARED_OPTIONS = {
    "-q --quiet --silent": "never print the files' names",
    "-v --verbose": "always print the files' names",
    **ZERO_TERMINATED,
}


def _wanted(options: Options) -> tuple[str, int, bytes, str | None]:
    unit = options.last("bytes", "lines") or "lines"
    text = options.get(unit, "10")
    complaint = f"invalid number of {unit}"
    amount = count_argument(text.removeprefix("-"), complaint, suffixes=SIZE_SUFFIXES)
    end = terminator(options) if unit == "lines" else b""
    return text[:1], amount, end, options.last("quiet", "verbose")


class Excerpt:
    """How much is wanted: `amount` lines that finish with `end`, or bytes if `end` is empty."""

    __slots__ = ("_last_named", "_named", "amount", "end", "names", "process", "sign", "status")

    def __init__(self, process: Process, options: Options) -> None:
        self.process = process
        self.names = options.operands or ["-"]
        self.status = 0
        self.sign, self.amount, self.end, naming = options.plan(_wanted)
        self._named = naming == "verbose" or (naming is None and len(self.names) > 1)
        self._last_named: int | None = None

    def announce(self, index: int) -> None:
        """Prints a file's header, unless the last one printed was its own."""
        if self._named and index != self._last_named:
            gap = "" if self._last_named is None else "\n"
            name = self.names[index]
            self.process.print(f"{gap}==> {'standard input' if name == '-' else name} <==")
            self._last_named = index

    def files(self) -> Iterator[tuple[int, OpenFile]]:
        """Each file that can be read, after its header."""
        process = self.process
        for index, name in enumerate(self.names):
            try:
                file = process.stdin.share() if name == "-" else process.open(name)
            except OSError as error:
                process.error(f"cannot open {quote(name)} for reading: {error.strerror}")
                self.status = 1
                continue
            try:
                if self._named:
                    self.announce(index)
                if file.kind != S_IFDIR:
                    yield index, file
                else:
                    shown = quote("standard input" if name == "-" else name)
                    process.error(f"error reading {shown}: Is a directory")
                    self.status = 1
            finally:
                file.close()

    def tell_writer(self, file: OpenFile, side: int) -> None:
        """Lets `sort` skip what will not be shown. `side` is 1 for the start and -1 for the end."""
        if self.end == b"\n" and self.names == ["-"]:
            file.want_only(side * self.amount)

    def measure(self, chunk: bytes) -> int:
        return count(chunk, self.end) if self.end else len(chunk)

    def start_of_last(self, data: bytes) -> int:
        """Where the last `amount` lines or bytes of `data` begin."""
        if not self.end or not self.amount:
            return max(0, len(data) - self.amount)
        splits = min(self.amount, len(data)) + data.endswith(self.end)
        pieces = data.rsplit(self.end, splits)
        return len(pieces[0]) + 1 if len(pieces) > splits else 0

    def hold_back(self, file: OpenFile, release: Callable[[bytes], object]) -> bytes:
        """Reads to the end. Returns the last `amount`, and passes what precedes it to `release`."""
        held: deque[tuple[bytes, int]] = deque()
        units = size = 0
        for chunk in file:
            held.append((chunk, self.measure(chunk)))
            units += held[-1][1]
            size += len(chunk)
            while units - held[0][1] > self.amount:
                oldest, its_units = held.popleft()
                units -= its_units
                size -= len(oldest)
                release(oldest)
            self.process.reserve(size)
        data = b"".join([chunk for chunk, _ in held])
        start = self.start_of_last(data)
        release(data[:start])
        return data[start:]

"""sed's input: one or more files read as a single stream of lines."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from stat import S_IFDIR

from anyshell.virtual.kernel import Failure, OpenFile, Process
from anyshell.virtual.lib.streams import blocks
from anyshell.virtual.lib.text.buffers import count

_STRIDE = 4096


class Reader:
    """`block[at:]` is what has been read but not used, and always ends where a line does."""

    __slots__ = (
        "_blocks",
        "_by_line",
        "_file",
        "_flush",
        "_names",
        "_next_name",
        "_process",
        "at",
        "block",
        "delimiter",
        "ended",
        "failed",
        "name",
        "number",
    )

    def __init__(
        self,
        process: Process,
        names: list[str],
        delimiter: bytes,
        by_line: bool,
        flush: Callable[[], None],
    ) -> None:
        self._process = process
        self._names = iter(names)
        self._by_line = by_line
        self._flush = flush
        self._file: OpenFile | None = None
        self._blocks: Iterator[bytes] = iter(())
        self._next_name = self.name = "-"
        self.delimiter = delimiter
        self.block = b""
        self.at = self.number = 0
        self.ended = True
        """Whether the line read last had its delimiter."""
        self.failed = False

    def line(self) -> bytes | None:
        """The next line without its delimiter."""
        start = self.at
        end = self.block.find(self.delimiter, start)
        if end < 0:
            if self.exhausted():
                return None
            start = self.at
            end = self.block.find(self.delimiter, start)
        self.name = self._next_name
        self.number += 1
        if end < 0:
            self.at, self.ended = len(self.block), False
            return self.block[start:]
        self.at, self.ended = end + 1, True
        return self.block[start:end]

    def exhausted(self) -> bool:
        """Whether no line is left. Finding out may mean reading on."""
        while self.at >= len(self.block):
            if self._file is not None and not self._file.seekable:
                self._flush()
            block = next(self._blocks, None)
            if block is not None:
                self.block, self.at = block, 0
            elif not self._open_next():
                return True
        return False

    def offset_after(self, lines: int, limit: int) -> int:
        """Where the block stands after so many more lines, or `limit` if that comes first."""
        block, at = self.block, self.at
        if lines >= limit - at:
            return limit
        while lines > 32 and (held := count(block[at : at + _STRIDE], self.delimiter)) < lines:
            at += _STRIDE
            lines -= held
            if at >= limit:
                return limit
        for _ in range(lines):
            at = block.find(self.delimiter, at) + 1
            if not at:
                return limit
        return min(at, limit)

    def _open_next(self) -> bool:
        self.close()
        process = self._process
        for name in self._names:
            try:
                self._file = file = process.stdin.share() if name == "-" else process.open(name)
            except OSError as error:
                self._flush()
                process.error(f"can't read {name}: {error.strerror}")
                self.failed = True
                continue
            refuse_directory(file, "stdin" if name == "-" else name)
            self._next_name = name
            if self._by_line:
                self._blocks = iter(partial(file.read_until, self.delimiter), b"")
            elif file.seekable and name == "-":
                self._blocks = _whole_lines(process, file, self.delimiter)
            else:
                self._blocks = blocks(process, file, self.delimiter)
            return True
        return False

    def close(self) -> None:
        """Closes the open file. A seekable one is left just after the last line used."""
        if self._file is not None:
            if self._file.seekable and self.at < len(self.block):
                self._file.unread(self.block[self.at :])
            self._file.close()
            self._file = None
            self._blocks = iter(())


def refuse_directory(file: OpenFile, name: str) -> None:
    if file.kind == S_IFDIR:
        raise Failure(f"read error on {name}: Is a directory", 4)


def _whole_lines(process: Process, file: OpenFile, delimiter: bytes) -> Iterator[bytes]:
    """As `blocks`, but never reads past the block that it gives: others share this file."""
    while block := file.read():
        yield block if block.endswith(delimiter) else block + file.read_until(delimiter)
        process.check()

"""What most commands share: reading operands by blocks or lines, and writing output."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from errno import EISDIR
from stat import S_IFDIR, S_IFREG

from anyshell.virtual.kernel import CHUNK, OpenFile, Process, os_error
from anyshell.virtual.kernel.locations import Locations

from .quoting import quote, quote_if_needed

_RUN = 256
_MANY = 4


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def open_operand(process: Process, name: str) -> OpenFile:
    """Opens a file to read, or standard input for "-". A directory is an error. Close it."""
    if name == "-":
        return process.stdin.share()
    file = process.open(name)
    if file.kind == S_IFDIR:
        file.close()
        raise os_error(EISDIR, name)
    return file


def read_operand(process: Process, name: str) -> bytes:
    """All of a file, or of standard input for "-"."""
    with open_operand(process, name) as file:
        return file.read_all()


def located(process: Process, names: Sequence[str]) -> Iterator[Locations | str]:
    """Operands in runs of regular files, to be read in bulk, and any other by its name."""
    for start in range(0, len(names), _RUN):
        files = Locations.of(process, names[start : start + _RUN])
        done, size = 0, len(files)
        for at, kind in enumerate(files.kinds):
            if kind != S_IFREG or files.names[at] == "-":
                if done < at:
                    yield files.between(done, at)
                yield files.names[at]
                done = at + 1
        if done < size:
            yield files.between(done, size) if done else files
        process.check()


def small_files(
    process: Process, names: Sequence[str]
) -> Iterator[tuple[Sequence[str], list[bytes] | None]]:
    """Operands in runs, with what they hold if they are small files. Open the others as usual."""
    if len(names) < _MANY:
        yield names, None
        return
    for run in located(process, names):
        if isinstance(run, str):
            yield [run], None
        else:
            for files, texts in run.contents():
                yield files.names, texts


class Inputs:
    """Opens each operand in turn, standard input if there is none, and reports those that fail.

        inputs = Inputs(process, options.operands)
        for name, file in inputs: ...
        return inputs.status

    In the messages, `{name}` is quoted if it needs to be, `{quoted}` always and `{plain}` never.
    """

    __slots__ = ("_cannot_open", "_is_directory", "_process", "names", "status")

    def __init__(
        self,
        process: Process,
        names: Sequence[str],
        cannot_open: str = "{name}: {reason}",
        is_directory: str | None = None,
    ) -> None:
        self._process = process
        self._cannot_open = cannot_open
        self._is_directory = is_directory or cannot_open
        self.names = names or ("-",)
        self.status = 0

    def __iter__(self) -> Iterator[tuple[str, OpenFile]]:
        process = self._process
        for name in self.names:
            process.check()
            try:
                file = open_operand(process, name)
            except OSError as error:
                message = self._is_directory if error.errno == EISDIR else self._cannot_open
                names = {"name": quote_if_needed(name), "quoted": quote(name), "plain": name}
                process.error(message.format(reason=error.strerror, **names))
                self.status = 1
                continue
            try:
                yield name, file
            finally:
                file.close()


INTO_WORDS = 32
"""The `growth` of a line that is cut into an object for each word."""


def blocks(
    process: Process, file: OpenFile, delimiter: bytes = b"\n", growth: int = 2, last: bytes = b""
) -> Iterator[bytes]:
    """The file in chunks of whole lines. Only the last may lack its delimiter, and gets `last`.

    A line is refused if `growth` times its length is more than one value may hold.
    """
    held: list[bytes] = []
    size = 0
    while chunk := file.read():
        end = chunk.rfind(delimiter) + 1
        if not end:
            held.append(chunk)
            size += len(chunk)
            process.reserve(size * growth)
        elif held or end < len(chunk):
            block = b"".join([*held, memoryview(chunk)[:end]])
            size = len(chunk) - end
            held = [chunk[end:]] if size else []
            yield block
        else:
            yield chunk
        process.check()
    if held:
        held = [b"".join([*held, last])]
        yield held.pop()


def split_lines(block: bytes, delimiter: bytes = b"\n") -> list[bytes]:
    """A block's lines without their delimiters."""
    lines = block.split(delimiter)
    if not lines[-1]:
        lines.pop()
    return lines


def line_batches(
    process: Process, file: OpenFile, delimiter: bytes = b"\n"
) -> Iterator[list[bytes]]:
    """The file's lines without their delimiters, a block at a time."""
    for block in blocks(process, file, delimiter):
        yield split_lines(block, delimiter)


def write_lines(process: Process, lines: Sequence[bytes], delimiter: bytes = b"\n") -> None:
    """Writes each line and a delimiter, in pieces so that a reader that leaves stops the work."""
    step = CHUNK // 64
    for start in range(0, len(lines), step):
        process.write(delimiter.join([*lines[start : start + step], b""]))


class Output:
    """Gathers small writes. Use it in `with`, and `flush` before an error message or a wait."""

    __slots__ = ("_file", "_parts", "_process", "_size")

    def __init__(self, process: Process, file: OpenFile | None = None) -> None:
        self._process = process
        self._file = file
        self._parts: list[bytes] = []
        self._size = 0

    def write(self, data: bytes) -> None:
        self._parts.append(data)
        self._size += len(data)
        if self._size > 1 << 16:
            self.flush()

    def print(self, text: str, end: str = "\n") -> None:
        self.write((text + end).encode("utf-8", "surrogateescape"))

    def flush(self) -> None:
        if self._parts:
            data = b"".join(self._parts)
            self._parts.clear()
            self._size = 0
            (self._file or self._process.fd(1)).write(data)
            self._process.check()

    def __enter__(self) -> Output:
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()

"""Turns a file into the blocks that rg searches: decompressed, preprocessed and transcoded."""

from __future__ import annotations

import codecs
from collections.abc import Iterator

from anyshell.virtual.kernel import Failure, OpenFile, Process
from anyshell.virtual.lib.options import Options
from anyshell.virtual.lib.streams import decode
from anyshell.virtual.lib.text.selection import file_blocks

from .walk import glob_rules

_DECOMPRESSORS = {
    **dict.fromkeys(("gz", "tgz", "Z"), "gzip"),
    **dict.fromkeys(("bz2", "tbz2"), "bzip2"),
    **dict.fromkeys(("xz", "txz", "lzma"), "xz"),
    **dict.fromkeys(("zst", "zstd"), "zstd"),
    "lz4": "lz4",
    "br": "brotli",
}
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
BYTE_ORDER_MARKS = (codecs.BOM_UTF8, *_UTF16_MARKS)


class Unreadable(Exception):
    """A helper program could not give a file's contents."""


class Contents:
    def __init__(self, process: Process, options: Options, delimiter: bytes) -> None:
        self._process = process
        self._delimiter = delimiter
        self._unzips = "search-zip" in options
        self._preprocessor = options.get("pre")
        self._preprocessed = glob_rules([(glob, False) for glob in options.all("pre-glob")])
        label = options.get("encoding", "auto")
        self._sniffs = label != "none"
        self._encoding = None if label in ("auto", "none") else _codec(label)
        self.converts = bool(self._unzips or self._preprocessor or self._encoding)
        """Whether even a file without a byte order mark may be searched as other bytes."""

    def blocks(self, file: OpenFile, path: str | None) -> Iterator[bytes]:
        if path and (self._unzips or self._preprocessor) and (argv := self._helper(path)):
            file = self._process.input_from(self._output_of(argv, file))
        source = iter(file_blocks(self._process, file, self._delimiter))
        first = next(source, b"")
        encoding = self._encoding
        if self._sniffs and first[:1] >= b"\xef":
            if first.startswith(codecs.BOM_UTF8):
                first, encoding = first[3:], None
            elif first.startswith(_UTF16_MARKS):
                encoding = "utf-16"
        if encoding:
            whole = bytearray(first)
            for block in source:
                self._process.reserve(3 * (len(whole) + len(block)))
                whole += block
            first = whole.decode(encoding, "replace").encode("utf-8", "replace")
        if first:
            yield first
        yield from source

    def _helper(self, path: str) -> list[str] | None:
        if self._preprocessor:
            rules = self._preprocessed
            verdict = rules.verdict(path, path.rpartition("/")[2], False) if rules else True
            wanted = not (rules and rules.keeps_any) if verdict is None else verdict
            return [self._preprocessor, path] if wanted else None
        program = _DECOMPRESSORS.get(path.rpartition(".")[2])
        return [program, "-d", "-c"] if program else None

    def _output_of(self, argv: list[str], file: OpenFile) -> bytes:
        process = self._process
        printed, errors = bytearray(), bytearray()

        def receive(data: bytes, store: bytearray = printed) -> None:
            process.reserve(len(store) + len(data))
            store += data

        with (
            process.output_to(receive) as stdout,
            process.output_to(lambda data: receive(data, errors)) as stderr,
        ):
            try:
                status = process.execute(argv, fds={0: file, 1: stdout, 2: stderr})
            except OSError as error:
                raise Unreadable(f"{argv[0]} could not start: {error.strerror}") from None
        if status:
            raise Unreadable(f"{argv[0]} failed: {decode(bytes(errors)).strip()}")
        return bytes(printed)


def _codec(label: str) -> str:
    try:
        b"x".decode(label, "replace")  # refuses the codecs that are not text encodings, too
        name = codecs.lookup(label).name
    except (LookupError, ValueError):
        raise Failure(f"grep config error: unknown encoding: {label}", 2) from None
    # The labels are those of the web, where Latin-1 means Windows-1252.
    return {"iso8859-1": "cp1252", "ascii": "cp1252", "utf-16": "utf-16-le"}.get(name, name)

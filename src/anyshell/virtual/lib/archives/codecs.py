"""The gzip, bzip2 and xz formats, streamed in bounded pieces so that the budget can stop them."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple, Protocol

from anyshell.virtual.kernel import CHUNK, Process

MAGIC = {"gzip": b"\x1f\x8b", "bzip2": b"BZh", "xz": b"\xfd7zXZ\0"}
_HAS_CHECK, _HAS_EXTRA, _HAS_NAME, _HAS_COMMENT = 2, 4, 8, 16
_UNIX = 3
_LARGEST_XZ_DICTIONARY = 16 << 20


class Damage(Enum):
    FOREIGN = auto()
    TRUNCATED = auto()
    CORRUPT = auto()
    CHECKSUM = auto()
    TRAILING_GARBAGE = auto()


class Damaged(Exception):
    def __init__(self, damage: Damage) -> None:
        self.damage = damage


class Source:
    """Chunks of bytes as a file that can look ahead, and seek only forwards."""

    __slots__ = ("_buffer", "_chunks", "_offset", "_position", "last_read")

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._buffer = self.last_read = b""
        self._offset = self._position = 0

    def peek(self, size: int) -> bytes:
        pieces, held = [], len(self._buffer) - self._offset
        while held < size and (chunk := next(self._chunks, None)) is not None:
            pieces.append(chunk)
            held += len(chunk)
        if pieces:
            self._buffer = b"".join(filter(None, [self._buffer[self._offset :], *pieces]))
            self._offset = 0
        return self._buffer[self._offset : self._offset + size]

    def peek_at(self, position: int, size: int) -> bytes:
        """What lies further on. If it is not at hand, this goes up to the byte before it."""
        start = self._offset + position - self._position
        if start + size <= len(self._buffer):
            return self._buffer[start : start + size]
        self.seek(position - 1)
        skipped = position - self._position
        return self.peek(skipped + size)[skipped:] if skipped <= 1 else b""

    def read(self, size: int) -> bytes:
        """Fewer bytes only at the end."""
        data = self.last_read = self.peek(size)
        self._offset += len(data)
        self._position += len(data)
        return data

    def read_some(self, most: int = CHUNK) -> bytes:
        self.peek(1)
        return self.read(min(most, len(self._buffer) - self._offset))

    def give_back(self, size: int) -> None:
        """The end of what was last read."""
        self._offset -= size
        self._position -= size

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        while (wanted := position - self._position) > 0:
            if not (held := len(self._buffer) - self._offset) and not self.peek(1):
                return
            step = wanted if wanted < held else held
            self._offset += step
            self._position += step

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.read_some, b"")


class Encoder(Protocol):
    def compress(self, data: bytes, /) -> bytes: ...
    def flush(self) -> bytes: ...


class GzipHeader(NamedTuple):
    name: bytes = b""
    time: int = 0


class _GzipEncoder:
    def __init__(self, level: int, header: GzipHeader) -> None:
        self._deflate = zlib.compressobj(level, wbits=-15)
        flags, effort = _HAS_NAME * bool(header.name), {1: 4, 9: 2}.get(level, 0)
        time = header.time if 0 < header.time < 1 << 32 else 0
        self._pending = MAGIC["gzip"] + struct.pack("<BBIBB", 8, flags, time, effort, _UNIX)
        self._pending += header.name and header.name + b"\0"
        self._checksum = self._size = 0

    def compress(self, data: bytes) -> bytes:
        self._checksum = zlib.crc32(data, self._checksum)
        self._size += len(data)
        pending, self._pending = self._pending, b""
        return pending + self._deflate.compress(data)

    def flush(self) -> bytes:
        trailer = struct.pack("<II", self._checksum, self._size & 0xFFFFFFFF)
        return self._pending + self._deflate.flush() + trailer


def encoder(
    codec: str, level: int | None = None, header: GzipHeader | None = None, extreme: bool = False
) -> Encoder:
    if codec == "gzip":
        return _GzipEncoder(level or 6, header or GzipHeader())
    if codec == "bzip2":
        import bz2

        return bz2.BZ2Compressor(level or 9)
    import lzma

    level = 6 if level is None else level
    settings = {"id": lzma.FILTER_LZMA2, "preset": level | lzma.PRESET_EXTREME * extreme}
    if level > 7:  # these presets would take more memory than the sandbox has
        settings["dict_size"] = _LARGEST_XZ_DICTIONARY
    return lzma.LZMACompressor(filters=[settings])


def detect(source: Source) -> str | None:
    start = source.peek(6)
    return next((codec for codec, magic in MAGIC.items() if start.startswith(magic)), None)


def decoded(process: Process, codec: str, source: Source) -> Iterator[bytes]:
    """The content of each stream in turn. Raises `Damaged`."""
    if detect(source) != codec:
        is_short = len(source.peek(2)) < 2 and codec != "xz"
        raise Damaged(Damage.TRUNCATED if is_short else Damage.FOREIGN)
    while detect(source) == codec:
        for piece in _inflated(source) if codec == "gzip" else _unpacked(process, codec, source):
            if piece:
                yield piece
            process.check()
    if any(rest.strip(b"\0") for rest in source):
        raise Damaged(Damage.TRAILING_GARBAGE)


def _exactly(source: Source, size: int) -> bytes:
    data = source.read(size)
    if len(data) < size:
        raise Damaged(Damage.TRUNCATED)
    return data


def read_gzip_header(source: Source) -> GzipHeader:
    method, flags, time = struct.unpack("<2xBBI2x", _exactly(source, 10))
    if method != 8:
        raise Damaged(Damage.CORRUPT)
    if flags & _HAS_EXTRA:
        _exactly(source, int.from_bytes(_exactly(source, 2), "little"))
    texts = {}
    for flag in (_HAS_NAME, _HAS_COMMENT):
        if flags & flag:
            end = source.peek(256).find(b"\0") + 1 or source.peek(1 << 16).find(b"\0") + 1
            if not end:
                raise Damaged(Damage.TRUNCATED)
            texts[flag] = source.read(end)[:-1]
    if flags & _HAS_CHECK:
        _exactly(source, 2)
    return GzipHeader(texts.get(_HAS_NAME, b""), time)


def _inflated(source: Source) -> Iterator[bytes]:
    read_gzip_header(source)
    inflate, checksum, size = zlib.decompressobj(wbits=-15), 0, 0
    while not inflate.eof:
        data = source.read_some(1 << 16)
        try:
            piece = inflate.decompress(data, CHUNK)
        except zlib.error:
            raise Damaged(Damage.CORRUPT) from None
        source.give_back(len(inflate.unused_data if inflate.eof else inflate.unconsumed_tail))
        if not (data or piece):
            raise Damaged(Damage.TRUNCATED)
        checksum, size = zlib.crc32(piece, checksum), size + len(piece)
        yield piece
    if _exactly(source, 8) != struct.pack("<II", checksum, size & 0xFFFFFFFF):
        raise Damaged(Damage.CHECKSUM)


def _unpacked(process: Process, codec: str, source: Source) -> Iterator[bytes]:
    import bz2
    import lzma

    limit = process.kernel.largest_value
    engine = bz2.BZ2Decompressor() if codec == "bzip2" else lzma.LZMADecompressor(memlimit=limit)
    while not engine.eof:
        data = b""
        if engine.needs_input and not (data := source.read_some(1 << 16)):
            raise Damaged(Damage.TRUNCATED)
        try:
            piece = engine.decompress(data, CHUNK)
        except (OSError, lzma.LZMAError):
            raise Damaged(Damage.CORRUPT) from None
        yield piece
    source.give_back(len(engine.unused_data))


def start_of_content(process: Process, data: bytes) -> bytes | None:
    """How compressed `data` begins, or `None` if it is not compressed."""
    source = Source([data])
    codec = detect(source)
    try:
        return next(decoded(process, codec, source), b"") if codec else None
    except Damaged:
        return None

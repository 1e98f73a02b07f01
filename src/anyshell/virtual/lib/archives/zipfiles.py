"""Zip archives in the sandbox's files, through `zipfile`, with the names and times of Info-ZIP."""

from __future__ import annotations

import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Literal, cast
from zipfile import ZipFile, ZipInfo

from anyshell.virtual.kernel import CHUNK, OpenFile, Process
from anyshell.virtual.lib.dates import Zone
from anyshell.virtual.lib.streams import decode, encode

FAT, UNIX = 0, 3
_UTF8_NAME = 0x800
_TIMESTAMP, _UNICODE_NAME = b"UT", b"up"
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, struct.error, NotImplementedError)
"""What `zipfile` raises for an archive that it cannot read."""


class _Adapter:
    def __init__(self, file: OpenFile) -> None:
        self._file = file
        self.seek = file.seek

    def tell(self) -> int:
        return self._file.seek(0, 1)

    def read(self, size: int = -1) -> bytes:
        return self._file.read_all() if size < 0 else self._file.read_exactly(size)

    def write(self, data: bytes) -> int:
        self._file.write(bytes(data))
        return len(data)

    def seekable(self) -> bool:
        return self._file.seekable

    def flush(self) -> None:
        pass


class Entry(ZipInfo):
    """One whose name may hold any bytes."""

    __slots__ = ()

    def _encodeFilenameFlags(self) -> tuple[bytes, int]:
        is_unicode = not self.filename.isascii() and self.filename.isprintable()
        return encode(self.filename), self.flag_bits | _UTF8_NAME * is_unicode


def open_zip(file: OpenFile, mode: Literal["r", "w"]) -> ZipFile:
    return ZipFile(cast(IO[bytes], _Adapter(file)), mode)


def _extra_fields(entry: ZipInfo) -> dict[bytes, bytes]:
    fields, extra = {}, entry.extra
    while len(extra) >= 4:
        end = 4 + int.from_bytes(extra[2:4], "little")
        fields[extra[:2]], extra = extra[4:end], extra[end:]
    return fields


def name_of(entry: ZipInfo) -> str:
    if _UNICODE_NAME in entry.extra and (field := _extra_fields(entry).get(_UNICODE_NAME)):
        return decode(field[5:]) or entry.filename
    if entry.flag_bits & _UTF8_NAME or entry.create_system != UNIX:
        return entry.filename
    try:
        return decode(entry.filename.encode("cp437"))
    except UnicodeError:
        return entry.filename


def mode_of(entry: ZipInfo) -> int:
    """Zero if the archive was not made on Unix."""
    return entry.external_attr >> 16 if entry.create_system == UNIX else 0


def time_of(entry: ZipInfo, zone: Zone) -> int:
    field = _extra_fields(entry).get(_TIMESTAMP, b"")
    if len(field) >= 5 and field[0] & 1:
        return int.from_bytes(field[1:5], "little")
    return zone.timestamp(*entry.date_time)


def new_entry(name: str, mode: int, time: int, zone: Zone, *, extra: bool) -> Entry:
    clock = zone.local(min(max(time + time % 2, 0), 1 << 32))[:6]
    entry = Entry(name, max(clock, (1980, 1, 1, 0, 0, 0)))
    entry.create_system, entry.create_version = UNIX, 30
    entry.external_attr = mode << 16 | 0x10 * name.endswith("/")
    if extra and 0 <= time < 1 << 32:
        entry.extra = _TIMESTAMP + struct.pack("<HBI", 5, 1, time)
        entry.extra += b"ux" + struct.pack("<HBBIBI", 11, 1, 4, 1000, 4, 1000)
    return entry


def content(process: Process, archive: ZipFile, entry: ZipInfo) -> Iterator[bytes]:
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # `zipfile` unpacks the other methods without a bound on their size.
        process.report(f"compression method {entry.compress_type} is not supported in this sandbox")
        raise NotImplementedError
    with archive.open(entry) as stream:
        while piece := stream.read(CHUNK):
            yield piece
            process.check()


def name_matcher(patterns: Sequence[str], ignore_case: bool = False) -> Callable[[str], list[str]]:
    """Gives those of `patterns` that match a name. Their wildcards match slashes too."""
    if not patterns:
        return lambda name: []
    from anyshell.virtual.patterns import IGNORE_CASE, compile_glob

    globs = {pattern: compile_glob(pattern, IGNORE_CASE * ignore_case) for pattern in patterns}
    return lambda name: [pattern for pattern, glob in globs.items() if glob.match(name)]


def percent_saved(size: int, packed: int) -> int:
    return (int(200 * (size - packed) / size) + 1) // 2 if size else 0

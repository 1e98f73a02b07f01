"""Pack files and their indexes, as gitformat-pack(5) lays them out."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha1

from .errors import DamagedRepository, MissingObject
from .files import Files, Reader
from .objects import KINDS, object_id

Object = tuple[str, bytes]
"""A kind and the content."""
Admit = Callable[[int], object]
"""Told the size of each large value before it is made, and zero now and then. It may raise."""

DEEPEST_DELTA = 10_000
"""Git itself writes chains of at most 4,095."""
_OFFSET_DELTA, _REF_DELTA = 6, 7
_CACHE_BYTES = 32 << 20
_FIRST_READ = 1024
_NAMES = 8 + 256 * 4
_MODEST = 1 << 16
"""`admit` need not hear of anything smaller."""


def _number(data: bytes, at: int) -> tuple[int, int]:
    """A size in groups of seven bits, the lowest first, and where it ends."""
    if (value := data[at]) < 128:
        return value, at + 1
    if data[at + 1] < 128:
        return value - 128 + 128 * data[at + 1], at + 2
    value = 0
    for shift in range(0, 70, 7):
        value |= (data[at] & 127) << shift
        at += 1
        if data[at - 1] < 128:
            return value, at
    raise DamagedRepository("a size in a pack is too large")


def distance(data: bytes, at: int) -> tuple[int, int]:
    """A number in the manual's "offset encoding", and where it ends."""
    value = -1
    for end in range(at, at + 10):
        value = (value + 1) << 7 | data[end] & 127
        if data[end] < 128:
            return value, end + 1
    raise DamagedRepository("an offset is too large")


def apply_delta(base: bytes, delta: bytes, admit: Admit) -> bytes:
    """One loop on purpose, with the usual instructions spelled out: it is the hottest of all."""
    try:
        base_size, at = _number(delta, 0)
        size, at = _number(delta, at)
        if size > _MODEST:
            admit(size)
        result, left, end = bytearray(), size, len(delta)
        while at < end and left >= 0:
            stop = min(end, at + _MODEST)
            while at < stop and left >= 0:
                code = delta[at]
                if code < 128:
                    result += delta[at + 1 : (at := at + 1 + code)]
                    left -= code or size + 1
                    continue
                if code == 0x93:
                    start, length = delta[at + 1] + 256 * delta[at + 2], delta[at + 3]
                    at += 4
                elif code == 0x91:
                    start, length = delta[at + 1], delta[at + 2]
                    at += 3
                else:
                    start = length = 0
                    for shift in _SHIFTS[code & 15]:
                        start |= delta[at := at + 1] << shift
                    for shift in _SHIFTS[code >> 4 & 7]:
                        length |= delta[at := at + 1] << shift
                    at += 1
                length = length or 0x10000
                result += base[start : start + length]
                left -= length
            if at < end:
                admit(0)
    except IndexError:
        raise DamagedRepository("a delta in a pack is malformed") from None
    if base_size != len(base) or left or len(result) != size:
        raise DamagedRepository("a delta in a pack does not fit its base")
    return bytes(result)


# For each mask of an instruction, the places of the bytes that follow it.
_SHIFTS = [tuple(8 * bit for bit in range(4) if mask >> bit & 1) for mask in range(16)]


class PackData:
    """The objects of a pack, by offset."""

    def __init__(
        self, reader: Reader, name: str, admit: Admit, locate: Callable[[str], int | Object]
    ) -> None:
        """`locate` gives the offset of a delta's base, or the base itself if it lies outside."""
        self._read = reader.read
        self._name = name
        self._admit = admit
        self._locate = locate
        self._recent: dict[int, Object] = {}
        self._held = 0

    def entry(self, offset: int) -> tuple[int, int | str, bytes, int]:
        """An entry's type, its base if it is a delta, its inflated bytes, and where it ends."""
        head = self._read(_FIRST_READ, offset)
        base: int | str = 0
        try:
            code, size, at = head[0] >> 4 & 7, head[0] & 15, 1
            if head[0] > 127:
                more, at = _number(head, 1)
                size |= more << 4
            if code == _OFFSET_DELTA:
                back, at = distance(head, at)
                base = offset - back
                if not 12 <= base < offset:
                    raise IndexError
            elif code == _REF_DELTA:
                base, at = head[at : at + 20].hex(), at + 20
            elif not 1 <= code <= 4:
                raise IndexError
            if size > _MODEST:
                self._admit(size)
            stream = zlib.decompressobj()
            data = stream.decompress(head[at:], size + 1)
            end = offset + len(head)
            if not stream.eof:
                parts, left = [data], size + 1 - len(data)
                while not stream.eof and left:
                    chunk = self._read(min(left + 64, 1 << 20), end)
                    if not chunk:
                        raise IndexError
                    end += len(chunk)
                    parts.append(stream.decompress(chunk, left))
                    left -= len(parts[-1])
                    self._admit(0)
                data = b"".join(parts)
            if len(data) != size:
                raise IndexError
        except (IndexError, zlib.error):
            raise DamagedRepository(f"{self._name} is corrupt at offset {offset}") from None
        return code, base, data, end - len(stream.unused_data)

    def object_at(self, offset: int) -> Object:
        deltas: dict[int, bytes] = {}
        waiting = 0
        self._admit(0)
        while (found := self._recent.get(offset)) is None:
            code, base, data, _ = self.entry(offset)
            if code < _OFFSET_DELTA:
                found = self.remember(offset, (KINDS[code - 1], data))
                break
            if offset in deltas or len(deltas) >= DEEPEST_DELTA:
                raise DamagedRepository(f"{self._name} has an endless chain of deltas")
            deltas[offset] = data
            if (waiting := waiting + len(data)) > _MODEST:
                self._admit(waiting)
            place = self._locate(base) if isinstance(base, str) else base
            if not isinstance(place, int):
                found = place
                break
            offset = place
        while deltas:
            offset, delta = deltas.popitem()
            found = self.remember(offset, (found[0], apply_delta(found[1], delta, self._admit)))
        return found

    def remember(self, offset: int, found: Object) -> Object:
        if self._held > _CACHE_BYTES:
            self._recent.clear()
            self._held = 0
        self._recent[offset] = found
        self._held += len(found[1]) + 200
        return found


class Pack:
    """A pack with its index, of which only the needed parts are ever read."""

    def __init__(self, files: Files, stem: str, admit: Admit) -> None:
        self.stem = stem
        self._files, self._admit = files, admit
        self._index = files.open(f"{stem}.idx")
        self._reader: Reader | None = None
        self._data: PackData | None = None
        self._buckets: dict[int, tuple[bytes, bytes]] = {}
        head = self._index.read(_NAMES, 0)
        if len(head) < _NAMES or head[:8] != b"\377tOc\0\0\0\2":
            self.close()
            raise DamagedRepository(f"{stem}.idx is not a pack index of version 2")
        self._ends = (0, *struct.unpack_from(">256L", head, 8))
        self.count: int = self._ends[-1]

    def close(self) -> None:
        self._index.close()
        if self._reader is not None:
            self._reader.close()

    def _bucket(self, first: int) -> tuple[bytes, bytes]:
        """The ids that begin with this byte, and their offsets."""
        start, count = self._ends[first], self._ends[first + 1] - self._ends[first]
        self._admit(24 * count)
        names = self._index.read(20 * max(count, 0), _NAMES + 20 * start)
        offsets = self._index.read(4 * max(count, 0), _NAMES + 24 * self.count + 4 * start)
        if len(names) + len(offsets) != 24 * count:
            raise DamagedRepository(f"{self.stem}.idx is corrupt")
        self._buckets[first] = names, offsets
        return names, offsets

    def offset_of(self, name: bytes) -> int | None:
        names, offsets = self._buckets.get(name[0]) or self._bucket(name[0])
        at = names.find(name)
        while at > 0 and at % 20:
            at = names.find(name, at + 1)
        if at < 0:
            return None
        offset = int.from_bytes(offsets[at // 5 : at // 5 + 4])
        if offset >> 31:
            large = _NAMES + 28 * self.count + 8 * (offset & 0x7FFFFFFF)
            return int.from_bytes(self._index.read(8, large)) & (1 << 62) - 1
        return offset

    def ids(self, prefix: str) -> list[str]:
        """Those that begin with `prefix`, which has at least two digits."""
        first = int(prefix[:2], 16)
        names = (self._buckets.get(first) or self._bucket(first))[0]
        start, found = bytes.fromhex(prefix[: len(prefix) & ~1]), []
        at = names.find(start)
        while at >= 0:
            if not at % 20 and (oid := names[at : at + 20].hex()).startswith(prefix):
                found.append(oid)
            at = names.find(start, at + 1)
        return found

    def object_at(self, offset: int) -> Object:
        if self._data is None:
            self._reader = self._files.open(f"{self.stem}.pack")
            self._data = PackData(self._reader, f"{self.stem}.pack", self._admit, self._locate)
        return self._data.object_at(offset)

    def _locate(self, oid: str) -> int:
        offset = self.offset_of(bytes.fromhex(oid))
        if offset is None:
            raise DamagedRepository(f"{self.stem}.pack lacks the base {oid} of a delta")
        return offset


class BytesReader:
    def __init__(self, data: bytes) -> None:
        self._data = data

    def read(self, size: int, offset: int) -> bytes:
        return self._data[offset : offset + size]

    def close(self) -> None:
        self._data = b""


def _checksum(data: bytes | memoryview) -> bytes:
    return sha1(data, usedforsecurity=False).digest()


def index_pack(pack: bytes, admit: Admit) -> bytes:
    """The index for a pack that holds the bases of all its deltas. Every object is checked."""
    if pack[:8] != b"PACK\0\0\0\2" or _checksum(memoryview(pack)[:-20]) != pack[-20:]:
        raise DamagedRepository("the pack is incomplete or corrupt")
    offsets: dict[str, int] = {}
    checks: dict[int, int] = {}

    def locate(oid: str) -> int:
        if oid not in offsets:
            raise MissingObject(oid)
        return offsets[oid]

    data = PackData(BytesReader(pack), "the pack", admit, locate)

    def each_offset() -> Iterator[int]:
        offset = 12
        for _ in range(int.from_bytes(pack[8:12])):
            code, _, content, end = data.entry(offset)
            checks[offset] = zlib.crc32(pack[offset:end])
            if code < _OFFSET_DELTA:
                data.remember(offset, (KINDS[code - 1], content))
            yield offset
            offset = end

    pending: Iterable[int] = each_offset()
    while pending:
        known, postponed = len(offsets), []
        for offset in pending:
            try:
                offsets[object_id(*data.object_at(offset))] = offset
            except MissingObject:
                postponed.append(offset)
        if postponed and known == len(offsets):
            raise DamagedRepository("the pack lacks the base of a delta")
        pending = postponed
    return _format_index({oid: (at, checks[at]) for oid, at in offsets.items()}, pack[-20:])


def _format_index(places: dict[str, tuple[int, int]], checksum: bytes) -> bytes:
    ordered, ends = sorted(places), [0] * 256
    for oid in ordered:
        ends[int(oid[:2], 16)] += 1
    for first in range(1, 256):
        ends[first] += ends[first - 1]
    if any(offset >> 31 for offset, _ in places.values()):
        raise DamagedRepository("a pack of more than 2 GiB cannot be stored")
    body = b"\377tOc\0\0\0\2" + struct.pack(">256L", *ends) + bytes.fromhex("".join(ordered))
    for field in (1, 0):
        body += struct.pack(f">{len(ordered)}L", *(places[oid][field] for oid in ordered))
    return body + checksum + _checksum(body + checksum)


def format_pack(objects: Iterable[tuple[str, str, bytes]]) -> tuple[bytes, bytes]:
    """A pack without deltas and its index, from the distinct id, kind and content of objects."""
    parts, places, offset = [], {}, 12
    for oid, kind, data in objects:
        head, size = bytearray([(KINDS.index(kind) + 1) << 4 | len(data) & 15]), len(data) >> 4
        while size:
            head[-1] |= 128
            head.append(size & 127)
            size >>= 7
        parts.append(entry := bytes(head) + zlib.compress(data, 1))
        places[oid] = offset, zlib.crc32(entry)
        offset += len(entry)
    body = b"".join([b"PACK", struct.pack(">LL", 2, len(parts)), *parts])
    checksum = _checksum(body)
    return body + checksum, _format_index(places, checksum)

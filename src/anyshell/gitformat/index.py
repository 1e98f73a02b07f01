"""The index, in versions 2 to 4 of gitformat-index(5)."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable
from hashlib import sha1
from typing import NamedTuple

from .errors import DamagedRepository, RepositoryError
from .files import decode, encode
from .objects import Item
from .packs import distance

ASSUME_UNCHANGED = 0x8000
SKIP_WORKTREE = 0x4000 << 16
INTENT_TO_ADD = 0x2000 << 16
_EXTENDED = 0x4000
_LONG_NAME = 0xFFF
_RECORD = struct.Struct(">LLLLLLLLLL20sH")
_SECOND = 1_000_000_000
_WORD = 0xFFFFFFFF
_FEATURES = {b"link": "a split index (core.splitIndex)", b"sdir": "a sparse index (index.sparse)"}


class IndexEntry(NamedTuple):
    mode: int
    oid: str
    size: int = 0
    mtime: int = 0
    """In nanoseconds. It is zero while the file has not been seen to match."""
    ctime: int = 0
    flags: int = 0
    identity: tuple[int, ...] = (0, 0, 0, 0)
    """The file's device, inode, owner and group."""

    @property
    def item(self) -> Item:
        return self.mode, self.oid


def in_order(paths: Iterable[str]) -> list[str]:
    """Sorted by their bytes, as Git has them."""
    ordered = sorted(paths)
    return ordered if "".join(ordered).isascii() else sorted(ordered, key=encode)


class Index:
    def __init__(self) -> None:
        self.entries: dict[str, IndexEntry] = {}
        """By path, those without a conflict. Change them through `set` and `remove`."""
        self.conflicts: dict[str, dict[int, IndexEntry]] = {}
        """By path and stage: 1 is the base, 2 ours and 3 theirs."""
        self.trees: dict[str, tuple[int, str]] = {}
        """For the directories ("" or "a/b/") whose tree is known: how many files, and its id."""
        self._records: dict[str, tuple[IndexEntry, bytes]] = {}
        """Entries as a file had them, so that writing costs only what has changed."""

    def copy(self) -> Index:
        twin = Index()
        twin._records = self._records
        twin.entries, twin.trees = self.entries.copy(), self.trees.copy()
        twin.conflicts = {path: stages.copy() for path, stages in self.conflicts.items()}
        return twin

    def __contains__(self, path: str) -> bool:
        return path in self.entries or path in self.conflicts

    def paths(self) -> list[str]:
        return in_order([*self.entries, *self.conflicts])

    def _outdate(self, path: str) -> None:
        end = len(path)
        while end >= 0 and self.trees:
            end = path.rfind("/", 0, end)
            self.trees.pop(path[: end + 1], None)

    def set(self, path: str, entry: IndexEntry) -> None:
        old = self.entries.get(path)
        if old is None or old[:2] != entry[:2] or (old.flags ^ entry.flags) & INTENT_TO_ADD:
            self._outdate(path)
        self.conflicts.pop(path, None)
        self.entries[path] = entry

    def remove(self, path: str) -> None:
        self._outdate(path)
        self.entries.pop(path, None)
        self.conflicts.pop(path, None)

    def set_conflict(self, path: str, items: Iterable[Item | None]) -> None:
        """`items` are the base's, ours and theirs."""
        self.remove(path)
        self.conflicts[path] = {n: IndexEntry(*item) for n, item in enumerate(items, 1) if item}

    @classmethod
    def parse(cls, data: bytes, poll: Callable[[], object] = lambda: None) -> Index:
        checksum = sha1(memoryview(data)[:-20], usedforsecurity=False).digest()
        if data[:4] != b"DIRC" or data[-20:] not in (checksum, bytes(20)):
            raise DamagedRepository("index file corrupt")
        index = cls()
        try:
            at = index._read_entries(data, poll)
            while at < len(data) - 20:
                name, size = struct.unpack_from(">4sL", data, at)
                if name == b"TREE":
                    index._read_trees(data[at + 8 : at + 8 + size])
                elif not name[:1].isupper():
                    feature = _FEATURES.get(name, f"the index extension {decode(name)!r}")
                    raise RepositoryError(f"{feature} is not supported")
                at += 8 + size
        except (struct.error, IndexError, ValueError):
            raise DamagedRepository("index file corrupt") from None
        return index

    def _read_entries(self, data: bytes, poll: Callable[[], object]) -> int:
        version, count = struct.unpack_from(">LL", data, 4)
        if not 2 <= version <= 4:
            raise DamagedRepository(f"bad index version {version}")
        at, name, entries, records = 12, b"", self.entries, self._records
        unpack, find, new = _RECORD.unpack_from, data.index, tuple.__new__
        for number in range(count):
            if not number & 1023:
                poll()
            c, c_ns, m, m_ns, device, inode, mode, uid, gid, size, oid, bits = unpack(data, at)
            first, start, flags = at, at + 62, bits & ASSUME_UNCHANGED
            if bits & _EXTENDED:
                flags |= int.from_bytes(data[start : start + 2]) << 16
                start += 2
            if version == 4:
                dropped, start = distance(data, start)
                at = find(0, start) + 1
                name = name[: len(name) - dropped] + data[start : at - 1]
                if len(name) > 1 << 16:
                    raise ValueError
            else:
                end = find(0, start)
                name = data[start:end]
                at += (end - at + 8) & ~7
            path = name.decode("utf-8", "surrogateescape")
            mtime, ctime = m * _SECOND + m_ns, c * _SECOND + c_ns
            fields = mode, oid.hex(), size, mtime, ctime, flags, (device, inode, uid, gid)
            if bits & 0x3000:
                self.conflicts.setdefault(path, {})[bits >> 12 & 3] = new(IndexEntry, fields)
            else:
                entry = entries[path] = new(IndexEntry, fields)
                if version == 2:
                    records[path] = entry, data[first:at]
        return at

    def _read_trees(self, data: bytes) -> None:
        at = 0
        expected = [""]  # the parent of each directory that is yet to come
        while at < len(data):
            middle = data.index(0, at)
            end = data.index(b"\n", middle)
            files, children = map(int, data[middle + 1 : end].split())
            path = f"{expected.pop()}{decode(data[at:middle])}/" if at else expected.pop()
            if len(expected) + children > len(data) or len(path) > 4096:
                raise ValueError
            expected += [path] * children
            at = end + 1
            if files >= 0:
                self.trees[path] = files, data[at : at + 20].hex()
                at += 20

    def format(self) -> bytes:
        """As version 2, or as version 3 if an entry has flags that need it."""
        parts, version, pack = list[bytes](), 2, _RECORD.pack
        entries, conflicts = self.entries, self.conflicts
        known, records = self._records.get, {}
        for path in self.paths():
            if (old := known(path)) and old[0] is entries.get(path):
                parts.append(old[1])
                records[path] = old
                continue
            name = path.encode("utf-8", "surrogateescape")
            stages = sorted(conflicts[path].items()) if path in conflicts else ((0, entries[path]),)
            for stage, (mode, oid, size, mtime, ctime, flags, identity) in stages:
                bits, tail = min(len(name), _LONG_NAME) | stage << 12 | flags & 0xFFFF, name
                if flags >> 16:
                    version, bits, tail = 3, bits | _EXTENDED, (flags >> 16).to_bytes(2) + name
                device, inode, uid, gid = identity
                record = pack(
                    ctime // _SECOND & _WORD, ctime % _SECOND,
                    mtime // _SECOND & _WORD, mtime % _SECOND,
                    device & _WORD, inode & _WORD, mode, uid, gid, size & _WORD,
                    bytes.fromhex(oid), bits,
                )  # fmt: skip
                parts.append(record + tail + bytes(8 - (62 + len(tail)) % 8))
                if not (stage or flags):
                    records[path] = entries[path], parts[-1]
        self._records = records
        head = struct.pack(">4sLL", b"DIRC", version, len(parts))
        if self.trees:
            trees = self._format_trees()
            parts += struct.pack(">4sL", b"TREE", len(trees)), trees
        body = head + b"".join(parts)
        return body + sha1(body, usedforsecurity=False).digest()

    def _format_trees(self) -> bytes:
        children: dict[str, list[str]] = {"": []}
        linked = {""}
        for path in self.trees:
            while path not in linked:
                linked.add(path)
                parent = path[: path.rfind("/", 0, -1) + 1]
                children.setdefault(parent, []).append(path)
                path = parent
        parts, pending = list[bytes](), [""]
        while pending:
            path = pending.pop()
            below = children.get(path, [])
            files, oid = self.trees.get(path, (-1, ""))
            name = path[path.rfind("/", 0, -1) + 1 : -1]
            parts += encode(f"{name}\0{files} {len(below)}\n"), bytes.fromhex(oid)
            pending += below
        return b"".join(parts)

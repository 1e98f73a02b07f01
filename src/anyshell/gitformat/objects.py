"""Commits, trees and tags as bytes, and the ids that name them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from hashlib import sha1
from typing import NamedTuple

from .errors import DamagedRepository
from .files import decode, encode

TREE, REGULAR, EXECUTABLE, SYMLINK, GITLINK = 0o40000, 0o100644, 0o100755, 0o120000, 0o160000
NO_OBJECT = "0" * 40
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
KINDS = ("commit", "tree", "blob", "tag")

Item = tuple[int, str]
"""What a name in a tree stands for: a mode and an object id."""

_RECORD_OR_REST = re.compile(rb"([0-7]{1,7}+ [^\0]++\0.{20})|.+", re.DOTALL)
_MODES = {b"%o" % mode: mode for mode in (TREE, REGULAR, EXECUTABLE, SYMLINK, GITLINK)}
_COMMIT = re.compile(
    rb"tree ([0-9a-f]{40})\n((?:parent [0-9a-f]{40}\n)*+)"
    rb"(?:author ([^\n]*)\n)?(?:committer ([^\n]*)\n)?"
)
_TAG = re.compile(rb"object ([0-9a-f]{40})\ntype (\w+)\ntag ([^\n]*)\n(?:tagger ([^\n]*)\n)?")
_PERSON = re.compile(r"([^<]*)<([^>]*)>(?:.*>)?\s*(?:([0-9]{1,19})\s*([-+][0-9]{1,6})?)?")
_STRICT_PERSON = re.compile(rb"[^<>\n\0]* <[^<>\n\0]*> (?:0|[1-9][0-9]{0,17}) [-+][0-9]{4}")
# The spellings under which macOS and Windows would find `.git`.
_UNSEEN = dict.fromkeys([*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070)])
_UNSEEN[0xFEFF] = None
_GIT_DIRECTORY = re.compile(r"(?is)(?:.*\\)?(?:\.git|git~1)[. ]*(?:[:\\].*)?")


def object_id(kind: str, data: bytes) -> str:
    digest = sha1(b"%b %d\0" % (kind.encode(), len(data)), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


class Person(NamedTuple):
    """Who did something, and when."""

    name: str
    email: str
    time: int
    zone: str
    """As `+0100`."""

    @classmethod
    def parse(cls, line: str) -> Person:
        found = _PERSON.match(line)
        if found is None:
            return cls(line.strip(), "", 0, "+0000")
        return cls(found[1].strip(), found[2], int(found[3] or 0), found[4] or "+0000")

    @property
    def offset(self) -> int:
        """Seconds east of Greenwich."""
        hours, minutes = divmod(abs(int(self.zone)), 100)
        return (hours * 3600 + minutes * 60) * (-1 if self.zone[0] == "-" else 1)

    def __str__(self) -> str:
        return f"{self.name} <{self.email}> {self.time} {self.zone}"


class Commit:
    """A commit, of which only what a walk needs is parsed at once."""

    __slots__ = ("_author", "_committer", "data", "oid", "parents", "time", "tree")

    def __init__(self, oid: str, data: bytes) -> None:
        found = _COMMIT.match(data)
        if found is None:
            raise DamagedRepository(f"bad tree pointer in commit {oid}")
        tree, parents, self._author, self._committer = found.groups(b"")
        self.oid = oid
        self.data = data
        self.tree: str = tree.decode()
        self.parents: list[str] = parents.decode().split()[1::2]
        stamp = self._committer.rpartition(b"> ")[2].partition(b" ")[0]
        self.time = int(stamp) if stamp.isdigit() and len(stamp) < 20 else 0
        """When it was committed."""

    @property
    def encoding(self) -> str:
        """That of its message, if it names one."""
        start = self.data.find(b"\nencoding ", 0, max(0, self.data.find(b"\n\n")))
        return (
            decode(self.data[start + 10 : self.data.index(b"\n", start + 1)]) if start > 0 else ""
        )

    def _text(self, data: bytes) -> str:
        if b"\nencoding " in self.data:
            try:
                return data.decode(self.encoding)
            except (LookupError, ValueError):
                pass
        return decode(data)

    @property
    def author(self) -> Person:
        return Person.parse(self._text(self._author))

    @property
    def committer(self) -> Person:
        return Person.parse(self._text(self._committer))

    @property
    def message(self) -> str:
        return self._text(self.data.partition(b"\n\n")[2])

    @staticmethod
    def format(
        tree: str, parents: list[str], author: Person, committer: Person, message: str
    ) -> bytes:
        links = "".join(f"parent {parent}\n" for parent in parents)
        return encode(f"tree {tree}\n{links}author {author}\ncommitter {committer}\n\n{message}")


class Tag(NamedTuple):
    """An annotated tag."""

    target: str
    kind: str
    name: str
    tagger: Person | None
    message: str

    @classmethod
    def parse(cls, oid: str, data: bytes) -> Tag:
        found = _TAG.match(data)
        if found is None:
            raise DamagedRepository(f"bad tag {oid}")
        target, kind, name, tagger = map(decode, found.groups(b""))
        message = decode(data.partition(b"\n\n")[2])
        return cls(target, kind, name, Person.parse(tagger) if tagger else None, message)

    def format(self) -> bytes:
        head = f"object {self.target}\ntype {self.kind}\ntag {self.name}\ntagger {self.tagger}\n"
        return encode(f"{head}\n{self.message}")


def tree_records(data: bytes) -> list[bytes]:
    """A tree's entries, still as bytes, which is enough to compare two trees."""
    records: list[bytes] = _RECORD_OR_REST.findall(data)
    if records and not records[-1]:
        raise DamagedRepository("malformed tree object")
    return records


def find_record(data: bytes, name: str) -> Item | None:
    """One entry of a tree, without parsing the others."""
    needle = b" %b\0" % encode(name)
    if (at := data.find(needle)) >= 0:
        end = at + len(needle)
        for start in (at - 6, at - 5):
            mode = _MODES.get(data[start:at])
            if (
                mode
                and end + 20 <= len(data)
                and (start == 0 or (start > 21 and not data[start - 21]))
            ):
                return mode, data[end : end + 20].hex()
        return parse_tree(data).get(name)
    return None


def parse_record(record: bytes) -> tuple[str, Item]:
    digits, _, name = record[:-21].partition(b" ")
    mode = _MODES.get(digits) or _usual_mode(int(digits, 8))
    return name.decode("utf-8", "surrogateescape"), (mode, record[-20:].hex())


def _usual_mode(mode: int) -> int:
    """Early versions of Git stored more permission bits."""
    kind = mode & 0o170000
    if kind == 0o100000:
        return EXECUTABLE if mode & 0o100 else REGULAR
    return kind if kind in (TREE, SYMLINK) else GITLINK


def parse_tree(data: bytes) -> dict[str, Item]:
    return dict(map(parse_record, tree_records(data)))


def format_tree(items: Mapping[str, Item]) -> bytes:
    ordered = sorted(
        (encode(name + "/" if mode == TREE else name), mode, oid)
        for name, (mode, oid) in items.items()
    )
    return b"".join(
        b"%o %b\0%b" % (mode, name[:-1] if mode == TREE else name, bytes.fromhex(oid))
        for name, mode, oid in ordered
    )


def is_safe_name(name: str) -> bool:
    """Whether a checkout may create this name: not `..`, nor `.git` in any spelling."""
    if name in ("", ".", "..") or "/" in name:
        return False
    return not _GIT_DIRECTORY.fullmatch(name if name.isascii() else name.translate(_UNSEEN))


def check_object(kind: str, data: bytes) -> list[tuple[str, str]]:
    """The kind and id of each object that this one names, apart from submodules' commits.

    Raises `DamagedRepository` unless it is well formed and safe to check out.
    """
    if kind == "blob":
        return []
    if kind == "tree":
        items = parse_tree(data)
        if format_tree(items) != data:
            raise DamagedRepository("a tree has repeated or unsorted names, or a bad mode")
        for name, (mode, oid) in items.items():
            if not is_safe_name(name) or (mode == SYMLINK and name.lower() == ".gitmodules"):
                raise DamagedRepository(f"a tree holds the name {name!r}")
            if oid == NO_OBJECT:
                raise DamagedRepository(f"a tree has no object for {name!r}")
        named = (item for item in items.values() if item[0] != GITLINK)
        return [("tree" if mode == TREE else "blob", oid) for mode, oid in named]
    oid = object_id(kind, data)
    found = (_COMMIT if kind == "commit" else _TAG).match(data)
    if kind not in KINDS or found is None or b"\0" in data:
        raise DamagedRepository(f"{kind} {oid} is malformed")
    people = found.groups(b"")[2 if kind == "commit" else 3 :]
    if not all(map(_STRICT_PERSON.fullmatch, people)):
        raise DamagedRepository(f"{kind} {oid} has a malformed name, address or date")
    if kind == "tag":
        return [(found[2].decode(), found[1].decode())]
    commit = Commit(oid, data)
    return [("tree", commit.tree), *(("commit", parent) for parent in commit.parents)]

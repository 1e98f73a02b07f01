"""A repository's objects, loose and packed."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator
from posixpath import join, normpath

from .errors import DamagedRepository, MissingObject, RepositoryError
from .files import Files, decode
from .objects import (
    EMPTY_TREE,
    GITLINK,
    TREE,
    Commit,
    Item,
    Tag,
    find_record,
    object_id,
    parse_record,
    parse_tree,
    tree_records,
)
from .packs import Admit, Object, Pack

LARGEST_OBJECT = 256 << 20
_MOST_ALTERNATES = 16
_LONGEST_TAG_CHAIN = 100
_MOST_CACHED = 50_000
_HEADER = re.compile(rb"(blob|tree|commit|tag) ([0-9]{1,19})\0")
_LOOSE_NAME = re.compile(r"[0-9a-f]{38}")


def admit_usual(size: int) -> None:
    if size > LARGEST_OBJECT:
        raise RepositoryError(f"an object of {size} bytes is past the limit of {LARGEST_OBJECT}")


class ObjectStore:
    """`admit` hears the size of each object before it is inflated, and may raise."""

    def __init__(self, files: Files, directory: str, admit: Admit = admit_usual) -> None:
        self.directory = directory
        self.admit = admit
        self.shallow: set[str] = set()
        """Commits whose parents were never fetched. `commit` gives them none."""
        self.replacements: dict[str, str] = {}
        """For a commit, the one whose content `commit` gives it, as git-replace(1) has it."""
        self._files = files
        self._directories: list[str] = []
        self._packs: list[Pack] | None = None
        self._listed: dict[str, list[str]] = {}
        self._commits: dict[str, Commit] = {}
        self._trees: dict[str, dict[str, Item]] = {}
        self._children: dict[tuple[str, str], Item | None] = {}
        self._compared: dict[str, frozenset[bytes]] = {}
        self._held: dict[str, Object] = {}

    def close(self) -> None:
        """Closes the packs. The next read looks for them anew."""
        for pack in self._packs or ():
            pack.close()
        self._packs = None
        self._listed.clear()

    @property
    def directories(self) -> list[str]:
        """Its own and those that it borrows from."""
        if not self._directories:
            found = self._directories = [self.directory]
            for directory in found:
                listed = self._files.read(f"{directory}/info/alternates") or b""
                for line in decode(listed).splitlines():
                    other = normpath(join(directory, line))
                    if line[:1] != "#" and other not in found and len(found) < _MOST_ALTERNATES:
                        found.append(other)
        return self._directories

    @property
    def packs(self) -> list[Pack]:
        if self._packs is None:
            self._packs = []
            for directory in self.directories:
                names = self._files.list(f"{directory}/pack")
                for name in names:
                    if name.endswith(".idx") and f"{name[:-4]}.pack" in names:
                        stem = f"{directory}/pack/{name[:-4]}"
                        self._packs.append(Pack(self._files, stem, self.admit))
            self._packs.sort(key=lambda pack: -pack.count)
        return self._packs

    def read(self, oid: str) -> Object:
        """The kind and content. Raises `MissingObject`."""
        if oid in self._held:
            return self._held[oid]
        name = bytes.fromhex(oid)
        for pack in self.packs:
            if (offset := pack.offset_of(name)) is not None:
                return pack.object_at(offset)
        for directory in self.directories:
            path = f"{directory}/{oid[:2]}/{oid[2:]}"
            if (stored := self._files.read(path)) is not None:
                return self._inflate(stored, oid, path)
        if oid == EMPTY_TREE:
            return "tree", b""
        raise MissingObject(oid)

    def _inflate(self, stored: bytes, oid: str, path: str) -> Object:
        stream = zlib.decompressobj()
        try:
            start = stream.decompress(stored, 4096)
            if header := _HEADER.match(start):
                size, data = int(header[2]), start[header.end() :]
                self.admit(size)
                if not stream.eof and len(data) <= size:
                    data += stream.decompress(stream.unconsumed_tail, size + 1 - len(data))
                if stream.eof and len(data) == size:
                    return header[1].decode(), data
        except zlib.error:
            pass
        raise DamagedRepository(f"loose object {oid} (stored in {path}) is corrupt")

    def __contains__(self, oid: str) -> bool:
        return oid in self._held or self.is_stored(oid) or oid == EMPTY_TREE

    def is_stored(self, oid: str) -> bool:
        name = bytes.fromhex(oid)
        return any(pack.offset_of(name) is not None for pack in self.packs) or any(
            self._files.exists(f"{directory}/{oid[:2]}/{oid[2:]}") for directory in self.directories
        )

    def write(self, kind: str, data: bytes) -> str:
        """Stores it as a loose object unless it is there already, and returns its id."""
        oid = object_id(kind, data)
        if not self.is_stored(oid):
            stored = zlib.compress(b"%b %d\0%b" % (kind.encode(), len(data), data), 1)
            self._files.write(f"{self.directory}/{oid[:2]}/{oid[2:]}", stored, 0o444)
            self._listed.pop(oid[:2], None)
        return oid

    def hold(self, kind: str, data: bytes) -> str:
        """As `write`, but the object is only kept in memory."""
        oid = object_id(kind, data)
        self._held[oid] = kind, data
        return oid

    def add_pack(self, pack: bytes, index: bytes) -> None:
        stem = f"{self.directory}/pack/pack-{pack[-20:].hex()}"
        self._files.write(f"{stem}.pack", pack, 0o444)
        self._files.write(f"{stem}.idx", index, 0o444)
        self.close()

    def loose_ids(self, start: str) -> list[str]:
        """The loose objects whose ids begin with these two digits."""
        if not self._listed:
            present = {name for each in self.directories for name in self._files.list(each)}
            self._listed = {f"{n:02x}": [] for n in range(256) if f"{n:02x}" not in present}
        if start not in self._listed:
            self._listed[start] = [
                start + name
                for directory in self.directories
                for name in self._files.list(f"{directory}/{start}")
                if _LOOSE_NAME.fullmatch(name)
            ]
        return self._listed[start]

    def ids(self, prefix: str) -> set[str]:
        """Every id that begins with `prefix`, which has at least two digits."""
        found = {oid for oid in self.loose_ids(prefix[:2]) if oid.startswith(prefix)}
        for pack in self.packs:
            found.update(pack.ids(prefix))
        return found

    def content(self, oid: str, kind: str) -> bytes:
        found, data = self.read(oid)
        if found != kind:
            raise DamagedRepository(f"object {oid} is a {found}, not a {kind}")
        return data

    def blob(self, oid: str) -> bytes:
        return self.content(oid, "blob")

    def kind(self, oid: str) -> str:
        return "commit" if oid in self._commits else self.read(oid)[0]

    def commit(self, oid: str) -> Commit:
        commit = self._commits.get(oid)
        if commit is None:
            if len(self._commits) > _MOST_CACHED:
                self._commits.clear()
            commit = self._commits[oid] = Commit(
                oid, self.content(self.replacements.get(oid, oid), "commit")
            )
            if oid in self.shallow:
                commit.parents = []
        return commit

    def forget_commits(self) -> None:
        """For after `shallow` has changed."""
        self._commits.clear()

    def tag(self, oid: str) -> Tag:
        return Tag.parse(oid, self.content(oid, "tag"))

    def peel(self, oid: str) -> tuple[str, str]:
        """The kind and id of what is left once tags are followed."""
        for _ in range(_LONGEST_TAG_CHAIN):
            if (kind := self.kind(oid)) != "tag":
                return kind, oid
            oid = self.tag(oid).target
        raise DamagedRepository(f"tag {oid} leads only to tags")

    def tree(self, oid: str) -> dict[str, Item]:
        """Its entries in their order. The result is shared, so do not change it."""
        items = self._trees.get(oid)
        if items is None:
            if len(self._trees) > _MOST_CACHED // 10:
                self._trees.clear()
            items = self._trees[oid] = parse_tree(self.content(oid, "tree"))
        return items

    def child(self, tree: str, name: str) -> Item | None:
        key = tree, name
        if key not in self._children:
            if len(self._children) > _MOST_CACHED:
                self._children.clear()
            self._children[key] = find_record(self.content(tree, "tree"), name)
        return self._children[key]

    def _records(self, tree: str) -> frozenset[bytes]:
        """A walk compares each tree twice: with its child's, and later with its parent's."""
        records = self._compared.pop(tree, None)
        if records is None:
            if len(self._compared) > _MOST_CACHED // 10:
                self._compared.clear()
            data = b"" if tree == EMPTY_TREE else self.content(tree, "tree")
            records = self._compared[tree] = frozenset(tree_records(data))
        return records

    def differing(self, old: str, new: str) -> dict[str, list[Item | None]]:
        """The names that differ between two trees, with what each has for them."""
        found: dict[str, list[Item | None]] = {}
        if old != new:
            before, after = self._records(old), self._records(new)
            for side, records in enumerate((before - after, after - before)):
                for name, item in map(parse_record, records):
                    found.setdefault(name, [None, None])[side] = item
        return found

    def files(self, tree: str, prefix: str = "") -> Iterator[tuple[str, Item]]:
        """Every path below a tree that is not itself a tree, in Git's order."""
        stack = [(prefix, iter(self.tree(tree).items()))]
        while stack:
            self.admit(0)
            prefix, items = stack[-1]
            for name, item in items:
                if item[0] == TREE:
                    check_depth(prefix)
                    stack.append((f"{prefix}{name}/", iter(self.tree(item[1]).items())))
                    break
                yield prefix + name, item
            else:
                stack.pop()

    def reachable(self, tips: Iterable[str], known: set[str]) -> Iterator[tuple[str, str, bytes]]:
        """The id, kind and content of all that `tips` lead to, up to `known`, which grows."""
        pending = list(tips)
        while pending:
            self.admit(0)
            if (oid := pending.pop()) in known:
                continue
            known.add(oid)
            kind, data = self.read(oid)
            yield oid, kind, data
            if kind == "tree":
                pending += [named for mode, named in parse_tree(data).values() if mode != GITLINK]
            elif kind == "commit":
                commit = self.commit(oid)
                pending += [*commit.parents, commit.tree]
            elif kind == "tag":
                pending.append(Tag.parse(oid, data).target)


def check_depth(prefix: str) -> None:
    """Only a forged tree can hold itself, and this is how that shows."""
    if len(prefix) > 4096:
        raise DamagedRepository("trees are nested too deeply")

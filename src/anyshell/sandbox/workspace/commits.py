"""Brings a sandbox's commits to the host: checked objects and a branch, and nothing else."""

from __future__ import annotations

import heapq
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import count

from anyshell.gitformat import (
    GITLINK,
    TREE,
    Commit,
    DamagedRepository,
    Index,
    IndexEntry,
    Item,
    MissingObject,
    ObjectStore,
    Refs,
    Repository,
    RepositoryError,
    check_object,
    object_id,
    parse_tree,
)
from anyshell.gitformat.host import HostFiles
from anyshell.gitformat.packs import format_pack
from anyshell.gitformat.repository import git_directory, is_git_directory
from anyshell.sandbox import host_tree
from anyshell.sandbox.cancellation import raise_if_cancelled
from anyshell.sandbox.trees import below
from anyshell.sandbox.versions import Version

from .journal import give_to_owner_of

NAMESPACE = "anyshell"
_HEADS = "refs/heads/"
_MOST_BYTES = 8 << 30
_PACK_BYTES = 64 << 20
_MOST_LOOSE = 100
_CLOCK_SKEW = 86_400
_CONFIG = b"[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n"


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content = content

    def read(self, size: int, offset: int) -> bytes:
        return self._content[offset : offset + size]

    def close(self) -> None:
        pass


class _Written:
    """`Files`, below "git", over what the sandbox wrote in one Git folder."""

    def __init__(self, versions: Mapping[str, Version]) -> None:
        self._versions = {f"git/{path}": version for path, version in versions.items()}

    def read(self, path: str) -> bytes | None:
        return self._versions[path].data if path in self._versions else None

    def open(self, path: str) -> _Reader:
        return _Reader(self._versions[path].data)

    def list(self, path: str) -> dict[str, bool]:
        prefix = path.rstrip("/") + "/"
        inner = (it[len(prefix) :].partition("/") for it in self._versions if it.startswith(prefix))
        return {name: bool(slash) for name, slash, _ in inner}

    def exists(self, path: str) -> bool:
        return path in self._versions

    def write(self, path: str, data: bytes, mode: int = 0o666) -> None:
        raise NotImplementedError

    def remove(self, path: str) -> None:
        raise NotImplementedError


class _OwnersFiles(HostFiles):
    """What root writes in a user's repository must be the user's, or their Git would fail."""

    def _make_folder(self, path: str) -> None:
        if not os.path.isdir(path):
            self._make_folder(os.path.dirname(path))
            with suppress(FileExistsError):
                os.mkdir(path)
            give_to_owner_of(os.path.dirname(path), path)

    def write(self, path: str, data: bytes, mode: int = 0o666) -> None:
        self._make_folder(folder := os.path.dirname(path))
        with host_tree.replacing(path) as draft:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(data)
            give_to_owner_of(folder, draft)


def host_repository(root: str, directory: str) -> Repository | None:
    """The host's own repository that a Git folder of the sandbox is a copy of."""
    files, real = _OwnersFiles(), below(root, directory)
    if os.path.realpath(os.path.dirname(real)) != os.path.dirname(real):
        return None
    found = git_directory(files, os.path.dirname(real)) if real.endswith("/.git") else real
    return Repository(files, found) if found and is_git_directory(files, found) else None


def start_repository(directory: str) -> Repository:
    """An empty one, with no hooks and none of the sandbox's settings."""
    files = _OwnersFiles()
    files.write(f"{directory}/config", _CONFIG)
    files.write(f"{directory}/objects/info/packs", b"\n")
    return Repository(files, directory)


def _is_ancestor(objects: ObjectStore, oid: str, tips: set[str]) -> bool:
    if oid in tips:
        return True
    oldest = objects.commit(oid).time - _CLOCK_SKEW
    queue: list[tuple[int, str]] = []
    seen, pending = set(tips), list(tips)
    while True:
        raise_if_cancelled()
        for each in pending:
            with suppress(MissingObject):
                kind, commit = objects.peel(each)
                if kind == "commit" and (time := objects.commit(commit).time) >= oldest:
                    heapq.heappush(queue, (-time, commit))
        if not queue:
            return False
        if (commit := heapq.heappop(queue)[1]) == oid:
            return True
        pending = [parent for parent in objects.commit(commit).parents if parent not in seen]
        seen.update(pending)


class Delivery:
    """From what the sandbox wrote in a Git folder, to a repository of the host's."""

    def __init__(self, written: Mapping[str, Version]) -> None:
        files = _Written(written)
        self._objects = ObjectStore(files, "git/objects")
        self._shallow = os.fsdecode(files.read("git/shallow") or b"").split()
        refs = Refs(files, "git", "git")
        self.tips = {name[len(_HEADS) :]: oid for name, oid in refs.all(_HEADS).items()}
        """By branch. Commits on no branch go by the name `detached`."""
        self._head, oid = refs.follow("HEAD")
        if self._head == "HEAD" and oid and oid not in self.tips.values():
            name = next(it for n in count() if (it := f"detached{n or ''}") not in self.tips)
            self.tips[name], self._head = oid, _HEADS + name

    def new_tips(self, host: Repository | None) -> dict[str, str]:
        """Those that no ref of the host's leads to."""
        if host is None:
            return self.tips
        known = {*host.refs.all().values(), *filter(None, [host.refs.get("HEAD")])}

        def is_home(oid: str) -> bool:
            there = oid in host.objects and host.objects.kind(oid) == "commit"
            return there and _is_ancestor(host.objects, oid, known)

        return {name: oid for name, oid in self.tips.items() if not is_home(oid)}

    def _read(self, host: ObjectStore, oid: str, kind: str) -> bytes:
        """What the sandbox has under an id is not taken on trust."""
        raise_if_cancelled()
        if oid in host:
            return host.content(oid, kind)
        data = self._objects.content(oid, kind)
        if object_id(kind, data) != oid:
            raise DamagedRepository(f"object {oid} does not match its id")
        check_object(kind, data)
        return data

    def _new_commits(self, host: ObjectStore, tip: str) -> list[Commit]:
        """Parents first."""
        found: dict[str, Commit] = {}
        ordered, pending = [], [(tip, False)]
        while pending:
            oid, has_parents = pending.pop()
            if has_parents:
                ordered.append(found[oid])
            elif oid in host:
                host.commit(oid)
            elif oid not in found:
                found[oid] = commit = Commit(oid, self._read(host, oid, "commit"))
                commit.parents = [] if oid in host.shallow else commit.parents
                pending += [(oid, True), *((parent, False) for parent in commit.parents)]
        return ordered

    def _contents(self, host: ObjectStore, commits: list[Commit]) -> Iterator[tuple[str, str, int]]:
        """The id, kind and size of each tree and blob that a commit has and its parents lack."""
        roots = {commit.oid: commit.tree for commit in commits}
        seen: set[Item] = set()
        for commit in commits:
            olds = [roots.get(parent) or host.commit(parent).tree for parent in commit.parents]
            pending = [(commit.tree, olds)] * (commit.tree not in olds)
            while pending:
                tree, olds = pending.pop()
                yield tree, "tree", len(data := self._read(host, tree, "tree"))
                before = [parse_tree(self._read(host, old, "tree")) for old in olds]
                for name, item in parse_tree(data).items():
                    were = [items[name] for items in before if name in items]
                    if item in were or item in seen or item[0] == GITLINK:
                        continue
                    seen.add(item)
                    if item[0] == TREE:
                        pending.append((item[1], [oid for mode, oid in were if mode == TREE]))
                    else:
                        yield item[1], "blob", len(self._read(host, item[1], "blob"))

    def _copy(self, host: ObjectStore, tip: str) -> None:
        """Checks everything first. A commit is written after all that it needs."""
        commits, size = self._new_commits(host, tip), 0
        wanted: dict[str, str] = {}
        for oid, kind, length in self._contents(host, commits):
            if (size := size + length) > _MOST_BYTES:
                raise RepositoryError(f"its commits hold more than {_MOST_BYTES >> 30} GiB")
            wanted[oid] = kind
        wanted |= {commit.oid: "commit" for commit in commits}
        batch: list[tuple[str, str, bytes]] = []
        size = 0
        for oid, kind in wanted.items():
            batch.append((oid, kind, data := self._read(host, oid, kind)))
            if (size := size + len(data)) > _PACK_BYTES:
                _store(host, batch)
                batch, size = [], 0
        _store(host, batch)

    def bring(self, host: Repository, name: str) -> str:
        """Returns the host's branch. It is a new one, or one of ours that only moves forward."""
        tip = self.tips[name]
        self._copy(host.objects, tip)
        in_use = _checked_out(host)
        separator = "-" if host.refs.stored(_HEADS + NAMESPACE) else "/"
        own_name = name.removeprefix(f"{NAMESPACE}/")
        for number in count(1):
            suffixed = f"{own_name.replace('/', '-')}-{number}"
            branch = NAMESPACE + separator + (own_name if number == 1 else suffixed)
            ref = _HEADS + branch
            if (old := host.refs.stored(ref)) is None:
                free = not host.refs.clash(ref) and not host.refs.is_broken(ref)
            else:
                free = not old.startswith("ref:") and _is_ancestor(host.objects, old, {tip})
            if free and ref not in in_use:
                break
        host.refs.set(ref, tip)
        return branch

    def found(self, host: Repository, is_hidden: Callable[[str], bool]) -> None:
        """Fills an empty repository. Its branches keep their names, as it has no others."""
        host.objects.shallow.update(self._shallow)
        for name, tip in self.tips.items():
            self._copy(host.objects, tip)
            host.refs.set(_HEADS + name, tip)
        if cut := [oid for oid in self._shallow if len(oid) == 40 and _is_in(host.objects, oid)]:
            host.files.write(f"{host.directory}/shallow", os.fsencode("\n".join([*cut, ""])))
        current = self._head.removeprefix(_HEADS)
        current = current if current in self.tips else next(iter(self.tips))
        host.refs.set("HEAD", f"ref: {_HEADS}{current}")
        index, tree = Index(), host.objects.commit(self.tips[current]).tree
        for number, (path, item) in enumerate(host.objects.files(tree)):
            if number > 2_000_000:
                raise RepositoryError("its last commit has more than 2,000,000 files")
            if not is_hidden(path):  # or it would count as tracked, and be shown from now on
                index.entries[path] = IndexEntry(*item)
        host.files.write(f"{host.directory}/index", index.format())


def _is_in(objects: ObjectStore, oid: str) -> bool:
    return set(oid) <= set("0123456789abcdef") and oid in objects


def _store(host: ObjectStore, objects: list[tuple[str, str, bytes]]) -> None:
    if len(objects) > _MOST_LOOSE:
        host.add_pack(*format_pack(objects))
    else:
        for _, kind, data in objects:
            host.write(kind, data)


def _checked_out(host: Repository) -> set[str]:
    linked = (f"{host.common}/worktrees/{it}" for it in host.files.list(f"{host.common}/worktrees"))
    return {Refs(host.files, it, host.common).follow("HEAD")[0] for it in [host.common, *linked]}

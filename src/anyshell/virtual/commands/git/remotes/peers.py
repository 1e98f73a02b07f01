"""Another repository, and getting objects from it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Protocol

from anyshell.gitformat import GITLINK, DamagedRepository, ObjectStore, Repository, object_id
from anyshell.gitformat.packs import format_pack

from ..core.session import Git

_FEWEST_FOR_A_PACK = 100


class Peer(Protocol):
    refs: dict[str, str]
    """With HEAD, and with `NAME^{}` for what an annotated tag leads to."""
    head: str | None
    """The ref that its HEAD points to."""

    def send(self, git: Git, wanted: list[str], depth: int) -> set[str]:
        """Stores all that the objects lead to, or so many commits of it. Gives the shallow ones."""


def copy_objects(
    source: ObjectStore, target: ObjectStore, tips: Iterable[str], depth: int = 0
) -> set[str]:
    """Gives the commits that are left without their parents."""
    level = list(dict.fromkeys(tips))
    seen, found, shallow = set(level), [], set()
    others: list[str] = []
    steps = 0
    while level:
        steps, parents = steps + 1, []
        for oid in level:
            is_known = oid in target
            if is_known and not target.shallow:
                continue
            kind, data = source.read(oid)
            if kind == "tag":
                level.append(source.tag(oid).target)
            elif kind != "commit":
                others.append(oid)
                continue
            else:
                commit = source.commit(oid)
                others.append(commit.tree)
                if oid in source.shallow or steps == depth:
                    shallow.add(oid)
                elif depth or oid not in target.shallow:
                    target.shallow.discard(oid)
                    parents += commit.parents
            found += [(oid, kind, data)] * (not is_known)
        level = [oid for oid in dict.fromkeys(parents) if oid not in seen]
        seen.update(level)
    while others:
        if (oid := others.pop()) not in seen and not target.is_stored(oid):
            seen.add(oid)
            kind, data = source.read(oid)
            found.append((oid, kind, data))
            if kind == "tree":
                others += [it for mode, it in source.tree(oid).values() if mode != GITLINK]
    found = list({each[0]: each for each in found}.values())
    for oid, kind, data in found:
        if object_id(kind, data) != oid:
            raise DamagedRepository(f"the remote's object {oid} does not match its id")
    if len(found) >= _FEWEST_FOR_A_PACK:
        target.add_pack(*format_pack(found))
    else:
        for _, kind, data in reversed(found):
            target.write(kind, data)
    return shallow


class LocalPeer:
    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        name, oid = repo.refs.follow("HEAD")
        self.head = None if name == "HEAD" else name
        self.refs = {"HEAD": oid} if oid else {}
        for ref, oid in repo.refs.all().items():
            self.refs[ref] = oid
            if ref.startswith("refs/tags/") and (end := repo.objects.peel(oid)[1]) != oid:
                self.refs[f"{ref}^{{}}"] = end

    def send(self, git: Git, wanted: list[str], depth: int) -> set[str]:
        return copy_objects(self.repo.objects, git.objects, wanted, depth)


def without_login(url: str) -> str:
    return re.sub("(?<=://)[^/]*@", "", url)

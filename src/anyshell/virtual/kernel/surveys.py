"""Checks thousands of files at once against how they looked before."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from stat import S_IFDIR

from .filesystem import FileSystem
from .nodes import Directory, Node, Stat
from .process import Process
from .stores import Looks, Stored

_BATCH = 2048


def looks_of(status: Stat) -> Looks:
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _one_by_one(process: Process, top: Node, paths: Sequence[str]) -> list[Looks | None]:
    files = process.kernel.files
    folders: dict[str, Node | None] = {"": top}

    def find(path: str) -> Node | None:
        folder, _, name = path.rpartition("/")
        if folder not in folders:
            process.check()
            folders[folder] = find(folder)
        above = folders[folder]
        node = above.lookup(name) if above is not None and above.kind == S_IFDIR else None
        return node and files.current(node)

    found: list[Looks | None] = []
    for path in paths:
        try:
            node = find(path)
            is_layered = type(node) is Directory and node.lower is not None
            found.append(None if node is None or is_layered else looks_of(node.stat()))
        except OSError:
            found.append(None)
    return found


def _in_memory(files: FileSystem, top: Node, lower: Stored, paths: Sequence[str]) -> set[int]:
    """The places of the paths at which memory covers the store."""
    places: set[int] = set()
    pending = [("", top)]
    while pending:
        prefix, directory = pending.pop()
        for name, child in directory.children.items() if isinstance(directory, Directory) else ():
            path, node = prefix + name, child and files.current(child)
            at = bisect_left(paths, path)
            places.update([at] * (paths[at : at + 1] == [path]))
            below = node.lower if type(node) is Directory else node
            is_own = isinstance(below, Stored) and below.store is lower.store
            if (
                node
                and isinstance(below, Stored)
                and is_own
                and below.path == f"{lower.path}/{path}"
            ):
                pending.append((f"{path}/", node))
            else:
                places.update(range(bisect_left(paths, f"{path}/"), bisect_left(paths, f"{path}0")))
    return places


def differing(
    process: Process, folder: str, paths: list[str], expected: list[Looks | None]
) -> list[int]:
    """The places of those paths below a folder that may not look as expected.

    The paths are sorted, and free of `..`. On a mounted folder a link on the way to one may go
    unnoticed, so check their folders too. Nothing is told of a file but that it is as it was.
    """
    top = process._node(folder)
    lower = top.lower if type(top) is Directory else top
    places: list[int] = []
    singly: Sequence[int] = range(len(paths))
    if isinstance(lower, Stored) and lower.store.surveys and lower.is_still_there():
        covered = _in_memory(process.kernel.files, top, lower, paths)
        for start in range(0, len(paths), _BATCH):
            process.check()
            part = slice(start, start + _BATCH)
            found = lower.store.survey(lower.path, paths[part], expected[part])
            places += [start + at for at in found if start + at not in covered]
        singly = list(covered)
    seen = _one_by_one(process, top, [paths[at] for at in singly])
    places += [at for at, it in zip(singly, seen, strict=True) if it != expected[at] or not it]
    return sorted(places)

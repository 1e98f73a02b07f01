"""Makes a folder of a sandbox hold given files, through the runtime interface alone."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping

from ..job import Job
from ..runtime import Runtime
from ..session import quote
from ..trees import TreeEntry, below
from ..versions import Version
from .applying import as_entry
from .history import History, is_within, shared_below

_MOVED_AT_ONCE = 200


def own_tree(runtime: Runtime, entries: Iterable[TreeEntry]) -> Iterator[TreeEntry]:
    """The entries of a workspace, less those in mounts that belong to the host."""
    shared = shared_below(runtime, runtime.workdir)
    return (it for it in entries if not any(is_within(it.path, mount) for mount in shared))


def put(runtime: Runtime, root: str, versions: Mapping[str, Version | None]) -> None:
    """Sets each path below `root` to a version, or removes it."""
    entries = {"": TreeEntry("", "directory", 0o755, 0)}
    removed: set[str] = set()
    for path, version in sorted(versions.items()):
        kind = None if path.rpartition("/")[0] in removed else _kind(runtime, below(root, path))
        if version is None or version.kind != kind:
            removed.add(path)
            if kind is not None:
                runtime.remove(below(root, path))
        if version is None:
            continue
        entries[path] = as_entry(path, version)
        while (path := path.rpartition("/")[0]) not in entries:
            try:
                found = runtime.stat(below(root, path), False)
                entries[path] = TreeEntry(path, "directory", found.mode, int(found.mtime * 1e9))
            except FileNotFoundError:
                entries[path] = TreeEntry(path, "directory", 0o755, version.mtime_ns)
    runtime.write_tree(root, (entries[path] for path in sorted(entries)))


def _kind(runtime: Runtime, path: str) -> str | None:
    try:
        return runtime.stat(path, False).kind
    except (FileNotFoundError, NotADirectoryError):
        return None


def replace_workspace(runtime: Runtime, entries: Iterable[TreeEntry]) -> None:
    """The new tree is written aside first, so a failure such as a full disk loses nothing."""
    workdir = runtime.workdir
    stage = below(workdir, f".anyshell-{os.urandom(8).hex()}")
    runtime.make_dir(stage)
    try:
        runtime.write_tree(stage, own_tree(runtime, entries))
    except BaseException:
        runtime.remove(stage)
        raise
    _swap(runtime, workdir, stage)
    runtime.remove(stage)


def _swap(runtime: Runtime, folder: str, stage: str) -> None:
    """Moves the staged files in. A mount cannot be moved, so it is entered or left alone."""
    modes = {mount.target: mount.mode for mount in runtime.mounts}
    fixed = set()
    for entry in runtime.list_dir(folder):
        path = below(folder, entry.name)
        if any(is_within(target, path) for target in modes):
            fixed.add(entry.name)
            if entry.is_dir and modes.get(path, "copy-on-write") == "copy-on-write":
                runtime.make_dir(below(stage, entry.name))
                _swap(runtime, path, below(stage, entry.name))
        elif path != stage:
            runtime.remove(path)
    names = [quote(f"./{it.name}") for it in runtime.list_dir(stage) if it.name not in fixed]
    for start in range(0, len(names), _MOVED_AT_ONCE):
        batch = " ".join(names[start : start + _MOVED_AT_ONCE])
        job = Job(f"command -p mv {batch} {quote(folder)}/", cwd=stage, timeout=None)
        if (result := job.result(runtime.execute(job))).exit_code:
            raise OSError(f"the new files are still in {stage}: {result.stderr.strip()}")


def copy_files(source: Runtime, sibling: Runtime, history: History) -> None:
    """Gives a new runtime with the same mounts the files of `source`."""
    for mount, twin in zip(source.mounts, sibling.mounts, strict=True):
        if mount.mode == "copy-on-write":
            found = history.changes(source, None, mount.target, ()).with_directories
            put(sibling, twin.target, {change.path: change.new for change in found})
    workdir = source.workdir
    targets = [mount.target for mount in source.mounts]
    if not any(is_within(workdir, target) for target in targets):
        sibling.write_tree(
            sibling.workdir,
            (
                entry
                for entry in source.read_tree(workdir)
                if not any(is_within(below(workdir, entry.path), target) for target in targets)
            ),
        )

"""Makes a folder of a sandbox hold given files, through the runtime interface alone."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from stat import S_IRWXU, S_IWUSR

from anyshell.sandbox.job import Job
from anyshell.sandbox.results import FileInfo
from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.session import quote
from anyshell.sandbox.trees import TreeEntry, below, is_within
from anyshell.sandbox.versions import Version

from .applying import as_entry
from .history import History, shared_below

_MOVED_AT_ONCE = 200


def own_tree(runtime: Runtime, entries: Iterable[TreeEntry]) -> Iterator[TreeEntry]:
    """The entries of a workspace, less those in mounts that belong to the host."""
    shared = shared_below(runtime, runtime.workdir)
    return (it for it in entries if not any(is_within(it.path, mount) for mount in shared))


def put(runtime: Runtime, root: str, versions: Mapping[str, Version | None]) -> None:
    """Sets each path below `root` to a version, or removes it."""
    entries = _unlock_parents(runtime, root, versions)
    removed: set[str] = set()
    for path, version in sorted(versions.items()):
        found = None if path.rpartition("/")[0] in removed else _stat(runtime, below(root, path))
        if version is None or found is None or version.kind != found.kind:
            removed.add(path)
            if found is not None:
                runtime.remove(below(root, path))
        if version is None:
            entries.pop(path, None)
            continue
        entries[path] = as_entry(path, version)
        while (path := path.rpartition("/")[0]) not in entries:
            entries[path] = TreeEntry(path, "directory", 0o755, version.mtime_ns)
    runtime.write_tree(root, (entries[path] for path in sorted(entries)))


def _unlock_parents(runtime: Runtime, root: str, paths: Iterable[str]) -> dict[str, TreeEntry]:
    """Makes the folders on the way to `paths` writable, and returns them as they were."""
    parents: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in parents:
            parents.add(path)
    entries = {"": TreeEntry("", "directory", 0o755, 0)}
    for path in sorted(parents):
        found = _stat(runtime, below(root, path)) if path.rpartition("/")[0] in entries else None
        if found is not None and found.is_dir:
            entries[path] = TreeEntry(path, "directory", found.mode, int(found.mtime * 1e9))
    if any(entry.mode & S_IRWXU != S_IRWXU for entry in entries.values()):
        runtime.write_tree(root, (it._replace(mode=it.mode | S_IRWXU) for it in entries.values()))
    return entries


def _stat(runtime: Runtime, path: str) -> FileInfo | None:
    try:
        return runtime.stat(path, False)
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
    staged = [it for it in runtime.list_dir(stage) if it.name not in fixed]
    for start in range(0, len(staged), _MOVED_AT_ONCE):
        job = Job(
            _move_script(staged[start : start + _MOVED_AT_ONCE], folder), cwd=stage, timeout=None
        )
        if (result := job.result(runtime.execute(job))).exit_code:
            raise OSError(f"the new files are still in {stage}: {result.stderr.strip()}")


def _move_script(files: list[FileInfo], folder: str) -> str:
    names = " ".join(quote(f"./{it.name}") for it in files)
    move = f"command -p mv {names} {quote(folder)}/"
    # Linux moves a folder to another parent only if it is writable.
    locked = " ".join(quote(f"./{it.name}") for it in files if it.is_dir and not it.mode & S_IWUSR)
    if not locked:
        return move
    chmod = "command -p chmod"
    return f"{chmod} u+w {locked} && {move} && cd {quote(folder)} && {chmod} u-w {locked}"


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

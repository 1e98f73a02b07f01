"""Makes a folder of a sandbox hold given files, through the runtime interface alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from stat import S_IRWXU

from anyshell.sandbox.results import FileInfo
from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.trees import TreeEntry, below, folders_above, is_within
from anyshell.sandbox.versions import Version

from .nesting import mounts_below
from .spool import as_entries


def own_tree(runtime: Runtime, entries: Iterable[TreeEntry]) -> Iterator[TreeEntry]:
    """The entries of a workspace, less those in mounts that belong to the host."""
    shared = mounts_below(runtime, runtime.workdir, shared_only=True)
    return (it for it in entries if not any(is_within(it.path, mount) for mount in shared))


def put(
    runtime: Runtime,
    root: str,
    versions: Mapping[str, Version | None],
    kinds: Mapping[str, str] | None = None,
) -> None:
    """Sets each path below `root` to a version, or removes it.

    `kinds` is what is known to be at some of them, which saves asking.
    """
    wanted = _unlock_parents(runtime, root, versions)
    removed: set[str] = set()
    mounted = {mount.target for mount in runtime.mounts}
    for path, version in sorted(versions.items()):
        if path.rpartition("/")[0] in removed:
            kind = None
        elif (kind := (kinds or {}).get(path)) is None:
            kind = (found := try_stat(runtime, below(root, path))) and found.kind
        if version is None or version.kind != kind:
            removed.add(path)
            if kind is not None:
                with suppress(FileNotFoundError):
                    runtime.remove(below(root, path))
        if version is None:
            wanted.pop(path, None)
            continue
        if version.kind == kind == "file" and below(root, path) in mounted:
            runtime.write(below(root, path), version.data)  # a mount cannot be replaced
            continue
        wanted[path] = version
        while (path := path.rpartition("/")[0]) not in wanted:
            wanted[path] = Version("directory", 0o755, b"", version.mtime_ns)
    runtime.write_tree(root, as_entries(wanted))


def _unlock_parents(runtime: Runtime, root: str, paths: Iterable[str]) -> dict[str, Version]:
    """Makes the folders on the way to `paths` writable, and returns them as they were."""
    folders = {"": Version("directory", 0o755)}
    for path in sorted(folders_above(paths)):
        found = try_stat(runtime, below(root, path)) if path.rpartition("/")[0] in folders else None
        if found is not None and found.is_dir:
            folders[path] = Version("directory", found.mode, b"", int(found.mtime * 1e9))
            if found.mode & S_IRWXU != S_IRWXU:
                unlocked = {
                    it: was._replace(mode=was.mode | S_IRWXU) for it, was in folders.items()
                }
                runtime.write_tree(root, as_entries(unlocked))
    return folders


def try_stat(runtime: Runtime, path: str) -> FileInfo | None:
    try:
        return runtime.stat(path, False)
    except (FileNotFoundError, NotADirectoryError):
        return None


def copy_unmounted(source: Runtime, sibling: Runtime) -> None:
    """Gives a new runtime what the working directory holds besides mounts."""
    workdir, targets = source.workdir, [mount.target for mount in source.mounts]
    if not any(is_within(workdir, target) for target in targets):
        inner = mounts_below(source, workdir, shared_only=False)
        entries = source.read_tree(workdir)
        own = (it for it in entries if not any(is_within(it.path, path) for path in inner))
        sibling.write_tree(sibling.workdir, own)

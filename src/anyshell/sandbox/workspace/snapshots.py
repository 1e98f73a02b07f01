"""The snapshot file: a tar of a manifest, the workspace and a checksum. See docs/workspaces.md."""

from __future__ import annotations

import errno
import hashlib
import json
import os
import tarfile
from collections.abc import Iterable, Iterator
from itertools import chain
from time import time_ns
from typing import IO, Any, NamedTuple

from anyshell.errors import Conflict, SnapshotError
from anyshell.sandbox import host_tree, tar_tree
from anyshell.sandbox.cancellation import raise_if_cancelled
from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.shell_state import ShellState
from anyshell.sandbox.trees import TreeEntry, below, check_relative
from anyshell.sandbox.versions import Change, Version

from .applying import as_entry
from .replacing import put, replace_workspace
from .saved import versions

FORMAT = 1
MANIFEST, WORKSPACE, CHECKSUM = "anyshell.json", "workspace", "anyshell.sha256"
_LARGEST_MANIFEST = 256 << 20
_MOST_ENTRIES = 2_000_000
_ROOT = TreeEntry("", "directory", 0o755, 0)


class Snapshot(NamedTuple):
    shell: ShellState | None
    base: dict[str, str | None] | None
    """In a snapshot of changes only: the fingerprint that each changed path had before."""
    entries: list[TreeEntry]


def _fingerprint(version: Version | None) -> str | None:
    return version and f"{version.kind}:{hashlib.sha256(version.data).hexdigest()}"


def _member(name: str, data: bytes) -> Iterator[bytes]:
    second = time_ns() // 10**9 * 10**9
    return tar_tree.pack([TreeEntry("", "file", 0o644, second, len(data), chunks=[data])], name)


def save(
    path: str,
    entries: Iterable[TreeEntry],
    shell: ShellState | None,
    base: dict[str, str | None] | None = None,
) -> None:
    manifest = {"format": FORMAT, "shell": shell and shell._asdict(), "base": base}
    content = chain(
        _member(MANIFEST, json.dumps(manifest, indent=1).encode()),
        tar_tree.pack(entries, WORKSPACE),
    )
    digest = hashlib.sha256()
    with (
        host_tree.replacing(os.path.realpath(path)) as temporary,
        host_tree.create_private(temporary) as file,
    ):
        for chunk in content:
            raise_if_cancelled()
            digest.update(chunk)
            file.write(chunk)
        file.writelines([*_member(CHECKSUM, f"{digest.hexdigest()}\n".encode()), tar_tree.END])
        file.flush()
        os.fsync(file.fileno())


def save_changes(path: str, changes: Iterable[Change], shell: ShellState | None) -> None:
    entries, base = {"": _ROOT}, {}
    for change in changes:
        # A stale file's old content is the host's new one, which the change never saw.
        base[change.path] = "stale" if change.stale else _fingerprint(change.old)
        if change.new:
            entries[folder := change.path] = as_entry(change.path, change.new)
            while (folder := folder.rpartition("/")[0]) not in entries:
                entries[folder] = _ROOT._replace(path=folder)
    save(path, (entries[name] for name in sorted(entries)), shell, base)


def load(file: IO[bytes], max_size: int) -> Snapshot:
    """Checks the whole file. The entries read their content from it later."""
    if (size := file.seek(0, os.SEEK_END)) > max_size:
        raise SnapshotError(f"the snapshot has {size} bytes, and max_size is {max_size}")
    file.seek(0)
    try:
        return _read(file, tarfile.TarFile(fileobj=file, encoding="utf-8"))
    except SnapshotError:
        raise
    except (tarfile.TarError, ValueError, ArithmeticError, MemoryError, RecursionError) as error:
        raise SnapshotError(f"the snapshot is damaged or unsafe: {error}") from error


def holds_changes_only(path: str) -> bool:
    with open(path, "rb") as file:
        return load(file, os.fstat(file.fileno()).st_size).base is not None


def _small_member(archive: tarfile.TarFile, member: tarfile.TarInfo | None, name: str) -> bytes:
    if member is None or member.name != name or not member.isreg() or member.issparse():
        raise ValueError(f"{name} is missing, so it is cut short or is no anyshell snapshot")
    if member.size > _LARGEST_MANIFEST:
        raise ValueError(f"{name} is too large")
    content = archive.extractfile(member)
    assert content is not None
    return content.read()


def _read(file: IO[bytes], archive: tarfile.TarFile) -> Snapshot:
    manifest = json.loads(_small_member(archive, archive.next(), MANIFEST))
    version = manifest.get("format") if isinstance(manifest, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError("its manifest names no format")
    if version > FORMAT:
        raise SnapshotError(
            f"the snapshot has format {version}, which is newer than this anyshell's {FORMAT}"
        )
    entries: dict[str, TreeEntry] = {}
    while (member := archive.next()) and member.name != CHECKSUM:
        entry = _checked(tar_tree.entry_of(archive, member, WORKSPACE), member, entries)
        entries[entry.path] = entry
    recorded = _small_member(archive, member, CHECKSUM)
    assert member is not None
    digest = hashlib.sha256()
    file.seek(0)
    for start in range(0, member.offset, 1 << 20):
        raise_if_cancelled()
        digest.update(file.read(min(1 << 20, member.offset - start)))
    if recorded.strip() != digest.hexdigest().encode():
        raise ValueError("its checksum does not match")
    if not entries or archive.next():
        raise ValueError("it has no workspace, or members after its checksum")
    return Snapshot(_shell(manifest.get("shell")), _base(manifest.get("base")), [*entries.values()])


def _checked(
    entry: TreeEntry | None, member: tarfile.TarInfo, earlier: dict[str, TreeEntry]
) -> TreeEntry:
    if entry is None or member.issparse():
        raise ValueError(f"{member.name!r} is not a plain file, folder or link")
    if len(earlier) >= _MOST_ENTRIES:
        raise SnapshotError(f"the snapshot has more than {_MOST_ENTRIES} files")
    if entry.path in earlier:
        raise ValueError(f"{member.name!r} is in it twice")
    parent = earlier.get(entry.path.rpartition("/")[0]) if entry.path else entry
    if parent is None or parent.kind != "directory":
        raise ValueError(f"{member.name!r} is not in a folder of the workspace")
    if entry.kind == "hardlink" and earlier.get(entry.target, _ROOT).kind != "file":
        raise ValueError(f"{member.name!r} is a hard link to no file of the workspace")
    return entry


def _all_text(values: Any, container: type[Iterable[Any]]) -> bool:
    return isinstance(values, container) and all(isinstance(value, str) for value in values)


def _shell(found: Any) -> ShellState | None:
    if found is None:
        return None
    if isinstance(found, dict) and found.keys() == set(ShellState._fields):
        state = ShellState(**found)
        if (
            _all_text(state.variables, dict)
            and _all_text([state.directory, *state.variables.values()], list)
            and _all_text(state.exported, list)
            and _all_text(state.statements, list)
        ):
            return state
    raise ValueError("its shell state is malformed")


def _base(found: Any) -> dict[str, str | None] | None:
    if found is None:
        return None
    if not isinstance(found, dict) or not all(map(check_relative, found)):
        raise ValueError("its list of changed paths is malformed")
    return found


def restore(runtime: Runtime, snapshot: Snapshot, changes_root: str) -> None:
    if snapshot.base is not None:
        _restore_changes(runtime, snapshot.base, snapshot.entries, changes_root)
        return
    try:
        replace_workspace(runtime, snapshot.entries)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise SnapshotError(f"the snapshot is too large: {error.strerror}") from error


def _restore_changes(
    runtime: Runtime, base: dict[str, str | None], entries: list[TreeEntry], root: str
) -> None:
    stored = dict(versions(entries, lambda path: False))
    wanted = {path: stored.get(path) for path in base}
    present = {path: _fingerprint(_version_in(runtime, root, path)) for path in base}
    moved_on = [
        path for path in base if present[path] not in (base[path], _fingerprint(wanted[path]))
    ]
    if moved_on:
        raise Conflict(moved_on)
    put(runtime, root, wanted)


def _version_in(runtime: Runtime, root: str, path: str) -> Version | None:
    try:
        found = runtime.stat(below(root, path), False)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if found.is_file:
        return Version("file", found.mode, b"".join(runtime.read(found.path)))
    if found.is_dir:
        return Version("directory", found.mode, b"")
    folder, _, name = found.path.rpartition("/")
    link = next((it for it in runtime.read_tree(folder) if it.path == name), None)
    return link and Version("symlink", found.mode, os.fsencode(link.target))

"""The snapshot file: a tar of a manifest, the workspace and a checksum. See docs/workspaces.md."""

from __future__ import annotations

import errno
import hashlib
import json
import os
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import chain
from tempfile import TemporaryFile
from time import time_ns
from typing import IO, Any, NamedTuple

from anyshell.errors import Conflict, SnapshotError
from anyshell.sandbox import host_tree, tar_tree
from anyshell.sandbox.cancellation import raise_if_cancelled
from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.settings import HostPath
from anyshell.sandbox.shell_state import ShellState
from anyshell.sandbox.trees import TreeEntry, below, check_relative, folders_above
from anyshell.sandbox.versions import Change, OnDisk, Version

from .history import History
from .ledger import Ledger
from .replacing import put, try_stat
from .restoring import replace_workspace
from .spool import as_entries

FORMAT = 1
MANIFEST, WORKSPACE, CHECKSUM = "anyshell.json", "workspace", "anyshell.sha256"
_LARGEST_MANIFEST = 256 << 20
_MOST_ENTRIES = 2_000_000
_CHUNK = 1 << 20
_FOLDER = Version("directory", 0o755)

Base = dict[str, str | None]
"""The fingerprint that each changed path had before."""


class Snapshot(NamedTuple):
    shell: ShellState | None
    base: Base | None
    """Only in a snapshot of changes."""
    versions: dict[str, Version]
    """They read their content from the open file."""
    manifest: dict[str, Any]


def _fingerprint(kind: str, chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return f"{kind}:{digest.hexdigest()}"


def base_of(change: Change) -> str | None:
    if change.stale:
        return "stale"  # its old content is the host's new one, which the change never saw
    return change.old and _fingerprint(change.old.kind, change.old.chunks())


def _member(name: str, data: bytes) -> Iterator[bytes]:
    second = time_ns() // 10**9 * 10**9
    return tar_tree.pack([TreeEntry("", "file", 0o644, second, len(data), chunks=[data])], name)


@contextmanager
def _writing(target: HostPath | IO[bytes]) -> Iterator[IO[bytes]]:
    if not isinstance(target, str | os.PathLike):
        yield target
        return
    with (
        host_tree.replacing(os.path.realpath(target)) as temporary,
        host_tree.create_private(temporary) as file,
    ):
        yield file
        file.flush()
        os.fsync(file.fileno())


def save(
    target: HostPath | IO[bytes],
    entries: Iterable[TreeEntry],
    shell: ShellState | None,
    base: Base | None = None,
    **more: object,
) -> None:
    manifest = {"format": FORMAT, "shell": shell and shell._asdict(), "base": base, **more}
    content = chain(
        _member(MANIFEST, json.dumps(manifest).encode()), tar_tree.pack(entries, WORKSPACE)
    )
    digest = hashlib.sha256()
    with _writing(target) as file:
        for chunk in content:
            raise_if_cancelled()
            digest.update(chunk)
            _write_all(file, chunk)
        ending = [*_member(CHECKSUM, f"{digest.hexdigest()}\n".encode()), tar_tree.END]
        _write_all(file, b"".join(ending))


def _write_all(file: IO[bytes], data: bytes) -> None:
    """An unbuffered pipe or socket may take only part."""
    while data and (count := file.write(data)) is not None and count < len(data):
        data = data[count:]


def with_parents(versions: Mapping[str, Version], more: Iterable[str] = ()) -> dict[str, Version]:
    """With a plain folder wherever these paths, or `more`, need one."""
    return dict.fromkeys(["", *folders_above([*versions, *more])], _FOLDER) | dict(versions)


def save_changes(
    target: HostPath | IO[bytes], changes: list[Change], shell: ShellState | None
) -> None:
    versions = with_parents({change.path: change.new for change in changes if change.new})
    save(target, as_entries(versions), shell, {change.path: base_of(change) for change in changes})


@contextmanager
def opened(source: HostPath | IO[bytes], max_size: int) -> Iterator[Snapshot]:
    """A file object is read from where it stands to its end, and need not be able to seek."""
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            yield load(file, max_size)
        return
    with TemporaryFile() as file:
        while file.tell() <= max_size and (chunk := source.read(_CHUNK)):
            raise_if_cancelled()
            if isinstance(chunk, str):
                raise TypeError("a snapshot is binary: open its file with 'rb'")
            file.write(chunk)
        yield load(file, max_size)


def load(file: IO[bytes], max_size: int) -> Snapshot:
    """Checks the whole file."""
    if file.seek(0, os.SEEK_END) > max_size:
        raise SnapshotError(f"the snapshot is larger than max_size, which is {max_size} bytes")
    file.seek(0)
    try:
        return _read(file, tarfile.TarFile(fileobj=file, encoding="utf-8"))
    except SnapshotError:
        raise
    except (tarfile.TarError, ValueError, ArithmeticError, MemoryError, RecursionError) as error:
        raise SnapshotError(f"the snapshot is damaged or unsafe: {error}") from error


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
    versions: dict[str, Version] = {}
    while (member := archive.next()) and member.name != CHECKSUM:
        entry = _checked(tar_tree.entry_of(archive, member, WORKSPACE), member, versions)
        if entry.kind == "hardlink":
            versions[entry.path] = versions[entry.target]
        else:
            stored = OnDisk(entry.size, partial(_content, file, member.offset_data, entry.size))
            content = stored if entry.kind == "file" else os.fsencode(entry.target)
            versions[entry.path] = Version(entry.kind, entry.mode, content, entry.mtime_ns)
    recorded = _small_member(archive, member, CHECKSUM)
    assert member is not None
    digest = hashlib.sha256()
    for chunk in _content(file, 0, member.offset):
        digest.update(chunk)
    if recorded.strip() != digest.hexdigest().encode():
        raise ValueError("its checksum does not match")
    if not versions or archive.next():
        raise ValueError("it has no workspace, or members after its checksum")
    return Snapshot(_shell(manifest.get("shell")), _base(manifest.get("base")), versions, manifest)


def _content(file: IO[bytes], start: int, size: int) -> Iterator[bytes]:
    for at in range(start, start + size, _CHUNK):
        raise_if_cancelled()
        yield os.pread(file.fileno(), min(_CHUNK, start + size - at), at)


def _checked(
    entry: TreeEntry | None, member: tarfile.TarInfo, earlier: dict[str, Version]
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
    if entry.kind == "hardlink" and earlier.get(entry.target, _FOLDER).kind != "file":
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


def _base(found: Any) -> Base | None:
    if found is None:
        return None
    if not isinstance(found, dict) or not all(map(check_relative, found)):
        raise ValueError("its list of changed paths is malformed")
    return found


def restore(
    runtime: Runtime,
    history: History,
    snapshot: Snapshot,
    *,
    delete_host_files: bool = False,
    carry_on: bool = False,
) -> None:
    """With `carry_on`, a file that has changed on the host conflicts only when it is applied."""
    try:
        if snapshot.base is not None:
            root = history.default_root()
            ledger = history.ledger(root) if carry_on else None
            restore_changes(runtime, root, snapshot.base, snapshot.versions, ledger)
            return
        replace_workspace(runtime, as_entries(snapshot.versions), delete_host_files)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise SnapshotError(f"the snapshot is too large: {error.strerror}") from error
    if type(taken := snapshot.manifest.get("taken")) is int:
        for root in history.starts:
            history.ledger(root).restored_from = taken


def restore_changes(
    runtime: Runtime, root: str, base: Base, versions: Mapping[str, Version], ledger: Ledger | None
) -> None:
    """Paths that have moved on go in the ledger or, if there is none, raise `Conflict`."""
    wanted = {path: versions.get(path) for path in base}
    present = _fingerprints(runtime, root, list(base))
    moved_on = {
        path
        for path, version in wanted.items()
        if present.get(path) != base[path]
        and present.get(path) != (version and _fingerprint(version.kind, version.chunks()))
    }
    in_git = {path for path in base if "/.git/" in f"/{path}"}
    if in_git & moved_on == in_git == {".git/index"}:
        del wanted[".git/index"]  # `git status` only refreshed it
    if ledger is not None:
        ledger.doubted |= moved_on - in_git
    elif moved_on - in_git:
        raise Conflict(sorted(moved_on - in_git))
    put(runtime, root, wanted, {path: it.partition(":")[0] for path, it in present.items()})


def _fingerprints(runtime: Runtime, root: str, paths: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in runtime.read_paths(root, paths):
        if entry.kind == "hardlink":
            found[entry.path] = found.get(entry.target, "")
        else:
            chunks = entry.chunks if entry.kind == "file" else [os.fsencode(entry.target)]
            found[entry.path] = _fingerprint(entry.kind, chunks)
    missing: set[str] = set()
    for path in sorted(set(paths) - found.keys()):
        status = path.rpartition("/")[0] not in missing and try_stat(runtime, below(root, path))
        if status and status.is_dir:
            found[path] = _fingerprint("directory", ())
        else:
            missing.add(path)
    return found

"""Mounts as stores for the kernel. A host folder's secrets are kept out here, below every route."""

from __future__ import annotations

import os
from collections.abc import Iterable
from errno import EACCES
from stat import S_IFDIR
from time import time_ns

from anyshell.errors import Unsupported
from anyshell.sandbox.hiding import WHY, Hiding
from anyshell.sandbox.settings import Mount
from anyshell.virtual.kernel import Stat, current_process
from anyshell.virtual.kernel.host import HostStore
from anyshell.virtual.kernel.nodes import Inode
from anyshell.virtual.kernel.stores import Blob, FixedBlob, Store


def store_for(mount: Mount) -> Store:
    if isinstance(mount.source, str):
        return MountedFolder(mount)
    if mount.mode == "read-write":
        raise Unsupported("an fsspec filesystem mounts copy-on-write or read-only")
    from .stores import FsspecStore

    return FsspecStore(mount, lambda path: tell_why(mount.target + path))


def tell_why(hidden_path: str) -> None:
    if (process := current_process()) and process.origin:
        process.origin.notify(f"anyshell: {hidden_path} {WHY}\n")


def _ignores_case(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            name = next((it.name for it in entries if it.name.swapcase() != it.name), None)
    except OSError:
        return False
    if name is None:
        return True  # no telling, and looking closer is always right
    other = name.swapcase()
    return os.path.lexists(f"{folder}/{other}") and other not in os.listdir(folder)


class MountedFolder(HostStore):
    """A hidden file is in no listing, and a command that names one is told why it is missing."""

    def __init__(self, mount: Mount) -> None:
        copy_on_write = mount.mode == "copy-on-write"
        read_only = mount.mode == "read-only"
        super().__init__(mount.source, copy_on_write=copy_on_write, read_only=read_only)
        self._target = mount.target
        self._hiding = Hiding.of(mount)
        self._made: set[str] = set()
        """What the sandbox itself wrote to a read-write mount is no secret from it."""
        self._names: dict[str, frozenset[str]] = {}
        # The sandbox tells Readme.md from README.md, even if the host's disk does not.
        self._needs_exact_names = copy_on_write and _ignores_case(self.root)
        if copy_on_write:
            self.opened_at = time_ns()

    def _hides(self, path: str, kind: int) -> bool:
        return self._hiding.hides(path[1:], kind == S_IFDIR) and path not in self._made

    def _is_spelled_so(self, path: str) -> bool:
        folder, _, name = self._real(path).rpartition("/")
        if name not in self._names.get(folder, ()):
            self._names[folder] = frozenset(os.listdir(folder))
        return name in self._names[folder]

    def kind(self, path: str) -> int | None:
        kind = HostStore.kind(self, path)
        if kind is None or not path:
            return kind
        if self._needs_exact_names and not self._is_spelled_so(path):
            return None
        if not (self._hiding.suspects(path.rpartition("/")[2]) and self._hides(path, kind)):
            return kind
        tell_why(self._target + path)
        return None

    def list(self, path: str) -> Iterable[tuple[str, int]]:
        entries = HostStore.list(self, path)
        if not self._hiding.suspects_any([entry[0] for entry in entries]):
            return entries
        return [entry for entry in entries if not self._hides(f"{path}/{entry[0]}", entry[1])]

    def stat(self, path: str) -> Stat:
        status = HostStore.stat(self, path)
        shown = self._hiding.redacted(path)
        return status if shown is None else status._replace(st_size=len(shown))

    def open(self, path: str, flags: int) -> Blob:  # type: ignore[override]
        if (shown := self._hiding.redacted(path)) is None:
            return HostStore.open(self, path, flags)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._spare(path)
        return FixedBlob(shown)

    def _spare(self, path: str) -> None:
        """Refuses to overwrite, remove or move what is hidden, or a folder that holds such."""
        kind = super().kind(path)
        if kind is None:
            return
        found = self._hiding.find(path[1:]) if kind == S_IFDIR else {}
        self._hiding.note(found, path[1:], kind == S_IFDIR)
        for secret in found:
            if f"/{secret}" not in self._made:
                raise OSError(EACCES, f"Permission denied ({self._target}/{secret} {WHY})")

    def _adopt(self, path: str) -> None:
        if self._hiding.suspects(path.rpartition("/")[2]):
            self._made.add(path)

    def create(self, path: str, like: Inode) -> None:
        self._spare(path)
        super().create(path, like)
        self._adopt(path)

    def replace(self, path: str, data: bytes) -> bool:
        self._spare(path)
        return super().replace(path, data)

    def remove(self, path: str, kind: int) -> None:
        self._spare(path)
        super().remove(path, kind)
        self._made.discard(path)

    def rename(self, path: str, new_path: str) -> None:
        self._spare(path)
        self._spare(new_path)
        super().rename(path, new_path)
        moved = {it for it in self._made if f"{it}/".startswith(f"{path}/")}
        self._made = self._made - moved | {new_path + it[len(path) :] for it in moved}
        self._adopt(new_path)

    def link(self, path: str, new_path: str) -> None:
        self._spare(path)
        super().link(path, new_path)
        self._adopt(new_path)

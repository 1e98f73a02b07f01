"""Shows the host's packages to a sandbox. What it changes in them stays in its own memory."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from errno import ENOENT
from stat import S_IFDIR, S_IFREG
from time import time_ns
from typing import TypedDict

from anyshell.virtual.kernel import USER_ID, Process, Stat, os_error
from anyshell.virtual.kernel.filesystem import FileSystem
from anyshell.virtual.kernel.host import HostStore
from anyshell.virtual.kernel.nodes import File, Node, Symlink
from anyshell.virtual.kernel.stores import Blob, FixedBlob, Store

from .compatibility import is_native_file
from .layout import COMMANDS, PACKAGES

_DEVICE = 1 << 20


class PackageFiles(TypedDict):
    paths: dict[str, str]
    """The host's folders and files, by their path below site-packages."""
    texts: dict[str, str]
    """Files to show there besides, or in place of the host's."""
    commands: dict[str, bytes]
    links: dict[str, str]
    """Links to make where there is nothing yet."""
    venv: list[str]
    """The names in the sandbox of the virtual environment that these packages come from."""


class SiteStore(Store):
    """One folder made of many of the host's."""

    def __init__(self, paths: dict[str, str], texts: dict[str, str]) -> None:
        self._roots = {f"/{name}": path for name, path in paths.items()}
        self._texts = {f"/{name}": text.encode() for name, text in texts.items()}
        self._stores: dict[str, HostStore] = {}
        self._folders: dict[str, set[str]] = {"": set()}
        self._made = time_ns()
        for path in (*self._roots, *self._texts):
            while path:
                path, _, name = path.rpartition("/")
                self._folders.setdefault(path, set()).add(name)

    def _on_host(self, path: str) -> tuple[HostStore, str] | None:
        root = path
        while root and root not in self._roots:
            root = root.rpartition("/")[0]
        if not root or path in self._texts or self._hides(root, path):
            return None
        if root not in self._stores:
            self._stores[root] = HostStore(self._roots[root], copy_on_write=True, read_only=False)
        return self._stores[root], path[len(root) :]

    def _hides(self, root: str, path: str) -> bool:
        # A folder that no installer filled may hold its owner's private files.
        is_private = "/." in path and "-packages/" not in self._roots[root]
        return is_private or path.endswith((".pyc", "__pycache__")) or is_native_file(path)

    def stat(self, path: str) -> Stat:
        if (found := self._on_host(path)) is not None:
            return found[0].stat(found[1])
        if path in self._texts:
            mode, size = S_IFREG | 0o644, len(self._texts[path])
        elif path in self._folders:
            mode, size = S_IFDIR | 0o755, 4096
        else:
            raise os_error(ENOENT)
        times = self._made, self._made, self._made
        return Stat(mode, hash(path) & 0x7FFFFFFF, _DEVICE, 1, USER_ID, USER_ID, size, *times)

    def kind(self, path: str) -> int | None:
        try:
            found = self._on_host(path)
        except FileNotFoundError:  # the host has uninstalled it
            return None
        if found is not None:
            return found[0].kind(found[1])
        return S_IFREG if path in self._texts else S_IFDIR if path in self._folders else None

    def list(self, path: str) -> Iterable[tuple[str, int]]:
        entries = {}
        if (found := self._on_host(path)) is not None:
            root = path.removesuffix(found[1])
            listing = found[0].list(found[1])
            entries = {
                name: kind for name, kind in listing if not self._hides(root, f"{path}/{name}")
            }
        for name in sorted(self._folders.get(path, ())):
            if (kind := self.kind(f"{path}/{name}")) is not None:
                entries[name] = kind
        return entries.items()

    def open(self, path: str, flags: int) -> Blob:
        found = self._on_host(path)
        return FixedBlob(self._texts[path]) if found is None else found[0].open(found[1], flags)

    def read_link(self, path: str) -> str:
        found = self._on_host(path)
        assert found is not None
        return found[0].read_link(found[1])


def show_packages(files: FileSystem, shown: PackageFiles) -> None:
    """Call it after mounting, as it covers nothing that a mount has."""
    files.mount(PACKAGES, SiteStore(shown["paths"], shown["texts"]))
    for name, script in shown["commands"].items():
        _add(files, f"{COMMANDS}/{name}", File(0o755, script))
    for path, target in shown["links"].items():
        _add(files, path, Symlink(target))


def share_commands(process: Process, folder: str) -> None:
    """If `folder` is the bin of the `venv=`, gives it the commands that pip has installed since.

    The links are in memory, even where the environment is mounted read-write.
    """
    folder = posixpath.normpath(posixpath.join(process.cwd, folder))
    if posixpath.dirname(folder) in process.kernel.options.get("packages", {}).get("venv", ()):
        targets = {name: f"{COMMANDS}/{name}" for name in process.listdir(COMMANDS)}
        for name, target in (targets | {"pip": "/usr/bin/pip"}).items():
            _add(process.kernel.files, f"{folder}/{name}", Symlink(target))


def _add(files: FileSystem, path: str, node: Node) -> None:
    try:
        is_free = files.locate(path, False)[2] is None
    except FileNotFoundError:
        is_free = True
    if is_free:
        files.graft(path, node)

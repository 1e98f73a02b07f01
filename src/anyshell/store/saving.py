"""A key's saves: one that is whole, and after it one for each block that changed something.

Each is a snapshot of changes whose top folders are the sandbox's. See docs/workspaces.md.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO

from anyshell.errors import SandboxUnavailable, SnapshotError, Unsupported
from anyshell.sandbox.base import Sandbox
from anyshell.sandbox.shell_state import ShellState
from anyshell.sandbox.trees import TreeEntry
from anyshell.sandbox.versions import Version
from anyshell.sandbox.workspace import snapshots
from anyshell.sandbox.workspace.snapshots import Base
from anyshell.sandbox.workspace.spool import as_entries

from .folders import Delta, folders_of
from .shells import Succession
from .shelves import Shelf

_SAVE = re.compile(r"(\d{12})-[0-9a-f]{8}(\.whole)?\.tar")
_SMALL = 16 << 20
_MOST_SAVES_IF_SMALL, _MOST_SAVES = 16, 100
_SLACK = 1 << 20
INTERRUPTED = (
    "The server stopped in the middle of an earlier turn, and what that turn had changed was not "
    "saved, so check before you rely on it."
)


def current_saves(shelf: Shelf) -> list[str]:
    """From the last whole one on. Removes what an interrupted save or delete left."""
    names = shelf.names()
    saves = sorted(filter(_SAVE.fullmatch, names))
    wholes = [at for at, name in enumerate(saves) if name.endswith(".whole.tar")]
    current = saves[wholes[-1] :] if wholes else []
    for name in names:
        if name not in current and (name in saves or name.startswith((".anyshell-", ".draft-"))):
            shelf.remove(name)
    numbers = [int(name[:12]) for name in current]
    if numbers and numbers != list(range(numbers[0], numbers[-1] + 1)):
        raise SnapshotError(
            f"a save of this sandbox is missing between {current[0]} and {current[-1]}"
        )
    return current


def _below(name: str, delta: Delta) -> Iterator[TreeEntry]:
    for entry in delta.leaves:
        target = f"{name}/{entry.target}" if entry.kind == "hardlink" else entry.target
        yield entry._replace(path=f"{name}/{entry.path}", target=target)


class Resident:
    """A key's sandbox while it is open in this process."""

    def __init__(self, box: Sandbox, shelf: Shelf, saves: list[str]) -> None:
        self.box, self.saves = box, saves
        self._folders = folders_of(box._runtime, box._history)
        self._sizes: list[int] = []
        self._shell: ShellState | None = None
        with ExitStack() as files:
            base, versions = self._read([files.enter_context(shelf.read(it)) for it in saves])
            if strays := base.keys() - self._folders.keys():
                raise Unsupported(
                    f"this key was saved with folders that its sandbox now lacks "
                    f"({', '.join(sorted(strays))}): open it with the same runtime and mounts"
                )
            for name, folder in self._folders.items():
                folder.begin(base.get(name, {}) if saves else None, versions.get(name, {}))
        self._succession = Succession(box._sessions, self._shell)
        if saves:
            home = " and the home folder" * ("home" in self._folders)
            box._runtime.notice = (
                f"This sandbox was restored from storage. The files in {box.workdir}{home} are "
                "back, with the shell's directory, variables and functions. Background jobs, "
                "Python variables and files elsewhere, such as in /tmp, are gone."
            )

    def _read(
        self, files: list[IO[bytes]]
    ) -> tuple[dict[str, Base], dict[str, dict[str, Version]]]:
        base: Base = {}
        versions: dict[str, Version | None] = {}
        for file in files:
            self._sizes.append(size := file.seek(0, os.SEEK_END))
            save = snapshots.load(file, size)
            for path in save.manifest.get("forgotten", ()):
                base.pop(path, None)
            base |= save.base or {}
            versions |= {path: save.versions.get(path) for path in save.base or ()}
            self._shell = save.shell
        bases: dict[str, Base] = {}
        found: dict[str, dict[str, Version]] = {}
        for full, before in base.items():
            name, _, path = full.partition("/")
            bases.setdefault(name, {})[path] = before
            if version := versions[full]:
                found.setdefault(name, {})[path] = version
        return bases, found

    def _is_time_for_a_whole_save(self) -> bool:
        """So that neither opening nor storage grows with the number of turns."""
        if not self._sizes:
            return True
        most = _MOST_SAVES_IF_SMALL if sum(self._sizes) < _SMALL else _MOST_SAVES
        return len(self._sizes) >= most or sum(self._sizes[1:]) > 2 * self._sizes[0] + _SLACK

    def save(self, shelf: Shelf) -> None:
        """After a failure, close it: it no longer knows what is unsaved."""
        if self.box._runtime.closed:
            raise SandboxUnavailable(
                "the sandbox was closed inside its `with` block, so the block's work was not saved"
            )
        shell = self._succession.end_block()
        changed = [folder.has_changed() for folder in self._folders.values()]
        if not any(changed) and shell == self._shell:
            return
        whole = self._is_time_for_a_whole_save()
        deltas = {name: folder.delta(whole=whole) for name, folder in self._folders.items()}
        base: Base = {}
        folders: dict[str, Version] = {}
        forgotten: list[str] = []
        for name, delta in deltas.items():
            base |= {f"{name}/{path}": before for path, before in delta.base.items()}
            folders |= {f"{name}/{path}": it for path, it in delta.folders.items()}
            forgotten += [f"{name}/{path}" for path in delta.forgotten]
        entries = chain(
            as_entries(snapshots.with_parents(folders, base)),
            *(_below(name, delta) for name, delta in deltas.items()),
        )
        number = int(self.saves[-1][:12]) + 1 if self.saves else 1
        name = f"{number:012}-{os.urandom(4).hex()}{'.whole' * whole}.tar"
        size = shelf.write(
            name, lambda file: snapshots.save(file, entries, shell, base, forgotten=forgotten)
        )
        if whole:
            for old in self.saves:
                shelf.remove(old)
            self.saves, self._sizes = [], []
        self.saves, self._sizes, self._shell = [*self.saves, name], [*self._sizes, size], shell

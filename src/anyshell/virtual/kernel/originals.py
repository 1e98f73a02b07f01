"""What mounted files held when the sandbox first depended on them."""

from __future__ import annotations

from contextlib import suppress
from stat import S_IFDIR, S_IFREG
from typing import NamedTuple

from .nodes import File, Node, Stat
from .stores import Store, Stored

_LARGEST_KEPT = 1 << 20
_MOST_KEPT = 32 << 20


class Original(NamedTuple):
    node: Node
    """A copy or, if it is too large, the mounted file itself, which may change."""
    status: Stat
    unseen: bool
    """The host wrote it after the sandbox opened, and the sandbox first read another or none."""
    recent: bool
    """The host wrote it after the sandbox opened."""


class Originals:
    __slots__ = ("_first_read", "_kept", "found")

    def __init__(self) -> None:
        self.found: dict[tuple[Store, str], Original | None] = {}
        """For each mounted path that the sandbox has changed. `None` if nothing was there."""
        self._first_read: dict[Stored, int] = {}
        self._kept = 0

    def copy(self) -> Originals:
        twin = Originals()
        twin.found, twin._first_read = self.found.copy(), self._first_read.copy()
        twin._kept = self._kept
        return twin

    def note_read(self, node: Stored) -> None:
        if node.store.opened_at is not None and node not in self._first_read:
            self._first_read[node] = node.store.changed_at(node.path)

    def note_absent(self, directory: Stored, name: str) -> None:
        self.found.setdefault((directory.store, f"{directory.path}/{name}"), None)

    def note_change(self, node: Stored, status: Stat) -> None:
        key, opened_at = (node.store, node.path), node.store.opened_at
        if key in self.found:
            return
        kept: Node = node
        size = status.st_size if node.kind == S_IFREG else 0
        affordable = size <= _LARGEST_KEPT and self._kept + size <= _MOST_KEPT
        if node.kind == S_IFDIR or (opened_at is not None and affordable):
            with suppress(OSError):  # a file may be removed though it cannot be read
                if size:  # a plain copy might go on reading the host's file
                    kept = File(0, b"".join(node.chunks())).adopt(status)
                else:
                    kept = node.copy(status, with_content=False)
                self._kept += size
        changed = status.st_ctime_ns
        recent = opened_at is not None and node.kind != S_IFDIR and changed > opened_at
        unseen = self._first_read.get(node, 0 if recent else changed) != changed
        self.found[key] = Original(kept, status, unseen, recent)

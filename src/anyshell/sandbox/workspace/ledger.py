"""What a sandbox knows of the host's folder behind one of its mounts, beyond how it began."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from anyshell.sandbox.versions import Change, Comparison, Outline, Version, same


class Ledger:
    __slots__ = ("applied", "doubted", "hide", "replaced", "restored_from", "source")

    def __init__(self, source: str | None = None, hide: tuple[str, ...] = ()) -> None:
        self.source, self.hide = source, hide
        self.applied: dict[str, Version | None] = {}
        """What the sandbox has itself written to the folder, or removed from it."""
        self.replaced: dict[str, Version | None] = {}
        """What each path held before it was first applied."""
        self.doubted: set[str] = set()
        """Restored from a time before the host last changed them."""
        self.restored_from: int | None = None
        """When the whole snapshot was taken that the files now descend from, in nanoseconds."""

    def copy(self) -> Ledger:
        twin = Ledger(self.source, self.hide)
        twin.applied, twin.replaced = self.applied.copy(), self.replaced.copy()
        twin.doubted, twin.restored_from = self.doubted.copy(), self.restored_from
        return twin

    def record(self, changes: Iterable[Change]) -> None:
        for change in changes:
            if change.path not in self.applied and not change.stale:
                self.replaced[change.path] = change.old
            self.applied[change.path] = change.new
            self.doubted.discard(change.path)

    def _is_doubted(self, change: Change) -> bool:
        if same(change.old, change.new):
            self.doubted.discard(change.path)
        if change.path in self.doubted:
            return True
        if not (self.source and self.restored_from and change.old):
            return False
        from .surveys import host_stamp

        stamp = host_stamp(self.source, change.path)
        return change.old.kind != "directory" and bool(stamp and stamp[3] > self.restored_from)

    def amend(self, change: Change) -> Change:
        if change.stale and change.path in self.replaced:
            return Change(change.path, self.replaced[change.path], change.new)
        return change._replace(stale=True) if self._is_doubted(change) else change


class Amended(Comparison):
    """A comparison in the light of a ledger. With `since_applied`, what was applied is old."""

    def __init__(self, plain: Comparison, ledger: Ledger, *, since_applied: bool) -> None:
        self._plain, self._ledger = plain, ledger
        self._applied = ledger.applied.copy() if since_applied else {}
        self.unreadable = plain.unreadable
        self.outlines = plain.outlines.copy()
        for path, old in self._applied.items():
            if not any(f"{path}/".startswith(f"{folder}/") for folder in self.unreadable):
                new = plain.outlines.get(path, (None, None))[1]
                self.outlines[path] = old and Outline(old.kind, old.size), new

    def load(self, paths: Iterable[str]) -> Iterator[Change]:
        """Leaves out what turns out to be the same."""
        paths, known = list(paths), self._plain.outlines
        gone = [Change(path, None, None) for path in paths if path not in known]
        for change in [*self._plain.load(path for path in paths if path in known), *gone]:
            if change.path in self._applied:
                change = Change(change.path, self._applied[change.path], change.new)
            else:
                change = self._ledger.amend(change)
            if not same(change.old, change.new):
                yield change

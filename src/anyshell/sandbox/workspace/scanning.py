"""Checkpoints on any runtime: a listing tells what was touched, and only that is read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from stat import S_IFMT, S_IMODE, S_ISDIR
from typing import TYPE_CHECKING

from anyshell.sandbox.runtime import Runtime
from anyshell.sandbox.trees import UNLISTED, below, folders_above, is_within
from anyshell.sandbox.versions import KINDS, Change, Checkpoint, Comparison, Outline, Version, same

from .spool import Spool
from .surveys import Survey, alike, host_stamp

if TYPE_CHECKING:
    from anyshell.sandbox.trees import Stamp

_SECOND = 1_000_000_000


class ScannedTree(Checkpoint):
    """How a folder differed from its mounts. With no mounts, that is all of it."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.own: dict[str, Version | None] = {}
        self.followed: dict[str, Version] = {}
        """What the host had changed by then, and the sandbox saw."""
        self.unreadable: list[str] = []


def is_settled(stamp: Stamp, now: int) -> bool:
    """Whether a later write is sure to give another stamp, given how coarse clocks are."""
    tick = _SECOND // 50 if stamp[3] % _SECOND else 2 * _SECOND
    return stamp[3] < now - tick or stamp[2] < now - tick


def _outline(stamp: Stamp | None) -> Outline | None:
    return Outline(KINDS[S_IFMT(stamp[0])], stamp[1]) if stamp else None


def _outline_of(version: Version | None) -> Outline | None:
    return version and Outline(version.kind, version.size)


class Scanner:
    """Follows one sandbox's files. Paths that it keeps are absolute."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._surveys = dict(sorted(runtime.surveys.items(), reverse=True))
        self._pristine: dict[str, Stamp] = {}
        """The stamp that each mounted path has for as long as the sandbox leaves it alone."""
        targets = [mount.target[1:] for mount in runtime.mounts]
        self._mount_points = {*targets, *folders_above(targets)}
        self._unsettled: set[str] = set()
        self._touched: set[str] = set()
        self._followed: set[str] = set()
        self._read: dict[str, tuple[Stamp, Version]] = {}
        for target, survey in reversed(self._surveys.items()):
            self._begin(target, survey)

    def _begin(self, target: str, survey: Survey) -> None:
        if "" in survey.stamps:  # a single file
            folder, _, name = target.rpartition("/")
            self._pristine[target] = self._runtime.scan(folder)[1].get(name, ()) if folder else ()
            return
        if survey.live or not survey.stamps:
            stamps = survey.stamps
        else:
            now, stamps = self._runtime.scan(target)
            for path, stamp in stamps.items():
                if not S_ISDIR(stamp[0]) and not is_settled(stamp, now):
                    self._unsettled.add(f"{target}/{path}")
                    if stamp[1] < 1 << 20:
                        survey.original(path)
        self._pristine.update({f"{target}/{path}": stamp for path, stamp in stamps.items()})

    def _survey_of(self, full: str) -> tuple[Survey | None, str]:
        for target, survey in self._surveys.items():
            if full.startswith(f"{target}/") or (full == target and "" in survey.stamps):
                return survey, full[len(target) + 1 :]
        return None, ""

    def original(self, full: str) -> tuple[Version | None, bool]:
        survey, path = self._survey_of(full)
        return survey.original(path) if survey else (None, False)

    def original_outline(self, full: str) -> Outline | None:
        survey, path = self._survey_of(full)
        if survey is None:
            return None
        if path in survey.kept:
            return _outline_of(survey.kept[path][0])
        stamp = survey.stamps.get(path)
        return _outline(stamp) if stamp and S_IFMT(stamp[0]) in KINDS else None

    def _follows_host(self, full: str, stamp: Stamp | None) -> bool:
        survey, path = self._survey_of(full)
        if survey is None or not survey.live:
            return False
        # An overlay goes on showing a file that the host has replaced, which then has no links.
        if not (stamp and not stamp[5]) and not alike(stamp, host_stamp(survey.source, path)):
            return False
        if stamp is None:
            del self._pristine[full]
        else:
            self._pristine[full] = stamp
            self._followed.add(full)
        return True

    def scan(self, root: str) -> tuple[int, dict[str, Stamp | None], list[str]]:
        """The time, each path that the sandbox has touched, and the folders that cannot be read."""
        now, stamps = self._runtime.scan(root)
        prefix, pristine, touched = root.rstrip("/") + "/", self._pristine, self._touched
        own: dict[str, Stamp | None] = {}
        doubtful: dict[str, Stamp] = {}
        unlisted = [path for path, stamp in stamps.items() if stamp[1] == UNLISTED]
        for path, stamp in stamps.items():
            full = prefix + path
            was = pristine.get(full)
            if not was and S_ISDIR(stamp[0]) and full[1:] in self._mount_points:
                continue
            if full not in touched:
                intact = was == stamp or (was and S_ISDIR(was[0]) and was[0] == stamp[0])
                if intact and full not in self._unsettled:
                    continue
                if was and was[:3] == stamp[:3] and stamp[5]:
                    if was[3] == stamp[3] and self._is_live(full):
                        continue  # an overlay may number its inodes anew
                    if not self._follows_host(full, stamp):
                        doubtful[path] = stamp
                    continue
                if self._follows_host(full, stamp):
                    continue
            own[path] = stamp if S_IFMT(stamp[0]) in KINDS else None
        own |= self._settle(root, doubtful, now)
        start = len(prefix)
        for full in [it for it in (*pristine, *touched) if it[start:] not in stamps]:
            path = full[start:]
            if not full.startswith(prefix) or any(is_within(path, it) for it in unlisted):
                continue
            if full in touched or not self._follows_host(full, None):
                own[path] = None
        touched.update(prefix + path for path in own if self._survey_of(prefix + path)[0])
        return now, own, unlisted

    def _is_live(self, full: str) -> bool:
        survey = self._survey_of(full)[0]
        return survey is not None and survey.live

    def _settle(self, root: str, doubtful: dict[str, Stamp], now: int) -> dict[str, Stamp]:
        """Of files whose size and time are as they were, those that have changed all the same."""
        changed = {}
        for path, version in self.read(root, doubtful, now).items():
            full = below(root, path)
            original, lost = self.original(full)
            if not (lost or full in self._followed or same(original, version)):
                changed[path] = doubtful[path]
            elif is_settled(doubtful[path], now):
                self._pristine[full] = doubtful[path]
                self._unsettled.discard(full)
                self._read.pop(full, None)
        return changed

    def read(self, root: str, stamps: Mapping[str, Stamp | None], now: int) -> dict[str, Version]:
        """Each file is fetched once for each stamp. What cannot be read is left out."""
        found, wanted = {}, {}
        for path, stamp in stamps.items():
            known = self._read.get(below(root, path))
            if stamp is None:
                self._read.pop(below(root, path), None)
            elif S_ISDIR(stamp[0]):
                found[path] = Version("directory", S_IMODE(stamp[0]), b"", stamp[2])
            elif known and known[0] == stamp:
                found[path] = known[1]
            else:
                wanted[path] = stamp
        entries = self._runtime.read_paths(root, list(wanted)) if wanted else ()
        for path, version in Spool().versions(entries).items():
            if path in wanted:
                found[path] = version
                if is_settled(wanted[path], now):
                    self._read[below(root, path)] = wanted[path], version
        return found

    def is_known_as(self, full: str, stamp: Stamp, version: Version) -> bool:
        if S_ISDIR(stamp[0]):
            return version[:2] == ("directory", S_IMODE(stamp[0]))
        known = self._read.get(full)
        return known is not None and known[0] == stamp and known[1] is version

    def checkpoint(self, root: str) -> ScannedTree:
        for target, survey in self._surveys.items():
            if is_within(target, root) or is_within(root, target):
                survey.keep_small_files()
        now, own, unlisted = self.scan(root)
        taken, versions = ScannedTree(root), self.read(root, own, now)
        taken.own = {path: versions.get(path) for path in own}
        taken.unreadable = unlisted + [it for it in own if own[it] and it not in versions]
        prefix = root.rstrip("/") + "/"
        followed = (it for it in self._followed - self._touched if it.startswith(prefix))
        stamps = {full[len(prefix) :]: self._pristine.get(full) for full in followed}
        taken.followed = self.read(root, stamps, now)
        return taken

    def hand_over(self, root: str, twin: Scanner, its_root: str) -> dict[str, Version | None]:
        """What a fork must have in its own copy of a mount. It gets the same originals too."""
        now, own, _ = self.scan(root)
        versions = self.read(root, own, now)
        shown = (
            path for path in own if self._survey_of(below(root, path))[0] is self._surveys[root]
        )
        given = {path: versions.get(path) for path in shown if path in versions or not own[path]}
        mine, its = self._surveys[root], twin._surveys[its_root]
        # The fork's copy is of a later time, but its work descends from ours.
        moved_on = {it for it in its.stamps if not alike(its.stamps[it], mine.stamps.get(it))}
        twin._followed.update(below(its_root, path) for path in moved_on)
        twin._touched.update(below(its_root, path) for path in given)
        its.kept = {it: its.kept[it] for it in its.kept.keys() - moved_on} | mine.kept
        its.stamps = mine.stamps
        return given


class ScannedComparison(Comparison):
    def __init__(self, scanner: Scanner, since: ScannedTree) -> None:
        self._scanner, self._since = scanner, since
        self._now, self._own, unlisted = scanner.scan(since.root)
        self.unreadable = unlisted + since.unreadable
        self.outlines = {}
        for path in self._own.keys() | since.own.keys():
            if any(is_within(path, it) for it in self.unreadable):
                continue
            was, stamp = since.own.get(path), self._own.get(path)
            if was and stamp and scanner.is_known_as(below(since.root, path), stamp, was):
                continue
            original = scanner.original_outline(below(since.root, path))
            if path in since.own or path in since.followed:
                old = _outline_of(since.own.get(path, since.followed.get(path)))
            else:
                old = original
            self.outlines[path] = old, _outline(self._own[path]) if path in self._own else original

    def load(self, paths: Iterable[str]) -> Iterator[Change]:
        since, own, paths = self._since, self._own, list(paths)
        news = self._scanner.read(since.root, {it: own.get(it) for it in paths}, self._now)
        for path in paths:
            full = below(since.root, path)
            try:
                if path in since.own:
                    old, stale = since.own[path], False
                elif path in since.followed:
                    old, stale = since.followed[path], True
                else:
                    old, stale = self._scanner.original(full)
                new = news.get(path) if path in own else self._scanner.original(full)[0]
                readable = new is not None or not own.get(path)
            except PermissionError:
                readable = False
            if readable:
                yield Change(path, old, new, stale)
            else:
                self.unreadable.append(path)

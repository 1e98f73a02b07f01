"""Gives a place its mounts, without the files that they hide."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import islice
from stat import S_IMODE, S_ISDIR
from threading import Lock
from time import monotonic, time_ns
from typing import TYPE_CHECKING

from anyshell.errors import SandboxUnavailable, Unsupported
from anyshell.sandbox.hiding import Hiding, explanations, hidden_in
from anyshell.sandbox.job import Job
from anyshell.sandbox.settings import Mount
from anyshell.sandbox.trees import below, is_within
from anyshell.sandbox.workspace.surveys import Survey

from .driver import Driver

if TYPE_CHECKING:
    from anyshell.sandbox.trees import Stamp

_ALWAYS_WATCHED = 8
_CONFIG = ".git/config"
_TICK = 20_000_000


def masks(mount: Mount) -> dict[str, bytes | None]:
    """For a mount that is bound in place: as `hidden_in`, less links, which cannot be covered."""
    found = hidden_in(mount).items()
    return {path: it for path, it in found if not os.path.islink(below(mount.source, path))}


class _Watch:
    """Finds the files to hide that the host makes after a sandbox has opened."""

    def __init__(self, source: str, hiding: Hiding, stamps: Mapping[str, Stamp]) -> None:
        self._source, self._hiding = source, hiding
        folders = [it for it in stamps if S_ISDIR(stamps[it][0]) and "/.git/" not in f"/{it}/"]
        folders.sort(key=lambda path: path.count("/"))
        self._watched = {"": 0} | {path: stamps[path][3] for path in folders}
        """When each folder last changed."""
        self._next_round = 0.0

    def look(self) -> list[str]:
        """In all folders if time has passed, so that this never takes a fiftieth of it."""
        began, found = monotonic(), list[str]()
        is_round = began > self._next_round
        pending = list(islice(self._watched, None if is_round else _ALWAYS_WATCHED))
        for folder in pending:
            try:
                changed = os.stat(f"{self._source}/{folder}").st_ctime_ns
                if changed != self._watched.get(folder):
                    self._watched[folder] = changed if changed < time_ns() - _TICK else 0
                    self._look_in(folder, found, pending)
            except OSError:
                pass
        if is_round:
            self._next_round = began + 50 * (monotonic() - began)
        return found

    def _look_in(self, folder: str, found: list[str], pending: list[str]) -> None:
        with os.scandir(below(self._source, folder)) as entries:
            for entry in entries:
                path = f"{folder}/{entry.name}" if folder else entry.name
                is_folder = entry.is_dir(follow_symlinks=False)
                if self._hiding.hides(path, is_folder):
                    found += [path] * (not entry.is_symlink())
                elif is_folder and entry.name != ".git" and path not in self._watched:
                    pending.append(path)


class _Overlay:
    """Removes hidden files from the sandbox's view, also those that the host makes later."""

    def __init__(self, target: str, survey: Survey, hidden: list[str]) -> None:
        self._target, self._survey, self._hidden = target, survey, hidden
        self._watch = _Watch(survey.source, survey.hiding, survey.stamps)
        self._config_times: set[float] = set()
        """Of each version of Git's config that the host has had."""

    def conceal(self, driver: Driver, found: dict[str, bytes | None]) -> None:
        for path, shown in found.items():
            full = below(self._target, path)
            try:
                driver.remove(full) if shown is None else driver.write(full, shown)
            except FileNotFoundError:
                continue
            except OSError as error:
                raise Unsupported(
                    f"cannot hide {full} ({error.strerror}); mount with hide=() to show it"
                ) from None
            self._hidden += [full] * (shown is None)

    def _guard_config(self, driver: Driver) -> None:
        theirs = os.stat(below(self._survey.source, _CONFIG))
        if theirs.st_mtime in self._config_times:
            return
        self._config_times.add(theirs.st_mtime)
        if shown := self._survey.hiding.redacted(_CONFIG):
            ours = driver.stat(below(self._target, _CONFIG), False).mtime
            # Else the sandbox has a copy of its own, which covers the host's.
            if ours in self._config_times:
                self.conceal(driver, {_CONFIG: shown})

    def guard(self, driver: Driver) -> None:
        if _CONFIG in self._survey.stamps:
            with suppress(OSError):
                self._guard_config(driver)
        for path in self._watch.look():
            full = below(self._target, path)
            if path not in self._survey.stamps and full not in self._hidden:
                with suppress(OSError):
                    theirs = os.lstat(below(self._survey.source, path))
                    if driver.stat(full, False).mtime == theirs.st_mtime:  # else the sandbox's own
                        self.conceal(driver, {path: None})


class _Bound:
    """A mask comes off when the host replaces its file, and none can be added. So it refuses."""

    def __init__(self, mount: Mount, found: dict[str, bytes | None]) -> None:
        self._mount, self._hiding = mount, Hiding.of(mount)
        self._changed: dict[str, int | None] = dict.fromkeys([*found, _CONFIG])
        """For each file to hide: its time on the host when it was last seen to be masked."""
        # In a read-write mount, a new file may be the sandbox's own.
        is_watched = mount.mode == "read-only" and mount.hide
        self._watch = _Watch(mount.source, self._hiding, {}) if is_watched else None

    def guard(self, driver: Driver) -> None:
        for path in self._watch.look() if self._watch else ():
            self._changed.setdefault(path, None)
        for path, known in self._changed.items():
            full = below(self._mount.target, path)
            try:
                theirs = os.lstat(below(self._mount.source, path))
                ours = None if theirs.st_ctime_ns == known else driver.stat(full, False)
            except OSError:
                continue
            is_bare = ours and (ours.mode, ours.mtime) == (S_IMODE(theirs.st_mode), theirs.st_mtime)
            secret: dict[str, bytes | None] = {}
            if is_bare and theirs.st_mode & 0o444:
                self._hiding.note(secret, path, S_ISDIR(theirs.st_mode))
            if secret:
                raise SandboxUnavailable(
                    f"the host has written {full}, which may hold secrets, and a "
                    f"{self._mount.mode} mount can hide files only on opening: open a new "
                    "sandbox, mount copy-on-write, or show the file with hide="
                )
            self._changed[path] = theirs.st_ctime_ns


class Mounted:
    def __init__(self, driver: Callable[[], Driver], mounts: Iterable[Mount]) -> None:
        self._driver, self._mounts = driver, tuple(mounts)
        self._guarded: list[_Overlay | _Bound] = []
        self._lock = Lock()
        self.surveys: dict[str, Survey] = {}
        self.hidden: list[str] = []
        """Absolute paths."""
        self.masked: list[str] = []
        """Those of them that are there still, and cannot be read."""

    def add(self, mount: Mount, *, in_place: bool) -> None:
        target = mount.target
        others = (it.target for it in self._mounts if it.target != target)
        inner = {posixpath.relpath(it, target) for it in others if is_within(it, target)}
        if mount.mode == "copy-on-write":
            survey = self.surveys[target] = Survey(mount, inner, live=in_place)
            found = survey.hidden
        else:
            found = masks(mount)
        hidden = [below(target, path) for path, shown in found.items() if shown is None]
        if in_place and target in self.surveys:
            self._guarded.append(overlay := _Overlay(target, survey, self.hidden))
            overlay.conceal(self._driver(), found)
            return
        self.hidden += hidden
        if in_place:
            self.masked += hidden
            self._guarded.append(_Bound(mount, found))
        else:
            entries = Hiding.of(mount).visible_tree(inner)
            if mount.mode == "read-only":
                entries = (it._replace(mode=it.mode & ~0o222) for it in entries)
            self._driver().write_tree(target, entries)

    def driver(self) -> Driver:
        """For a call that could read a file."""
        driver = self._driver()
        with self._lock:
            for mount in self._guarded:
                mount.guard(driver)
        return driver

    def explain(self, job: Job) -> bytes:
        """Real programs can only say that a hidden file is missing or locked."""
        return (
            explanations(self.hidden, errors)
            if self.hidden and (errors := job.last_errors())
            else b""
        )

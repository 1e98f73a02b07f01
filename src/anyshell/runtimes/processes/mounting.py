"""Gives a place its mounts, without the files that they hide."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Lock
from time import monotonic, time_ns

from anyshell.errors import Unsupported
from anyshell.sandbox.hiding import Hiding, explanations, hidden_in
from anyshell.sandbox.job import Job
from anyshell.sandbox.settings import Mount
from anyshell.sandbox.trees import below, is_within
from anyshell.sandbox.workspace.surveys import Survey

from .driver import Driver

_ALWAYS_WATCHED = 16
_TICK = 20_000_000


def masks(mount: Mount) -> dict[str, bytes | None]:
    """For a mount that is bound in place: as `hidden_in`, less links, which cannot be covered."""
    found = hidden_in(mount).items()
    return {path: it for path, it in found if not os.path.islink(below(mount.source, path))}


class _Overlay:
    """Removes hidden files from the sandbox's view, also those that the host makes later."""

    def __init__(self, target: str, survey: Survey, hidden: list[str]) -> None:
        self._target, self._survey, self._hidden = target, survey, hidden
        folders = [path for path, stamp in survey.stamps.items() if stamp[0] & 0o170000 == 0o40000]
        folders = [path for path in folders if "/.git/" not in f"/{path}/"]
        folders.sort(key=lambda path: path.count("/"))
        self._watched = {"": 0} | {path: survey.stamps[path][3] for path in folders}
        """When each folder last changed."""
        self._next_round = 0.0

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

    def look(self, driver: Driver) -> None:
        """All folders if time has passed, so that this never takes a fiftieth of it."""
        began, folders = monotonic(), list(self._watched)
        pending = folders if began > self._next_round else folders[:_ALWAYS_WATCHED]
        for folder in pending:
            with suppress(OSError):
                changed = os.stat(below(self._survey.source, folder)).st_ctime_ns
                if changed != self._watched.get(folder):
                    self._watched[folder] = changed if changed < time_ns() - _TICK else 0
                    pending += self._look_in(driver, folder)
        if began > self._next_round:
            self._next_round = began + 50 * (monotonic() - began)

    def _look_in(self, driver: Driver, folder: str) -> list[str]:
        """Returns the new folders in it."""
        new = []
        with os.scandir(below(self._survey.source, folder)) as entries:
            for entry in entries:
                path, is_folder = (
                    posixpath.join(folder, entry.name),
                    entry.is_dir(follow_symlinks=False),
                )
                full = below(self._target, path)
                if path in self._survey.stamps or path in self._watched or full in self._hidden:
                    continue
                if not self._survey.hiding.hides(path, is_folder):
                    new += [path] * (is_folder and entry.name != ".git")
                    continue
                with suppress(OSError):
                    theirs, ours = entry.stat(follow_symlinks=False), driver.stat(full, False)
                    if ours.mtime == theirs.st_mtime:  # else it is the sandbox's own
                        self.conceal(driver, {path: None})
        return new


class Mounted:
    def __init__(self, driver: Callable[[], Driver], mounts: Iterable[Mount]) -> None:
        self._driver, self._mounts = driver, tuple(mounts)
        self._overlays: list[_Overlay] = []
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
            self._overlays.append(_Overlay(target, survey, self.hidden))
            self._overlays[-1].conceal(self._driver(), found)
            return
        self.hidden += hidden
        if in_place:
            self.masked += hidden
        else:
            entries = Hiding.of(mount).visible_tree(inner)
            if mount.mode == "read-only":
                entries = (it._replace(mode=it.mode & ~0o222) for it in entries)
            self._driver().write_tree(target, entries)

    def driver(self) -> Driver:
        """For a call that could read a file."""
        driver = self._driver()
        if self._overlays:
            with self._lock:
                for overlay in self._overlays:
                    overlay.look(driver)
        return driver

    def explain(self, job: Job) -> bytes:
        """Real programs can only say that a hidden file is missing or locked."""
        return (
            explanations(self.hidden, errors)
            if self.hidden and (errors := job.last_errors())
            else b""
        )

"""Changes a host folder in steps that a failure takes back, and the next use finishes after a kill.

New content waits in a stage inside the folder. Once the plan is there too, the apply counts.
"""

from __future__ import annotations

import errno
import fcntl
import json
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

from anyshell.errors import Conflict
from anyshell.sandbox.settings import APPLY_STAGE
from anyshell.sandbox.trees import below, check_relative

_CHUNK = 1 << 20
Undo = Callable[..., object]


class Step(NamedTuple):
    action: Literal["remove", "mkdir", "move", "rmdir", "put", "rewrite", "chmod"]
    path: str
    seen: list[int] | None = None
    """The mode, size and mtime of the host's file when it was judged. `None` if there was none."""
    mode: int = 0
    target: str = ""
    """Where `move` takes the path."""


def folded(path: str) -> str:
    """What a disk that ignores case and the form of accents takes a name for."""
    return normalize("NFD", path).casefold()


def _look(real: str) -> list[int] | None:
    try:
        status = os.lstat(real)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return [status.st_mode, status.st_size, status.st_mtime_ns]


def give_to_owner_of(folder: str, real: str) -> None:
    """Root's new files in a user's folder become the user's."""
    if os.geteuid() == 0:
        status = os.stat(folder)
        with suppress(OSError):  # a disk may have no owners
            os.chown(real, status.st_uid, status.st_gid, follow_symlinks=False)


def _move(source: str, target: str) -> None:
    try:
        os.replace(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:  # another disk may be mounted below the folder
            raise
        shutil.move(source, target)


def _overwrite(source: str, real: str) -> None:
    mode = stat.S_IMODE(os.lstat(real).st_mode)
    if locked := not os.access(real, os.W_OK):
        os.chmod(real, mode | stat.S_IWUSR)
    try:
        shutil.copyfile(source, real)
    finally:
        if locked:
            os.chmod(real, mode)


def _set_time(real: str, mtime_ns: int) -> None:
    with suppress(PermissionError):  # only its owner may
        os.utime(real, ns=(mtime_ns, mtime_ns))


def _starts_with(whole: str, start: str) -> bool:
    with open(whole, "rb") as longer, open(start, "rb") as shorter:
        while chunk := shorter.read(_CHUNK):
            if longer.read(len(chunk)) != chunk:
                return False
    return True


class Journal:
    """Get one from `journal`."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._stage = below(root, APPLY_STAGE)
        self._plan = f"{self._stage}/plan"
        self._last_parent = ""
        self.steps: list[Step] = []
        self.is_unfinished = False
        """Neither done nor taken back, so the stage must stay for the next use."""

    def _identity(self) -> list[int]:
        """What a plan that came with a download or a clone could not know."""
        return [os.lstat(self._stage).st_ino, os.lstat(self._root).st_ino]

    def add(self, step: Step) -> str:
        """Returns where to put the new content, for a step that needs some."""
        if not self.steps:
            os.mkdir(self._stage, 0o700)
            with open(f"{self._stage}/.gitignore", "x") as file:
                file.write("*\n")
        self.steps.append(step)
        return f"{self._stage}/new-{len(self.steps) - 1}"

    def run(self) -> None:
        if not self.steps:
            return
        with open(f"{self._plan}.draft", "x") as file:
            json.dump([self._identity(), self.steps], file)
        os.rename(file.name, self._plan)
        taken: list[tuple[Any, ...]] = []
        self.is_unfinished = True
        try:
            for number, step in enumerate(self.steps):
                if not self._take(number, step, lambda *call: taken.append(call)):
                    raise Conflict([step.path])
        except BaseException:
            for take_back, *arguments in reversed(taken):
                take_back(*arguments)
            self.is_unfinished = False
            raise
        self.is_unfinished = False

    def discard(self) -> None:
        if os.path.isdir(self._stage) and not os.path.islink(self._stage):
            with suppress(FileNotFoundError):
                os.unlink(self._plan)
            shutil.rmtree(self._stage)

    def finish(self) -> list[str]:
        """Takes the steps that a killed process left. Returns the paths that have moved on."""
        try:
            with open(self._plan) as file:
                identity, steps = json.load(file)
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            identity = steps = None
        skipped = []
        if steps and identity == self._identity() and not os.path.islink(self._stage):
            for number, step in enumerate(map(Step._make, steps)):
                if not self._take(number, step, lambda *_: None):
                    skipped.append(step.path)
        self.discard()
        return skipped

    def _real(self, path: str) -> str | None:
        real = below(self._root, check_relative(path))
        parent = os.path.dirname(real)
        if parent != self._last_parent:
            if os.path.realpath(parent) != parent or not os.path.isdir(parent):
                return None
            self._last_parent = parent
        return real

    def _take(self, number: int, step: Step, undo: Undo) -> bool:
        """False if the host's file is not as it was judged. A step taken twice is harmless."""
        new, old = f"{self._stage}/new-{number}", f"{self._stage}/old-{number}"
        if step.action in ("put", "rewrite") and not os.path.lexists(new):
            return True
        if (real := self._real(step.path)) is None:
            return step.action in ("remove", "rmdir", "move")
        now = _look(real)
        if step.action == "put":
            return _put(step, real, now, new, old, undo)
        if step.action == "rewrite":
            return _rewrite(step, real, now, new, old, undo)
        if step.action == "mkdir":
            if now is None:
                os.mkdir(real, 0o700)
                undo(os.rmdir, real)
                give_to_owner_of(os.path.dirname(real), real)
            return now is None or stat.S_ISDIR(now[0])
        if now is None:
            return True
        if step.action == "remove" and not os.path.lexists(old):
            if now != step.seen:
                return False
            _move(real, old)
            undo(_move, old, real)
        elif step.action == "move":
            if (target := self._real(step.target)) is None:
                return False
            os.rename(real, target)
            undo(os.rename, target, real)
        elif step.action == "rmdir" and stat.S_ISDIR(now[0]) and not os.listdir(real):
            os.rmdir(real)
            undo(os.chmod, real, stat.S_IMODE(now[0]))
            undo(os.mkdir, real)
        elif step.action == "chmod" and not stat.S_ISLNK(now[0]):
            os.chmod(real, step.mode | (now[0] & 0o7000 if stat.S_ISDIR(now[0]) else 0))
            undo(os.chmod, real, stat.S_IMODE(now[0]))
        return True


def _is_listed(real: str) -> bool:
    """A disk that ignores case may answer for README.md a while after Readme.md has gone."""
    folder, name = os.path.split(real)
    return folded(name) in map(folded, os.listdir(folder))


def _put(step: Step, real: str, now: list[int] | None, new: str, old: str, undo: Undo) -> bool:
    if now and not step.seen and not _is_listed(real):
        now = None
    if now != step.seen and not (now is None and os.path.lexists(old)):
        return False
    if now is not None and not os.path.lexists(old):
        try:
            os.link(real, old, follow_symlinks=False)  # so that the name is never missing
        except OSError:
            _move(real, old)
        undo(_move, old, real)
    _move(new, real)
    undo(_move, real, new)
    return True


def _rewrite(step: Step, real: str, now: list[int] | None, new: str, old: str, undo: Undo) -> bool:
    """In place, for a file that a new one cannot stand in for."""
    if now is None or not stat.S_ISREG(now[0]):
        return False
    if now != step.seen and not (os.path.exists(old) and _starts_with(new, real)):
        return False
    shutil.copyfile(real, old)
    undo(_set_time, real, now[2])
    undo(_overwrite, old, real)
    _overwrite(new, real)
    os.rename(new, f"{new}.done")
    undo(os.rename, f"{new}.done", new)
    return True


@contextmanager
def journal(root: str) -> Iterator[Journal]:
    """Waits until nobody else is applying to `root`, and finishes what a killed process began."""
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with suppress(OSError):  # some network disks cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if skipped := Journal(root).finish():
            from warnings import warn

            names = ", ".join(skipped)
            text = f"finished an interrupted apply in {root}, but for what was edited since"
            warn(f"{text}: {names}", stacklevel=1)
        work = Journal(root)
        try:
            yield work
        finally:
            if not work.is_unfinished:
                work.discard()
    finally:
        os.close(descriptor)


def recover(root: str) -> None:
    if os.access(root, os.W_OK) and os.access(below(root, APPLY_STAGE), os.W_OK):
        with journal(root):
            pass

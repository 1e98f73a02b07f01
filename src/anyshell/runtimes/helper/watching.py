"""Which files of the working directory have been written, as Linux's inotify tells it."""

from __future__ import annotations

import errno
import os
import select
import stat
import time
from contextlib import suppress
from struct import Struct
from threading import Lock

_MODIFY, _ATTRIB, _MOVED_TO, _CREATE = 0x2, 0x4, 0x80, 0x100
_OVERFLOW, _IGNORED, _IS_DIRECTORY = 0x4000, 0x8000, 0x40000000
_WANTED = _MODIFY | _ATTRIB | _MOVED_TO | _CREATE | 0x01000000 | 0x02000000  # folders, not links
_EVENT = Struct("iIII")
_CLOCK_STEP = 10**7
# Watches and instances are scarce, and shared with the user's other programs.
_MOST_FOLDERS = 20_000


class Watcher:
    """Events wait in the kernel until `take`. A new folder is watched from then on."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._lock = Lock()
        self._fd: int | None = None
        self._folders: dict[int, str] = {}
        self._has_told = True
        self._taken_at = 0

    def has_news(self) -> bool:
        """True once for each `take`, as soon as the next would have anything to do."""
        if self._has_told:
            return False
        self._has_told = self._fd is None or bool(self._events.poll(0))
        return self._has_told

    def take(self, unwatched: list[str]) -> list[str] | None:
        """The regular files written since the last time. `None` if they cannot be watched."""
        with self._lock:
            self._unwatched = unwatched
            since, self._taken_at = self._taken_at - _CLOCK_STEP, time.time_ns()
            try:
                found = self._start() if self._fd is None else self._read(self._fd, since)
            except (OSError, ImportError, AttributeError):
                self._stop()
                return None
            self._has_told = False
            return [path for path in found if self._changed_at(path)]

    def _start(self) -> set[str]:
        import ctypes

        self._system = ctypes.CDLL(None, use_errno=True)
        self._errno = ctypes.get_errno
        fd = self._system.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if fd < 0:
            raise OSError(self._errno(), "inotify")
        self._events = select.poll()
        self._events.register(fd, select.POLLIN)
        self._fd, self._folders = fd, {}
        self._enter("")
        return set()

    def _stop(self) -> None:
        fd, self._fd = self._fd, None
        if fd is not None:
            os.close(fd)

    def _enter(self, top: str) -> list[str]:
        """Watches a folder and those below it, and gives their files."""
        files, pending = [], [top]
        while pending:
            folder = pending.pop()
            real = f"{self._root}/{folder}"
            number = self._system.inotify_add_watch(
                self._fd, os.fsencode(real[:-1] or "/"), _WANTED
            )
            if len(self._folders) > _MOST_FOLDERS or (number < 0 and self._errno() == errno.ENOSPC):
                raise OSError(errno.ENOSPC, "too many folders")
            if number >= 0:
                self._folders[number] = folder
                with suppress(OSError), os.scandir(real) as entries:
                    for entry in entries:
                        if not entry.is_dir(follow_symlinks=False):
                            files.append(folder + entry.name)
                        elif entry.name not in self._unwatched:
                            pending.append(f"{folder}{entry.name}/")
        return files

    def _read(self, fd: int, since: int) -> set[str]:
        data = b""
        with suppress(BlockingIOError):
            while len(data) < 1 << 24:
                data += os.read(fd, 1 << 20)
        found: set[str] = set()
        made: set[str] = set()
        position = 0
        while position < len(data):
            number, mask, _, size = _EVENT.unpack_from(data, position)
            position += _EVENT.size + size
            name = os.fsdecode(data[position - size : position].rstrip(b"\0"))
            folder = self._folders.get(number)
            if mask & _OVERFLOW:
                found.update(it for it in self._enter("") if self._changed_at(it) >= since)
            elif mask & _IGNORED:
                made.update([""] if self._folders.pop(number, None) == "" else [])
            elif folder is not None and not mask & _IS_DIRECTORY:
                found.add(folder + name)
            elif (
                folder is not None and mask & (_CREATE | _MOVED_TO) and name not in self._unwatched
            ):
                made.add(f"{folder}{name}/")
        for folder in made:
            found.update(self._enter(folder))
        return found

    def _changed_at(self, path: str) -> int:
        """0 for anything but a regular file."""
        try:
            status = os.lstat(f"{self._root}/{path}")
        except OSError:
            return 0
        return status.st_ctime_ns if stat.S_ISREG(status.st_mode) else 0

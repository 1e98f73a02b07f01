"""The calls on files that Landlock does not judge, and the jail's own /dev/shm and terminals."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from anyshell.runtimes.helper.descendants import read_proc

from . import kernel
from .policy import AT_FDCWD
from .requests import Answer, Request, Verdict, refusal

_NO_FOLLOW, _EMPTY_PATH = 0x100, 0x1000
_OWN_DESCRIPTORS = re.compile(r"^/(proc/self|proc/thread-self|dev)/fd/")
_SHARED = re.compile(r"/dev/shm/([^/]+)")
_TERMINAL = re.compile(r"/dev/pts/(\d+)")


class Files:
    def __init__(self, root: str) -> None:
        self._root = root
        self._shared = os.open(f"{root}/shm", os.O_PATH)
        self.judges: dict[str, Callable[[Request], Answer]] = {
            **dict.fromkeys(["chmod", "fchmod", "fchmodat"], self._chmod),
            **dict.fromkeys(["chown", "lchown", "fchown", "fchownat"], self._chown),
            **dict.fromkeys(["open", "openat"], self._open),
            **dict.fromkeys(["link", "linkat"], self._link),
            **dict.fromkeys(["unlink", "unlinkat"], self._unlink),
            "utimensat": self._set_times,
            "truncate": self._truncate,
        }

    @contextmanager
    def inside(self, pid: int, folder: int, path: str | None, flags: int = 0) -> Iterator[str]:
        """A name for the file that stays with it, whatever is renamed meanwhile."""
        with ExitStack() as opened:

            def pinned(name: str, how: int = 0, base: int | None = None) -> int:
                opened.callback(os.close, fd := os.open(name, os.O_PATH | how, dir_fd=base))
                return fd

            start = "cwd" if folder == AT_FDCWD else f"fd/{folder}"
            fd = None if path and path.startswith("/") else pinned(f"/proc/{pid}/{start}")
            if path is not None and (path or not flags & _EMPTY_PATH):
                path = _OWN_DESCRIPTORS.sub(f"/proc/{pid}/fd/", path)
                fd = pinned(path, os.O_NOFOLLOW if flags & _NO_FOLLOW else 0, fd)
            name = f"/proc/self/fd/{fd}"
            if not os.readlink(name).startswith((f"{self._root}/", "pipe:", "socket:")):
                raise refusal(errno.EPERM)
            yield name

    def _subject(self, request: Request) -> tuple[int, str | None, int]:
        """The folder's descriptor, the path, and where the remaining arguments begin."""
        if request.name.endswith("at"):
            return request.integers[0], request.path(1) if request.wide[1] else None, 2
        if request.name.startswith("f"):
            return request.integers[0], None, 1
        return AT_FDCWD, request.path(0), 1

    def _chmod(self, request: Request) -> None:
        folder, path, rest = self._subject(request)
        with self.inside(request.pid, folder, path) as file:
            os.chmod(file, request.integers[rest] & 0o7777)

    def _chown(self, request: Request) -> None:
        folder, path, rest = self._subject(request)
        flags = {"lchown": _NO_FOLLOW, "fchownat": request.integers[4]}.get(request.name, 0)
        with self.inside(request.pid, folder, path, flags) as file:
            os.chown(file, *request.integers[rest : rest + 2])

    def _set_times(self, request: Request) -> None:
        folder, path, _ = self._subject(request)
        times = request.read(2, 32).ljust(32, b"\0") if request.wide[2] else None
        with self.inside(request.pid, folder, path, request.integers[3]) as file:
            kernel.call("utimensat", AT_FDCWD, file.encode(), times, 0)

    def _truncate(self, request: Request) -> None:
        with self.inside(request.pid, AT_FDCWD, request.path(0)) as file:
            os.truncate(file, request.wide[1])

    def _open(self, request: Request) -> Answer:
        _, path, rest = self._subject(request)
        flags, mode = request.integers[rest : rest + 2]
        if shared := _SHARED.fullmatch(path or ""):
            wanted = os.O_RDWR | os.O_NOFOLLOW | flags & (os.O_CREAT | os.O_EXCL | os.O_TRUNC)
            fd = os.open(shared[1], wanted, mode & 0o777, dir_fd=self._shared)
        elif (terminal := _TERMINAL.fullmatch(path or "")) and _holds(request.pid, terminal[1]):
            fd = os.open(terminal[0], os.O_RDWR | os.O_NOCTTY | flags & os.O_NONBLOCK)
        else:
            return Verdict.PROCEED
        try:
            return request.hand_over(fd, flags & os.O_CLOEXEC)
        finally:
            os.close(fd)

    def _link(self, request: Request) -> Answer:
        positions = (1, 3) if request.name == "linkat" else (0, 1)
        old, new = (_SHARED.fullmatch(request.path(position)) for position in positions)
        if not (old and new):
            return Verdict.PROCEED
        shared = self._shared
        os.link(old[1], new[1], src_dir_fd=shared, dst_dir_fd=shared, follow_symlinks=False)
        return None

    def _unlink(self, request: Request) -> Answer:
        if not (shared := _SHARED.fullmatch(self._subject(request)[1] or "")):
            return Verdict.PROCEED
        os.unlink(shared[1], dir_fd=self._shared)
        return None


def _holds(pid: int, terminal: str) -> bool:
    """Whether the process has that terminal's other end, and so made it."""
    line = f"\ntty-index:\t{terminal}\n".encode()
    return any(line in read_proc(pid, f"fdinfo/{fd}") for fd in os.listdir(f"/proc/{pid}/fd"))

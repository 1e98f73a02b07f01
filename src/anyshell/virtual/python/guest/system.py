"""Gives `os`, `time` and `sys` what they have on Linux and lack on WASI."""

import os
import select
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from operator import index
from typing import Any, NoReturn, TypeVar

from .host import ask

Function = TypeVar("Function", bound=Callable[..., Any])
Path = Any

USER = 1000
MAXSIZE = (1 << 63) - 1
_BLOCK = 4096
for_os: dict[str, Any] = {"WNOHANG": 1, "WUNTRACED": 2, "WCONTINUED": 8}


def adding_to(table: dict[str, Any], module: str) -> Callable[[Function], Function]:
    def add(function: Function) -> Function:
        function.__module__ = module
        table[function.__name__] = function
        return function

    return add


in_os = adding_to(for_os, "posix")


def number_of(file: Any) -> int:
    return file if isinstance(file, int) else int(file.fileno())


def _path(path: Path, dir_fd: int | None = None) -> str | int:
    if isinstance(path, int):
        return path
    name = os.fsdecode(path)
    return name if dir_fd is None else os.path.join(ask("directory_path", dir_fd), name)


def _named(path: Path) -> object:
    return None if isinstance(path, int) else os.fspath(path)


# Files


@in_os
def chmod(
    path: Path, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> None:
    if not follow_symlinks and os.path.islink(_path(path, dir_fd)):
        raise NotImplementedError("chmod: follow_symlinks unavailable on this platform")
    ask("chmod", _path(path, dir_fd), index(mode), about=_named(path))


@in_os
def chown(
    path: Path, uid: int, gid: int, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> None:
    ask("chown", _path(path, dir_fd), index(uid), index(gid), follow_symlinks, about=_named(path))


@in_os
def lchown(path: Path, uid: int, gid: int) -> None:
    chown(path, uid, gid, follow_symlinks=False)


@in_os
def mkfifo(path: Path, mode: int = 0o666, *, dir_fd: int | None = None) -> None:
    ask("mkfifo", _path(path, dir_fd), mode)


@in_os
def fchdir(fd: int) -> None:
    os.chdir(ask("directory_path", fd))


@in_os
def umask(mask: int) -> Any:
    return ask("umask", index(mask))


@in_os
def statvfs(path: Path) -> os.statvfs_result:
    capacity, used = ask("disk_usage", _path(path), about=_named(path))
    free = (capacity - used) // _BLOCK
    return os.statvfs_result((_BLOCK, _BLOCK, capacity // _BLOCK, *[free] * 5, 0, 255))


@in_os
def pipe() -> tuple[int, ...]:
    return tuple(ask("pipe"))


@in_os
def dup(fd: int) -> Any:
    return ask("duplicate", index(fd), None, False)


@in_os
def dup2(fd: int, fd2: int, inheritable: bool = True) -> int:
    ask("duplicate", index(fd), index(fd2), bool(inheritable))
    return fd2


# Processes


def decode_environment(environment: Mapping[Any, Any] | None) -> dict[str, str] | None:
    if environment is None:
        return None
    decoded = {os.fsdecode(name): os.fsdecode(value) for name, value in environment.items()}
    if any("=" in name or "\0" in name + value for name, value in decoded.items()):
        raise ValueError("illegal environment variable")
    return decoded


@in_os
def system(command: Path) -> int:
    argv = ["sh", "-c", os.fsdecode(command)]
    return waitpid(ask("spawn", ["/bin/sh"], argv, None, None, [], False, -1), 0)[1]


@in_os
def execve(path: Path, argv: Sequence[Path], env: Mapping[Any, Any] | None) -> None:
    words = [os.fsdecode(word) for word in argv]
    if not words or not words[0]:
        raise ValueError("execv() arg 2 must not be empty")
    ask("become", os.fsdecode(path), words, decode_environment(env), about=_named(path))


@in_os
def execv(path: Path, argv: Sequence[Path]) -> None:
    execve(path, argv, None)


@in_os
def waitpid(pid: int, options: int) -> tuple[int, int]:
    ended, status = ask("wait", index(pid), not options & for_os["WNOHANG"])
    return ended, status


@in_os
def wait() -> tuple[int, int]:
    return waitpid(-1, 0)


@in_os
def waitstatus_to_exitcode(status: int) -> int:
    return -(status & 0x7F) or status >> 8


@in_os
def kill(pid: int, signal: int) -> None:
    ask("kill", abs(pid) or os.getpid(), index(signal), pid <= 0)


@in_os
def killpg(pgid: int, signal: int) -> None:
    kill(-pgid, signal)


@in_os
def getppid() -> Any:
    return ask("parent_pid")


def _no_fork(name: str) -> NoReturn:
    if name in ("fork", "forkpty"):
        raise AttributeError(
            f"os.{name} is not in this in-memory sandbox; subprocess and threading are", name=name
        )
    raise AttributeError(f"module 'os' has no attribute {name!r}", name=name, obj=os)


for_os.update(
    dict.fromkeys(("getuid", "geteuid", "getgid", "getegid"), lambda: USER),
    getgroups=lambda: [USER],
    getlogin=lambda: "user",
    getpgid=lambda pid: pid or os.getpid(),  # each process leads a group of those below it
    getpgrp=os.getpid,
    setsid=lambda: None,
    fchmod=chmod,
    fchown=chown,
    cpu_count=lambda: max(1, vars(sys)["_get_cpu_count_config"]()),
    WIFEXITED=lambda status: not status & 0x7F,
    WIFSIGNALED=lambda status: bool(status & 0x7F),
    WIFSTOPPED=lambda status: False,
    WEXITSTATUS=lambda status: status >> 8,
    WSTOPSIG=lambda status: status >> 8,
    WTERMSIG=lambda status: status & 0x7F,
)


# Clocks


def tzset() -> None:
    """The host follows TZ by itself. This renews the module's variables."""
    year = time.gmtime().tm_year
    seasons = (time.localtime(time.mktime((year, month, 1, 0, 0, 0, 0, 0, -1))) for month in (1, 7))
    winter, summer = sorted(seasons, key=lambda season: season.tm_gmtoff)
    vars(time).update(
        timezone=-winter.tm_gmtoff,
        altzone=-summer.tm_gmtoff,
        daylight=int(winter.tm_gmtoff != summer.tm_gmtoff),
        tzname=(winter.tm_zone, summer.tm_zone),
    )


def install() -> None:
    vars(sys.modules["posix"]).update(for_os)
    vars(os).update(for_os, __getattr__=_no_fork)
    vars(os)["__all__"] += [name for name in for_os if name not in os.__all__]
    vars(os.environ)["_data"].clear()
    os.supports_fd.update((chmod, chown))
    os.supports_dir_fd.update((chmod, chown, mkfifo))
    os.supports_follow_symlinks.add(chown)
    vars(time).update(
        tzset=tzset,
        thread_time=lambda: ask("thread_time") / 1e9,
        thread_time_ns=lambda: ask("thread_time"),
    )
    tzset()
    vars(select)["PIPE_BUF"] = _BLOCK
    vars(sys).update(
        dict.fromkeys(("prefix", "base_prefix", "exec_prefix", "base_exec_prefix"), "/usr"),
        executable="/usr/bin/python3",
        _base_executable="/usr/bin/python3",
        platform="linux",
    )
